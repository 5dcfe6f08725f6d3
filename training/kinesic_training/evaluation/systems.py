"""What can be scored: a pack's model, a folder of another system's output, or real motion."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from glob import glob
from pathlib import Path
from typing import Protocol

from kinesic.arrays import Floats
from kinesic.direction import Direction
from kinesic.errors import InputError
from kinesic.humanoid import FPS
from kinesic.motion_files import MOTION_SUFFIXES, read_motion
from kinesic.rig.mapping import BoneMap
from kinesic_server import angles
from kinesic_server.engine import Engine
from kinesic_server.pack import Pack
from kinesic_training.corpus import SAMPLE_RATE, Corpus, Take
from kinesic_training.preparing.body import conform
from kinesic_training.preparing.finding import name_key, walk

_LEAST_LENGTH = 0.8
"""Of the take. Systems that work in windows drop the last one."""
_SECOND_SEED = 1000


@dataclass(frozen=True)
class Output:
    rotations: Floats
    """(frames, 55, 4)"""
    again: Floats | None = None
    """For the same speech with another seed."""


class Run(Protocol):
    """One system with one seed."""

    @property
    def origin(self) -> str: ...

    def start(self) -> Callable[[Take], Output]: ...


@dataclass(frozen=True)
class ModelRun:
    """A model as the daemon serves it. It is given the speech, and never any of the real motion."""

    pack: Pack
    model: str
    seed: int
    lookahead_s: float

    @property
    def origin(self) -> str:
        return f"the model {self.model} of {self.pack.folder}, seed {self.seed}"

    def start(self) -> Callable[[Take], Output]:
        engine = Engine(self.pack, "cpu", self.model, None)

        def perform(take: Take) -> Output:
            assert take.samples is not None
            jobs = []
            for seed in (self.seed, self.seed + _SECOND_SEED):
                speech = engine.speech(SAMPLE_RATE, lookahead_s=self.lookahead_s)
                speech.push(take.samples)
                speech.close()
                if take.words:
                    speech.set_text(None, take.words)
                # Named gestures come from a library, and say nothing of the model.
                jobs.append((engine.performer(seed, Direction(auto_gestures=False)), speech))
            clips = engine.bake(jobs)
            for performer, _ in jobs:
                performer.release()
            return Output(*clips)

        return perform


@dataclass(frozen=True)
class FileRun:
    origin: str
    paths: dict[str, Path]
    bone_map: BoneMap | None

    def start(self) -> Callable[[Take], Output]:
        return self._read

    def _read(self, take: Take) -> Output:
        clip, frames = read_motion(self.paths[take.name], self.bone_map), len(take.prosody)
        if not _LEAST_LENGTH <= len(clip) / frames <= 1 / _LEAST_LENGTH or len(clip) < FPS:
            lengths = f"{clip.duration_s:.1f} s, and the take {take.name} {frames / FPS:.1f} s"
            raise InputError(f"{self.paths[take.name]} lasts {lengths}")
        return Output(angles.to_rotations(conform(clip, repair=False).poses))


@dataclass(frozen=True)
class RealRun:
    """The take's own motion or, given `other`, that of the corpus's take of this number."""

    corpus: Corpus
    other: int | None = None

    @property
    def origin(self) -> str:
        return "the takes themselves" if self.other is None else f"the take {self.corpus.entries[self.other].name}"

    def start(self) -> Callable[[Take], Output]:
        other = None if self.other is None else self.corpus.take(self.other, audio=False)
        return lambda take: Output(angles.to_rotations((other or take).poses))


def _named(arguments: Sequence[str], form: str) -> dict[str, list[str]]:
    named: dict[str, list[str]] = {}
    for argument in arguments:
        name, _, value = (part.strip() for part in argument.partition("="))
        if not name or ("=" in argument and not value):
            raise InputError(f"{argument!r} is not of the form {form}")
        named.setdefault(name, []).append(value or name)
    return named


def model_runs(arguments: Sequence[str], seeds: int, lookahead_s: float) -> dict[str, list[Run]]:
    """Packs that are given one name are one system, trained with different seeds, and take turns."""
    systems: dict[str, list[Run]] = {}
    for name, values in _named(arguments, "NAME=PACK or NAME=PACK@MODEL").items():
        models = []
        for value in values:
            folder, _, model = value.rpartition("@") if "@" in value and not Path(value).exists() else (value, "", "")
            pack = Pack.open(None if folder == "default" else Path(folder).expanduser())
            model = model or next(iter(pack.manifest.models))
            pack.model(model)
            models.append((pack, model))
        systems[name] = [
            ModelRun(*models[seed % len(models)], seed, lookahead_s) for seed in range(max(seeds, len(models)))
        ]
    return systems


def file_runs(arguments: Sequence[str], takes: Sequence[str], bone_map: BoneMap | None) -> dict[str, list[Run]]:
    """Folders that are given one name are one system with different seeds."""
    return {
        name: [FileRun(value, _outputs(value, takes), bone_map) for value in values]
        for name, values in _named(arguments, "NAME=FOLDER").items()
    }


def _outputs(place: str, takes: Sequence[str]) -> dict[str, Path]:
    """The one file for each take, in a folder or matching a pattern, whose name holds the take's."""
    path = Path(place).expanduser()
    paths = walk(path) if path.is_dir() else [path] if path.exists() else map(Path, sorted(glob(str(path))))  # noqa: PTH207
    patterns = {
        take: re.compile(rf"(?<![^\W_]){re.escape(name_key(take))}(?![^\W_])[^/]*$")
        for take in sorted(takes, key=len, reverse=True)
    }
    found: dict[str, list[Path]] = {take: [] for take in takes}
    for file in paths:
        name = name_key(file.with_suffix("").as_posix())
        if file.suffix.lower() in MOTION_SUFFIXES and (
            take := next((t for t, p in patterns.items() if p.search(name)), "")
        ):
            found[take].append(file)
    for take, files in found.items():
        if not files:
            raise InputError(f"{place} has no motion file with {take} in its name")
        if len(files) > 1:
            both = f"{files[0].name} and {files[1].name}"
            raise InputError(f"{place} has both {both} for {take}: choose with a pattern, such as 'out/res_*'")
    return {take: files[0] for take, files in found.items()}
