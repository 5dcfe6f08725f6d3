"""The `kinesic` command. Only the command that is run gets imported."""

import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from io import TextIOWrapper

import typer

from kinesic import __version__
from kinesic.errors import KinesicError

_BUILT_IN = {
    "demo": "Open the viewer, with a sample line playing.",
    "serve": "Run the daemon.",
    "bake": "Make a line's motion and save it to a file.",
    "bench": "Measure speed, latency and memory on this machine.",
    "compile": "Build TensorRT engines from a pack.",
    "doctor": "Say what is installed, what works, and what would help.",
}


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    name = arguments[0] if arguments else ""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A pipe on Windows has a code page that lacks most scripts.
    try:
        _app(name)(arguments, prog_name="kinesic")
    except KinesicError as error:
        _fail(str(error))
    except ModuleNotFoundError as error:
        if name in _BUILT_IN or (error.name or "kinesic").startswith("kinesic"):
            raise
        _fail(f'`kinesic {name}` needs {error.name}, from the train extra: run pip install ".[train]" in the checkout')


def _app(chosen: str) -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_root)
    # NumPy's arrays are small, so its threads would only spin, on cores that the game or PyTorch has better uses for.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if chosen in _BUILT_IN:
        for variable in ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
            os.environ.setdefault(variable, "1")
        app.command(chosen)(getattr(import_module(f"{__name__}.{chosen}"), chosen))
        return app
    from importlib.metadata import entry_points

    for name, summary in _BUILT_IN.items():
        app.command(name, help=summary)(_listed_only)
    for entry in entry_points(group="kinesic.commands"):
        command: Callable[..., None] = entry.load() if entry.name == chosen else _listed_only
        app.command(entry.name, short_help=f"From the train extra: see `kinesic {entry.name} --help`.")(command)
    return app


def _listed_only() -> None:
    pass


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"kinesic {__version__}")
        raise typer.Exit


def _root(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True, help="Show the version."),
) -> None:
    """Speech in, gestures out."""


def _fail(message: str) -> None:
    print(f"error: {message}", file=sys.stderr)
    raise SystemExit(1)
