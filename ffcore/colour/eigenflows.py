"""Eigenflows: the principal components of colour flows under changing light (memo section 4.2)."""

from collections.abc import Iterable, Sequence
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

SIGMA = 4 / 255
N_MODES = 64
MAX_PAIRS = 100_000
_PIXELS = 20_000  # of each frame, on an even grid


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
        frames: aligned pictures of one still, colourful scene under changing light.
    """
    check_count(n_pairs, "n_pairs", 1, MAX_PAIRS)
    check_count(n_modes, "n_modes", 1)
    rng = np.random.default_rng(seed)
    kept = _reservoir(frames, max(2 * n_pairs, 2000), rng)
    if len(kept) < 2:
        raise ValueError("too few frames: learning eigenflows takes at least 2")
    firsts = rng.integers(len(kept), size=n_pairs)
    seconds = (firsts + rng.integers(1, len(kept), size=n_pairs)) % len(kept)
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
        if not seen:
            first, step = image, int(np.ceil(np.sqrt(image.shape[0] * image.shape[1] / _PIXELS)))
        images.check_aligned(first, image)
        if seen < size:
            kept.append(image[::step, ::step].copy())
        elif (slot := rng.integers(seen + 1)) < size:
            kept[slot] = image[::step, ::step].copy()
    return kept


@cache
def default_basis() -> FlowBasis:
    """The shipped eigenflows, which notebook 04 learns from the rendered poster."""
    basis = FlowBasis.load(locations.DATA / "eigenflows.npz")
    for array in (basis.components, basis.variances, basis.mean):
        array.flags.writeable = False
    return basis


def checked_basis(basis: FlowBasis | None, n_modes: int | None) -> FlowBasis:
    """The given or the shipped basis, if it is one of colour flows and has `n_modes` modes."""
    basis = default_basis() if basis is None else basis
    if basis.mean.shape != (*[len(basis.mean)] * 3, 3):
        raise ValueError(f"basis must hold (n, n, n, 3) colour flows, not {basis.mean.shape}")
    if n_modes is not None:
        check_count(n_modes, "n_modes", 1, len(basis))
    return basis


def packed(flows: np.ndarray) -> np.ndarray:
    """The same flows, laid out in memory so that `mode_effects` need not copy them."""
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(flows, 0, -1)), -1, 0)


def mode_effects(flows: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """How each of `(K, n, n, n, 3)` flows moves each of `(N, 3)` colours: `(N, 3, K)`."""
    table = np.moveaxis(flows, 0, -1).reshape(flows.shape[1] ** 3, 3 * len(flows))
    return (interpolation_matrix(colours, flows.shape[1]) @ table).reshape(
        len(colours), 3, len(flows)
    )
