"""Matching one image's colours to another's."""

import numpy as np
from numpy.typing import ArrayLike

from ffcore import images
from ffcore.colour.eigenflows import checked_basis, mode_effects, packed
from ffcore.colour.flow import ColourFlow, cube_axes
from ffcore.colour.lattice import interpolation_matrix
from ffcore.colour.matching.posterior import Evidence, Residual, group_colours, infer
from ffcore.colour.matching.tones import keep_order
from ffcore.colour.pairs import known_pixels
from ffcore.compute import one_blas_thread
from ffcore.flows.basis import FlowBasis
from ffcore.flows.field import grid_nodes

SIZE = 33  # nodes a side: the usual size of a LUT
_BANDS = 7  # of brightness, each with its own level of noise
_PIXELS = 30_000  # more would not change the fit


@one_blas_thread()
def match(
    source: ArrayLike,
    target: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    basis: FlowBasis | None = None,
    n_modes: int | None = None,
) -> ColourFlow:
    """The flow that best turns the source's colours into those of an aligned target.

    By default it is the most probable flow under the eigenflow prior, from one known pixel up.
    Clipped pixels count as bounds, and pixels that no common flow explains (something moved)
    hardly count. Colours that the source lacks follow the prior, and keep their order of tone.

    Args:
        mask: `(H, W)`, True where the target is known. The rest of it is never read.
        basis: the eigenflows; by default, the shipped ones.
        n_modes: instead, the memo's plain least squares on this many eigenflows.
    """
    basis = checked_basis(basis, n_modes)
    pixels = known_pixels(source, target, mask, limit=_PIXELS)
    before, after = (images.to_unit(colours, float).clip(0, 1) for colours in pixels)
    if n_modes is not None:
        effects = mode_effects(basis.components[:n_modes], before).reshape(-1, n_modes)
        change = after - before - mode_effects(basis.mean[None], before)[..., 0]
        weights = np.linalg.lstsq(effects, change.ravel())[0]
        return ColourFlow.from_vectors(basis.synthesise(weights))

    table = _most_probable(before, after, _prior_modes(basis))
    if all((colours == colours[:, :1]).all() for colours in (before, after)):
        greys = np.einsum("iiic->ic", table)  # grey to grey must stay exactly neutral
        greys[:] = greys.mean(axis=1, keepdims=True)
    return ColourFlow.from_vectors(table - grid_nodes(cube_axes(SIZE)))


def _prior_modes(basis: FlowBasis) -> np.ndarray:
    """Flows whose coefficients have unit variance.

    Beside the eigenflows come haze, a loss of contrast and a loss of saturation: what is left to
    predict when two shots are only loosely related. Last are the nine of a colour matrix, as
    gains and as mixes that keep grey, which a change of white balance needs.
    """
    nodes = grid_nodes(cube_axes(len(basis.mean)))
    veils = np.vstack([0.02 * np.eye(3), np.full(3, 0.05)])[:, None, None, None] + 0 * nodes
    fades = 0.1 * np.array([nodes - 0.5, nodes - nodes.mean(axis=3, keepdims=True)])
    eigenflows = basis.components * np.sqrt(basis.variances).reshape(-1, 1, 1, 1, 1)
    linear = [
        np.eye(3)[i] * (nodes[..., [j]] - (i != j) * nodes[..., [i]])
        for i in range(3)
        for j in range(3)
    ]
    return packed(np.concatenate([eigenflows, veils, fades, linear]))


def _most_probable(before: np.ndarray, after: np.ndarray, modes: np.ndarray) -> np.ndarray:
    """The table of output colours: reweighted fits of the modes alone, then with the residual.

    The modes go first because they are too stiff to follow something that moved.
    """
    axes = cube_axes(SIZE)
    nodes = grid_nodes(axes)
    groups = group_colours(before)
    colours = _group_means(groups, before)
    effects, residual = mode_effects(modes, colours), Residual(colours, axes[0])
    at_pixels, at_groups = interpolation_matrix(before, SIZE), interpolation_matrix(colours, SIZE)
    at_nodes = interpolation_matrix(nodes.reshape(-1, 3), modes.shape[1])
    table, trust, precision = nodes.reshape(-1, 3), np.ones(len(before)), np.ones(len(before))
    bands = (np.sqrt(before.mean(axis=1)) * _BANDS).astype(int)
    members = [np.flatnonzero(bands == band) for band in np.flatnonzero(np.bincount(bands))]
    own = (after + 0.02) / np.linalg.norm(after + 0.02, axis=1, keepdims=True)
    for step in range(4):
        errors = after - at_pixels @ table
        errors[((after >= 254 / 255) & (errors < 0)) | ((after <= 0) & (errors > 0))] = 0
        if step:
            trust = _trust(errors, own, members)
            if step >= 2:
                trust = np.maximum(trust, _trust(errors - _shared(groups, errors), own, members))
            precision = _precision(errors, trust, bands)
        evidence = Evidence.pool(
            groups, colours, at_groups @ table - colours, errors, trust, precision
        )
        coefficients, correction = infer(evidence, effects, residual if step >= 2 else None)
        vectors = at_nodes @ (
            np.moveaxis(modes, 0, -1).reshape(-1, len(modes)) @ coefficients
        ).reshape(-1, 3)
        table = (nodes + correction).reshape(-1, 3) + vectors
    (a, together), (_, b) = np.cov(before.mean(axis=1), after.mean(axis=1), bias=True)
    if len(before) > 20 and together < -0.8 * np.sqrt(a * b) - 1e-9:
        return table.reshape(nodes.shape)  # a negative: its tones are meant to be reversed
    return keep_order(table.reshape(nodes.shape), (trust @ at_pixels).reshape(nodes.shape[:3]))


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first * second) @ np.ones(3)  # far quicker than a sum along so short an axis


def _group_means(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (
        np.stack([np.bincount(groups, v) for v in values.T], axis=1) / np.bincount(groups)[:, None]
    )


def _shared(groups: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """A modest error on which a whole group agrees: a gap in the model, and no sign of motion."""
    means = _group_means(groups, errors)
    agreed = (means**2).sum(axis=1) > 0.7 * _group_means(groups, errors**2).sum(axis=1)
    return (means.clip(-0.1, 0.1) * agreed[:, None])[groups]


def _trust(errors: np.ndarray, own: np.ndarray, members: list[np.ndarray]) -> np.ndarray:
    """Near 1 for ordinary errors and near 0 for gross ones, such as where something moved.

    A change of shading can upset a whole band of brightness. So along a colour's own direction,
    an error is gross only if it is also large for its band.

    Args:
        own: each target colour's direction.
        members: the pixels in each band.
    """
    size, shading = np.sqrt(_dot(errors, errors)), np.abs(_dot(errors, own))
    usual = np.quantile(size, 0.8) + 0.5 / 255
    extra = np.zeros(len(size))
    for band in members:
        extra[band] = max(np.quantile(shading[band], 0.7) - usual, 0)
    excess = (shading / (usual + extra)) ** 2 + (size**2 - shading**2) / (usual + 0.3 * extra) ** 2
    return 1 / (1 + (excess / 3**2) ** 2) + 1e-6


def _precision(errors: np.ndarray, trust: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """How much less noisy than usual each pixel's band is. A band of few pixels counts as usual."""
    squares = _dot(errors, errors)
    usual = np.average(squares, weights=trust) + 1e-5
    variances = (np.bincount(bands, trust * squares) + 8 * usual) / (np.bincount(bands, trust) + 8)
    logs = -np.log(variances)[bands]
    return np.exp(logs - logs.mean())
