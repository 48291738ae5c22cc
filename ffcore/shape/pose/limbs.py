"""Starting poses for a body: learned limb templates, joined in a tree.

The programme only looks nearby, and a limb can be anywhere on a half circle. This is its
counterpart of the rigid case's candidates. All of it works in a square window about the person.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ffcore.compute import allocating, spread
from ffcore.shape.histograms import ORIENTATIONS, splat
from ffcore.shape.pose.body import JOINTS, PARTS

WINDOW = 192  # pixels a side
BODY = 128  # the longer side of the joints' box, in the window
_CELL = 4
_GRID = WINDOW // _CELL
_TEMPLATE = 7, 11  # cells across and along a limb
_TURNS = 2 * ORIENTATIONS
_SAMPLES = 3000
_SHARPNESS = 0.25  # parts overlap, so their templates' evidence is discounted
_MIDDLE = (_GRID - 1) / 2


def to_cells(points: np.ndarray) -> np.ndarray:
    """Window pixels to grid cells."""
    return (points + 0.5) / _CELL - 0.5


def channels(window: np.ndarray, foreground: np.ndarray) -> np.ndarray:
    """`(grid, grid, 10)`: oriented contrast, how like the person each colour is, and redness.

    Args:
        window: RGB float32.
        foreground: a guess at where the person is, 0..1, from which their colours are learned.
    """
    lab = cv2.cvtColor(cv2.GaussianBlur(window, (0, 0), 0.8), cv2.COLOR_RGB2Lab)
    dx, dy = (
        cv2.Sobel(lab, -1, *way) * np.array([1, 1.5, 1.5], np.float32) for way in ((1, 0), (0, 1))
    )
    xx, xy, yy = (np.einsum("yxc,yxc->yx", a, b) for a, b in ((dx, dx), (dx, dy), (dy, dy)))
    energy = xx + yy
    strength = np.sqrt(energy / (cv2.GaussianBlur(energy, (0, 0), 8) + 200))
    places = to_cells(np.indices(energy.shape)[::-1].reshape(2, -1).T.copy())
    angles = np.arctan2(2 * xy, xx - yy).ravel() / 2
    oriented = np.sqrt(splat(places, angles, strength.ravel() / _CELL**2, _GRID, _GRID))

    bins = np.ravel_multi_index(
        ((lab / [12.5, 8, 8] + [0, 8, 8]).astype(int)).transpose(2, 0, 1), (8, 16, 16), mode="clip"
    )
    inside, total = (np.bincount(bins.ravel(), w, 2048) for w in (foreground.ravel(), None))
    likeness = np.sqrt(inside / (total + 10))[bins]
    extra = np.dstack(
        [
            likeness / (likeness.max() + 1e-6),
            np.tanh((lab[..., 1] - np.median(lab[..., 1])) / 25) / 2,
        ]
    )
    return np.dstack(
        [oriented, cv2.resize(extra.astype(np.float32), (_GRID,) * 2, interpolation=cv2.INTER_AREA)]
    )


def silhouette(joints: np.ndarray) -> np.ndarray:
    """A pose, filled, in the window."""
    mask, points = np.zeros((WINDOW, WINDOW), np.float32), np.rint(joints).astype(np.int32)
    for a, b, width, _ in PARTS:
        cv2.polylines(mask, [points[[a, b]]], False, 1, round(1.5 * width * BODY))
    return cv2.fillPoly(mask, [points[[8, 9, 3, 2]]], 1)


def _resampled(
    maps: np.ndarray, angle: float, centre: np.ndarray, size: tuple[int, int]
) -> np.ndarray:
    """The `size` cells about `centre`, seen so that the direction `angle` points right."""
    cos, sin, middle = np.cos(angle), np.sin(angle), (np.array(size[::-1]) - 1) / 2
    matrix = np.array([[cos, -sin], [sin, cos]])
    affine, flags = np.c_[matrix, centre - matrix @ middle], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(maps, affine, size[::-1], None, flags, cv2.BORDER_REPLICATE)


def _turned(
    maps: np.ndarray, angle: float, centre: np.ndarray, size: tuple[int, int]
) -> np.ndarray:
    """The same for `channels`, whose orientations turn too."""
    seen = _resampled(maps, angle, centre, size)
    whole, part = divmod(angle / np.pi * ORIENTATIONS, 1)
    rolled = np.roll(seen[..., :ORIENTATIONS], -int(whole), axis=2)
    seen[..., :ORIENTATIONS] = (1 - part) * rolled + part * np.roll(rolled, -1, axis=2)
    return seen


def _between(maps: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """What a template sees of the part from `start` to `end`."""
    dx, dy = end - start
    return _turned(maps, np.arctan2(dy, dx), (start + end) / 2, _TEMPLATE).ravel()


@dataclass(frozen=True, eq=False)
class Limbs:
    """One linear template per part, and the training poses, in window pixels."""

    templates: np.ndarray
    poses: np.ndarray

    def __post_init__(self) -> None:
        expected = (math.prod(_TEMPLATE) * (ORIENTATIONS + 2), len(PARTS)), (len(JOINTS), 2)
        if (self.templates.shape, self.poses.shape[1:]) != expected:
            raise ValueError("the shapes of the templates and poses are not those of a body")

    @classmethod
    def learn(cls, windows: list[np.ndarray], poses: np.ndarray, *, seed: int = 0) -> Self:
        """Linear discriminants between each part and the rest of the windows."""
        rng, usual = np.random.default_rng(seed), _usual_silhouette(poses)
        glances = [
            [(angle, rng.integers(3), rng.integers(3)) for angle in rng.uniform(0, 2 * np.pi, 2)]
            for _ in windows
        ]
        examples = spread(partial(_examples, usual), windows, to_cells(poses), glances)
        parts, others = zip(*examples, strict=True)
        background = np.concatenate(others)
        covariance = np.cov(background.T)
        covariance[np.diag_indices_from(covariance)] += 0.5 * covariance.diagonal().mean()
        templates = np.linalg.solve(
            covariance, (np.mean(parts, axis=0) - background.mean(axis=0)).T
        )
        return cls(templates.astype(np.float32), poses)

    @cached_property
    def _priors(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Densities of each joint's place and each part's offset, and the usual silhouette."""
        cells, reach = to_cells(self.poses), _GRID // 2
        places = [_density(joint, _GRID, 2.5) ** 0.5 for joint in cells.swapaxes(0, 1)]
        offsets = [
            _density(cells[:, b] - cells[:, a] + reach, 2 * reach + 1, 1.2) for a, b, *_ in PARTS
        ]
        return np.array(places), np.array(offsets), _usual_silhouette(self.poses)

    def sample(self, window: np.ndarray) -> np.ndarray:
        """`(n, 14, 2)` poses, drawn exactly from the tree's posterior by belief propagation."""
        places, offsets, foreground = self._priors
        maps = channels(window, foreground)
        fits = np.empty((len(PARTS), _TURNS, _GRID, _GRID), np.float32)
        for turn in range(_TURNS):
            angle, middle = 2 * np.pi * turn / _TURNS, np.full(2, _MIDDLE)
            padded = _turned(
                maps, angle, middle, (_GRID + _TEMPLATE[0] - 1, _GRID + _TEMPLATE[1] - 1)
            )
            patches = sliding_window_view(padded, (*_TEMPLATE, maps.shape[2])).reshape(_GRID**2, -1)
            scores = (patches @ self.templates).reshape(_GRID, _GRID, -1)
            fits[:, turn] = np.moveaxis(_resampled(scores, -angle, middle, (_GRID, _GRID)), 2, 0)
        fits = np.exp(_SHARPNESS * (fits - fits.max(axis=(1, 2, 3), keepdims=True)))

        beliefs = places.copy()
        for part, (a, b, *_) in reversed(list(enumerate(PARTS))):
            beliefs[a] *= _message(beliefs[b], offsets[part], fits[part])
        rng, root = np.random.default_rng(0), PARTS[0][0]
        cells = np.zeros((len(beliefs), _SAMPLES), np.int64)
        cells[root] = rng.choice(_GRID**2, _SAMPLES, p=beliefs[root].ravel() / beliefs[root].sum())
        for part, (a, b, *_) in enumerate(PARTS):
            cells[b] = _draw(cells[a], rng.random(_SAMPLES), beliefs[b], offsets[part], fits[part])
        return (np.stack(np.divmod(cells.T, _GRID)[::-1], axis=2) + 0.5) * _CELL - 0.5

    def likely_pose(self, window: np.ndarray) -> np.ndarray:
        """Each joint at the place of least expected distance.

        The window says where the joints' box is and how large, which no tree can express. So
        sampled poses are weighted by how well their own box agrees.
        """
        poses = self.sample(window)
        low, high = poses.min(axis=1), poses.max(axis=1)
        off = np.c_[(low + high - (WINDOW - 1)) / 2, ((high - low).max(axis=1) - BODY) / 2]
        agreement = (1 + (off**2).sum(axis=1, keepdims=True) / _CELL**2) ** -6
        joints = poses.mean(axis=0)
        for _ in range(12):
            dx, dy = np.moveaxis(poses - joints, 2, 0)
            weights = (agreement / np.sqrt(dx * dx + dy * dy + _CELL**2))[..., None]
            joints = (weights * poses).sum(axis=0) / weights.sum(axis=0)
        return joints


