"""Reading BVH onto the humanoid, and writing it on the humanoid or on an avatar's own skeleton."""

import io
import json
import re
from dataclasses import dataclass, replace
from functools import cache
from os import PathLike
from pathlib import Path

import numpy as np

from kinesic import quat
from kinesic.arrays import Floats, blocks
from kinesic.clip import Clip
from kinesic.errors import InputError, LimitError
from kinesic.formats import reading
from kinesic.humanoid import FPS, INDEX
from kinesic.rig.mapping import BoneMap, map_bones
from kinesic.rig.retarget import Retargeter
from kinesic.rig.skeleton import Skeleton, humanoid_skeleton
from kinesic.rig.takes import check_size, import_take

MAX_JOINTS = 2000
_PIECE = re.compile(r".{1,1000000}\S*", re.DOTALL)
_STATEMENT = re.compile(
    r"\b(?:ROOT|JOINT)\s+([^{\r\n]*)|\b(End\s+Site)|\bOFFSET((?:\s+[^\s{}]+){3})"
    r"|\b([XYZ])(rotation|position|scale)\b|(\})",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Take:
    """A BVH file as it is written. End sites are nameless nodes."""

    skeleton: Skeleton
    rotations: Floats
    """Local, (T, N, 4)."""
    translations: Floats
    """Local, (T, N, 3)."""
    frame_s: float


def read_bvh(path: str | PathLike[str], bone_map: BoneMap | None = None) -> Clip:
    """Import a take of any rest pose, axes, unit, rotation order and frame rate. The root's travel is dropped."""
    with reading(Path(path)) as data:
        take = parse(data)
        # Where joints have position channels, those and not the offsets give the bones their lengths.
        usual = np.median(take.translations[:: len(take.translations) // 64 + 1], axis=0)
        offsets = np.where(usual.any(axis=-1, keepdims=True), usual, take.skeleton.translations)
        skeleton = replace(take.skeleton, translations=offsets)
        return import_take(skeleton, map_bones(skeleton, bone_map), take.rotations, take.frame_s)


def parse(data: bytes) -> Take:
    text = data.decode(json.detect_encoding(data), errors="replace")
    motion = re.search(r"\bMOTION\s+Frames\s*:\s*(\d+)\s+Frame\s+Time\s*:\s*(\S+)", text, re.IGNORECASE)
    if not motion:
        raise InputError("it is not BVH: found no MOTION section with Frames and Frame Time")
    skeleton, channels = _parse_hierarchy(text[: motion.start()])
    frames, frame_s = int(motion[1]), float(_numbers(_fields(motion[2]))[0])
    if not frames or not 1e-4 <= frame_s <= 1:
        raise InputError(f"it has {frames} frames, {frame_s:g} s apart")
    check_size(frames, frame_s, len(skeleton.names))
    # A piece at a time, since a number takes ten times the room as a string. A cut file may end within one.
    pieces = _PIECE.finditer(text.rstrip("+-eE"), motion.end())
    values = np.concatenate([[], *(_numbers(_fields(piece[0])) for piece in pieces)])
    # Exporters are often one out in their count of frames.
    if not channels or values.size < max(frames - 1, 1) * len(channels) or values.size % len(channels):
        raise InputError(f"it promises {frames} frames of {len(channels)} numbers, but holds {values.size} numbers")
    values = values.reshape(-1, len(channels))
    check_size(len(values), frame_s, len(skeleton.names))

    rotations = np.tile(skeleton.rotations, (len(values), 1, 1))
    translations = np.tile(skeleton.translations, (len(values), 1, 1))
    for (node, kind, axis), column in zip(channels, values.T, strict=True):
        if kind == "rotation":
            turn = quat.from_rotvec(np.radians(column)[:, None] * np.eye(3)[axis])
            rotations[:, node] = quat.multiply(rotations[:, node], turn)
        elif kind == "position":
            translations[:, node, axis] = column
    return Take(skeleton, rotations, translations, frame_s)


def _fields(text: str) -> list[str]:
    # BVH has no use for commas, so they are decimal marks from an exporter that followed its locale.
    return text.replace(",", ".").split()


def _numbers(fields: list[str]) -> Floats:
    try:
        values = np.array(fields, float)
    except ValueError as error:
        raise InputError(f"expected a number: {str(error)[:100]}") from error
    if not np.isfinite(values).all():
        raise InputError("it holds numbers that are not finite")
    return values


def _parse_hierarchy(text: str) -> tuple[Skeleton, list[tuple[int, str, int]]]:
    """The skeleton, and the (node, kind, axis) of each column of the motion."""
    names: list[str] = []
    parents: list[int] = []
    offsets: list[Floats] = []
    channels: list[tuple[int, str, int]] = []
    stack = [-1]
    for found in _STATEMENT.finditer(text):
        name, site, offset, axis, kind, _ = found.groups()
        if name is not None or site:
            if len(names) == MAX_JOINTS:
                raise LimitError(f"it has more than the limit of {MAX_JOINTS} joints")
            parents.append(stack[-1])
            stack.append(len(names))
            names.append((name or "").strip())
            offsets.append(np.zeros(3))
        elif len(stack) == 1:
            raise InputError(f"{found[0].split()[0]!r} stands outside any joint")
        elif offset:
            offsets[stack[-1]] = _numbers(_fields(offset))
        elif axis:
            channels.append((stack[-1], kind.lower(), "XYZ".index(axis.upper())))
        else:
            stack.pop()
    if len(stack) > 1 or not names:
        raise InputError("its HIERARCHY is empty or lacks a closing brace")
    return Skeleton.from_offsets(tuple(names), tuple(parents), np.array(offsets)), channels


@cache
def _humanoid_rig() -> Retargeter:
    return Retargeter(humanoid_skeleton(), INDEX)


def encode(clip: Clip, rig: Retargeter | None = None, joints: frozenset[int] = frozenset()) -> bytes:
    """BVH in centimetres with Y up, whose zero pose is the rest pose of `rig`. `joints` are its further bones."""
    rig = rig or _humanoid_rig()
    skeleton = rig.skeleton
    wanted = [*rig.nodes.values(), *joints] if joints else [n for n, name in enumerate(skeleton.names) if name]
    trunk = skeleton.shared_path(wanted) or skeleton.shared_path(list(rig.nodes.values()))
    if not trunk:
        raise InputError("BVH needs one root bone, and this rig has several; write .glb instead")
    kept = {node for joint in wanted for node in skeleton.path(joint)[len(trunk) - 1 :]}
    order = [node for node in skeleton.subtree(trunk[-1]) if node in kept]

    moving = [place for place, node in enumerate(order) if not place or node in rig.strays]
    angles_deg, offsets_cm = _channels(clip, rig, order, moving)
    rest_cm = 100 * quat.rotate(rig.to_gltf, skeleton.rest_positions)
    lines, columns, depth = ["HIERARCHY"], [], 0

    def close_to(level: int) -> None:
        lines.extend("\t" * inner + "}" for inner in reversed(range(level, depth)))

    def offset(cm: Floats) -> str:
        return "OFFSET " + " ".join(f"{x:.4f}" for x in cm.round(4) + 0.0)

    for place, node in enumerate(order):
        level, parent = len(skeleton.path(node)) - len(trunk), skeleton.parents[node]
        close_to(level)
        depth = level + 1
        if moves := place in moving:
            columns.append(offsets_cm[:, moving.index(place)])
        columns.append(angles_deg[:, place])
        own_cm = rest_cm[node] - (rest_cm[parent] if level else 0)
        body = [
            offset(own_cm),
            f"CHANNELS {'6 Xposition Yposition Zposition' if moves else 3} Zrotation Xrotation Yrotation",
        ]
        if kept.isdisjoint(below := skeleton.children[node]):
            tip_cm = rest_cm[below[0]] - rest_cm[node] if below else quat.normalise(own_cm) * 2
            body += ["End Site", "{", "\t" + offset(tip_cm), "}"]
        name = re.sub(r"[\s{}]", "_", skeleton.names[node]) or f"node{node}"
        lines += ["\t" * level + line for line in (f"{'JOINT' if level else 'ROOT'} {name}", "{")]
        lines += ["\t" * depth + line for line in body]
    close_to(0)
    lines += ["MOTION", f"Frames: {len(clip)}", f"Frame Time: {1 / FPS:.8f}", ""]
    buffer = io.BytesIO()
    buffer.write("\n".join(lines).encode())
    np.savetxt(buffer, np.concatenate(columns, axis=1).round(4) + 0.0, "%.4f")
    return buffer.getvalue()


def _channels(clip: Clip, rig: Retargeter, order: list[int], moving: list[int]) -> tuple[Floats, Floats]:
    """The (T, nodes, 3) degrees of the nodes in `order`, root first, and the (T, moving, 3) centimetres of some."""
    parents = np.array(rig.skeleton.parents)[order]
    angles_rad, offsets_cm = np.empty((len(clip), len(order), 3)), np.empty((len(clip), len(moving), 3))
    for block in blocks(len(clip)):
        turns, positions = rig.model_pose(clip.rotations[block])
        turns = quat.multiply(quat.multiply(rig.to_gltf, turns), quat.inverse(rig.to_gltf))
        undo, offsets = quat.inverse(turns[:, parents]), positions[:, order] - positions[:, parents]
        undo[:, 0], offsets[:, 0] = quat.IDENTITY, positions[:, order[0]]
        offsets_cm[block] = quat.rotate(undo[:, moving], 100 * quat.rotate(rig.to_gltf, offsets[:, moving]))
        # The frame before goes along, to be carried on from.
        before = angles_rad[max(block.start - 1, 0) : block.start]
        found = np.concatenate([before, _euler_zxy_rad(quat.multiply(undo, turns[:, order]))])
        angles_rad[block] = _without_jumps(found)[len(before) :]
    return np.degrees(angles_rad), offsets_cm


def _euler_zxy_rad(rotations: Floats) -> Floats:
    """(..., 4) to (..., 3)."""
    qx, qy, qz, qw = np.moveaxis(rotations, -1, 0)
    m00, m01, m02 = 1 - 2 * (qy * qy + qz * qz), 2 * (qx * qy - qz * qw), 2 * (qx * qz + qy * qw)
    m10, m11, m12 = 2 * (qx * qy + qz * qw), 1 - 2 * (qx * qx + qz * qz), 2 * (qy * qz - qx * qw)
    z, x = np.arctan2(-m01, m11), np.arctan2(2 * (qy * qz + qx * qw), np.hypot(m01, m11))
    # Taking Y from what Z leaves over stays exact at gimbal lock.
    cos_z, sin_z = np.cos(z), np.sin(z)
    return np.stack([z, x, np.arctan2(cos_z * m02 + sin_z * m12, cos_z * m00 + sin_z * m10)], axis=-1)


def _without_jumps(angles_rad: Floats) -> Floats:
    """The same (T, nodes, 3) rotations, each near the one before, since importers interpolate each angle by itself."""
    # A step of under a radian in all three angles is no jump, and nearly all nodes have only such steps.
    jumpy = (np.abs(np.diff(angles_rad, axis=0)) > 1).any(axis=(0, 2))
    angles = angles_rad[:, jumpy]
    twin = np.pi + angles * [1, -1, 1]
    swaps = np.cos(twin[1:] - angles[:-1]).sum(-1) > np.cos(angles[1:] - angles[:-1]).sum(-1)
    use_twin = np.cumsum(np.insert(swaps, 0, False, axis=0), axis=0) % 2 == 1
    angles_rad[:, jumpy] = np.unwrap(np.where(use_twin[..., None], twin, angles), axis=0)
    return angles_rad
