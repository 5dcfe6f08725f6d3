"""A line's clock, and telling subscribers about it."""

from collections.abc import Mapping
from dataclasses import dataclass
from weakref import WeakSet

from kinesic import protocol
from kinesic.humanoid import FPS
from kinesic.protocol import Position
from kinesic_server.daemon.line import Line
from kinesic_server.daemon.peer import Peer

_JUMP_S = 0.02
_REMIND_S = 1.0


@dataclass(slots=True)
class _Told:
    line: Line
    clock: Position
    owner: Peer | None
    held: bool


class Playhead:
    """The position in a character's first playing line."""

    def __init__(self) -> None:
        self.owner: Peer | None = None
        self.held_by: Peer | None = None
        """Who has paused the character. That outlasts lines, unlike a pause that the owner reports."""
        self._clock = Position()
        self._paused = True
        self._told: _Told | None = None
        self._told_paused: WeakSet[Peer] = WeakSet()

    def read(self, now_s: float) -> float:
        return self._clock.read(now_s)

    def set(self, position_s: float, now_s: float, paused: bool = False) -> None:
        self._clock, self._paused = Position(position_s, now_s, paused or self.held_by is not None), paused

    def move_back(self, by_s: float, now_s: float) -> None:
        self.set(self.read(now_s) - by_s, now_s, self._paused)

    def hold(self, peer: Peer | None, now_s: float) -> None:
        self.held_by = peer
        self.set(self.read(now_s), now_s, self._paused)

    def disown(self, now_s: float) -> None:
        self.owner = None
        self.set(self.read(now_s), now_s)

    def reset(self) -> None:
        self.owner, self._clock, self._paused = None, Position(), True

    @property
    def delay_s(self) -> float:
        """How long frames take to reach the owner."""
        return self.owner.delay_s if self.owner else 0.0

    def tell(
        self, line: Line, subscribers: Mapping[Peer, protocol.Character], now_s: float, joiner: Peer | None = None
    ) -> None:
        """Send a `clock` if subscribers could not work this one out from the last."""
        held, told = self.held_by is not None, self._told
        starved = line.underrun_at == line.sent and not line.complete
        clock = Position(line.sent / FPS if starved else self.read(now_s), now_s, self._clock.paused or starved)
        same = (
            told is not None
            and (told.line, told.owner, told.held, told.clock.paused) == (line, self.owner, held, clock.paused)
            and abs(told.clock.read(now_s) - clock.position_s) < _JUMP_S
            and now_s - told.clock.at_s < _REMIND_S
        )
        if not same:
            self._told = _Told(line, clock, self.owner, held)
        elif joiner is None:
            return
        for peer, subscription in subscribers.items():
            if not (subscription.clock and line.is_for(subscription)) or (same and peer is not joiner):
                continue
            # The owner needs to hear only of a hold. It must hear of the end of any pause that it was told of.
            paused = held if peer is self.owner else clock.paused
            if peer is not self.owner or paused != (peer in self._told_paused):
                owned = self.owner not in (None, peer)
                peer.send(line.item("clock", position_s=clock.position_s, paused=paused, owned=owned))
                (self._told_paused.add if paused else self._told_paused.discard)(peer)
