"""Finding a shadow by clustering local flow coefficients, as the memo's figure 4 hopes."""

from functools import partial

import cv2
import numpy as np
from numpy.typing import ArrayLike
from skimage.filters import threshold_otsu

from ffcore import images
from ffcore.colour.eigenflows import default_basis, mode_effects

WORKING_SIZE = 400
_LIGHT_MODES, _SHADOW_MODES = 9, 6
_WINDOWS = 12, 4.5, 1.5  # pixels; each refines the last where it has the signal to
_ROUNDS = 5
_FAINTEST = 0.1  # a shadow darkens by at least this share
_MUST_SAVE = 0.75  # a shadow is believed if it cuts the misfit to this share
_SAMPLE = 6000  # pixels that each flow is fitted to


def find_shadows(shadowed: ArrayLike, lit: ArrayLike) -> np.ndarray:
    """Where the first of two aligned images is in a shadow that the second lacks: bool `(H, W)`.

    Exposure, contrast and a smooth gradient of light may differ too. With no shadow, all is False.
    """
    return shadow_depth(shadowed, lit) > 0.5


def shadow_depth(shadowed: ArrayLike, lit: ArrayLike) -> np.ndarray:
    """The local coefficient of the shadow's flow, `(H, W)`: 0 in the light and 1 in the shadow.

    Local brightness coefficients are split in two clusters. One cluster's pixels then give the
    change of camera and light, and the other's give the shadow's flow on top of that. Those two
    flows measure every pixel's coefficient afresh, and the steps repeat.
    """
    dark, light = images.as_image(shadowed, "shadowed"), images.as_image(lit, "lit")
    images.check_aligned(dark, light)
    pair = _Pair(images.shrink(dark, WORKING_SIZE), images.shrink(light, WORKING_SIZE))
    trials = [pair.refine(start) for start in pair.first_guesses()]
    without = pair.misfit(pair.unshadowed(pair.sample(pair.known), 6))
    trials.append((_MUST_SAVE * without, np.zeros(pair.shape)))
    depth = min(trials, key=lambda trial: trial[0])[1]
    return cv2.resize(depth.astype(np.float32), dark.shape[1::-1], interpolation=cv2.INTER_LINEAR)


class _Pair:
    """Two small images as `(N, 3)` colours, and the steps of the clustering."""

    def __init__(self, dark: np.ndarray, light: np.ndarray) -> None:
        self.shape, known = dark.shape[:2], images.visible(dark, light)
        self.known = np.ones(self.shape, bool).ravel() if known is None else known.ravel()
        if not self.known.any():
            raise ValueError("no pixel is known: the images are transparent")
        blur = partial(cv2.GaussianBlur, ksize=(0, 0), sigmaX=0.7)
        self.dark, self.light = (
            images.rgb(images.resample(blur, images.to_unit(image))).clip(0, 1).reshape(-1, 3)
            for image in (dark, light)
        )
        y, x = (np.indices(self.shape) / np.reshape(self.shape, (2, 1, 1)) * 2 - 1).reshape(2, -1)
        self.smooth = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=1)
        self.order = np.random.default_rng(0).permutation(len(x))

    def sample(self, where: np.ndarray) -> np.ndarray:
        return self.order[(where & self.known)[self.order]][:_SAMPLE]

    def coefficient(self, change: np.ndarray, mode: np.ndarray) -> np.ndarray:
        """Least squares for `change = coefficient * mode`, in a window that grows where it must."""
        maps = np.dstack(
            [((v * mode).sum(axis=1) * self.known).reshape(self.shape) for v in (change, mode)]
        )
        maps = maps.astype(np.float32)
        value = maps[..., 0].sum() / (maps[..., 1].sum() + 1e-9)
        for sigma in _WINDOWS:
            pull, weight = cv2.split(cv2.GaussianBlur(maps, (0, 0), sigma))
            value = (pull + 0.03**2 * value) / (weight + 0.03**2)
        return value.ravel()

    def flowed(
        self, colours: np.ndarray, goal: np.ndarray, chosen: np.ndarray, n_modes: int
    ) -> np.ndarray:
        """All `colours`, moved by the eigenflow that best takes the chosen ones to `goal`."""
        basis = default_basis()
        modes = basis.components[:n_modes]
        design = mode_effects(modes, colours[chosen]).reshape(-1, n_modes)
        normal = design.T @ design + np.diag(1e-5 * len(chosen) / basis.variances[:n_modes])
        weights = np.linalg.solve(
            normal + 1e-12 * np.eye(n_modes), design.T @ (goal - colours[chosen]).ravel()
        )
        flow = np.tensordot(weights, modes, 1)
        return (colours + mode_effects(flow[None], colours)[..., 0]).clip(0, 1)

    def unshadowed(self, chosen: np.ndarray, terms: int) -> np.ndarray:
        """The shadowed shot as it would be with no shadow: a flow, times a smooth gain."""
        basis, smooth = default_basis(), self.smooth[chosen, 1:terms]
        gain = np.zeros(terms - 1)
        effects = mode_effects(basis.components[:_LIGHT_MODES], self.light[chosen])
        for _ in range(2):
            goal = self.dark[chosen] * np.exp(-smooth @ gain)[:, None]
            design = np.dstack([effects, goal[..., None] * smooth[:, None]]).reshape(goal.size, -1)
            fitted = np.linalg.lstsq(design, (goal - self.light[chosen]).ravel(), 1e-4)[0]
            gain += fitted[_LIGHT_MODES:].clip(-1, 1)
        goal = self.dark[chosen] * np.exp(-smooth @ gain)[:, None]
        flowed = self.flowed(self.light, goal, chosen, _LIGHT_MODES)
        return (flowed * np.exp(self.smooth[:, 1:terms] @ gain)[:, None]).clip(0, 1)

    def first_guesses(self) -> list[np.ndarray]:
        """The darker cluster of brightness coefficients: as they are, and less their trend."""
        everywhere = self.sample(self.known)
        guesses = []
        for terms in (1, 3):
            expected = self.unshadowed(everywhere, terms)
            brightness = np.log(self.coefficient(self.dark, expected).clip(0.05))
            guesses.append(brightness < threshold_otsu(brightness[self.known]))
        return guesses

    def refine(self, shadow: np.ndarray) -> tuple[float, np.ndarray]:
        """Alternate between the two flows and the clusters. Returns the misfit and the depth."""
        depth, nothing = shadow.astype(float), (np.inf, np.zeros(self.shape))
        for step in range(_ROUNDS):
            outside, inside = self.sample(depth < 0.25), self.sample(depth > 0.75)
            if min(len(outside), len(inside)) < 20:
                return nothing
            clear = self.unshadowed(outside, 3 if step < 2 else 6)
            shaded = self.flowed(clear, self.dark[inside], inside, _SHADOW_MODES)
            depth = self.coefficient(self.dark - clear, np.minimum(shaded - clear, -0.05 * clear))
        if shaded[inside].sum() > (1 - _FAINTEST) * clear[inside].sum():
            return nothing
        explained = clear + depth.clip(0, 1)[:, None] * (shaded - clear)
        return self.misfit(explained), (depth * self.known).reshape(self.shape)

    def misfit(self, explained: np.ndarray) -> float:
        return float(np.sqrt(np.mean((self.dark - explained)[self.known] ** 2)))
