"""The part of Kinesic that runs the model: the engine, the daemon and the command line."""

from os import PathLike, environ
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack

if TYPE_CHECKING:
    import kinesic
    import kinesic.aio
    from kinesic.client.link import Link

# ONNX Runtime reads this as it loads. Without it, it reports to Microsoft from every player's machine.
environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class EngineOptions(TypedDict, total=False):
    pack: str | PathLike[str]
    model: str
    backend: Literal["auto", "cpu", "tensorrt"]
    gestures: str | PathLike[str]


def embedded(**options: Unpack[EngineOptions]) -> "kinesic.Client":
    """The client of `kinesic.connect`, with the model in this process: no daemon and no socket."""
    from kinesic import Client

    return Client(_link(options))


def embedded_aio(**options: Unpack[EngineOptions]) -> "kinesic.aio.Client":
    """The same for asyncio. The model runs on its own thread."""
    from kinesic.aio import Client

    return Client(_link(options))


def _link(options: EngineOptions) -> "Link":
    from kinesic_server.daemon.in_process import link_to

    return link_to(options)
