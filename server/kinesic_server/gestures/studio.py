"""A studio's own named gestures: a folder that holds `salute.bvh`, or `salute/*.bvh` for several variants."""

import re
from collections.abc import Mapping
from pathlib import Path

from kinesic.arrays import Floats
from kinesic.errors import InputError
from kinesic.motion_files import MOTION_SUFFIXES, distinct_takes, read_motion
from kinesic.rig.mapping import BoneMap, bone_map_in
from kinesic.script import tag_name
from kinesic_server.gestures.captured import captured
from kinesic_server.gestures.library import letters
from kinesic_server.gestures.variant import Variant

_OTHER_ANIMATIONS = (".vrma", ".dae", ".anim")
_SECONDS = re.compile(r"(\d*[.,]?\d+)\s*s?", re.IGNORECASE)


def read_studio(folder: Path, rest: Floats, hands: Mapping[str, Floats]) -> dict[str, list[Variant]]:
    """A file's name may go on to give its stroke's time and its hand shape, as in `salute@0.8s@flat.bvh`."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of gesture clips")
    bone_map = bone_map_in(folder)
    gestures: dict[str, list[Variant]] = {}
    spellings: dict[str, str] = {}
    unread: dict[str, Path] = {}
    for path in distinct_takes([*folder.glob("*"), *folder.glob("*/*")]):
        parts = path.relative_to(folder).parts
        if any(part.startswith((".", "__MACOSX")) for part in parts) or not path.is_file():
            continue
        name = tag_name((parts[0] if len(parts) > 1 else path.stem).partition("@")[0])
        if path.suffix.lower() in _OTHER_ANIMATIONS:
            unread[letters(name)] = path
        elif path.suffix.lower() in MOTION_SUFFIXES:
            if not name or re.search(r"[\[\]]", name):
                raise InputError(f"{path}: name it as its tag will be written, without the brackets")
            gestures.setdefault(spellings.setdefault(letters(name), name), []).append(
                _variant(path, bone_map, rest, hands)
            )
    for name, path in unread.items():
        if name not in spellings:
            raise InputError(
                f"{path}: export this gesture as BVH, glTF or FBX, since {path.suffix} animation is not read"
            )
    if not gestures:
        raise InputError(f"{folder} holds no gesture clips, such as salute.bvh or salute/take1.bvh")
    return gestures


def _variant(path: Path, bone_map: BoneMap | None, rest: Floats, hands: Mapping[str, Floats]) -> Variant:
    clip = read_motion(path, bone_map)
    try:
        stroke_s, hand = None, None
        for note in path.stem.split("@")[1:]:
            if seconds := _SECONDS.fullmatch(note.strip()):
                stroke_s = float(seconds[1].replace(",", "."))
            elif tag_name(note) in hands:
                hand = tag_name(note)
            else:
                shapes = ", ".join(sorted(hands))
                raise InputError(f"@{note} is neither a time such as @0.8s nor a hand shape ({shapes})")
        return captured(clip, rest, hands, stroke_s=stroke_s, hand=hand)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
