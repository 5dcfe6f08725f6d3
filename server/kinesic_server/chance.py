"""Random numbers that depend only on a seed and a count, so that no character can change another's luck."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from kinesic.arrays import Floats, Ints


def key_of(seed: int) -> int:
    """64 well-mixed bits from any integer."""
    return int.from_bytes(hashlib.blake2b(str(seed).encode(), digest_size=8).digest())


def uniform(keys: NDArray[np.uint64], counts: Ints) -> Floats:
    """A float32 strictly between 0 and 1 for each key and count, by SplitMix64. The two arrays broadcast."""
    x = keys + counts.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> 27)) * np.uint64(0x94D049BB133111EB)
    numbers: Floats = ((x >> 44).astype(np.float32) + 0.5) / (1 << 20)
    return numbers
