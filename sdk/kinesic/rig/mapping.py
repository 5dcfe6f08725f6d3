"""Finding the humanoid's bones among a skeleton's nodes, by the patterns in bone_names.json or from a user's map."""

import difflib
import json
import re
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from kinesic.errors import InputError
from kinesic.formats import MAX_SETTINGS_BYTES, decode_text, reading
from kinesic.humanoid import BONES, SIDES
from kinesic.rig.skeleton import Skeleton

BoneMap = Mapping[str, str | None]
"""From humanoid bones to a rig's node names. None leaves a bone out."""

NAMES_FILE = Path(__file__).with_name("bone_names.json")
_SIDE_WORDS = {"l": "left", "left": "left", "r": "right", "right": "right"}


@cache
def _tables() -> dict[str, Any]:
    return dict(json.loads(NAMES_FILE.read_bytes()))


def read_bone_map(path: Path) -> BoneMap:
    """Read a JSON object such as {"leftHand": "Paw.L", "jaw": null}."""
    with reading(path, MAX_SETTINGS_BYTES) as data:
        entries = json.loads(decode_text(data))
    if not isinstance(entries, dict) or not all(isinstance(name, str | None) for name in entries.values()):
        raise InputError(f'{path} must be a JSON object from humanoid bones to names, such as {{"leftHand": "Paw.L"}}')
    bones = {bone.lower(): bone for bone in BONES}
    bone_map = {}
    for key, name in entries.items():
        plain = re.sub(r"[\s_]", "", key).lower()
        if plain not in bones:
            raise InputError(f"{path}: {key[:60]!r} is not a humanoid bone{_nearest(key, BONES)}")
        bone_map[bones[plain]] = (name or "").strip() or None
    return bone_map


def bone_map_in(folder: Path) -> BoneMap | None:
    """The map for a folder of clips: its bones.json, if it has one."""
    return read_bone_map(folder / "bones.json") if (folder / "bones.json").exists() else None


def map_bones(
    skeleton: Skeleton,
    bone_map: BoneMap | None = None,
    *,
    declared: Mapping[str, int] | None = None,
    joints: Collection[int] = (),
) -> dict[str, int]:
    """The node of each humanoid bone that the skeleton has, parent first.

    `bone_map` overrides what a VRM file has `declared` or, failing that, what the names suggest. `joints`, the nodes
    that move a skin, win over others of the same name.
    """
    bone_map = bone_map or {}
    candidates = sorted(skeleton.order, key=lambda node: node not in joints)
    given = {bone: _named(skeleton, candidates, name) for bone, name in bone_map.items() if name}
    if len(set(given.values())) < len(given):
        twice = [bone for bone, node in given.items() if list(given.values()).count(node) > 1]
        raise InputError(f"the bone map gives the same node to more than one of {', '.join(twice)}")
    found = declared or _guess(skeleton, candidates, given)
    nodes = {bone: node for bone, node in found.items() if bone not in bone_map and node not in given.values()} | given
    if missing := [bone for bone in _tables()["required"] if bone not in nodes]:
        raise InputError(f"found no bone for {', '.join(missing)}; if this is a humanoid, name them in a bone map")
    return {bone: nodes[bone] for bone in BONES if bone in nodes}


def deforming_nodes(skeleton: Skeleton) -> list[int]:
    """Of a generated Rigify rig, the nodes that move the skin, as against its controls. Other rigs have none."""
    return [node for node in skeleton.order if re.match(_tables()["deforming"], skeleton.names[node])]


def _nearest(name: str, names: Collection[str]) -> str:
    close = difflib.get_close_matches(name, names)
    return f" (nearest: {', '.join(close)})" if close else ""


def _named(skeleton: Skeleton, candidates: list[int], name: str) -> int:
    for spelling in (str, str.casefold):
        for node in candidates:
            if spelling(skeleton.names[node]) == spelling(name):
                return node
    raise InputError(f"the bone map names {name!r}, which the rig lacks{_nearest(name, skeleton.names)}")


def _readings(name: str) -> list[tuple[str, str]]:
    """The (side, stem) pairs that a name may stand for: "mixamorig:LeftForeArm" is ("left", "forearm")."""
    name = re.sub(_tables()["prefix"], "", name, count=1, flags=re.IGNORECASE)
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|^_", name)]
    for at, word in enumerate(words):
        if word in _SIDE_WORDS:
            return [(_SIDE_WORDS[word], "".join(words[:at] + words[at + 1 :]))]
    stem = "".join(words)
    return [("", stem)] + [(side, stem[len(word) :]) for word, side in _SIDE_WORDS.items() if stem.startswith(word)]


def _guess(skeleton: Skeleton, candidates: list[int], given: dict[str, int]) -> dict[str, int]:
    tables = _tables()
    # A generated Rigify rig repeats every name among its controls.
    candidates = deforming_nodes(skeleton) or candidates
    stems: dict[str, dict[int, str]] = {"": {}, "left": {}, "right": {}}
    for node in candidates:
        for side, stem in _readings(skeleton.names[node]):
            stems[side][node] = stem
    nodes = dict(given)

    def take(bone: str, side: str, patterns: list[str]) -> None:
        for pattern in map(re.compile, patterns):
            for node, stem in stems[side].items():
                if bone not in nodes and pattern.fullmatch(stem) and node not in nodes.values():
                    nodes[bone] = node

    for bone, patterns in tables["centre"].items():
        take(bone, "", patterns)
    for side in SIDES:
        for bone, patterns in tables["sided"].items():
            take(side + bone, side, patterns)
    if "head" not in nodes and tables["rigify"]["head"] in stems[""].values():
        for bone, pattern in tables["rigify"].items():
            take(bone, "", [pattern])
    elif "head" in nodes:
        return _trunk(skeleton, stems[""], nodes) | nodes
    else:
        take("hips", "", [tables["hips"]])
    return nodes


def _trunk(skeleton: Skeleton, stems: dict[int, str], nodes: dict[str, int]) -> dict[str, int]:
    """Hips, spine and neck come from the chain below the head, since rigs number them in every possible way."""
    chain = skeleton.path(nodes["head"])[:-1]
    named = [node for node in chain if re.fullmatch(_tables()["hips"], stems.get(node, ""))]
    legs = [nodes[side + "UpperLeg"] for side in SIDES if side + "UpperLeg" in nodes]
    fork = skeleton.shared_path([nodes["head"], *legs]) if legs else []
    hips = nodes.get("hips", (named or fork or [-1])[-1])
    if hips not in chain:
        return {}
    chain = chain[chain.index(hips) + 1 :]
    trunk = {"hips": hips}
    necks = [n for n in chain if n == nodes.get("neck") or re.fullmatch(_tables()["neck"], stems.get(n, ""))]
    if necks:
        trunk["neck"], chain = necks[0], chain[: chain.index(necks[0])]
    if len(chain) > 3:
        positions = skeleton.rest_positions[chain]
        from_middle = np.linalg.norm(positions[1:-1] - (positions[0] + positions[-1]) / 2, axis=-1)
        chain = [chain[0], chain[1 + int(from_middle.argmin())], chain[-1]]
    return trunk | dict(zip(("spine", "chest", "upperChest"), chain, strict=False))
