"""`kinesic compile`"""

from pathlib import Path
from typing import Annotated

import typer

from kinesic_server.backends.compiling import compile_pack
from kinesic_server.pack import Pack


def compile(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write them to.")],
    pack: Annotated[Path | None, typer.Argument(help="A pack's folder. Without one, the default pack.")] = None,
) -> None:
    """Build TensorRT for RTX engines from a pack. This needs no GPU."""
    for path in compile_pack(Pack.open(pack), output):
        typer.echo(f"{path}: {path.stat().st_size / 1e6:.1f} MB")
