"""Pictures and video of avatars, drawn on the CPU. Needs the `video` extra."""

from importlib.util import find_spec

from kinesic.errors import KinesicError

if not all(map(find_spec, ("numba", "PIL", "imageio_ffmpeg"))):
    raise KinesicError('rendering needs the video extra: run pip install ".[video]" in the checkout')

from kinesic.render.renderer import VIEWS, Renderer
from kinesic.render.sheet import contact_sheet

__all__ = ["VIEWS", "Renderer", "contact_sheet"]
