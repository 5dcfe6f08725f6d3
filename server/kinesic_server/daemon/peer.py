"""One connection, and its bounded queue of items to send."""

import math
from collections import Counter, deque
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from kinesic import protocol
from kinesic_server.daemon import limits

if TYPE_CHECKING:
    from kinesic_server.daemon.character import Character

MAX_UNREAD_BYTES = 32 << 20
MAX_UNREAD_FRAMES_S = 2.0
_MESSAGE_BYTES = 1 << 18


class Span(NamedTuple):
    """Frames that a slow reader may lose."""

    character: str
    line: str
    first: int
    end: int
    sent_at_s: float


class Peer:
    def __init__(self, scene: str, dirty: set["Peer"], errors: Counter[str]) -> None:
        self.scene = scene
        self.wake: Callable[[], object] = lambda: None
        """Called when the transport should `take` messages."""
        self.caught_up: Callable[[], object] = lambda: None
        """Called when all that it sent has been handled."""
        self.greeted = False
        self.limits = limits.DAEMON
        self.expires_at_s = math.inf
        self.client: str | None = None
        """The name that its client uses on every connection."""
        self.delay_s = 0.0
        """How long a message takes one way, if the transport can tell."""
        self.closed = False
        """The transport sends what is left, and hangs up."""
        self.characters: dict[str, Character] = {}
        self.messages: deque[bytes | str] = deque()
        """Received, and not yet unpacked."""
        self.message_bytes = 0
        self.requests: deque[protocol.Item] = deque()
        """Unpacked, and not yet handled."""
        self.turn, self.spent_s = 0, 0.0
        """The core's turn in which its requests last took time, and how much."""
        self.unread_bytes = 0
        self._unread: deque[tuple[bytes, Span | None]] = deque()
        self._dirty, self._errors = dirty, errors

    def send(self, item: protocol.Item) -> None:
        self.put(protocol.pack_item(item))

    def put(self, packed_item: bytes, span: Span | None = None) -> None:
        if not self.closed:
            self._unread.append((packed_item, span))
            self.unread_bytes += len(packed_item)
            self._dirty.add(self)

    def send_error(
        self,
        code: str,
        message: str,
        *,
        character: str | None = None,
        line: str | None = None,
        request: str | None = None,
        fatal: bool = False,
    ) -> None:
        self._errors[code] += 1
        cause = {"character": character, "line": line, "request": request}
        self.send({"type": "error", "code": code, "message": message, **cause, "fatal": fatal})

    @property
    def backed_up(self) -> bool:
        """Whether a baked line should wait for this reader."""
        return self.unread_bytes > _MESSAGE_BYTES

    def take(self) -> bytes | None:
        items: list[bytes] = []
        size = 0
        while self._unread and size < _MESSAGE_BYTES and len(items) < protocol.MAX_ITEMS:
            items.append(self._unread.popleft()[0])
            size += len(items[-1])
        self.unread_bytes -= size
        return protocol.join_items(items) if items else None

    def drop_stale_frames(self, now_s: float) -> None:
        """Put one `gap` a line in the place of frames that have waited too long."""
        oldest_s = now_s - MAX_UNREAD_FRAMES_S
        kept: list[tuple[bytes, Span | None]] = []
        gaps: dict[tuple[str, str], tuple[int, int]] = {}
        for packed, span in self._unread:
            if span is None or span.sent_at_s > oldest_s:
                kept.append((packed, span))
                continue
            place, first = gaps.setdefault(span[:2], (len(kept), span.first))
            gap = {"character": span.character, "line": span.line, "index": first, "count": span.end - first}
            kept[place : place + 1] = [(protocol.pack_item({"type": "gap", **gap}), span._replace(first=first))]
        if gaps:
            self._unread = deque(kept)
            self.unread_bytes = sum(len(packed) for packed, _ in kept)

    def forget_unread(self) -> None:
        self._unread.clear()
        self.unread_bytes = 0
