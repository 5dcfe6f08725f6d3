"""How many characters one core can keep on time, measured as the daemon runs."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kinesic.errors import LimitError
from kinesic.humanoid import FPS
from kinesic_server.daemon.character import Character
from kinesic_server.engine import STEP_FRAMES

_FULL = 0.7
"""The share of a core that moving characters may take. The rest is for starting lines, and for catching up."""
_WINDOW_S = 0.2
_WINDOWS = 9
_ALWAYS_ROOM = 16
"""With fewer than this, the fixed cost of a batch hides that of a character."""
_SURGE, _WITHOUT_ARRIVAL = 1.1, 0.8
"""While a crowd grows this fast, a fifth of its cost is first gestures and fresh memory, which do not last."""
_LIKE_CROWD = 0.7
_WAVE, _LEAST_WAVE = 32, 4
"""So many newcomers at a time, and then only when all are served: a crowd comes in as far as there is time for it."""
_KEEP_PLACE_S = 5.0
_STEPS_PER_S = FPS / STEP_FRAMES


class NotYet(Exception):
    """The request must wait for the next wave."""


class Load:
    """Gives a place to each character that the model moves. One that has a place keeps it between sentences."""

    def __init__(self, cpu_clock: Callable[[], float], now_s: float, places: int | None = None) -> None:
        self.places: dict[Character, float] = {}
        """When each last needed the model."""
        self.share = 0.0
        """Of a core, in the last window. Baking and starting lines do not count, since they give way."""
        self.steps = 0
        """In this window."""
        self.newcomers = 0
        """In this wave."""
        self.capacity = math.inf if places is None else places
        self._fixed = places is not None
        self._cpu_clock = cpu_clock
        self._windows: deque[tuple[int, float]] = deque(maxlen=_WINDOWS)
        """The size of the crowd in each, and the cost of a step."""
        self._crowd_before = 0
        self._since = (now_s, cpu_clock())
        self._aside_s = 0.0

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Leave some work out of the cost of a step."""
        before_s = self._cpu_clock()
        try:
            yield
        finally:
            self._aside_s += self._cpu_clock() - before_s

    def measure(self, now_s: float) -> None:
        if (wall_s := now_s - self._since[0]) < _WINDOW_S - 0.01:
            return
        cpu_s = self._cpu_clock()
        moving_s, steps = cpu_s - self._since[1] - self._aside_s, self.steps
        self.share, self._since = moving_s / wall_s, (now_s, cpu_s)
        self._aside_s, self.steps, self.newcomers = 0.0, 0, 0
        crowd, before, self._crowd_before = len(self.places), self._crowd_before, len(self.places)
        if crowd >= _ALWAYS_ROOM and steps >= _ALWAYS_ROOM and moving_s > 0 and not self._fixed:
            arriving = crowd > _SURGE * before
            self._windows.append((crowd, moving_s / steps * (_WITHOUT_ARRIVAL if arriving else 1)))
            # A much smaller crowd had dearer batches. Of the rest the lower quartile, as other programs only add cost.
            costs_s = sorted(cost_s for size, cost_s in self._windows if size > _LIKE_CROWD * crowd)
            self.capacity = max(_ALWAYS_ROOM, math.floor(_FULL / (costs_s[len(costs_s) // 4] * _STEPS_PER_S)))

    @property
    def crowded(self) -> bool:
        return self.share > _FULL / 2

    @property
    def full(self) -> bool:
        # The estimate may be old, or from small batches. With much time to spare, it is not believed.
        return len(self.places) >= self.capacity and (self._fixed or self.crowded)

    @property
    def _wave(self) -> float:
        return _WAVE if self._fixed else max(_LEAST_WAVE, _WAVE * (1 - len(self.places) / self.capacity))

    def check(self) -> None:
        if self.full:
            raise LimitError(f"the daemon is full: its limit is {self.capacity} characters in motion at once")

    def admit(self, character: Character, now_s: float) -> None:
        if character not in self.places:
            self.check()
            if self.newcomers >= self._wave:
                raise NotYet
            self.newcomers += 1
        self.places[character] = now_s

    def free_places(self, now_s: float) -> None:
        for character, needed_at_s in list(self.places.items()):
            if character.watched and (character.playing or character.waiting):
                self.places[character] = now_s
            elif not character.subscribers or now_s - needed_at_s > _KEEP_PLACE_S:
                del self.places[character]
