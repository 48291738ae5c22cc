"""The `.cube` format, in Adobe's and Resolve's forms.

Keywords come first. Then come the rows of a 1-D table, of a 3-D table with red varying fastest,
or of both. A 1-D table before a 3-D one is called a shaper.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from ffcore.colour.lattice import MAX_SIZE
from ffcore.colour.tables import Table
from ffcore.io.paths import PathLike, atomic, existing
from ffcore.limits import check_count

MAX_CURVE = 65_536  # entries in a 1-D table: the format's limit
MAX_WRITTEN = 129  # nodes a side: the most that OpenColorIO reads

_KEYWORDS = {  # how many numbers follow each
    "LUT_1D_SIZE": 1,
    "LUT_3D_SIZE": 1,
    "LUT_1D_INPUT_RANGE": 2,
    "LUT_3D_INPUT_RANGE": 2,
    "DOMAIN_MIN": 3,
    "DOMAIN_MAX": 3,
    "LUT_IN_VIDEO_RANGE": 0,
    "LUT_OUT_VIDEO_RANGE": 0,
}
_VIDEO_BLACK, _VIDEO_WHITE = 64 / 1023, 940 / 1023  # Resolve states video range in 10 bits
_LARGEST = 1e30  # a larger value would overflow single precision, once scaled to 16 bits
_LAST_ROWS = 64  # enough to show how a file spells its numbers
_SAFE_DECIMALS = 3  # a number cut after this many is off by under a quarter of a level
_LONGEST_TITLE = 200  # characters that are written
_LONGEST_QUOTE = 60  # characters of a faulty line that an error shows

Header = dict[str, list[float]]


def write(path: PathLike, table: Table, title: str) -> None:
    """Write a 3-D table.

    Args:
        path: the file to write.
        table: one for which `is_portable` holds.
        title: any text. Characters that could break the file are replaced.
    """
    if not np.abs(table.values).max() < _LARGEST:
        raise ValueError(f"cannot write {path}: the flow holds NaN or infinity")
    plain = re.sub(r"[^ !$-\[\]-~]", "_", title)  # printable ASCII, less " # and \
    header = [f'TITLE "{plain[:_LONGEST_TITLE]}"', f"LUT_3D_SIZE {len(table.values)}"]
    if (table.high != 1).any():
        for name, corner in (("DOMAIN_MIN", table.low), ("DOMAIN_MAX", table.high)):
            header.append(" ".join([name, *(f"{value:.6f}" for value in corner)]))
    rows = table.values.transpose(2, 1, 0, 3).reshape(-1, 3)
    rows = rows.round(6) + 0.0  # so that none reads -0
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savetxt(file, rows, fmt="%.6f", header="\n".join(header), comments="")


def is_portable(table: Table) -> bool:
    """Whether FFmpeg's `lut3d` and OpenColorIO would read a table alike.

    FFmpeg takes no 1-D table, starts every domain at 0, and stretches one narrower than 1.

    Args:
        table: what is to be written.

    Returns:
        True if it can be written as it is.
    """
    fits = table.is_grid and len(table.values) <= MAX_WRITTEN
    return bool(fits and not table.low.any() and (table.high >= 1).all())


def read(path: PathLike) -> tuple[Table, ...]:
    """Read a `.cube` file.

    Args:
        path: the file to read.

    Returns:
        Its one or two tables, in the order in which they apply, from and to full range.

    Raises:
        ValueError: naming the file and the cause, if it is damaged or has no single meaning.
    """
    try:
        with existing(path).open(encoding="utf-8-sig", errors="replace") as file:
            lines = _Lines(file)
            header, texts = _read_header(lines)
            curve_size, grid_size = _sizes(header)
            rows = _read_rows(lines, texts, curve_size + grid_size**3)
        tables = []
        if curve_size:
            tables.append(Table(rows[:curve_size], *_domain(header, "1D")))
        if grid_size:
            grid = rows[curve_size:].reshape(grid_size, grid_size, grid_size, 3)
            tables.append(Table(grid.transpose(2, 1, 0, 3).copy(), *_domain(header, "3D")))
    except ValueError as error:
        raise ValueError(f"cannot read {path} as a .cube LUT: {error}") from error
    if "LUT_IN_VIDEO_RANGE" in header:
        first = tables[0]
        tables[0] = replace(first, low=_full_range(first.low), high=_full_range(first.high))
    if "LUT_OUT_VIDEO_RANGE" in header:
        tables[-1] = replace(tables[-1], values=_full_range(tables[-1].values))
    return tuple(tables)


def _full_range(video: np.ndarray) -> np.ndarray:
    return (video - _VIDEO_BLACK) / (_VIDEO_WHITE - _VIDEO_BLACK)


class _Lines:
    """A file's lines without comments and blanks. It keeps the last few as they were written."""

    def __init__(self, file: Iterable[str]) -> None:
        self.file = file
        self.number = 0
        self.recent: deque[str] = deque(maxlen=_LAST_ROWS)

    def __iter__(self) -> Iterator[str]:
        for number, line in enumerate(self.file, 1):
            text = line.partition("#")[0].strip()
            if text:
                self.number = number
                self.recent.append(line)
                yield text

    def fault(self, cause: str) -> ValueError:
        """An error that quotes the line last read."""
        line = self.recent[-1].strip()
        if "\0" in line:
            return ValueError(f"line {self.number} is not plain text; save the file as UTF-8")
        return ValueError(f"line {self.number}, {line[:_LONGEST_QUOTE]!r}, {cause}")


