"""Reading motion from any file that holds it: a recorded take, a game's animation, or a clip that Kinesic wrote."""

from collections.abc import Iterable
from pathlib import Path

from kinesic.clip import Clip
from kinesic.errors import InputError
from kinesic.formats import compact, npz, reading
from kinesic.rig.mapping import BoneMap

MOTION_SUFFIXES = (".bvh", ".npz", ".kinesic", ".glb", ".gltf", ".fbx")
"""Of several exports of one take, the first is read."""


def distinct_takes(paths: Iterable[Path]) -> list[Path]:
    """The paths in order, less motion files that lie beside an earlier kind of export of the same name."""
    ranks = {
        path: MOTION_SUFFIXES.index(path.suffix.lower()) if path.suffix.lower() in MOTION_SUFFIXES else -1
        for path in paths
    }
    best = {
        path.with_suffix(""): path for path in sorted(ranks, key=ranks.__getitem__, reverse=True) if ranks[path] >= 0
    }
    return sorted(path for path, rank in ranks.items() if rank < 0 or best[path.with_suffix("")] == path)


def read_motions(path: Path, bone_map: BoneMap | None = None) -> dict[str, Clip]:
    """Every clip in a file, by name. Only glTF and FBX can hold more than one."""
    from kinesic import bvh
    from kinesic.avatar import animation, fbx_animation, gltf

    suffix = path.suffix.lower()
    if suffix == ".bvh":
        return {path.stem: bvh.read_bvh(path, bone_map)}
    with reading(path) as data:
        match suffix:
            case ".npz":
                return {path.stem: npz.decode(data)}
            case ".kinesic":
                return {path.stem: compact.decode(data)}
            case ".glb" | ".gltf":
                glb = gltf.read(data, path)
                return animation.to_clips(glb, list(animation.in_gltf(glb)), bone_map)
            case ".fbx":
                return animation.to_clips(*fbx_animation.read(data), bone_map)
        raise InputError(f"a clip is one of {', '.join(MOTION_SUFFIXES)}")


def read_motion(path: Path, bone_map: BoneMap | None = None) -> Clip:
    clips = read_motions(path, bone_map)
    if len(clips) > 1:
        raise InputError(f"{path} holds {len(clips)} animations ({', '.join(clips)}): export the one you want alone")
    return next(iter(clips.values()))
