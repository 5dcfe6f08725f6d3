"""A line's clock."""

from dataclasses import dataclass

from kinesic_server.daemon.peer import Peer


@dataclass(slots=True)
class Playhead:
    """Was at `position_s` when the daemon's clock read `at_s`, and has run on since, unless paused."""

    position_s: float = 0.0
    at_s: float = 0.0
    paused: bool = True
    owner: Peer | None = None

    def read(self, now_s: float) -> float:
        return self.position_s if self.paused else self.position_s + now_s - self.at_s

    def set(self, position_s: float, now_s: float, paused: bool = False) -> None:
        self.position_s, self.at_s, self.paused = position_s, now_s, paused
