"""How a kind of model reads a line, which is all that the engine needs to know about it.

Every `step` graph takes `steer` and `random` and gives `poses`, as `graphs` describes. A model of the kind `window`
also takes the `speech` and `words` of that page. A model of any other kind takes whatever its feeds give.
"""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Protocol

from kinesic.arrays import Floats
from kinesic.errors import PackError
from kinesic_server.backends import Graph
from kinesic_server.pack import Model, Pack

if TYPE_CHECKING:
    from kinesic_server.speech.line import Speech

WINDOW = "window"
_KINDS = {"postures": "kinesic_server.pose.feed:feeds", "sentences": "kinesic_server.paper.feed:feeds"}
"""For each kind, a function from the pack, the model and its `encode` graph to a `FeedMaker`."""


class Feed(Protocol):
    """One line, as a model reads it. It may look at its line's `words`, `audio`, `made` and `listening` at any time."""

    def push(self, samples: Floats) -> None:
        """Hear more audio, which the line's `audio` has just accepted."""

    def ready_frames(self) -> int:
        """While the line's audio is still arriving: how many frames, from its start, can be made."""

    def warnings(self) -> list[str]:
        """What to tell whoever has just set the line's text."""

    def inputs(self, steps: int) -> dict[str, Floats]:
        """The model's own inputs, each (steps, ...), from frame `made` on. Steps may have been skipped."""


FeedMaker = Callable[["Speech"], Feed]


def feeds_for(pack: Pack, model: Model, encode: Graph) -> FeedMaker | None:
    """None for the kind `window`, whose inputs are made for a whole batch at once."""
    if model.kind == WINDOW:
        return None
    if model.kind not in _KINDS:
        raise PackError(f"the pack {pack.folder} has a model of the kind {model.kind!r}, which needs a newer Kinesic")
    maker: FeedMaker = resolve_name(_KINDS[model.kind])(pack, model, encode)
    return maker
