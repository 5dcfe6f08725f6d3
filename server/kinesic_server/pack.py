"""A pack: the folder that holds trained models, word tables and named gestures, under a manifest."""

import codecs
import hashlib
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, Field, FiniteFloat, PositiveInt, StringConstraints, ValidationError

from kinesic.errors import PackError
from kinesic.formats import MAX_SETTINGS_BYTES

FORMAT_VERSION = 1
DEFAULT_PACK = Path(__file__).with_name("default_pack")
MANIFEST, LEXICON, MEANING, GESTURES = (
    "manifest.json",
    "lexicon.safetensors",
    "meaning.safetensors",
    "gestures.safetensors",
)

_FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]


class Source(BaseModel):
    """Data that a corpus or a pack was made from."""

    name: str
    licence: str
    credit: str = ""
    commercial_use: bool = False


def distinct(sources: Iterable[Source]) -> list[Source]:
    return list({source.model_dump_json(): source for source in sources}.values())


class Model(BaseModel):
    kind: str = "window"
    """How it reads a line: see `feeds`."""
    random_size: Annotated[int, Field(ge=1, le=15)] = 5
    """How many random numbers a step takes."""
    encode: _FileName
    step: _FileName
    weights: _FileName
    golden: _FileName
    """One input of `step`, with the outputs that PyTorch gave for it."""
    needs_lookahead_s: float
    state_shapes: dict[str, tuple[PositiveInt, ...]]
    rest: Annotated[list[FiniteFloat], Field(min_length=75, max_length=75)]
    """(75,) angles: standing at ease."""
    ready: Annotated[list[FiniteFloat], Field(min_length=30, max_length=30)]
    """(30,) angles: the middle of where a raised arm goes."""


class _Versioned(BaseModel):
    format_version: int


class Manifest(_Versioned):
    name: str
    models: Annotated[dict[str, Model], Field(min_length=1)]
    sources: list[Source]
    """What the models learned from."""
    table_sources: list[Source] = []
    """What the word tables and the named gestures were made from."""
    sha256: dict[_FileName, str]


@cache
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning("%s", message)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Pack:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path | None = None) -> Self:
        """Read a pack, by default the one in the wheel, and check its files."""
        folder = DEFAULT_PACK if folder is None else Path(folder)
        try:
            if (folder / MANIFEST).stat().st_size > MAX_SETTINGS_BYTES:
                raise PackError(f"the pack {folder} is damaged: {MANIFEST} is over {MAX_SETTINGS_BYTES >> 20} MB")
            text = (folder / MANIFEST).read_bytes().removeprefix(codecs.BOM_UTF8)
            if (version := _Versioned.model_validate_json(text).format_version) > FORMAT_VERSION:
                raise PackError(f"the pack {folder} has format {version}, which needs a newer Kinesic")
            manifest = Manifest.model_validate_json(text)
            for name, expected in manifest.sha256.items():
                if checksum(folder / name) != expected:
                    raise PackError(f"the pack {folder} is damaged: {name} does not match its checksum")
        except OSError as error:
            name = Path(error.filename or folder).name
            raise PackError(f"cannot read the pack {folder}: {name}: {error.strerror}") from error
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, (MANIFEST, *problem["loc"])))
            raise PackError(f"the pack {folder} is damaged: {where}: {problem['msg']}") from error
        if barred := [s for s in (*manifest.sources, *manifest.table_sources) if not s.commercial_use]:
            because = ", ".join(f"{source.name} ({source.licence})" for source in distinct(barred))
            _warn_once(f"the pack {folder} is not cleared for commercial use, because of: {because}")
        return cls(folder, manifest)

    def model(self, name: str) -> Model:
        if name not in self.manifest.models:
            raise PackError(f"the pack has no model named {name!r}; it has: {', '.join(self.manifest.models)}")
        return self.manifest.models[name]

    def file(self, name: str) -> Path:
        """The path of one of the files that `open` checked."""
        if name not in self.manifest.sha256:
            raise PackError(f"the pack {self.folder} is damaged: its manifest has no checksum for {name}")
        return self.folder / name
