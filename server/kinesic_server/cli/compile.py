"""`kinesic compile`"""

from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from kinesic.errors import BackendError
from kinesic_server.backends import tensorrt
from kinesic_server.pack import Pack


def compile(
    pack: Annotated[Path | None, typer.Argument(help="A pack's folder. Without one, the default pack.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="By default, this user's cache of engines.")
    ] = None,
    torch_tensorrt: Annotated[
        bool, typer.Option("--torch-tensorrt", help="Convert the PyTorch models instead, for this machine's GPU.")
    ] = False,
) -> None:
    """Build TensorRT engines from a pack, for RTX 20 to 50 cards. This needs no GPU."""
    source = Pack.open(pack)
    if torch_tensorrt and not find_spec("torch_tensorrt"):
        raise BackendError('Torch-TensorRT is not installed: run pip install ".[torch-tensorrt]" in the checkout')
    tensorrt.check_installed()
    from kinesic_server.backends.tensorrt import building

    compile_pack = (
        entry_points(group="kinesic.compilers")["torch-tensorrt"].load() if torch_tensorrt else building.compile_pack
    )
    for path in compile_pack(source, output or building.cache_folder()):
        typer.echo(f"{path}: {path.stat().st_size / 1e6:.1f} MB")
