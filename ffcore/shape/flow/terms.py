"""The form that every L1 term of the objective takes."""

from typing import NamedTuple, Self

import numpy as np


class Term(NamedTuple):
    """Some rows of the residual `offset + W [E; x]`, already multiplied by their price.

    Attributes:
        rows: uint32, the row of each non-zero of W.
        columns: uint32, its column.
        values: its value.
        offset: float32, one for each of the term's rows.
    """

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    offset: np.ndarray

    @classmethod
    def blank(cls, entries: tuple[int, ...], n_rows: int) -> Self:
        """Make a term for a compiled loop to fill.

        Args:
            entries: the shape of the arrays of non-zeros.
            n_rows: the number of rows.

        Returns:
            A term with unset entries, and offsets of 0.
        """
        return cls(
            np.empty(entries, np.uint32),
            np.empty(entries, np.uint32),
            np.empty(entries),
            np.zeros(n_rows, np.float32),
        )