def _examples(
    foreground: np.ndarray, window: np.ndarray, joints: np.ndarray, glances: list[tuple]
) -> tuple[np.ndarray, np.ndarray]:
    """What a template sees of each part; and of the rest, on grids of (angle, top, left)."""
    maps, others = channels(window, foreground), []
    parts = np.array([_between(maps, joints[a], joints[b]) for a, b, *_ in PARTS])
    for angle, top, left in glances:
        turned = _turned(maps, angle, np.full(2, _MIDDLE), (36, 36))
        patches = sliding_window_view(turned, (*_TEMPLATE, maps.shape[2]))
        others.append(patches[top::4, left::5].reshape(-1, parts.shape[1]))
    return parts, np.concatenate(others)


def _usual_silhouette(poses: np.ndarray) -> np.ndarray:
    return np.mean([silhouette(pose) for pose in poses], axis=0) ** 2


def _density(points: np.ndarray, side: int, width: float) -> np.ndarray:
    x, y = (np.exp(-0.5 * ((np.arange(side) - p[:, None]) / width) ** 2) for p in points.T)
    return y.T @ x / len(points) + 1e-9


@allocating
def _steps(offsets: np.ndarray, n_turns: int) -> list[tuple[int, int, int, float]]:
    """The offsets of a part that are worth trying, as (dy, dx, turn, prior)."""
    reach, least = len(offsets) // 2, offsets.max() * 1e-3
    return [
        (
            dy,
            dx,
            round(np.arctan2(dy, dx) / (2 * np.pi) * n_turns) % n_turns,
            offsets[dy + reach, dx + reach],
        )
        for dy in range(-reach, reach + 1)
        for dx in range(-reach, reach + 1)
        if offsets[dy + reach, dx + reach] >= least
    ]


