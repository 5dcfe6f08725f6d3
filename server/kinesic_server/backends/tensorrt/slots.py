"""Where each character's state is in the table on the GPU.

An engine can gather rows from anywhere, but to scatter them back it would have to copy the whole table. So a batch's
new state moves, in one piece where it can, to slots that are free, and the host remembers who went where.
"""

import numpy as np

from kinesic.arrays import Ints
from kinesic.errors import LimitError

ZEROS = 0
"""The slot that is never written, in which every character starts."""


class Slots:
    def __init__(self, count: int) -> None:
        self.of_row = np.full(count - 1, ZEROS, np.int64)

    def reset(self, row: int) -> None:
        if row >= len(self.of_row):
            raise LimitError(f"the tensorrt backend holds at most {len(self.of_row)} characters")
        self.of_row[row] = ZEROS

    def move(self, rows: Ints) -> list[tuple[int, int, int]]:
        """Give new slots to a batch that has been read. Each run is its first slot, place in the batch and length."""
        self.of_row[rows] = ZEROS
        taken = np.zeros(len(self.of_row) + 2, bool)
        taken[self.of_row] = taken[-1] = True
        starts, ends = 1 + np.flatnonzero(taken[1:] != taken[:-1]).reshape(-1, 2).T
        runs, placed = [], 0
        for gap in np.argsort(starts - ends):
            start, length = int(starts[gap]), min(int(ends[gap] - starts[gap]), len(rows) - placed)
            self.of_row[rows[placed : placed + length]] = np.arange(start, start + length)
            runs.append((start, placed, length))
            if (placed := placed + length) == len(rows):
                break
        return runs
