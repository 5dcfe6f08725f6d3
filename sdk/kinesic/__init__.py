"""Kinesic: speech in, gestures out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kinesic.errors import DaemonError, InputError, KinesicError, LimitError

if TYPE_CHECKING:
    from kinesic import aio
    from kinesic.client.blocking import Character, Client, Line, connect
    from kinesic.client.events import Event
    from kinesic.client.lines import Frame
    from kinesic.clip import Clip
    from kinesic.direction import Direction
    from kinesic.timing import Cue, Word

__version__ = "0.1.0"
__all__ = [
    "Character",
    "Client",
    "Clip",
    "Cue",
    "DaemonError",
    "Direction",
    "Event",
    "Frame",
    "InputError",
    "KinesicError",
    "LimitError",
    "Line",
    "Word",
    "aio",
    "connect",
]

# Loaded on first use, so that importing one light module does not bring numpy, pydantic and asyncio with it.
_MODULES = dict.fromkeys(("Character", "Client", "Line", "connect"), "client.blocking") | {
    "Event": "client.events",
    "Frame": "client.lines",
    "Clip": "clip",
    "Direction": "direction",
    "Cue": "timing",
    "Word": "timing",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "aio":
            return import_module("kinesic.aio")
        if name in _MODULES:
            return getattr(import_module(f"kinesic.{_MODULES[name]}"), name)
        raise AttributeError(f"module 'kinesic' has no attribute {name!r}")