def _read_header(lines: _Lines) -> tuple[Header, Iterator[str]]:
    """Each keyword's numbers, and the lines that follow the keywords."""
    header: Header = {}
    texts = iter(lines)
    for text in texts:
        if text[0] in "+-.0123456789":
            return header, chain([text], texts)
        name, *words = text.upper().split()
        if name.startswith("TITLE"):
            continue
        if name not in _KEYWORDS:
            raise lines.fault("has an unknown keyword; if it is only a note, put # before it")
        try:
            numbers = [float(word) for word in words]
        except ValueError:
            raise lines.fault("has a value that is not a number") from None
        if len(numbers) != _KEYWORDS[name] or not np.isfinite(numbers).all():
            raise lines.fault(f"must have {_KEYWORDS[name]} finite number(s) after the keyword")
        if header.setdefault(name, numbers) != numbers:
            raise lines.fault(f"contradicts an earlier {name}")
    return header, texts


def _sizes(header: Header) -> tuple[int, int]:
    """The 1-D table's entries and the 3-D table's nodes a side; 0 for one that is absent."""
    sizes = {"1D": 0, "3D": 0}
    for kind, most in (("1D", MAX_CURVE), ("3D", MAX_SIZE)):
        name = f"LUT_{kind}_SIZE"
        if name in header:
            (size,) = header[name]
            check_count(int(size) if size.is_integer() else size, name, 2, most)
            sizes[kind] = int(size)
        elif header.get(f"LUT_{kind}_INPUT_RANGE", [0, 1]) != [0, 1]:
            raise ValueError(f"it has LUT_{kind}_INPUT_RANGE, but no {name} before its rows")
    if not any(sizes.values()):
        raise ValueError("it has no LUT_3D_SIZE or LUT_1D_SIZE line before its rows")
    return sizes["1D"], sizes["3D"]


def _read_rows(lines: _Lines, texts: Iterator[str], count: int) -> np.ndarray:
    """The `(count, 3)` numbers that end the file."""
    try:
        # A first row of our own sets the width, so that an error arises at the faulty line.
        rows = np.loadtxt(chain(["0 0 0"], islice(texts, count)), ndmin=2)[1:]
    except ValueError:
        raise lines.fault("is among the rows, but is not three numbers") from None
    if len(rows) < count:
        raise ValueError(f"it has {len(rows)} rows of numbers, but its sizes call for {count}")
    if next(texts, None) is not None:
        raise lines.fault(f"comes after the {count} rows that the sizes call for")
    if not -_LARGEST < rows.min() <= rows.max() < _LARGEST:
        raise ValueError(f"each row must be three finite numbers, smaller than {_LARGEST:g}")
    if _seems_cut(list(lines.recent)[-count:]):
        raise lines.fault("seems cut short; if it is whole, add a line break after it")
    return rows


def _seems_cut(last_rows: list[str]) -> bool:
    """Whether a file stops within its last number, to judge by how the others are spelt.

    Many whole files lack the final line break, so that alone is no evidence.

    Args:
        last_rows: the file's last lines, as they were written.

    Returns:
        True if the last number seems to have lost digits.
    """
    if last_rows[-1][-1].isspace() or "#" in last_rows[-1]:
        return False
    words = [word for row in last_rows for word in row.partition("#")[0].lower().split()]
    decimals = [len(word.partition(".")[2]) for word in words]
    usual, last = decimals[:-1], decimals[-1]
    plain_white = words[-3] == words[-2] == words[-1]
    if last >= max(usual) or plain_white:
        return False
    fixed_width = min(usual) == max(usual)
    exponents = any("e" in word for word in words)
    return fixed_width or exponents or last < _SAFE_DECIMALS


def _domain(header: Header, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest inputs of the "1D" or "3D" table, by either form's keywords."""
    range_name = f"LUT_{kind}_INPUT_RANGE"
    has_shaper = "LUT_1D_SIZE" in header and "LUT_3D_SIZE" in header
    ends = header.get(range_name, [0.0, 1.0])
    corners = []
    for name, end, default in zip(("DOMAIN_MIN", "DOMAIN_MAX"), ends, (0, 1), strict=True):
        corner = header.get(name, [end] * 3)
        if has_shaper and name in header and corner != [default] * 3:
            raise ValueError(f"{name} could belong to either table; give each its INPUT_RANGE")
        if range_name in header and corner != [end] * 3:
            raise ValueError(f"{name} contradicts {range_name}")
        corners.append(np.array(corner))
    low, high = corners
    if not ((high - low > 1 / _LARGEST) & (high - low < _LARGEST)).all():
        raise ValueError(f"its inputs must rise, but run from {low.tolist()} to {high.tolist()}")
    return low, high
