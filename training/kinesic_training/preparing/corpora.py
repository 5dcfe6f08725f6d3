"""What is known of public corpora: their licences, their own splits, and which of their files are one performance."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from kinesic.errors import InputError
from kinesic.formats import read_text
from kinesic_server.pack import Source
from kinesic_training.corpus import Split

TRINITY = Source(
    name="Trinity Speech-Gesture",
    licence="research only, no redistribution",
    credit="Ferstl and McDonnell, Trinity College Dublin; GENEA Challenge 2020",
)
GENEA = Source(
    name="Talking With Hands 16.2M", licence="CC BY-NC 4.0", credit="Lee et al.; GENEA Challenges 2022 and 2023"
)
BEAT = Source(name="BEAT", licence="CC BY-NC 4.0", credit="Liu et al.")
ZEROEGGS = Source(name="ZeroEGGS", licence="CC BY-NC-ND 4.0", credit="Ghorbani et al., Ubisoft La Forge")

_SPLITS: dict[str, Split] = {"trn": "train", "val": "validation", "tst": "test", "test": "test"}
_TRINITY = re.compile(r"(?:.*/)?(?:(TestSeq)\d{3}|NaturalTalking_\d+)|(?:.*/)?Motion/Recording_\d{3}", re.IGNORECASE)
_GENEA = re.compile(r"((trn|val|tst)_202[23]_v\d_\d+)(_main-agent|_interloctr)?")
_BEAT = re.compile(r"\d{1,2}_[a-z]+_\d_\d+_\d+(_\w)?")
_ZEROEGGS = re.compile(r"(0\d\d_[A-Z][a-z]+_\d+)(_mirror)?(_x_\d_\d)?")


@dataclass(frozen=True)
class Origin:
    source: Source | None = None
    performance: str | None = None
    """The same for mirrored or retimed copies, and for both sides of a conversation."""
    split: Split | None = None
    audio_name: str | None = None
    """The audio file's stem, if it is not the motion file's."""
    motion_start_s: float = 0
    audio_start_s: float = 0
    length_s: float | None = None


class Catalogue:
    """Recognises takes by their names, and by the tables that come with BEAT2 and ZeroEGGS."""

    def __init__(self, tables: list[Path]) -> None:
        self._beat_splits: dict[str, Split] = {}
        self._zeroeggs: dict[str, Origin] = {}
        self._zeroeggs_validation: set[str | None] = set()
        for path in tables:
            try:
                for row in _rows(path):
                    if row.keys() >= {"id", "type"}:
                        self._beat_splits[row["id"]] = _SPLITS.get(row["type"], "train")
                    elif "anim_bvh" in row:
                        self._add_zeroeggs(row)
            except (csv.Error, KeyError, ValueError) as error:
                raise InputError(f"cannot use {path}: {error}") from error

    @staticmethod
    def reads(path: Path) -> bool:
        return path.name in ("train_test_split.csv", "info.csv")

    def _add_zeroeggs(self, row: dict[str, str]) -> None:
        # Its recorders started at different times of day. The audio's timecode counts 30 frames, and the others 60.
        start_s, audio = _timecode_s(row["acting_start_time"], 60), Path(row["audio_filename"]).stem
        self._zeroeggs[Path(row["anim_bvh"]).stem] = Origin(
            ZEROEGGS,
            performance=audio,
            audio_name=audio,
            motion_start_s=start_s - _timecode_s(row["anim_start_time"], 60),
            audio_start_s=start_s - _timecode_s(row["audio_start_time"], 30),
            length_s=_timecode_s(row["acting_end_time"], 60) - start_s,
        )
        if row["validation"].upper() == "TRUE":
            self._zeroeggs_validation.add(audio)

    def origin(self, motion: Path) -> Origin:
        stem = motion.stem
        if found := _TRINITY.fullmatch(motion.with_suffix("").as_posix()):
            return Origin(TRINITY, split="test" if found[1] else None)
        if found := _GENEA.fullmatch(stem):
            return Origin(GENEA, found[1], _SPLITS[found[2]])
        if _BEAT.fullmatch(stem):
            return Origin(BEAT, split=self._beat_splits.get(stem))
        found = _ZEROEGGS.fullmatch(stem)
        origin = self._zeroeggs.get(stem, Origin(ZEROEGGS, found[1]) if found and found[3] else Origin())
        return replace(origin, split="validation") if origin.performance in self._zeroeggs_validation else origin


def _rows(path: Path) -> Iterator[dict[str, str]]:
    for row in csv.DictReader(read_text(path).splitlines(), restval=""):
        yield {key.strip(): value.strip() for key, value in row.items() if key}


def _timecode_s(timecode: str, rate: int) -> float:
    hours, minutes, seconds, frames = map(int, timecode.split(":"))
    return 3600 * hours + 60 * minutes + seconds + frames / rate
