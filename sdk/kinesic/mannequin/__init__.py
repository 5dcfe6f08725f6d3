"""Kinesic's own character, built on exactly the skeleton of `kinesic.humanoid`."""

from functools import cache
from typing import Any

import numpy as np

from kinesic.glb import INDICES, VERTICES, Glb
from kinesic.humanoid import BONES, OFFSETS_M, PARENTS
from kinesic.mannequin import body

__all__ = ["mannequin_glb"]

# Linear RGB and roughness.
_MATERIALS = {
    "shell": ((0.8, 0.77, 0.72), 0.45),
    "core": ((0.045, 0.055, 0.075), 0.55),
    "accent": ((0.95, 0.25, 0.07), 0.5),
    "visor": ((0.012, 0.016, 0.026), 0.25),
    "light": ((0.45, 0.9, 1.0), 0.5),
}


@cache
def mannequin_glb() -> bytes:
    """A skinned GLB whose nodes 0 to 54 are the humanoid's bones, with identity rests. One primitive a colour."""
    glb = Glb()
    for bone, name in enumerate(BONES):
        node = {"name": name, "translation": OFFSETS_M[bone].tolist()}
        children = [child for child, parent in enumerate(PARENTS) if parent == bone]
        glb.add("nodes", node | ({"children": children} if children else {}))
    inverse_binds = np.tile(np.eye(4), (len(BONES), 1, 1))
    inverse_binds[:, 3, :3] = -body.JOINTS_M
    skin = {"joints": list(range(len(BONES))), "skeleton": 0, "inverseBindMatrices": glb.add_accessor(inverse_binds)}
    parts = body.parts()
    primitives = [_primitive(glb, name, [part for part in parts if part.material == name]) for name in _MATERIALS]
    mesh = glb.add("meshes", {"name": "Mannequin", "primitives": primitives})
    figure = glb.add("nodes", {"name": "Mannequin", "mesh": mesh, "skin": glb.add("skins", skin)})
    glb.document["scene"] = glb.add("scenes", {"nodes": [0, figure]})
    return glb.pack()


def _primitive(glb: Glb, material: str, parts: list[body.Part]) -> dict[str, Any]:
    colour, roughness = _MATERIALS[material]
    surface = {"baseColorFactor": [*colour, 1], "metallicFactor": 0, "roughnessFactor": roughness}
    glow = {"emissiveFactor": colour} if material == "light" else {}
    starts = np.cumsum([0] + [len(part.weights) for part in parts[:-1]])
    triangles = np.concatenate([part.surface.triangles + start for part, start in zip(parts, starts, strict=True)])
    every_weight = np.concatenate([part.weights for part in parts])
    joints = np.argsort(-every_weight, axis=1)[:, :4]
    weights = np.take_along_axis(every_weight, joints, 1).astype(np.float32)
    attributes = {
        "POSITION": np.concatenate([part.surface.positions_m for part in parts]),
        "NORMAL": np.concatenate([part.surface.normals() for part in parts]),
        "JOINTS_0": np.where(weights > 0, joints, 0).astype(np.uint8),
        "WEIGHTS_0": weights / weights.sum(1, keepdims=True),
    }
    return {
        "attributes": {name: glb.add_accessor(values, VERTICES) for name, values in attributes.items()},
        "indices": glb.add_accessor(triangles.ravel().astype(np.uint16), INDICES),
        "material": glb.add("materials", {"name": material, "pbrMetallicRoughness": surface} | glow),
    }
