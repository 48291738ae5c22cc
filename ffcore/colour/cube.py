"""The `.cube` format for 3-D look-up tables: keywords, then rows with red varying fastest."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from ffcore.colour.lattice import MAX_SIZE
from ffcore.io.paths import PathLike, atomic


def write(path: PathLike, table: np.ndarray, low: np.ndarray, high: np.ndarray, title: str) -> None:
    """Write an `(n, n, n, 3)` table, indexed `[r, g, b]`, that spans `low` to `high`."""
    plain = re.sub(r"[^ !$-\[\]-~]", "_", title)[:200]  # printable ASCII, less " # and \
    header = [f'TITLE "{plain}"', f"LUT_3D_SIZE {len(table)}"]
    if low.any() or (high != 1).any():
        for name, corner in (("DOMAIN_MIN", low), ("DOMAIN_MAX", high)):
            header.append(" ".join([name, *(f"{value:.6f}" for value in corner)]))
    rows = table.transpose(2, 1, 0, 3).reshape(-1, 3).round(6) + 0.0  # so that none reads -0
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savetxt(file, rows, fmt="%.6f", header="\n".join(header), comments="")


def read(path: PathLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The table, indexed `[r, g, b]`, and the low and high corners of its domain."""
    keywords: dict[str, list[str]] = {}

    def rows(lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            text = line.partition("#")[0].strip()
            if text[:1].isalpha():
                name, *values = text.split()
                keywords[name.upper()] = values
            elif text:
                yield text

    try:
        with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
            numbers = rows(file)
            lines = list(islice(numbers, 1))  # the size comes before the first row
            if "LUT_1D_SIZE" in keywords:
                raise ValueError("it holds a 1-D table, and only 3-D ones are supported")
            if not keywords.get("LUT_3D_SIZE"):
                raise ValueError("it has no LUT_3D_SIZE line")
            if not 2 <= (size := int(keywords["LUT_3D_SIZE"][0])) <= MAX_SIZE:
                raise ValueError(f"LUT_3D_SIZE must be 2 to {MAX_SIZE}, not {size}")
            lines += islice(numbers, size**3 - 1)
            if (count := len(lines) + sum(1 for _ in numbers)) != size**3:
                raise ValueError(f"it has {count} rows of numbers, not {size}^3 = {size**3}")
        table = np.loadtxt(lines)
        if table.shape[1:] != (3,) or not np.isfinite(table).all():
            raise ValueError("each row must be three finite numbers")
        least, most = keywords.get("LUT_3D_INPUT_RANGE", ["0", "1"])
        low = np.array(keywords.get("DOMAIN_MIN", [least] * 3), dtype=float)
        high = np.array(keywords.get("DOMAIN_MAX", [most] * 3), dtype=float)
        if not (low.shape == high.shape == (3,) and all((low < high) & np.isfinite(high - low))):
            raise ValueError("DOMAIN_MIN and DOMAIN_MAX must be three numbers each, MIN the lower")
    except ValueError as error:
        raise ValueError(f"cannot read {path} as a .cube LUT: {error}") from error
    return table.reshape(size, size, size, 3).transpose(2, 1, 0, 3), low, high
