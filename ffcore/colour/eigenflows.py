"""Eigenflows: the principal components of colour flows under changing light (memo section 4.2)."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike

from ffcore import images
from ffcore.colour.flow import estimate_flow
from ffcore.colour.lattice import interpolation_matrix
from ffcore.compute import spread
from ffcore.flows.basis import FlowBasis
from ffcore.io import locations
from ffcore.limits import check_count

MAX_PAIRS = 100_000

# Set by hand: the memo gives none of them.
SIGMA = 4 / 255  # the width of equation 3's average, in the unit cube
N_MODES = 64  # eigenflows that are kept
_FRAME_PIXELS = 20_000  # about the most that are read of each frame, on an even grid
_RESERVOIR = 2000  # frames that pairs are drawn from, unless the pairs could use more


def learn_eigenflows(
    frames: Iterable[ArrayLike],
    *,
    n_pairs: int = 800,
    n_modes: int = N_MODES,
    sigma: float = SIGMA,
    seed: int = 0,
) -> FlowBasis:
    """The memo's recipe: flows on a 16^3 grid between random pairs of frames, then PCA.

    The PCA is about "no change", not about the mean flow: pairs come in either order, and equal
    images should need no coefficient. Memory does not grow with the number of frames.

    Args:
        frames: aligned pictures of one still, colourful scene under changing light, each
            `(H, W)` or `(H, W, 3 or 4)`.
        n_pairs: pairs of frames to draw; the memo draws 800. More give steadier weak modes.
        n_modes: the most eigenflows to keep.
        sigma: equation 3's sigma, in the unit cube. A larger one gives smoother flows.
        seed: decides which pairs are drawn.

    Returns:
        The eigenflows, each `(16, 16, 16, 3)`, strongest first, and their variances.
    """
    check_count(n_pairs, "n_pairs", 1, MAX_PAIRS)
    check_count(n_modes, "n_modes", 1)
    rng = np.random.default_rng(seed)
    kept = _reservoir(frames, max(2 * n_pairs, _RESERVOIR), rng)
    if len(kept) < 2:
        raise ValueError("too few frames: learning eigenflows takes at least 2")
    firsts = rng.integers(len(kept), size=n_pairs)
    gaps = rng.integers(1, len(kept), size=n_pairs)  # never 0, so no frame meets itself
    seconds = (firsts + gaps) % len(kept)
    estimate = partial(estimate_flow, sigma=sigma)
    flows = spread(estimate, (kept[i] for i in firsts), (kept[i] for i in seconds))
    basis = FlowBasis.learn(flows, n_modes=n_modes, centre=False)
    if not len(basis):
        raise ValueError("no change of colour to learn: the frames are all the same")
    return basis


def _reservoir(
    frames: Iterable[ArrayLike], size: int, rng: np.random.Generator
) -> Sequence[np.ndarray]:
    """A uniform sample of at most `size` frames, thinned, in one pass."""
    kept: list[np.ndarray] = []
    for seen, frame in enumerate(frames):
        image = images.as_image(frame, f"frame {seen}")
        if seen == 0:
            first = image
            height, width = image.shape[:2]
            step = math.ceil(math.sqrt(height * width / _FRAME_PIXELS))
        images.check_aligned(first, image)
        thinned = image[::step, ::step]
        if seen < size:
            kept.append(thinned.copy())
        else:
            slot = rng.integers(seen + 1)
            if slot < size:
                kept[slot] = thinned.copy()
    return kept


@cache
def default_basis() -> FlowBasis:
    """The shipped eigenflows, which notebook 04 learns from the rendered poster.

    Returns:
        64 read-only eigenflows, each `(16, 16, 16, 3)` in float64, and their variances. They are
        stored in half precision, and so are orthonormal to within 5e-5.
    """
    stored = FlowBasis.load(locations.DATA / "eigenflows.npz")
    basis = replace(stored, components=stored.components.astype(float))
    for array in (basis.components, basis.variances, basis.mean):
        array.flags.writeable = False
    return basis


def checked_basis(basis: FlowBasis | None, n_modes: int | None) -> FlowBasis:
    """Refuse a basis that is not one of colour flows, or has too few.

    Args:
        basis: the user's eigenflows; or None, for the shipped ones.
        n_modes: how many of them are needed, if a number was asked for.

    Returns:
        The basis to use.
    """
    basis = default_basis() if basis is None else basis
    size = len(basis.mean)
    if basis.mean.shape != (size, size, size, 3):
        raise ValueError(f"basis must hold (n, n, n, 3) colour flows, not {basis.mean.shape}")
    if n_modes is not None:
        check_count(n_modes, "n_modes", 1, len(basis))
    return basis


def packed(flows: np.ndarray) -> np.ndarray:
    """Lay flows out in memory so that `mode_effects` need not copy them.

    Args:
        flows: `(K, n, n, n, 3)`.

    Returns:
        The same flows, in the same shape.
    """
    modes_last = np.ascontiguousarray(np.moveaxis(flows, 0, -1))
    return np.moveaxis(modes_last, -1, 0)


def mode_effects(flows: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """How each of some flows moves each of some colours: the memo's difference images.

    Args:
        flows: `(K, n, n, n, 3)` displacements over the unit cube, such as a basis's `components`.
        colours: `(N, 3)` in 0..1.

    Returns:
        The `(N, 3, K)` displacements.
    """
    n_flows, size = flows.shape[:2]
    at_nodes = np.moveaxis(flows, 0, -1).reshape(size**3, 3 * n_flows)
    at_colours = interpolation_matrix(colours, size) @ at_nodes
    return at_colours.reshape(len(colours), 3, n_flows)
