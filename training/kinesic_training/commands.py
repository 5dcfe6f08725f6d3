"""The training commands of the `kinesic` program."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from kinesic.errors import InputError
from kinesic.humanoid import FPS
from kinesic_server.backends import tensorrt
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
    clips: Annotated[Path, typer.Argument(help="A folder of talk clips without audio: BVH, glTF or FBX.")],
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
    engines: Annotated[
        bool, typer.Option("--compile", help="End with TensorRT for RTX engines, in the pack's `engines` folder.")
    ] = False,
) -> None:
    """Train a model on a corpus, and write a pack. After an interruption, the same command carries on."""
    from kinesic_training import train as training
    from kinesic_training.packing import Tables

    if engines:
        tensorrt.check_installed()
    settings = Recipe.read(recipe)
    settings.seed = settings.seed if seed is None else seed
    start = None if fine_tune is None else Pack.open(None if fine_tune == "default" else Path(fine_tune))
    if tables and (start or add):
        raise InputError("--tables does not go with --fine-tune or --add, which keep their pack's own tables")
    given = Tables.of(start or Pack.open(output if add else tables))
    if not training.train(settings, corpus, output, given, typer.echo, start=start, add=add, restart=restart):
        return
    written = Pack.open(output)
    if engines:
        from kinesic_server.backends.tensorrt.building import PACK_ENGINES, compile_pack

        for path in compile_pack(written, output / PACK_ENGINES):
            typer.echo(f"{path}: compiled")
    typer.echo(f"{output}: ready for `kinesic serve --pack`")


def evaluate(
    corpus: Annotated[Path, typer.Argument(help="A corpus folder, as `kinesic prepare` writes.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write the JSON and the page in.")],
    pack: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]PACK[@MODEL]", help="A pack's folder, or `default`. Repeat it to compare."),
    ] = None,
    files: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]FOLDER", help="Another system's motion, with a file named after each take."),
    ] = None,
    split: Annotated[Literal["train", "validation", "test"], typer.Option(help="The takes to score on.")] = "test",
    seeds: Annotated[int, typer.Option(min=1, max=100, help="How many times to run each model.")] = 3,
    lookahead: Annotated[float, typer.Option(min=0, max=0.6, help="Seconds of speech that models see ahead.")] = 0.6,
    bone_map: Annotated[Path | None, typer.Option(help="For the rig of --files.")] = None,
) -> None:
    """Score models, or another system's output, against held-out recordings."""
    from kinesic.rig.mapping import read_bone_map
    from kinesic_training.evaluation import evaluate as evaluation
    from kinesic_training.evaluation.report import table

    names = read_bone_map(bone_map) if bone_map else None
    options = evaluation.Options(pack or ["default"] * (not files), files or [], split, seeds, lookahead, names)
    typer.echo(table(evaluation.evaluate(corpus, output, options, typer.echo)))
    typer.echo(f"Open {output / evaluation.PAGE_FILE} to watch them.")
