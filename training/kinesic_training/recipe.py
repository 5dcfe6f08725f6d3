"""A recipe: the TOML file that says how to pair and how to train. Everything in it has a default."""

import re
import tomllib
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from kinesic.errors import InputError
from kinesic.formats import MAX_SETTINGS_BYTES, decode_text, reading
from kinesic_server.pack import Source

KINDS = {
    "transformer": "kinesic_training.transformer.fit:fit",
    "paper": "kinesic_training.paper.fit:fit",
    "pose": "kinesic_training.pose.fit:fit",
}
"""For each kind of model, the function that takes a `Job` and returns it `Trained`."""
_CHOICES = ("kind", "precision", "role", "prop_arm", "network", "optimiser")


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _in_lower_case(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        lowered = {key.lower(): value for key, value in given.items()}
        if len(lowered) < len(given):
            raise ValueError("a key is given twice, in different letter case")
        return lowered | {key: str(lowered[key]).lower() for key in _CHOICES if lowered.get(key)}


class Files(_Table):
    files: Annotated[list[str], Field(min_length=1)] = ["**/*"]
    """Glob patterns, within the folder given on the command line."""
    source: str | None = None
    """A key of the recipe's `sources`. Data without one counts as not cleared for commercial use."""
    weight: PositiveFloat = 1
    """How much more than others these are used."""


class Clips(Files):
    role: Literal["talk", "idle"] = "talk"
    """Talk clips give strokes. Idle clips give the sway of the head and trunk."""
    span_s: tuple[NonNegativeFloat, PositiveFloat] | None = None
    prop_arm: Literal["left", "right"] | None = None
    """An arm that holds something, and is put at rest."""
    arm_scale: PositiveFloat = 1
    trunk_scale: NonNegativeFloat = 1


class Pairing(_Table):
    hours: PositiveFloat = 12
    audio_hours: NonNegativeFloat = 2
    """How many of the hours keep their audio, which POSE needs. An hour takes 115 MB."""
    authored_minutes: NonNegativeFloat = 0
    """Improvised talk to add to the clips."""
    nod_deg: NonNegativeFloat = 6
    """How far the head dips on a strong accent."""


class Shape(_Table):
    width: PositiveInt = 128
    hidden: PositiveInt = 384
    layers: PositiveInt = 3
    past_steps: PositiveInt = 19
    arm_codes: PositiveInt = 512
    trunk_codes: PositiveInt = 96


class Training(_Table):
    steps: PositiveInt = 6000
    mover_steps: PositiveInt = 1200
    batch: PositiveInt = 32
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 2e-3


class FineTuning(Training):
    steps: PositiveInt = 600
    mover_steps: PositiveInt = 200
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 5e-4


class PoseShape(_Table):
    network: Literal["pose", "seq2seq", "rand"] = "pose"
    attention: bool = True
    top_hz: Annotated[int, Field(ge=1000, le=8000)] = 4000
    """The highest band that it hears."""
    feature_maps: PositiveInt = 8
    frame_size: PositiveInt = 64
    """Of the two fully connected layers."""
    hidden: PositiveInt = 64
    embedding: PositiveInt = 32
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.05
    temperature: NonNegativeFloat = 1
    """Postures are sampled. At 0 the likeliest is taken, as in the paper."""


class PoseTraining(_Table):
    steps: PositiveInt = 2000
    batch: PositiveInt = 24
    optimiser: Literal["adamw", "sgd"] = "adamw"
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 4e-3


class LiftShape(Shape):
    width: PositiveInt = 64
    hidden: PositiveInt = 128
    layers: PositiveInt = 1
    past_steps: PositiveInt = 9
    arm_codes: PositiveInt = 384
    trunk_codes: PositiveInt = 64


class LiftTraining(Training):
    steps: PositiveInt = 2500
    mover_steps: PositiveInt = 400
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 4e-3


class PoseLift(_Table):
    learn: bool = True
    """Otherwise, and for a corpus that has only keypoints, the default pack's lift is taken."""
    hours: PositiveFloat = 6
    """The most motion to learn from."""
    model: LiftShape = LiftShape()
    training: LiftTraining = LiftTraining()


class Pose(_Table):
    transcript_sentences: bool = False
    """Whether the transcript's punctuation ends a training sentence too, and not only a pause."""
    run_on: Annotated[float, Field(ge=0, le=1)] = 0
    """The share of training sentences that go on through pauses of under a second, for speech with many."""
    model: PoseShape = PoseShape()
    training: PoseTraining = PoseTraining()
    lift: PoseLift = PoseLift()


class Paper(_Table):
    """The Transformer paper's model, with that paper's values."""

    glove: Path | None = None
    nrc_vad: Path | None = None
    vocabulary: PositiveInt = 50_000
    """How many of GloVe's commonest words the pack keeps, besides those that the corpus has."""
    layers: PositiveInt = 4
    width: PositiveInt = 250
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    epochs: PositiveInt = 100
    batch: PositiveInt = 8
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 1e-3
    decay: Annotated[float, Field(gt=0, le=1)] = 0.999
    """Of the learning rate, each epoch."""


class Recipe(_Table):
    name: str = "custom"
    kind: str = "transformer"
    """A key of `KINDS`."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """`auto` mixes in bfloat16 on a GPU that has it."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    sources: dict[str, Source] = {}
    clips: list[Clips] = [Clips()]
    speech: Annotated[list[Files], Field(min_length=1)] = [Files()]
    pairing: Pairing = Pairing()
    model: Shape = Shape()
    training: Training = Training()
    fine_tuning: FineTuning = FineTuning()
    paper: Paper = Paper()
    pose: Pose = Pose()

    @classmethod
    def read(cls, path: Path | None) -> Self:
        if path is None:
            return cls()
        with reading(path, MAX_SETTINGS_BYTES) as data:
            text = re.sub("\r\n?", "\n", decode_text(data))
        try:
            recipe = cls.model_validate(tomllib.loads(text))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            hint = "; write paths with /" if "\\" in text else ""
            raise InputError(f"cannot read the recipe {path}: {error}{hint}") from error
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"{path}: {'.'.join(map(str, problem['loc'])):.100}: {problem['msg']}") from error
        if recipe.kind not in KINDS:
            raise InputError(f"{path}: kind: there is no {recipe.kind!r}; choose from: {', '.join(KINDS)}")
        try:
            recipe.paper.glove, recipe.paper.nrc_vad = (
                given and (path.parent / given.expanduser()).resolve()
                for given in (recipe.paper.glove, recipe.paper.nrc_vad)
            )
        except (ValueError, RuntimeError, OSError) as error:
            raise InputError(f"{path}: paper: {error}") from error
        for group in (*recipe.clips, *recipe.speech):
            if group.source is not None and group.source not in recipe.sources:
                raise InputError(f"{path}: there is no [sources.{group.source}] table")
        return recipe

    def source_of(self, group: Files, folder: Path) -> Source:
        if group.source is None:
            return Source(name=folder.resolve().name, licence="not stated")
        return self.sources[group.source]


def find_files(group: Files, folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The files of a group, in order. Each of its patterns must find one."""
    found: set[Path] = set()
    for pattern in group.files:
        parsed = PureWindowsPath(pattern)
        if parsed.anchor or not parsed.parts or any("**" in part and part != "**" for part in parsed.parts):
            raise InputError(f"{pattern!r} is not a pattern within {folder}, such as 'talk/**/*.bvh'")
        matches = {p for p in folder.glob(parsed.as_posix()) if p.suffix.lower() in suffixes and p.name[0] != "."}
        if not matches:
            raise InputError(f"{folder} has no {', '.join(suffixes)} file that matches {pattern!r}")
        found |= matches
    return sorted(found, key=lambda path: path.parts)  # Windows would sort without regard to case.
