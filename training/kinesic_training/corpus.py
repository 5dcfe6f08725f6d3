"""A paired corpus: takes of speech and motion, frame for frame, whether recorded together or paired."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from kinesic.arrays import Floats
from kinesic.audio import to_pcm16
from kinesic.errors import InputError
from kinesic.timing import Word
from kinesic_server.pack import Source
from kinesic_server.speech.tables import pack_names, unpack_names
from kinesic_server.speech.word_track import word_spans_s
from kinesic_training.folders import replacing_folder

FORMAT_VERSION = 1
INDEX_FILE = "corpus.json"
SAMPLE_RATE = 16_000
KEYPOINTS = ("nose", "neck", "rightShoulder", "rightElbow", "rightWrist", "leftShoulder", "leftElbow", "leftWrist")
"""The first eight of OpenPose's COCO and BODY_25 models."""

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)


@dataclass(frozen=True)
class Take:
    prosody: Floats
    """(frames, 3)"""
    words: list[Word]
    poses: Floats
    """(frames, 75) angles, or (0, 75) if the take has only keypoints."""
    split: Split = "train"
    name: str = ""
    samples: Floats | None = None
    """Mono, at `SAMPLE_RATE`."""
    keypoints: Floats | None = None
    """(frames, 8, 2) pixels, x to the right and y down. NaN where the estimator lost a joint."""

    @property
    def held_out(self) -> bool:
        """Its speech is in no take that training learns from."""
        return self.split != "train"


@dataclass(frozen=True)
class Entry:
    """What is known of a take without reading it."""

    number: int
    name: str
    split: Split
    frames: int
    has_poses: bool
    has_samples: bool
    has_keypoints: bool


class _Index(BaseModel):
    format_version: int
    synthetic: bool = False
    """Whether the motion was laid under the speech, and not recorded with it."""
    sources: list[Source] = []
    takes: int = 0
    frames: int = 0


@dataclass(frozen=True)
class Corpus:
    """Takes stay on disk until they are asked for."""

    folder: Path
    index: _Index

    @classmethod
    def write(cls, folder: Path, takes: Iterable[Take], sources: list[Source], synthetic: bool) -> Self:
        with cls.writing(folder, sources, synthetic) as corpus:
            for take in takes:
                corpus.append(take)
        return cls.open(folder)

    @classmethod
    @contextmanager
    def writing(cls, folder: Path, sources: list[Source], synthetic: bool) -> Iterator[Self]:
        """Yield an empty corpus to `append` to, which takes the place of `folder` if the block succeeds."""
        index = _Index(format_version=FORMAT_VERSION, synthetic=synthetic, sources=sources)
        with replacing_folder(folder, INDEX_FILE) as scratch:
            yield cls(scratch, index)
            (scratch / INDEX_FILE).write_text(index.model_dump_json(indent=1), "utf-8")

    def append(self, take: Take) -> None:
        arrays: dict[str, NDArray[Any]] = {
            "prosody": take.prosody.astype(np.float16),
            "poses": take.poses.astype(np.float16, order="C"),
            "words": pack_names([word.text for word in take.words]),
            "word_spans_s": word_spans_s(take.words),
        }
        if take.samples is not None:
            arrays["samples"] = np.frombuffer(to_pcm16(take.samples), "<i2")
        if take.keypoints is not None:
            arrays["keypoints"] = take.keypoints.astype(np.float32, order="C")
        self._path(self.index.takes).write_bytes(save(arrays, {"name": take.name, "split": take.split}))
        self.index.takes += 1
        self.index.frames += len(take.prosody)

    @classmethod
    def open(cls, folder: Path) -> Self:
        try:
            index = _Index.model_validate_json((folder / INDEX_FILE).read_bytes())
        except (OSError, ValidationError) as error:
            raise InputError(f"{folder} is not a corpus: it has no readable {INDEX_FILE}") from error
        if index.format_version > FORMAT_VERSION:
            raise InputError(f"the corpus {folder} has format {index.format_version}, which needs a newer Kinesic")
        return cls(folder, index)

    def __len__(self) -> int:
        return self.index.takes

    def __iter__(self) -> Iterator[Take]:
        return map(self.take, range(len(self)))

    @cached_property
    def entries(self) -> list[Entry]:
        entries = []
        for number in range(len(self)):
            with self._reading(number) as file:
                entries.append(self._entry(number, file))
        return entries

    def take(self, number: int, *, audio: bool = True) -> Take:
        """Without `audio`, the samples are left on disk."""
        with self._reading(number) as file:
            entry, read = self._entry(number, file), file.get_tensor
            spans_s = read("word_spans_s").tolist()
            texts = unpack_names(read("words")) if spans_s else []
            return Take(
                read("prosody").astype(np.float32),
                [Word(text, *span_s) for text, span_s in zip(texts, spans_s, strict=True)],
                read("poses").astype(np.float32),
                entry.split,
                entry.name,
                read("samples") * np.float32(1 / 32768) if audio and entry.has_samples else None,
                read("keypoints") if entry.has_keypoints else None,
            )

    def _path(self, number: int) -> Path:
        return self.folder / f"{number:06}.safetensors"

    @contextmanager
    def _reading(self, number: int) -> Iterator[Any]:
        try:
            with safe_open(self._path(number), "np") as file:
                yield file
        except (OSError, SafetensorError, ValueError, LookupError) as error:
            raise InputError(f"cannot read {self._path(number)}: {error}") from error

    @staticmethod
    def _entry(number: int, file: Any) -> Entry:
        notes, arrays = file.metadata() or {}, file.keys()
        return Entry(
            number,
            notes.get("name") or f"{number:06}",
            notes["split"],
            file.get_slice("prosody").get_shape()[0],
            file.get_slice("poses").get_shape()[0] > 0,
            "samples" in arrays,
            "keypoints" in arrays,
        )
