"""The measurements behind `kinesic bench`. docs/performance.md defines them."""

from functools import cache
from importlib.resources import files

from kinesic.arrays import Floats
from kinesic.audio import read_audio


@cache
def sample_speech() -> tuple[Floats, int, str]:
    """The demo line: its (n,) samples, their rate and its text."""
    folder = files("kinesic_server") / "sample"
    return *read_audio((folder / "line.ogg").read_bytes()), (folder / "line.txt").read_text("utf-8").strip()
