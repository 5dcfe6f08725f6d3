"""How much the daemon, and each player's scene, may hold."""

from collections import Counter
from dataclasses import dataclass

from kinesic.errors import LimitError
from kinesic.script import MAX_TEXT_CHARACTERS

MAX_LINES = 1024
"""For one character."""


@dataclass(frozen=True)
class Limits:
    whose: str
    connections: int
    characters: int
    held_bytes: int
    """The audio and text of lines that wait."""
    line_s: int
    """Of audio waiting in one line, at up to 48 kHz. At a higher rate, as many samples."""
    text_characters: int


DAEMON = Limits("the daemon", 500, 2000, 2 << 30, 30 * 60, MAX_TEXT_CHARACTERS)
PLAYER = Limits("a scene token's scene", 32, 100, 128 << 20, 2 * 60, 2_000)
"""For those who come with a scene token, so that one player cannot fill the daemon."""


class Usage:
    """A quantity that is counted by scene, and limited both in all and by scene."""

    def __init__(self, name: str, unit: str, scale: int = 1) -> None:
        self._name, self._unit, self._scale = name, unit, scale
        self._by_scene: Counter[str] = Counter()
        self.total = 0

    def take(self, scene: str, amount: int, limits: Limits) -> None:
        """Count `amount` more, or raise LimitError."""
        if self.total + amount > getattr(DAEMON, self._name):
            raise self._refusal(DAEMON)
        if self._by_scene[scene] + amount > getattr(limits, self._name):
            raise self._refusal(limits)
        self._by_scene[scene] += amount
        self.total += amount

    def give_back(self, scene: str) -> None:
        self.total -= 1
        self._by_scene[scene] -= 1
        if not self._by_scene[scene]:
            del self._by_scene[scene]

    def recount(self, by_scene: Counter[str]) -> None:
        self._by_scene, self.total = by_scene, by_scene.total()

    def _refusal(self, limits: Limits) -> LimitError:
        most = getattr(limits, self._name) // self._scale
        return LimitError(f"{limits.whose} has its limit of {most} {self._unit}")
