"""Array types. Shapes are given where the arrays are used."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

_BLOCK_FRAMES = 256


def blocks(frames: int) -> list[slice]:
    """Stretches of a clip that are short enough for the work on all their bones to stay in the processor's cache."""
    return [slice(at, at + _BLOCK_FRAMES) for at in range(0, frames, _BLOCK_FRAMES)]
