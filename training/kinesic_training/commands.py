"""The training commands of the `kinesic` program."""

from pathlib import Path
from typing import Annotated

import typer

from kinesic.errors import InputError
from kinesic.humanoid import FPS
from kinesic_server.pack import Pack, Source
from kinesic_training.recipe import Recipe

_Recipe = Annotated[Path | None, typer.Option(help="A TOML file of settings. Without one, the defaults.")]


def prepare(
    recordings: Annotated[Path, typer.Argument(help="A folder of motion, with audio and transcripts of like names.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The corpus folder to write.")],
    test: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A take to test on. Wildcards work.")] = None,
    validation: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A take to validate on.")] = None,
    seed: Annotated[int, typer.Option(help="Of the 8:1:1 split, if nothing else decides it.")] = 0,
    licence: Annotated[str, typer.Option(help="Of your own takes, for the model card.")] = "not stated",
    credit: Annotated[str, typer.Option(help="Whom the model card credits for them.")] = "",
    commercial: Annotated[bool, typer.Option("--commercial", help="They are cleared for commercial use.")] = False,
    bone_map: Annotated[Path | None, typer.Option(help="A JSON file from humanoid bones to your rig's names.")] = None,
    keypoint_fps: Annotated[
        float | None, typer.Option(min=1, max=1000, help="Of OpenPose's video. By default, as long as its audio.")
    ] = None,
) -> None:
    """Turn recordings of speech with motion into a corpus to train on."""
    from kinesic.rig.mapping import read_bone_map
    from kinesic_training.preparing import prepare as preparing

    options = preparing.Options(
        {"validation": validation or [], "test": test or []},
        seed,
        Source(name=recordings.resolve().name, licence=licence, credit=credit, commercial_use=commercial),
        read_bone_map(bone_map) if bone_map else None,
        keypoint_fps,
    )
    preparing.prepare(recordings, output, options, typer.echo)


def pair(
    clips: Annotated[Path, typer.Argument(help="A folder of BVH clips of someone talking, without audio.")],
    speech: Annotated[Path, typer.Argument(help="A folder of speech, with any like-named .TextGrid or .txt files.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The corpus folder to write.")],
    recipe: _Recipe = None,
) -> None:
    """Lay clips under speech, to make a corpus to train on."""
    from kinesic_training.pairing import pair as pairing

    index = pairing.pair(Recipe.read(recipe), clips, speech, output).index
    typer.echo(f"{output}: {index.takes} takes, {index.frames / FPS / 3600:.2f} hours")


def train(
    corpus: Annotated[Path, typer.Argument(help="A corpus folder, as `kinesic prepare` or `kinesic pair` writes.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The pack folder to write.")],
    recipe: _Recipe = None,
    seed: Annotated[int | None, typer.Option(min=0, max=2**32 - 1, help="In place of the recipe's.")] = None,
    fine_tune: Annotated[
        str | None, typer.Option(metavar="PACK", help="Start from this pack's folder, or from `default`.")
    ] = None,
    add: Annotated[bool, typer.Option("--add", help="Add the model to the pack that is at the output.")] = False,
    tables: Annotated[
        Path | None, typer.Option(help="The pack to take word tables and named gestures from. By default, Kinesic's.")
    ] = None,
    restart: Annotated[bool, typer.Option("--restart", help="Discard an unfinished run's checkpoints.")] = False,
) -> None:
    """Train a model on a corpus, and write a pack. After an interruption, the same command carries on."""
    from kinesic_training import train as training
    from kinesic_training.packing import Tables

    settings = Recipe.read(recipe)
    settings.seed = settings.seed if seed is None else seed
    start = None if fine_tune is None else Pack.open(None if fine_tune == "default" else Path(fine_tune))
    if tables and (start or add):
        raise InputError("--tables does not go with --fine-tune or --add, which keep their pack's own tables")
    given = Tables.of(start or Pack.open(output if add else tables))
    if not training.train(settings, corpus, output, given, typer.echo, start=start, add=add, restart=restart):
        return
    typer.echo(f"{output}: ready for `kinesic serve --pack`")
