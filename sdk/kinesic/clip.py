"""A finished piece of motion, and the files that it can be saved as."""

from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kinesic.arrays import Floats
from kinesic.errors import InputError
from kinesic.files import replacing
from kinesic.humanoid import BONES, FPS
from kinesic.timing import Cue, Word

if TYPE_CHECKING:
    from kinesic.avatar import Avatar

OUTPUT_SUFFIXES = (".kinesic", ".glb", ".bvh", ".npz", ".mp4")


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

    def save(
        self,
        path: str | PathLike[str],
        avatar: "Avatar | str | PathLike[str] | None" = None,
        *,
        audio: tuple[Floats, int] | None = None,
    ) -> None:
        """Write the format that the suffix names, whole or not at all.

        `avatar` is the rig of a .bvh, .glb or .mp4. `audio`, mono samples and their rate, is the sound of an .mp4.
        """
        from kinesic import bvh
        from kinesic.avatar import Avatar, export
        from kinesic.formats import compact, npz

        path = Path(path)
        suffix = output_suffix(path.suffix, with_avatar=avatar is not None)
        if isinstance(avatar, str | PathLike):
            avatar = Avatar.load(avatar)
        with replacing(path) as scratch:
            match suffix:
                case ".kinesic":
                    scratch.write_bytes(compact.encode(self))
                case ".npz":
                    scratch.write_bytes(npz.encode(self))
                case ".bvh":
                    scratch.write_bytes(bvh.encode(self, avatar.rig, avatar.joints) if avatar else bvh.encode(self))
                case ".glb":
                    scratch.write_bytes(export.animated_glb(self, avatar or Avatar.mannequin(), path.stem))
                case ".mp4":
                    from kinesic.render.video import write_mp4

                    write_mp4(scratch, self, avatar, audio)

    @staticmethod
    def load(path: str | PathLike[str]) -> "Clip":
        """Read a .kinesic or .npz clip, or any humanoid's motion from BVH, SMPL-X, glTF or FBX."""
        from kinesic.motion_files import read_motion

        return read_motion(Path(path))


def output_suffix(suffix: str, *, with_avatar: bool) -> str:
    """A suffix in lower case, once it is known that such a file can be written."""
    suffix = suffix.lower()
    if suffix not in OUTPUT_SUFFIXES:
        raise InputError(f"cannot write {suffix or 'a file with no suffix'}; choose from {', '.join(OUTPUT_SUFFIXES)}")
    if with_avatar and suffix in (".kinesic", ".npz"):
        raise InputError(f"a {suffix} clip fits any humanoid and takes no avatar; write .glb, .bvh or .mp4 for that")
    if suffix == ".mp4":
        import_module("kinesic.render")
    return suffix
