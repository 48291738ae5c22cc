"""A function of 8-bit sRGB, applied to pictures that hold more than that."""

from collections.abc import Callable

import numpy as np

from ffcore import images
from ffcore.io.video.display import View
from ffcore.io.video.gamut import Gamut

# A pixel that moves this far, of 1, keeps nothing of its colour beyond sRGB. It is small enough
# that a grey look leaves no tint, and large enough that a gentle one draws no contours.
_FADE = 0.1


class Look:
    """Applies a function to what is shown, and puts back what the function could not see.

    Args:
        function: from RGB uint8 to RGB uint8.
        deep: whether the result keeps more than 8 bits.
        gamut: the colours of the result, if they are not sRGB.
    """

    def __init__(
        self, function: Callable[[np.ndarray], np.ndarray], deep: bool, gamut: Gamut | None = None
    ) -> None:
        self._function, self._deep, self._gamut = function, deep, gamut
        self._shape: tuple[int, ...] | None = None

    def __call__(self, view: View) -> np.ndarray:
        """Grade one picture.

        Args:
            view: the picture.

        Returns:
            `(H, W, 3)` in the result's colours: uint16 if it is deep, and otherwise uint8.
        """
        is_plain = not self._deep and self._gamut is None
        graded = self._apply(view.shown) if is_plain else self._apply_finely(view)
        if self._deep or graded.dtype == np.uint8:
            return graded
        return images.from_unit(images.to_unit(graded))

    def _apply_finely(self, view: View) -> np.ndarray:
        before = images.to_unit(view.shown)  # first, as the function may work in place
        after = images.to_unit(self._apply(view.shown))
        fine = view.fine if after.shape == before.shape else None
        detail = 0 if fine is None else images.to_unit(fine) - before
        graded = images.from_unit(after + detail, np.uint16)
        if self._gamut is None:
            return graded
        graded = self._gamut.from_srgb(graded)
        if fine is None or view.native is None:
            return graded
        unseen = images.to_unit(view.native) - images.to_unit(self._gamut.from_srgb(fine))
        moved = np.abs(after - before).max(axis=-1, keepdims=True)
        kept = np.maximum(1 - moved / _FADE, 0)
        return images.from_unit(images.to_unit(graded) + kept * unseen, np.uint16)

    def _apply(self, picture: np.ndarray) -> np.ndarray:
        result = images.as_image(self._function(picture), "the function's result")
        result = images.rgb(images.flatten(result))
        self._shape = self._shape or result.shape
        if result.shape != self._shape:
            raise ValueError(
                f"the function gave a frame of shape {self._shape}, and then one of {result.shape}"
            )
        return result