@allocating
def _weight(
    y: int, x: int, step: tuple[int, int, int, float], belief: np.ndarray, fits: np.ndarray
) -> float:
    """Of a part that starts at a cell and takes a step: its prior, its fit, and all beyond it."""
    dy, dx, turn, prior = step
    fit = fits[turn, y + dy // 2, x + dx // 2] + fits[turn, y + (dy + 1) // 2, x + (dx + 1) // 2]
    return prior * fit * belief[y + dy, x + dx]


@allocating
def _message(belief: np.ndarray, offsets: np.ndarray, fits: np.ndarray) -> np.ndarray:
    """Sum a belief about a part's far end into one about its near end, scaled to peak at 1."""
    total = np.zeros_like(belief)
    for step in _steps(offsets, len(fits)):
        for y in range(max(0, -step[0]), len(belief) - max(0, step[0])):
            for x in range(max(0, -step[1]), len(belief) - max(0, step[1])):
                total[y, x] += _weight(y, x, step, belief, fits)
    return total / total.max()


@allocating
def _draw(
    near: np.ndarray, chances: np.ndarray, belief: np.ndarray, offsets: np.ndarray, fits: np.ndarray
) -> np.ndarray:
    """A far end for each near end, as flat cell indices, from uniform `chances`."""
    steps, far = _steps(offsets, len(fits)), near.copy()
    sums, last = np.zeros(len(steps) + 1), -1
    for n in np.argsort(near):
        if near[n] != last:
            last = near[n]
            y, x = divmod(last, len(belief))
            for i, step in enumerate(steps):
                sums[i + 1] = sums[i]
                if 0 <= y + step[0] < len(belief) and 0 <= x + step[1] < len(belief):
                    sums[i + 1] += _weight(y, x, step, belief, fits)
        if sums[-1] > 0:
            dy, dx, _, _ = steps[np.searchsorted(sums, chances[n] * sums[-1], side="right") - 1]
            far[n] += dy * len(belief) + dx
    return far
