"""A user's character, from glTF, VRM or FBX. Whatever its file, it is held as a GLB that can be written back."""

import json
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path

from kinesic.avatar import gltf
from kinesic.errors import InputError
from kinesic.formats import reading
from kinesic.glb import Glb
from kinesic.rig.mapping import BoneMap, map_bones
from kinesic.rig.retarget import Retargeter
from kinesic.rig.skeleton import Skeleton


@dataclass(frozen=True, eq=False)
class Avatar:
    glb: Glb
    rig: Retargeter
    joints: frozenset[int]
    """The nodes that move its skins."""

    @staticmethod
    def load(path: str | PathLike[str], bone_map: BoneMap | None = None) -> "Avatar":
        """Read a .glb, .gltf, .vrm or .fbx file, and find its humanoid bones."""
        path = Path(path)
        with reading(path) as data:
            match path.suffix.lower():
                case ".glb" | ".gltf" | ".vrm":
                    glb = gltf.read(data, path)
                case ".fbx":
                    from kinesic.avatar import fbx

                    glb = fbx.to_glb(data, path.parent)
                case _:
                    raise InputError("an avatar is a .glb, .gltf, .vrm or .fbx file")
            return Avatar.from_glb(glb, bone_map)

    @staticmethod
    def from_glb(glb: Glb, bone_map: BoneMap | None = None) -> "Avatar":
        skeleton, joints, nodes = Avatar.bones_of(glb, bone_map)
        return Avatar(glb, Retargeter(skeleton, nodes), joints)

    @staticmethod
    def bones_of(glb: Glb, bone_map: BoneMap | None) -> tuple[Skeleton, frozenset[int], dict[str, int]]:
        """Every node, those that move its skins, and the node of each humanoid bone."""
        skeleton = gltf.read_skeleton(glb)
        joints = frozenset(joint for skin in glb.document.get("skins", []) for joint in skin["joints"])
        declared = gltf.vrm_bones(glb)
        if not {*joints, *declared.values()} <= set(skeleton.order):
            raise InputError("a skin or the humanoid refers to a node that the file lacks")
        # Numbers that are not finite would otherwise be met only when the export is written.
        json.dumps(glb.document, allow_nan=False)
        return skeleton, joints, map_bones(skeleton, bone_map, declared=declared, joints=joints)

    @staticmethod
    @cache
    def mannequin() -> "Avatar":
        from kinesic.mannequin import mannequin_glb

        return Avatar.from_glb(Glb.unpack(mannequin_glb()))
