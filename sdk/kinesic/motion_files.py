"""Reading motion from any file that holds it: a recorded take, a game's animation, or a clip that Kinesic wrote."""

import io
from pathlib import Path

import numpy as np

from kinesic.bvh import read_bvh
from kinesic.clip import Clip
from kinesic.formats import reading, smplx
from kinesic.rig.mapping import BoneMap

MOTION_SUFFIXES = (".bvh", ".npz", ".kinesic")


def read_motion(path: Path, bone_map: BoneMap | None = None) -> Clip:
    if path.suffix.lower() == ".bvh":
        return read_bvh(path, bone_map)
    with reading(path) as data, np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        if "poses" in arrays:
            return smplx.decode(arrays)
    return Clip.load(path)
