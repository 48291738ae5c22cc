"""Finding a shadow by clustering local flow coefficients, as the memo's figure 4 hopes."""

from functools import partial

import cv2
import numpy as np
from numpy.typing import ArrayLike
from skimage.filters import threshold_otsu

from ffcore import images
from ffcore.colour.eigenflows import default_basis, mode_effects

# All were set by hand, and not on the photos that notebook 23 calls unseen. Colours are in 0..1.
# The images:
_CLUSTERED_SIDE = 400  # pixels: images are shrunk until their longer side is at most this
_BLUR = 0.7  # pixels: the sigma of a blur against noise and slight misalignment
# The two flows:
_LIGHT_MODES = 9  # eigenflows for the change of camera and light
_SHADOW_MODES = 6  # and for the shadow on top of that
_SAMPLE = 6000  # the most pixels that each is fitted to
_RIDGE = 1e-5  # for each of those pixels, the weight of the eigenflow prior
_GAIN_STEPS = 2  # Gauss-Newton steps for the smooth gain of light
_LARGEST_GAIN_STEP = 1  # in each term of its logarithm
_GAIN_CUTOFF = 1e-4  # a step ignores singular values under this share of the largest
# The local coefficients:
_WINDOWS = 12, 4.5, 1.5  # sigmas in pixels; each refines the last where it has the signal to
_FAINT_MODE = 0.03  # where a mode moves colours by this, a window counts as much as the last
_LEAST_BRIGHTNESS = 0.05  # a lower coefficient of brightness counts as this
_LEAST_DARKENING = 0.05  # the shadow's flow takes at least this share from every channel
# The clusters:
_ROUNDS = 5  # of fitting the flows and clustering again
_LINEAR_ROUNDS = 2  # in the first of them the gain is only linear, so as not to absorb the shadow
_SURELY_LIT, _SURELY_SHADED = 0.25, 0.75  # only pixels beyond these depths are fitted to
_SMALLEST_CLUSTER = 20  # pixels
_FAINTEST = 0.1  # a shadow darkens by at least this share
_MUST_SAVE = 0.75  # a shadow is believed if it cuts the misfit to this share

_CONSTANT, _LINEAR, _QUADRATIC = 0, 2, 5  # how many of x, y, x^2, xy and y^2 a gain has
_TINY_WEIGHT, _TINY_RIDGE = 1e-9, 1e-12  # keep a black image from dividing by zero


def find_shadows(shadowed: ArrayLike, lit: ArrayLike) -> np.ndarray:
    """Where the first of two aligned images is in a shadow that the second lacks.

    Exposure, contrast and a smooth gradient of light may differ too.

    Args:
        shadowed: the image with the shadow, `(H, W)` or `(H, W, 3 or 4)`.
        lit: the same view without it, of the same height and width.

    Returns:
        Bool `(H, W)`, True where a pixel is more than half in shadow. With no shadow, all False.
    """
    return shadow_depth(shadowed, lit) > 0.5


def shadow_depth(shadowed: ArrayLike, lit: ArrayLike) -> np.ndarray:
    """The local coefficient of the shadow's flow.

    Local brightness coefficients are split in two clusters. One cluster's pixels then give the
    change of camera and light, and the other's give the shadow's flow on top of that. Those two
    flows measure every pixel's coefficient afresh, and the steps repeat.

    Args:
        shadowed: the image with the shadow, `(H, W)` or `(H, W, 3 or 4)`.
        lit: the same view without it, of the same height and width.

    Returns:
        Float32 `(H, W)`: about 0 in the light and 1 in the shadow.
    """
    dark, light = images.as_image(shadowed, "shadowed"), images.as_image(lit, "lit")
    images.check_aligned(dark, light)
    pair = _Pair(images.shrink(dark, _CLUSTERED_SIDE), images.shrink(light, _CLUSTERED_SIDE))

    trials = [pair.refine(pair.first_guess(terms)) for terms in (_CONSTANT, _LINEAR)]
    without_shadow = pair.unshadowed(pair.sample(pair.known), _QUADRATIC)
    trials.append((_MUST_SAVE * pair.misfit(without_shadow), np.zeros(pair.shape)))
    _, depth = min(trials, key=lambda trial: trial[0])
    height, width = dark.shape[:2]
    return cv2.resize(depth.astype(np.float32), (width, height), interpolation=cv2.INTER_LINEAR)


