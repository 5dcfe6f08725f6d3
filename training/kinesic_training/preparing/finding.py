"""Matching each motion file in a folder with the audio and the transcript of the same name, wherever they lie."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kinesic.audio import AUDIO_SUFFIXES
from kinesic.errors import InputError
from kinesic.motion_files import MOTION_SUFFIXES
from kinesic_server.baking.transcripts import TIMED_SUFFIXES
from kinesic_training.preparing import openpose
from kinesic_training.preparing.corpora import BEAT, Catalogue, Origin

TRANSCRIPT_SUFFIXES = (*TIMED_SUFFIXES, ".txt", ".lab")
"""The most trusted first."""
_MOTION_SUFFIXES = (*MOTION_SUFFIXES, openpose.SUFFIX)


@dataclass(frozen=True)
class Recording:
    name: str
    motion: Path
    audio: Path
    transcript: Path | None
    origin: Origin


def walk(folder: Path) -> Iterator[Path]:
    """The files in and below a folder, less hidden ones. A run of OpenPose frames counts as one file."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (Path(parent, name) for name in sorted({openpose.run_of(f) or f for f in files if f[0] != "."}))


def name_key(stem: str) -> str:
    """Names that differ only as Windows and macOS make them differ are the same."""
    return unicodedata.normalize("NFC", stem).strip().casefold()


def find(folder: Path) -> tuple[list[Recording], dict[str, str]]:
    """The recordings, and why each other motion or audio file is in none."""
    files: dict[str, list[Path]] = defaultdict(list)
    tables = [path for path in folder.resolve().parent.glob("info.csv") if folder.resolve().name == "original"]
    for path in walk(folder):
        files[name_key(path.stem)].append(path)
        tables += [path] * Catalogue.reads(path)
    catalogue = Catalogue(tables)

    def named(stem: str, suffixes: Sequence[str]) -> list[Path]:
        return [path for suffix in suffixes for path in files.get(name_key(stem), []) if path.suffix.lower() == suffix]

    pairs, left_out = [], {}
    for stem in files:
        motions = named(stem, _MOTION_SUFFIXES)
        for motion in motions:
            origin = catalogue.origin(motion.absolute())
            audio = _partner(motion, motions, named(origin.audio_name or stem, AUDIO_SUFFIXES))
            if isinstance(audio, str):
                left_out[motion] = audio
                continue
            # BEAT's .json and .txt files hold faces and gesture labels.
            transcripts = named(stem, (".textgrid",) if origin.source == BEAT else TRANSCRIPT_SUFFIXES)
            transcript = _partner(motion, motions, transcripts)
            pairs.append((motion, audio, None if isinstance(transcript, str) else transcript, origin))
    used = {audio for _, audio, _, _ in pairs}
    for stem in files:
        left_out |= {
            path: "it is paired with no motion file" for path in named(stem, AUDIO_SUFFIXES) if path not in used
        }

    counts = Counter(name_key(motion.stem) for motion, *_ in pairs)
    recordings = []
    for motion, audio, words, origin in pairs:
        unique = counts[name_key(motion.stem)] == 1
        name = motion.stem if unique else motion.relative_to(folder).with_suffix("").as_posix()
        recordings.append(Recording(name, motion, audio, words, origin))
    reasons = {path.relative_to(folder).as_posix(): reason for path, reason in left_out.items()}
    return sorted(recordings, key=lambda recording: recording.name), reasons


def _partner(motion: Path, namesakes: list[Path], candidates: list[Path]) -> Path | str:
    """The candidate nearest to a motion file, if none of its namesakes is nearer to that. Otherwise, why not."""
    if not candidates:
        return "no audio file has its name; for clips without audio, use `kinesic pair`"
    best = _nearest(motion, candidates)
    if len(best) > 1:
        return f"it could go with {best[0]} or with {best[1]}"
    owners = _nearest(best[0], namesakes)
    if owners != [motion]:
        rival = next(path for path in owners if path != motion)
        return f"{best[0]} goes {'as well' if motion in owners else 'better'} with {rival}"
    return best[0]


def _nearest(path: Path, others: list[Path]) -> list[Path]:
    """Those that share the most folders with `path`, and of them those with the suffix that comes first."""
    shared = [len(set(path.parents) & set(other.parents)) + (other.parent == path.parent) for other in others]
    near = [other for other, count in zip(others, shared, strict=True) if count == max(shared)]
    return [other for other in near if other.suffix.lower() == near[0].suffix.lower()]
