"""A finished piece of motion, and the files that it can be saved as."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from kinesic.arrays import Floats
from kinesic.errors import InputError
from kinesic.files import replacing
from kinesic.humanoid import BONES, FPS
from kinesic.timing import Cue, Word


@dataclass(frozen=True, eq=False)
class Clip:
    """Humanoid poses at 30 frames a second, with the words and named gestures that go with them."""

    rotations: Floats
    """float32 (frames, 55, 4)."""
    words: tuple[Word, ...] = ()
    cues: tuple[Cue, ...] = ()
    missing: tuple[str, ...] = ()
    """Of an imported clip: the bones that its file lacked, which hold the identity."""

    def __post_init__(self) -> None:
        rotations = np.asarray(self.rotations, np.float32)
        if rotations.shape[1:] != (len(BONES), 4) or not len(rotations):
            raise InputError(f"a clip needs rotations of shape (frames, {len(BONES)}, 4), not {rotations.shape}")
        if not (np.abs(np.linalg.norm(rotations, axis=-1) - 1) < 0.01).all():
            raise InputError("a clip's rotations must be finite unit quaternions")
        object.__setattr__(self, "rotations", rotations)
        object.__setattr__(self, "words", tuple(self.words))
        object.__setattr__(self, "cues", tuple(self.cues))

    def __len__(self) -> int:
        return len(self.rotations)

    @property
    def duration_s(self) -> float:
        return len(self) / FPS

    def save(self, path: str | PathLike[str]) -> None:
        from kinesic import bvh
        from kinesic.formats import npz

        path = Path(path)
        with replacing(path) as scratch:
            scratch.write_bytes({".bvh": bvh.encode, ".npz": npz.encode}[path.suffix.lower()](self))

    @staticmethod
    def load(path: str | PathLike[str]) -> "Clip":
        from kinesic import bvh
        from kinesic.formats import npz

        path = Path(path)
        return bvh.read_bvh(path) if path.suffix.lower() == ".bvh" else npz.decode(path.read_bytes())
