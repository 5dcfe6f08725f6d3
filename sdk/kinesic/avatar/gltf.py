"""What an avatar's glTF document says about its skeleton, and gathering its parts into one GLB."""

import base64
import json
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from kinesic import quat
from kinesic.errors import InputError
from kinesic.formats import reading
from kinesic.glb import Glb
from kinesic.humanoid import INDEX
from kinesic.rig.skeleton import Skeleton, from_matrix

MAX_NODES = 20_000
MESHOPT = "EXT_meshopt_compression"
_IMAGE_TYPES = {b"\x89PNG": "image/png", b"\xff\xd8": "image/jpeg", b"RIFF": "image/webp", b"\xabKTX": "image/ktx2"}


def from_json(data: bytes) -> Glb:
    document = json.loads(data)
    if not document["asset"]["version"].startswith("2."):
        raise InputError("only glTF 2 is supported")
    return Glb(document)


def image_type(data: bytes) -> str | None:
    """The media type of an image that glTF can hold."""
    return next((kind for magic, kind in _IMAGE_TYPES.items() if data.startswith(magic)), None)


def add_view(glb: Glb, data: bytes) -> int:
    return glb.add("bufferViews", {"buffer": 0, "byteOffset": _append(glb, data), "byteLength": len(data)})


def _append(glb: Glb, data: bytes) -> int:
    glb.binary += bytes(-len(glb.binary) % 4) + data
    glb.document.setdefault("buffers", [{}])[0]["byteLength"] = len(glb.binary)
    return len(glb.binary) - len(data)


def self_contained(glb: Glb, folder: Path) -> Glb:
    """Move the buffers and images that a document refers to into its binary chunk."""
    document = glb.document
    views = document.get("bufferViews", [])
    views = views + [view["extensions"][MESHOPT] for view in views if MESHOPT in view.get("extensions", {})]
    for index, buffer in enumerate(document.get("buffers", [])):
        if "uri" in buffer:
            offset = _append(glb, _fetch(buffer.pop("uri"), folder))
            for view in views:
                if view["buffer"] == index:
                    view.update(buffer=0, byteOffset=view.get("byteOffset", 0) + offset)
    if "buffers" in document:
        del document["buffers"][1 + max((view["buffer"] for view in views), default=0) :]
    for image in document.get("images", []):
        if "uri" in image:
            data = _fetch(image.pop("uri"), folder)
            image.update(bufferView=add_view(glb, data), mimeType=image_type(data) or "image/png")
    return glb


def _fetch(uri: str, folder: Path) -> bytes:
    if uri.startswith("data:"):
        return base64.b64decode(uri.partition(",")[2])
    # An avatar from a stranger must not be able to copy other files into an export.
    path = (folder / unquote(uri).replace("\\", "/")).resolve()
    if "://" in uri or not path.is_relative_to(folder.resolve()):
        raise InputError(f"it refers to {uri}, outside its folder; export it as one .glb")
    with reading(path) as data:
        return data


def decompose(matrix: list[float]) -> dict[str, Any]:
    """A node's column-major matrix as its translation, rotation and scale."""
    m = np.array(matrix, float).reshape(4, 4).T
    scale = np.linalg.norm(m[:3, :3], axis=0) * (-1 if np.linalg.det(m[:3, :3]) < 0 else 1)
    return {"translation": m[:3, 3].tolist(), "rotation": from_matrix(m[:3, :3]).tolist(), "scale": scale.tolist()}


def read_skeleton(glb: Glb) -> Skeleton:
    """Every node. Those without a name take their VRM bone's."""
    nodes = glb.document.get("nodes", [])
    if not 0 < len(nodes) <= MAX_NODES:
        raise InputError(f"it has {len(nodes)} nodes; an avatar needs a skeleton, of at most {MAX_NODES}")
    parents = [-1] * len(nodes)
    for index, node in enumerate(nodes):
        for child in node.get("children", []):
            parents[child] = index
    bones = {node: bone for bone, node in vrm_bones(glb).items()}
    names = tuple(node.get("name") or bones.get(index, f"node{index}") for index, node in enumerate(nodes))
    nodes = [decompose(node["matrix"]) if "matrix" in node else node for node in nodes]
    translations, rotations, scales = (
        np.array([node.get(key, default) for node in nodes], float)
        for key, default in (("translation", (0, 0, 0)), ("rotation", (0, 0, 0, 1)), ("scale", (1, 1, 1)))
    )
    skeleton = Skeleton(names, tuple(parents), translations, quat.normalise(rotations), scales)
    if not np.isfinite(skeleton.rest_matrices).all():
        raise InputError("its nodes hold numbers that are not finite")
    return skeleton


def vrm_bones(glb: Glb) -> dict[str, int]:
    """The nodes that a VRM file declares for the humanoid's bones, under their VRM 1.0 names."""
    extensions = glb.document.get("extensions", {})
    if "VRMC_vrm" in extensions:
        bones = {bone: entry["node"] for bone, entry in extensions["VRMC_vrm"]["humanoid"]["humanBones"].items()}
    elif "VRM" in extensions:
        bones = {entry["bone"]: entry.get("node", -1) for entry in extensions["VRM"]["humanoid"]["humanBones"]}
    else:
        return {}
    # VRM 0 and drafts of 1.0 name the thumb's joints one further along.
    if "VRMC_vrm" not in extensions or any("ThumbIntermediate" in bone for bone in bones):
        bones = {
            bone.replace("ThumbProximal", "ThumbMetacarpal").replace("ThumbIntermediate", "ThumbProximal"): node
            for bone, node in bones.items()
        }
    return {bone: node for bone, node in bones.items() if bone in INDEX and node >= 0}
