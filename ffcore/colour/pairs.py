"""Which pixels of two aligned images count as evidence."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ffcore import images, limits

_RUN = 2**14  # pixels that are made floats at a time
_BAND = 2**20  # pixels whose places are listed at a time


def known_pixels(
    source: ArrayLike, target: ArrayLike, mask: ArrayLike | None = None, *, limit: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The colours of the pixels that count.

    Pixels outside `mask` are never read, and those less than half opaque do not count.

    Args:
        source: the image before the change, `(H, W)` or `(H, W, 3 or 4)`.
        target: the same view after it, of the same height and width.
        mask: `(H, W)`, True where the target is known.
        limit: take a fixed pseudo-random sample of at most this many.

    Returns:
        The `(N, 3)` colours before and after, each in its image's type.
    """
    first, second = images.as_array(source, "source"), images.as_array(target, "target")
    images.check_aligned(first, second)
    known = images.visible(first, second, mask)
    count = first.shape[0] * first.shape[1] if known is None else np.count_nonzero(known)
    if not count:
        raise ValueError("no pixel is known: the mask is empty, or the images are transparent")
    sample = None
    if limit is not None and count > limit:
        sample = np.sort(np.random.default_rng(0).choice(count, limit, replace=False))
    pair = images.rgb(first), images.rgb(second)
    if known is not None:
        before, after = _gather(pair, known, sample)
    elif sample is not None:
        where = np.divmod(sample, first.shape[1])
        before, after = (image[where] for image in pair)
    else:
        before, after = (image.reshape(-1, 3) for image in pair)
    check_whole = limit is not None and mask is None  # a sample could miss a bad value
    images.check_values(first if check_whole else before, "source")
    images.check_values(second if check_whole else after, "target")
    return before, after


def _gather(
    pair: tuple[np.ndarray, np.ndarray], known: np.ndarray, sample: np.ndarray | None
) -> list[np.ndarray]:
    """Each image's colours at the known pixels, or at those whose ranks are in `sample`."""
    parts: tuple[list[np.ndarray], ...] = [], []
    passed = 0
    for window in limits.windows(known.shape, _BAND):
        band = known[window]
        places = np.flatnonzero(band)
        start = passed
        passed += len(places)
        if sample is not None:
            ranks = sample[sample.searchsorted(start) : sample.searchsorted(passed)]
            places = places[ranks - start]
        where = np.divmod(places, band.shape[1])
        for colours, image in zip(parts, pair, strict=True):
            colours.append(image[window][where])
    return [np.concatenate(colours) for colours in parts]


def rms_error(first: ArrayLike, second: ArrayLike, mask: ArrayLike | None = None) -> float:
    """The root mean square difference between two aligned images.

    Args:
        first: an image, `(H, W)` or `(H, W, 3 or 4)`.
        second: another, of the same height and width.
        mask: `(H, W)`, True where a pixel counts.

    Returns:
        The difference per channel, in levels of 255.
    """
    one, other = known_pixels(first, second, mask)
    squares = 0.0
    for run in limits.runs(len(one), _RUN):
        errors = images.to_unit(one[run], float) - images.to_unit(other[run], float)
        squares += (errors**2).sum()
    return 255 * math.sqrt(squares / one.size)
