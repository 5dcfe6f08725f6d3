"""Baking many lines into a folder, a bounded group at a time, and only those whose inputs changed."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path

from kinesic import __version__
from kinesic.avatar import Avatar
from kinesic.errors import InputError
from kinesic.files import replacing
from kinesic.humanoid import FPS
from kinesic_server.baking.line import Job, Line, perform, prepare
from kinesic_server.engine import Engine
from kinesic_server.pack import checksum

LEDGER = ".kinesic-bake.json"
LEDGER_VERSION = 1
_GROUP_FRAMES = 300 * FPS
_UNSAVED_SHARE = 0.01
"""Writing a large game's ledger after every group would take time by the square of its lines."""


@dataclass(frozen=True)
class Outcome:
    line_id: str
    baked: bool = False
    problem: str | None = None
    warnings: tuple[str, ...] = ()


def setup_digest(engine: Engine, gestures: Path | None, avatar: Avatar | None) -> str:
    """Stands for everything that all lines share and that changes their files."""
    clips = sorted(path for path in gestures.rglob("*") if path.is_file()) if gestures else []
    return _digest(
        __version__,
        engine.pack.manifest.model_dump_json(),
        engine.model_name,
        [(path.parent.name, path.name, checksum(path)) for path in clips],
        avatar and (hashlib.sha256(avatar.glb.pack()).hexdigest(), avatar.rig.nodes),
    )


def bake_all(
    engine: Engine, lines: Mapping[str, Line], folder: Path, suffix: str, avatar: Avatar | None, setup: str
) -> Iterator[Outcome]:
    """Yield what became of each line. A run that is stopped carries on, next time, from about where it was."""
    ledger = _read_ledger(folder)
    stale: dict[str, str] = {}
    for line_id, line in lines.items():
        name = line_id + suffix
        try:
            digest = _digest(setup, *(_content(getattr(line, field.name)) for field in fields(line)))
            if not (folder / name).resolve().is_relative_to(folder.resolve()):
                raise InputError("a link leads its file out of the output folder")
            fresh = ledger.get(name) == digest and (folder / name).is_file()
        except OSError as error:
            yield Outcome(line_id, problem=f"cannot read {error.filename}: {error.strerror}")
        except ValueError as error:
            yield Outcome(line_id, problem=str(error))
        else:
            if fresh:
                yield Outcome(line_id)
            else:
                stale[line_id] = digest
                ledger.pop(name, None)
    if stale:
        # Before any file changes, so that a killed run cannot leave a new file under an old digest.
        _write_ledger(folder, ledger)

    group: dict[str, Job] = {}
    saved = len(ledger)
    for count, line_id in enumerate(stale, 1):
        try:
            group[line_id] = prepare(engine, lines[line_id])
        except InputError as error:
            yield Outcome(line_id, problem=str(error))
        full = len(group) == engine.max_batch or sum(job.frames for job in group.values()) >= _GROUP_FRAMES
        if group and (full or count == len(stale)):
            for (baked_id, job), clip in zip(group.items(), perform(engine, list(group.values())), strict=True):
                try:
                    clip.save(folder / (baked_id + suffix), avatar, audio=job.audio)
                except InputError as error:
                    yield Outcome(baked_id, problem=str(error))
                else:
                    ledger[baked_id + suffix] = stale[baked_id]
                    yield Outcome(baked_id, baked=True, warnings=tuple(job.warnings))
            group.clear()
        unsaved = len(ledger) - saved
        if unsaved and (unsaved >= _UNSAVED_SHARE * len(ledger) or count == len(stale)):
            _write_ledger(folder, ledger)
            saved = len(ledger)


def _content(value: object) -> object:
    """Files count by what they hold, since version control changes their dates and teams their paths."""
    return checksum(value) if isinstance(value, Path) else value


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _read_ledger(folder: Path) -> dict[str, str]:
    """What each file was baked from. A ledger that cannot be read costs only baking again."""
    try:
        ledger = json.loads((folder / LEDGER).read_bytes())
        return dict(ledger["files"]) if ledger["version"] == LEDGER_VERSION else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _write_ledger(folder: Path, files: dict[str, str]) -> None:
    with replacing(folder / LEDGER) as scratch:
        scratch.write_text(json.dumps({"version": LEDGER_VERSION, "files": files}, indent=0, sort_keys=True))
