"""Limits on arguments, refused in the user's own terms; and the pieces that bound memory."""

from numbers import Integral

# For calls that hold tens of bytes for every pixel. It admits a phone's 108-megapixel photo.
MAX_DENSE_PIXELS = 128_000_000
# For calls that hold a table along each side. It is twice what a JPEG can store.
MAX_SIDE = 2**17

Window = tuple[slice, slice]


def check_count(value: object, name: str, least: int, most: int | None = None) -> None:
    """Refuse an argument that is not a whole number in its range.

    Args:
        value: what the user gave.
        name: the parameter's name.
        least: the smallest value allowed.
        most: the largest, if there is one.
    """
    if not isinstance(value, Integral):
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    if int(value) < least or (most is not None and int(value) > most):
        allowed = f"at least {least}" if most is None else f"{least} to {most:,}"
        raise ValueError(f"{name} must be {allowed}, not {value}")


def check_sides(shape: tuple[int, ...], name: str, least: int = 1) -> None:
    """Refuse an image with a side under `least` or over `MAX_SIDE`.

    Args:
        shape: `(H, W, ...)`, as the user gave it.
        name: what the message calls the image.
        least: the shortest side allowed, in pixels.
    """
    height, width = shape[:2]
    if min(height, width) < least or max(height, width) > MAX_SIDE:
        raise ValueError(
            f"{name} is {width} x {height}; "
            f"each side must be at least {least} and at most {MAX_SIDE:,} pixels"
        )


def check_dense(shape: tuple[int, ...], name: str) -> None:
    """Refuse an image with more than `MAX_DENSE_PIXELS`.

    Args:
        shape: `(H, W, ...)`, as the user gave it.
        name: what the message calls the image.
    """
    height, width = shape[:2]
    if int(height) * int(width) > MAX_DENSE_PIXELS:
        raise ValueError(
            f"{name} is {width} x {height}; this call takes at most {MAX_DENSE_PIXELS:,} pixels"
        )


def runs(length: int, most: int) -> list[slice]:
    """Cut a range into pieces.

    Args:
        length: the range is 0 up to this.
        most: the length of every piece but the last. Under 1 counts as 1.

    Returns:
        The pieces, in order.

    >>> runs(5, 3)
    [slice(0, 3, None), slice(3, 5, None)]
    """
    step = max(most, 1)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def windows(shape: tuple[int, ...], pixels: int) -> list[Window]:
    """Cut an image into bands of whole rows or, if one row is too much, into parts of rows.

    Args:
        shape: `(H, W, ...)`.
        pixels: the most in one window.

    Returns:
        The rows and columns of each window, in reading order.
    """
    height, width = shape[:2]
    bands = runs(height, pixels // width)
    return [(rows, columns) for rows in bands for columns in runs(width, pixels)]
