"""The training commands of the `kinesic` program."""

from pathlib import Path
from typing import Annotated

import typer

from kinesic.humanoid import FPS
from kinesic_server.pack import Pack
from kinesic_training.recipe import Recipe

_Recipe = Annotated[Path | None, typer.Option(help="A TOML file of settings. Without one, the defaults.")]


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
    corpus: Annotated[Path, typer.Argument(help="A corpus folder, as `kinesic pair` writes.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The pack folder to write.")],
    recipe: _Recipe = None,
    tables: Annotated[
        Path | None, typer.Option(help="The pack to take word tables and named gestures from. By default, Kinesic's.")
    ] = None,
) -> None:
    """Train the Transformer on a corpus, and write a pack."""
    from kinesic_training import train as training
    from kinesic_training.packing import Tables

    training.train(Recipe.read(recipe), corpus, output, Tables.of(Pack.open(tables)), typer.echo)
    typer.echo(f"{output}: ready for `kinesic serve --pack`")
