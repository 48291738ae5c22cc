"""The flows that `match` expects before it has seen a pixel."""

from itertools import product

import numpy as np

from ffcore.colour.eigenflows import packed
from ffcore.colour.flow import cube_axes
from ffcore.flows.basis import FlowBasis
from ffcore.flows.field import grid_nodes

N_MATRIX_MODES = 9  # one for each entry of a 3 x 3 colour matrix

# Standard deviations. Set by hand, on the tuning scenes that notebook 22 describes.
_TINTED_HAZE = 0.02  # an offset to one channel, as a share of white
_GREY_HAZE = 0.05  # an offset to all three
_FADE = 0.1  # the share of contrast, or of saturation, that is lost or gained

_MID_GREY = 0.5


def prior_modes(basis: FlowBasis) -> np.ndarray:
    """Flows, scaled so that their coefficients have unit variance.

    Beside the eigenflows come haze, a loss of contrast and a loss of saturation: what is left to
    predict when two shots are only loosely related. Last are the nine of a colour matrix, which
    a change of white balance needs.

    Args:
        basis: the eigenflows.

    Returns:
        `(K, n, n, n, 3)` flows on the basis's grid. The last `N_MATRIX_MODES` are the matrix's.
    """
    nodes = grid_nodes(cube_axes(len(basis.mean)))
    deviations = np.sqrt(basis.variances)
    eigenflows = basis.components * deviations.reshape(-1, 1, 1, 1, 1)

    offsets = [*(_TINTED_HAZE * np.eye(3)), _GREY_HAZE]
    hazes = [np.full_like(nodes, offset) for offset in offsets]
    contrast = _FADE * (nodes - _MID_GREY)
    saturation = _FADE * (nodes - nodes.mean(axis=3, keepdims=True))
    return packed(np.concatenate([eigenflows, hazes, [contrast, saturation], _matrix_modes(nodes)]))


def mix_modes(modes: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """Add up weighted modes.

    Args:
        modes: `(K, n, n, n, 3)`, from `prior_modes`.
        coefficients: `(K,)`, the weight of each.

    Returns:
        The `(n^3, 3)` displacements at the nodes.
    """
    columns = np.moveaxis(modes, 0, -1).reshape(-1, len(modes))
    return (columns @ coefficients).reshape(-1, 3)


def _matrix_modes(nodes: np.ndarray) -> np.ndarray:
    """A gain for each channel, and a mix of each into each other that leaves grey as it is."""
    modes = np.zeros((3, 3, *nodes.shape))
    for changed, other in product(range(3), repeat=2):
        modes[changed, other, ..., changed] = nodes[..., other]
        if other != changed:
            modes[changed, other, ..., changed] -= nodes[..., changed]
    return modes.reshape(N_MATRIX_MODES, *nodes.shape)