class _Pair:
    """Two small images as `(N, 3)` colours, and the steps of the clustering."""

    def __init__(self, dark: np.ndarray, light: np.ndarray) -> None:
        self.shape = dark.shape[:2]
        known = images.visible(dark, light)
        self.known = np.ones(self.shape, bool).ravel() if known is None else known.ravel()
        if not self.known.any():
            raise ValueError("no pixel is known: the images are transparent")
        self.dark, self.light = _blurred_colours(dark), _blurred_colours(light)

        rows, columns = np.indices(self.shape).reshape(2, -1)
        y = rows / self.shape[0] * 2 - 1
        x = columns / self.shape[1] * 2 - 1
        self.monomials = np.stack([x, y, x * x, x * y, y * y], axis=1)
        self.shuffled = np.random.default_rng(0).permutation(len(x))

    def first_guess(self, n_terms: int) -> np.ndarray:
        """The darker cluster of brightness coefficients, after a gain with so many terms."""
        expected = self.unshadowed(self.sample(self.known), n_terms)
        brightness = self.local_coefficient(self.dark, expected)
        log_brightness = np.log(brightness.clip(_LEAST_BRIGHTNESS))
        return log_brightness < threshold_otsu(log_brightness[self.known])

    def refine(self, shadow: np.ndarray) -> tuple[float, np.ndarray]:
        """Alternate between the two flows and the clusters. Returns the misfit and the depth."""
        no_shadow = np.inf, np.zeros(self.shape)
        depth = shadow.astype(float)
        for round_number in range(_ROUNDS):
            outside = self.sample(depth < _SURELY_LIT)
            inside = self.sample(depth > _SURELY_SHADED)
            if min(len(outside), len(inside)) < _SMALLEST_CLUSTER:
                return no_shadow
            n_terms = _LINEAR if round_number < _LINEAR_ROUNDS else _QUADRATIC
            clear = self.unshadowed(outside, n_terms)
            shaded = _flowed(clear, inside, self.dark[inside], _SHADOW_MODES)
            darkening = np.minimum(shaded - clear, -_LEAST_DARKENING * clear)
            depth = self.local_coefficient(self.dark - clear, darkening)

        if shaded[inside].sum() > (1 - _FAINTEST) * clear[inside].sum():
            return no_shadow
        explained = clear + depth.clip(0, 1)[:, None] * (shaded - clear)
        return self.misfit(explained), (depth * self.known).reshape(self.shape)

    def sample(self, where: np.ndarray) -> np.ndarray:
        """The numbers of some known pixels, scattered over those where `where` holds."""
        eligible = where & self.known
        return self.shuffled[eligible[self.shuffled]][:_SAMPLE]

    def unshadowed(self, chosen: np.ndarray, n_terms: int) -> np.ndarray:
        """The shadowed shot as it would be with no shadow: a flow, times a smooth gain."""
        dark, light = self.dark[chosen], self.light[chosen]
        monomials = self.monomials[chosen, :n_terms]
        effects = mode_effects(default_basis().components[:_LIGHT_MODES], light)

        log_gain = np.zeros(n_terms)  # a coefficient for each monomial
        goal = dark.astype(float)  # the shadowed shot's colours, with the gain taken out
        for _ in range(_GAIN_STEPS):
            gain_effects = goal[..., None] * monomials[:, None]
            design = np.dstack([effects, gain_effects]).reshape(goal.size, -1)
            fitted = np.linalg.lstsq(design, (goal - light).ravel(), _GAIN_CUTOFF)[0]
            log_gain += fitted[_LIGHT_MODES:].clip(-_LARGEST_GAIN_STEP, _LARGEST_GAIN_STEP)
            goal = dark * np.exp(-monomials @ log_gain)[:, None]

        flowed = _flowed(self.light, chosen, goal, _LIGHT_MODES)
        gain = np.exp(self.monomials[:, :n_terms] @ log_gain)
        return (flowed * gain[:, None]).clip(0, 1)

    def local_coefficient(self, change: np.ndarray, mode: np.ndarray) -> np.ndarray:
        """Least squares for `change = coefficient * mode`, in a window that grows where it must."""
        pulls = _dot(change, mode) * self.known
        weights = _dot(mode, mode) * self.known
        maps = np.stack([pulls, weights], axis=1).reshape(*self.shape, 2).astype(np.float32)
        coefficient = maps[..., 0].sum() / (maps[..., 1].sum() + _TINY_WEIGHT)
        for sigma in _WINDOWS:
            pull, weight = cv2.split(cv2.GaussianBlur(maps, (0, 0), sigma))
            coefficient = (pull + _FAINT_MODE**2 * coefficient) / (weight + _FAINT_MODE**2)
        return coefficient.ravel()

    def misfit(self, explained: np.ndarray) -> float:
        """The root mean square error of an explanation of the shadowed shot."""
        errors = (self.dark - explained)[self.known]
        return float(np.sqrt(np.mean(errors**2)))


def _blurred_colours(image: np.ndarray) -> np.ndarray:
    blur = partial(cv2.GaussianBlur, ksize=(0, 0), sigmaX=_BLUR)
    blurred = images.resample(blur, images.to_unit(image))
    return images.rgb(blurred).clip(0, 1).reshape(-1, 3)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    red, green, blue = (first * second).T
    return red + green + blue  # far quicker than a sum along so short an axis


def _flowed(colours: np.ndarray, chosen: np.ndarray, goal: np.ndarray, n_modes: int) -> np.ndarray:
    """All `colours`, moved by the mix of eigenflows that best takes the chosen ones to `goal`."""
    basis = default_basis()
    modes = basis.components[:n_modes]
    design = mode_effects(modes, colours[chosen]).reshape(-1, n_modes)
    changes = (goal - colours[chosen]).ravel()
    prior = np.diag(_RIDGE * len(chosen) / basis.variances[:n_modes])
    system = design.T @ design + prior + _TINY_RIDGE * np.eye(n_modes)
    coefficients = np.linalg.solve(system, design.T @ changes)

    flow = np.tensordot(coefficients, modes, 1)
    moves = mode_effects(flow[None], colours)[..., 0]
    return (colours + moves).clip(0, 1)
