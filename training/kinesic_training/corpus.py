"""A paired corpus: takes of prosody, words and motion, frame for frame, whether recorded together or paired."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from kinesic.arrays import Floats
from kinesic.errors import InputError
from kinesic.timing import Word
from kinesic_server.pack import Source
from kinesic_server.speech.tables import pack_names, unpack_names
from kinesic_server.speech.word_track import word_spans_s
from kinesic_training.folders import replacing_folder

FORMAT_VERSION = 1
INDEX_FILE = "corpus.json"


@dataclass(frozen=True)
class Take:
    prosody: Floats
    """(frames, 3)"""
    words: list[Word]
    poses: Floats
    """(frames, 75) angles"""
    held_out: bool
    """Its speech is in no take that training learns from."""


class _Index(BaseModel):
    format_version: int
    synthetic: bool = False
    """Whether the motion was laid under the speech, and not recorded with it."""
    sources: list[Source] = []
    takes: int = 0
    frames: int = 0


@dataclass(frozen=True)
class Corpus:
    folder: Path
    index: _Index

    @classmethod
    def write(cls, folder: Path, takes: Iterable[Take], sources: list[Source], synthetic: bool) -> Self:
        index = _Index(format_version=FORMAT_VERSION, synthetic=synthetic, sources=sources)
        with replacing_folder(folder, INDEX_FILE) as scratch:
            for take in takes:
                arrays: dict[str, NDArray[Any]] = {
                    "prosody": take.prosody.astype(np.float16),
                    "poses": take.poses.astype(np.float16),
                    "words": pack_names([word.text for word in take.words]),
                    "word_spans_s": word_spans_s(take.words),
                    "held_out": np.array([take.held_out]),
                }
                (scratch / f"{index.takes:06}.safetensors").write_bytes(save(arrays))
                index.takes += 1
                index.frames += len(take.poses)
            (scratch / INDEX_FILE).write_text(index.model_dump_json(indent=1), "utf-8")
        return cls(folder, index)

    @classmethod
    def open(cls, folder: Path) -> Self:
        try:
            index = _Index.model_validate_json((folder / INDEX_FILE).read_bytes())
        except (OSError, ValidationError) as error:
            raise InputError(f"{folder} is not a corpus: it has no readable {INDEX_FILE}") from error
        if index.format_version > FORMAT_VERSION:
            raise InputError(f"the corpus {folder} has format {index.format_version}, which needs a newer Kinesic")
        return cls(folder, index)

    def __iter__(self) -> Iterator[Take]:
        for number in range(self.index.takes):
            path = self.folder / f"{number:06}.safetensors"
            try:
                arrays = load_file(path)
            except (OSError, SafetensorError) as error:
                raise InputError(f"cannot read {path}: {error}") from error
            spans_s = arrays["word_spans_s"].tolist()
            texts = unpack_names(arrays["words"]) if spans_s else []
            yield Take(
                arrays["prosody"].astype(np.float32),
                [Word(text, *span_s) for text, span_s in zip(texts, spans_s, strict=True)],
                arrays["poses"].astype(np.float32),
                bool(arrays["held_out"][0]),
            )
