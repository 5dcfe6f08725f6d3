"""Named gestures by name, and the file that holds them."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from pydantic_core import from_json, to_json
from safetensors import SafetensorError, safe_open

from kinesic import files
from kinesic.arrays import Floats
from kinesic.errors import InputError, PackError
from kinesic.script import tag_name
from kinesic_server import angles
from kinesic_server.gestures.variant import Variant

_VERSION = 1
_QUANTUM = 1e-4
"""Of the 16-bit integers that are stored: radians for a pose, a share for the control."""
_FACTS = [field.name for field in fields(Variant) if field.name not in ("poses", "control")]
_HAND = "hand."
_LONGEST_NAME = 64


def letters(name: str) -> str:
    """What "Thumbs up", "thumbs-up", "ThumbsUp" and "thumbs_up" have in common."""
    return re.sub("[_\u2010-\u2015]", "", tag_name(name))


class Library:
    """A studio's clips are made to start and end on the (75,) `rest`, and given (21,) `hands` if they lack fingers."""

    def __init__(self, gestures: Mapping[str, Sequence[Variant]], rest: Floats, hands: Mapping[str, Floats]) -> None:
        self._gestures = {name: tuple(variants) for name, variants in gestures.items()}
        self._rest, self._hands = rest, dict(hands)
        self.names = tuple(sorted(gestures))
        self._by_letters = {letters(name): name for name in self.names}

    @classmethod
    def load(cls, path: Path, studio: Path | None = None) -> "Library":
        """A pack's gestures, and those in a studio's folder of clips, which take the place of any of the same name."""
        gestures, rest, hands = _read(path)
        if studio is not None:
            from kinesic_server.gestures.studio import read_studio  # The rig code is slow to import.

            spellings = {letters(name): name for name in gestures}
            for name, variants in read_studio(studio, rest, hands).items():
                gestures[spellings.get(letters(name), name)] = variants
        return cls(gestures, rest, hands)

    def save(self, path: Path) -> None:
        named = [(name, variant) for name in self.names for variant in self._gestures[name]]
        frames = np.concatenate([np.column_stack([variant.poses, variant.control]) for _, variant in named])
        variants = [
            {"name": name, "frames": len(variant.poses)} | {fact: getattr(variant, fact) for fact in _FACTS}
            for name, variant in named
        ]
        data = safetensors.numpy.save(
            {"frames": np.round(frames / _QUANTUM).astype(np.int16, order="C"), "rest": self._rest}
            | {_HAND + name: shape for name, shape in self._hands.items()},
            {"gestures": to_json({"version": _VERSION, "variants": variants}).decode()},
        )
        with files.replacing(path) as scratch:
            scratch.write_bytes(data)

    def check(self, name: str) -> str:
        """The library's spelling of `name`. Raises InputError, with the nearest names, if it has none."""
        found = name if name in self._gestures else self._by_letters.get(letters(name))
        if found is None:
            wanted = tag_name(name[:_LONGEST_NAME])
            nearest = ", ".join(difflib.get_close_matches(wanted, self.names, 3, cutoff=0))
            raise InputError(f"unknown gesture {name[:_LONGEST_NAME]!r}; the nearest are {nearest}")
        return found

    def variants(self, name: str) -> tuple[Variant, ...]:
        return self._gestures[self.check(name)]


def _read(path: Path) -> tuple[dict[str, list[Variant]], Floats, dict[str, Floats]]:
    gestures: dict[str, list[Variant]] = {}
    try:
        with safe_open(path, "numpy") as file:
            index = from_json(file.metadata()["gestures"])
        if index["version"] != _VERSION:
            raise PackError(f"{path} has gesture format {index['version']}, and this Kinesic reads {_VERSION}")
        tensors = safetensors.numpy.load_file(path)
        frames, rest = tensors.pop("frames") * np.float32(_QUANTUM), tensors.pop("rest")
        for entry in index["variants"]:
            mine, frames = np.split(frames, [entry["frames"]])
            facts: dict[str, Any] = {fact: entry[fact] for fact in _FACTS} | {"arms": tuple(entry["arms"])}
            gestures.setdefault(entry["name"], []).append(
                Variant(mine[:, : angles.SIZE], mine[:, angles.SIZE], **facts)
            )
    except (OSError, SafetensorError, KeyError, IndexError, TypeError, ValueError) as error:
        raise PackError(f"cannot read the gestures in {path}: {error}") from error
    return gestures, rest, {name.removeprefix(_HAND): shape for name, shape in tensors.items()}
