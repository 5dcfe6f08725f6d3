"""How many characters one core can keep on time, measured as the daemon runs."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kinesic.errors import LimitError
from kinesic.humanoid import FPS
from kinesic_server.daemon.character import Character
from kinesic_server.engine import STEP_FRAMES

_FULL = 0.8
"""The share of a core that moving characters may take. The rest is for starting lines, and for catching up."""
_WINDOW_S = 0.2
_WINDOWS = 9
_ALWAYS_ROOM = 16
"""With fewer than this, the fixed cost of a batch hides that of a character."""
_KEEP_PLACE_S = 5.0
_STEPS_PER_S = FPS / STEP_FRAMES


class Load:
    """Gives a place to each character that the model moves. One that has a place keeps it between sentences."""

    def __init__(self, cpu_clock: Callable[[], float], now_s: float, places: int | None = None) -> None:
        self.places: dict[Character, float] = {}
        """When each last needed the model."""
        self.share = 0.0
        """Of a core, in the last window. Baking does not count, since it gives way."""
        self.capacity = math.inf if places is None else places
        self._fixed = places is not None
        self._cpu_clock = cpu_clock
        self._step_costs_s: deque[float] = deque(maxlen=_WINDOWS)
        self._since = (now_s, cpu_clock(), 0)
        self._aside_s = {"baking": 0.0, "starting": 0.0}

    @contextmanager
    def aside(self, work: str) -> Iterator[None]:
        """Leave `baking` or `starting` out of the cost of a step."""
        before_s = self._cpu_clock()
        try:
            yield
        finally:
            self._aside_s[work] += self._cpu_clock() - before_s

    def measure(self, now_s: float, steps_so_far: int) -> None:
        if (wall_s := now_s - self._since[0]) < _WINDOW_S - 0.01:
            return
        cpu_s = self._cpu_clock()
        live_s, steps = cpu_s - self._since[1] - self._aside_s["baking"], steps_so_far - self._since[2]
        moving_s = live_s - self._aside_s["starting"]
        self.share, self._since = live_s / wall_s, (now_s, cpu_s, steps_so_far)
        self._aside_s = dict.fromkeys(self._aside_s, 0.0)
        if len(self.places) >= _ALWAYS_ROOM and steps >= _ALWAYS_ROOM and moving_s > 0 and not self._fixed:
            self._step_costs_s.append(moving_s / steps)
            median_s = sorted(self._step_costs_s)[len(self._step_costs_s) // 2]
            self.capacity = max(_ALWAYS_ROOM, math.floor(_FULL / (median_s * _STEPS_PER_S)))

    @property
    def full(self) -> bool:
        # The estimate may be old, or from small batches. With much time to spare, it is not believed.
        return len(self.places) >= self.capacity and (self._fixed or self.share > _FULL - 0.2)

    def check(self) -> None:
        if self.full:
            raise LimitError(f"the daemon is full: its limit is {self.capacity} characters in motion at once")

    def admit(self, character: Character, now_s: float) -> None:
        if character not in self.places:
            self.check()
        self.places[character] = now_s

    def free_places(self, now_s: float) -> None:
        for character, needed_at_s in list(self.places.items()):
            if character.watched and (character.playing or character.waiting):
                self.places[character] = now_s
            elif not character.subscribers or now_s - needed_at_s > _KEEP_PLACE_S:
                del self.places[character]
