"""HDR and wide-gamut colours, taken to sRGB and back."""

from collections.abc import Callable
from functools import cached_property
from itertools import count

import av
import numpy as np

from ffcore import images
from ffcore.io.video.filters import ACCURATE, Chain, as_frame, repainted

# The codes of ITU-T H.273, which FFmpeg uses for matrices, primaries and transfer curves.
BT709, UNSPECIFIED, BT601, BT2020 = 1, 2, 6, 9
SRGB_CURVE = 13
HDR_CURVES = {16, 18}  # PQ and HLG
OTHER_CURVES = {8, 17}  # linear and digital cinema; the rest are all shown as a plain gamma
WIDE_PRIMARIES = {8, BT2020, 11, 12}  # film, BT.2020, DCI-P3 and Display P3

# The table back from sRGB has this number squared, 36, of nodes a side, as `haldclut` requires.
_HALD_LEVEL = 6
# Steps of the search for each node. More than this no longer lower the error.
_SEARCH_STEPS = 30
# The step, in 0..1, over which slopes are measured: far above rounding, and within one table cell.
_NUDGE = 0.002


def colour_tags(frame: av.VideoFrame) -> tuple[int, int]:
    """Find how a player would take a frame's RGB values.

    Args:
        frame: as decoded.

    Returns:
        The codes of its primaries and transfer curve, with the usual guess where it has none.
    """
    primaries, curve = frame.color_primaries, frame.color_trc
    untagged = (0, UNSPECIFIED, 3)  # the other two are reserved
    if primaries in untagged:
        primaries = BT2020 if curve in HDR_CURVES else BT709
    return primaries, BT709 if curve in untagged else curve


def needs_conversion(frame: av.VideoFrame) -> bool:
    """Tell HDR and wide gamuts from ordinary video, which is shown as it is.

    Args:
        frame: as decoded.

    Returns:
        Whether its RGB values would look wrong as sRGB.
    """
    primaries, curve = colour_tags(frame)
    return primaries in WIDE_PRIMARIES or curve in HDR_CURVES | OTHER_CURVES


class Gamut:
    """The conversion between one clip's colours and sRGB.

    Args:
        frame: a decoded frame, with the clip's tags and its peak brightness.
    """

    def __init__(self, frame: av.VideoFrame) -> None:
        self._frame = frame
        self._chains: dict[tuple[int, ...], tuple[av.VideoFrame, Chain[av.VideoFrame]]] = {}
        self._numbers = count()
        primaries, curve = colour_tags(frame)
        if curve in HDR_CURVES:  # roll the highlights off
            intent, shown_curve = "perceptual", BT709
        else:  # keep every colour that sRGB has
            intent = "relative_colorimetric"
            shown_curve = SRGB_CURVE if curve in OTHER_CURVES else curve
        self._filter = (
            f"scale={ACCURATE}:in_primaries={primaries}:in_transfer={curve}"
            f":out_primaries={BT709}:out_transfer={shown_curve}:intent={intent}"
        )

    def to_srgb(self, picture: np.ndarray) -> np.ndarray:
        """Show the clip's colours on an ordinary screen.

        Args:
            picture: `(H, W, 3)` uint16 in the clip's colours.

        Returns:
            `(H, W, 3)` uint16 sRGB.
        """
        if picture.shape not in self._chains:
            # All pictures go in as the first frame: later ones may not state the peak brightness.
            carrier = repainted(self._frame, picture)
            self._chains[picture.shape] = carrier, Chain(carrier, self._filter, "format=rgb48le")
        carrier, chain = self._chains[picture.shape]
        carrier.to_ndarray()[:] = picture
        return chain(carrier).to_ndarray()

    def from_srgb(self, picture: np.ndarray) -> np.ndarray:
        """Undo `to_srgb`.

        Args:
            picture: `(H, W, 3)` uint16 sRGB, of the same size at every call.

        Returns:
            `(H, W, 3)` uint16 in the clip's colours.
        """
        frame = as_frame(picture, next(self._numbers))
        if frame.pts == 0:
            self._back = Chain(frame, "haldclut", "format=rgb48le", table=self._inverse_table)
        return self._back(frame).to_ndarray()

    @cached_property
    def _inverse_table(self) -> av.VideoFrame:
        # FFmpeg's own conversion to HDR does not undo its tone mapping, so the table is solved for.
        side = _HALD_LEVEL**2
        levels = np.linspace(0, 1, side)
        blue, green, red = np.meshgrid(levels, levels, levels, indexing="ij")
        nodes = np.stack([red, green, blue], axis=-1).reshape(side, side**2, 3)

        def shown(colours: np.ndarray) -> np.ndarray:
            return images.to_unit(self.to_srgb(images.from_unit(colours, np.uint16)), np.float64)

        table = images.from_unit(_solve(shown, nodes), np.uint16)
        return as_frame(table.reshape(_HALD_LEVEL**3, _HALD_LEVEL**3, 3))


def _solve(function: Callable[[np.ndarray], np.ndarray], targets: np.ndarray) -> np.ndarray:
    """The colours that `function` takes to `targets`, by Levenberg-Marquardt on each."""
    # Start from dim greys, where nothing is clipped and so every slope points the way.
    colours = np.full_like(targets, 0.1) + 0.5 * targets.mean(axis=-1, keepdims=True)
    errors = targets - function(colours)
    damping = np.ones((*targets.shape[:-1], 1))
    for _ in range(_SEARCH_STEPS):
        inwards = np.where(colours > 0.5, -_NUDGE, _NUDGE)
        reached = targets - errors
        changes = [function(colours + inwards * channel) - reached for channel in np.eye(3)]
        slopes = np.stack(changes, axis=-2) / inwards[..., None]
        curvature = slopes @ slopes.swapaxes(-1, -2) + damping[..., None] * np.eye(3)
        steps = np.linalg.solve(curvature, slopes @ errors[..., None])[..., 0]
        tried = np.clip(colours + steps, 0, 1)
        tried_errors = targets - function(tried)
        better = (tried_errors**2 - errors**2).sum(axis=-1, keepdims=True) < 0
        colours = np.where(better, tried, colours)
        errors = np.where(better, tried_errors, errors)
        damping = np.where(better, damping / 2, damping * 4)
    return colours
