"""Which pixels of two aligned images count as evidence."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ffcore import images

_RUN = 2**14  # pixels that are made floats at a time


def known_pixels(
    source: ArrayLike, target: ArrayLike, mask: ArrayLike | None = None, *, limit: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The `(N, 3)` colours before and after, each in its image's type.

    Pixels outside `mask` are never read, and those less than half opaque do not count.

    Args:
        limit: take a fixed pseudo-random sample of at most this many.
    """
    first, second = images.as_array(source, "source"), images.as_array(target, "target")
    images.check_aligned(first, second)
    known = images.visible(first, second, mask)
    index = None if known is None else np.flatnonzero(known)
    count = first.shape[0] * first.shape[1] if index is None else len(index)
    if not count:
        raise ValueError("no pixel is known: the mask is empty, or the images are transparent")
    if limit is not None and count > limit:
        sample = np.sort(np.random.default_rng(0).choice(count, limit, replace=False))
        index = sample if index is None else index[sample]
    if index is None:
        before, after = images.rgb(first).reshape(-1, 3), images.rgb(second).reshape(-1, 3)
    else:
        where = np.divmod(index, first.shape[1])
        before, after = images.rgb(first)[where], images.rgb(second)[where]
    images.check_values(first if limit and mask is None else before, "source")
    images.check_values(second if limit and mask is None else after, "target")
    return before, after


def rms_error(first: ArrayLike, second: ArrayLike, mask: ArrayLike | None = None) -> float:
    """The root mean square difference per channel, in levels of 255."""
    a, b = known_pixels(first, second, mask)
    runs = (slice(start, start + _RUN) for start in range(0, len(a), _RUN))
    errors = (images.to_unit(a[run], float) - images.to_unit(b[run], float) for run in runs)
    return 255 * math.sqrt(sum((error**2).sum() for error in errors) / a.size)
