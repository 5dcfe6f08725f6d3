"""Options that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Pack = Annotated[Path | None, typer.Option(metavar="DIR", help="A pack to use instead of the default one.")]
Model = Annotated[
    str | None, typer.Option(metavar="NAME", help="One of the pack's models, such as pose. By default, its first.")
]
Backend = Annotated[Literal["auto", "cpu", "tensorrt"], typer.Option(help="What runs the model.")]
Gestures = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Clips to add as gestures, named after their files.")
]
Port = Annotated[int, typer.Option(min=0, max=65535, help="For WebSockets and the viewer. 0 takes any free one.")]
