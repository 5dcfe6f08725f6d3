"""What an avatar's glTF document says about its skeleton, and gathering its parts into one GLB."""

import base64
import json
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

import numpy as np

from kinesic import quat
from kinesic.errors import InputError
from kinesic.formats import check_unpacked, reading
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


def read(data: bytes, path: Path) -> Glb:
    """The content of a .gltf file with its neighbours, or of a binary one."""
    return self_contained(from_json(data) if path.suffix.lower() == ".gltf" else Glb.unpack(data), path.parent)


def image_type(data: bytes) -> str | None:
    """The media type of an image that glTF can hold."""
    return next((kind for magic, kind in _IMAGE_TYPES.items() if data.startswith(magic)), None)


def view_bytes(buffer: bytes | bytearray, view: dict[str, Any]) -> bytes:
    start = view.get("byteOffset", 0)
    if start + view["byteLength"] > len(buffer):
        raise InputError("a buffer is shorter than the data said to be in it")
    return bytes(buffer[start : start + view["byteLength"]])


def self_contained(source: Glb, folder: Path) -> Glb:
    """Gather buffers and images into one binary chunk, and undo meshoptimizer's compression, which importers refuse."""
    glb = Glb(document := source.document)
    if not isinstance(document.get("accessors", []), list):
        raise InputError("it is damaged: its accessors are not a list")
    buffers, fetched_bytes = [], 0
    for entry in document.pop("buffers", []):
        buffers.append(_fetch(entry["uri"], folder) if "uri" in entry else source.binary)
        check_unpacked(fetched_bytes := fetched_bytes + len(buffers[-1]) * ("uri" in entry))
    for view in document.pop("bufferViews", []):
        packed = view.get("extensions", {}).get(MESHOPT)
        data = view_bytes(buffers[(packed or view)["buffer"]], packed or view)
        kept = {key: view[key] for key in ("byteStride", "target") if key in view}
        glb.add_view(_unpacked(data, packed) if packed else data, **kept)
    for listing in ("extensionsUsed", "extensionsRequired"):
        if names := [name for name in document.pop(listing, []) if name != MESHOPT]:
            document[listing] = names
    for image in document.get("images", []):
        if "uri" in image:
            data = _fetch(image.pop("uri"), folder)
            image.update(bufferView=glb.add_view(data), mimeType=image_type(data) or "image/png")
    return glb


def _unpacked(data: bytes, packed: dict[str, Any]) -> bytes:
    import meshopt

    count, size = packed["count"], packed["byteStride"]
    check_unpacked(count * size)
    values = meshopt.decode_gltf_buffer(data, count, size, packed["mode"], packed.get("filter", "NONE"))
    return bytes(values if packed["mode"] == "ATTRIBUTES" else values.astype(f"<u{size}"))


def _fetch(uri: str, folder: Path) -> bytes:
    if uri.startswith("data:"):
        return base64.b64decode(uri.partition(",")[2])
    # An avatar from a stranger must not be able to copy other files into an export.
    # The drive is looked at first, because on Windows resolving //host/share would log in to that host.
    name = unquote(uri).replace("\\", "/")
    if "://" in uri or PureWindowsPath(name).drive or not (folder / name).resolve().is_relative_to(folder.resolve()):
        raise InputError(f"it refers to {uri}, outside its folder; export it as one .glb")
    with reading(folder / name) as data:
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
    if not (np.abs(skeleton.rest_matrices) < 1e12).all():
        raise InputError("its nodes hold numbers that are absurdly large or not finite")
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
