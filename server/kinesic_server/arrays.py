"""Tables with a row for each character or frame, which are allocated ahead and seldom grow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def grown(table: NDArray[Any], rows: int) -> NDArray[Any]:
    """`table`, or a copy lengthened with zeros if it has fewer than `rows` rows."""
    if rows <= len(table):
        return table
    longer = np.zeros((max(rows, 2 * len(table)), *table.shape[1:]), table.dtype)
    longer[: len(table)] = table
    return longer
