"""What NumPy lacks for work that must keep time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinesic.arrays import Floats

_UNTHREADED_PRODUCTS = 1 << 18


def grown(table: NDArray[Any], rows: int) -> NDArray[Any]:
    """`table`, or a copy lengthened with zeros if it has fewer than `rows` rows."""
    if rows <= len(table):
        return table
    return padded(table, 0, max(rows - len(table), len(table)))


def padded(table: NDArray[Any], before: int, after: int) -> NDArray[Any]:
    """`np.pad` with rows of zeros, at a tenth of its fixed cost."""
    longer = np.zeros((before + len(table) + after, *table.shape[1:]), table.dtype)
    longer[before : before + len(table)] = table
    return longer


def windows(values: Floats, size: int) -> Floats:
    """Likewise `sliding_window_view`: a (n - size + 1, size) view of n contiguous values."""
    return np.ndarray((len(values) - size + 1, size), values.dtype, values.data, strides=2 * (values.itemsize,))


def product(a: Floats, b: Floats) -> Floats:
    """`a @ b` for matrices, in pieces so small that OpenBLAS leaves its threads asleep.

    Once woken they spin, on cores that a program which embeds us has other uses for.
    """
    (rows, inner), columns = a.shape, b.shape[1]
    size = max(_UNTHREADED_PRODUCTS // (min(rows, inner) * columns), 1)
    if inner > rows:
        total: Floats = a[:, :size] @ b[:size]
        for at in range(size, inner, size):
            total += a[:, at : at + size] @ b[at : at + size]
        return total
    return np.concatenate([a[at : at + size] @ b for at in range(0, rows, size)])
