"""All of an avatar's triangles as flat arrays, ready to skin and draw."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kinesic.arrays import Floats, Ints
from kinesic.avatar.gltf import view_bytes
from kinesic.errors import InputError
from kinesic.formats import DAMAGE
from kinesic.glb import Glb

TEXTURE_PX = 1024


@dataclass(frozen=True)
class Mesh:
    vertices: Floats
    """(V, 6): position and normal."""
    paint: Floats
    """(V, 5): texture coordinates and linear colour."""
    joints: Ints
    """(V, 4) rows of `joint_nodes` and `inverse_binds`."""
    weights: Floats
    triangles: Ints
    """(F, 5): three vertices, a row of `textures`, and the alpha out of 255 below which a texel is a hole."""
    joint_nodes: Ints
    inverse_binds: Floats
    textures: NDArray[np.uint8]
    """(K, TEXTURE_PX, TEXTURE_PX, 4) in sRGB. The first is white."""


def read_mesh(glb: Glb) -> Mesh:
    if "KHR_draco_mesh_compression" in glb.document.get("extensionsRequired", []):
        raise InputError("cannot draw an avatar with Draco compression; export it without, or bake to .glb or .bvh")
    try:
        return _gather(glb)
    except (*DAMAGE, OSError, StopIteration, Image.DecompressionBombError) as error:
        raise InputError(f"cannot draw the avatar: {error}") from error


def _gather(glb: Glb) -> Mesh:
    document = glb.document
    parts: list[tuple[Floats, Floats, Ints, Floats, Ints]] = []
    joint_nodes: list[int] = []
    inverse_binds: list[Floats] = []
    images: dict[int | None, int] = {None: 0}
    first_vertex = 0
    for index, node in enumerate(document["nodes"]):
        if "mesh" not in node:
            continue
        skin: dict[str, Any] = document["skins"][node["skin"]] if "skin" in node else {"joints": [index]}
        for primitive in document["meshes"][node["mesh"]]["primitives"]:
            if primitive.get("mode", 4) != 4:
                continue
            attributes = primitive["attributes"]
            positions = _values(glb, attributes["POSITION"])
            count = len(positions)
            defaults = {"TEXCOORD_0": (0, 0), "COLOR_0": (1, 1, 1), "JOINTS_0": (0,) * 4, "WEIGHTS_0": (1, 0, 0, 0)}
            uv, colour, joints, weights = (
                _values(glb, attributes[name]) if name in attributes else np.tile(default, (count, 1))
                for name, default in defaults.items()
            )
            joints = joints.astype(int) * ("skin" in node)
            corners = glb.read_accessor(primitive["indices"]) if "indices" in primitive else np.arange(count)
            corners = corners.astype(int).reshape(-1, 3)
            if corners.max() >= count or joints.min() < 0 or joints.max() >= len(skin["joints"]):
                raise InputError("a mesh refers to vertices or joints that it lacks")
            normals = _values(glb, attributes["NORMAL"]) if "NORMAL" in attributes else _normals(positions, corners)

            material = document["materials"][primitive["material"]] if "material" in primitive else {}
            surface = material.get("pbrMetallicRoughness", {})
            *tint, opacity = surface.get("baseColorFactor", (1, 1, 1, 1))
            cutoff = 0 if material.get("alphaMode", "OPAQUE") == "OPAQUE" else material.get("alphaCutoff", 0.5)
            use = surface.get("baseColorTexture", {})
            placement = use.get("extensions", {}).get("KHR_texture_transform", {})
            uv = uv * placement.get("scale", 1) + placement.get("offset", 0)
            texture = document["textures"][use["index"]] if use else {}
            image = texture.get("extensions", {}).get("EXT_texture_webp", texture).get("source")
            look = (images.setdefault(image, len(images)), min(256, int(255 * cutoff / max(opacity, 1e-3))))
            parts.append((
                np.hstack([positions, normals]),
                np.hstack([uv, colour[:, :3] * tint]),
                joints + len(joint_nodes),
                weights / np.maximum(weights.sum(1, keepdims=True), 1e-9),
                np.hstack([corners + first_vertex, np.tile(look, (len(corners), 1))]),
            ))  # fmt: skip
            first_vertex += count
        joint_nodes += skin["joints"]
        binds = np.tile(np.eye(4), (len(skin["joints"]), 1, 1))
        if "inverseBindMatrices" in skin:
            binds[:] = glb.read_accessor(skin["inverseBindMatrices"]).swapaxes(1, 2)[: len(binds)]
        inverse_binds.append(binds)
    if not parts:
        raise InputError("it has no triangles")
    vertices, paint, joints, weights, triangles = (np.concatenate(column) for column in zip(*parts, strict=True))
    if not all(np.isfinite(values).all() for values in (vertices, paint, weights, *inverse_binds)):
        raise InputError("a mesh holds numbers that are not finite")
    textures = np.stack([_texture(glb, image) for image in images])
    return Mesh(
        vertices, paint, joints, weights, triangles, np.array(joint_nodes), np.concatenate(inverse_binds), textures
    )


def _values(glb: Glb, accessor: int) -> NDArray[Any]:
    values = glb.read_accessor(accessor)
    unit = np.iinfo(values.dtype).max if glb.document["accessors"][accessor].get("normalized") else 1
    return np.asarray(values.astype(float) / unit)


def _normals(positions: Floats, corners: Ints) -> Floats:
    a, b, c = positions[corners.T]
    normals = np.zeros_like(positions)
    np.add.at(normals, corners, np.cross(b - a, c - a)[:, None])
    return normals


def _texture(glb: Glb, image: int | None) -> NDArray[np.uint8]:
    if image is None:
        return np.full((TEXTURE_PX, TEXTURE_PX, 4), 255, np.uint8)
    view = glb.document["bufferViews"][glb.document["images"][image]["bufferView"]]
    bands = Image.open(io.BytesIO(view_bytes(glb.binary, view))).convert("RGBA").split()
    # Band by band, or the colour under zero alpha would be lost, and opaque materials show it.
    return np.stack([np.asarray(band.resize((TEXTURE_PX, TEXTURE_PX), Image.Resampling.BOX)) for band in bands], -1)
