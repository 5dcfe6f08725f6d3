"""Talking with the hands, written as families of strokes and improvised into clips.

Free mocap has a few minutes of this. These clips give pairing thousands of strokes more, no two alike.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from kinesic.arrays import Floats
from kinesic_server import angles
from kinesic_training.authoring.hands import SHAPES
from kinesic_training.authoring.posing import DOWN, IN, REST, Hand, Vector, arm_pose, trunk_pose
from kinesic_training.authoring.timeline import Timeline

_UP_IN, _UP_OUT, _TO_SELF, _DOWN_IN = (-0.7, 0.7, 0), (-0.3, 1, 0.15), (-0.6, 0.25, -0.7), (-0.7, -0.7, 0)


@dataclass(frozen=True)
class Family:
    """A stroke from one key pose to another. `shapes` are pairs for those two poses, of which a phrase picks one."""

    weight: float
    both_hands: float
    start: tuple[Vector, Vector]
    end: tuple[Vector, Vector]
    """Each is where the wrist is and where the palm faces."""
    shapes: tuple[str, ...]
    wrist_back_deg: tuple[float, float] = (10, 14)
    shrug_deg: float = 0
    sideways_m: float = 0
    """How far both hands may go to one side together, to put an idea there."""


# fmt: off
FAMILIES = {
    "offer": Family(2.5, 0.5, ((0.15, 1.20, 0.23), _TO_SELF), ((0.31, 1.08, 0.28), _UP_OUT),
                    ("relaxed open", "soft spread", "loose_fist open", "relaxed soft"), (0, 20)),
    "open": Family(1.6, 0.85, ((0.14, 1.16, 0.23), _TO_SELF), ((0.41, 1.13, 0.21), (-0.3, 0.8, 0.5)),
                   ("relaxed spread", "soft open"), (0, 18), shrug_deg=5),
    "from_the_chest": Family(1.2, 0.5, ((0.14, 1.27, 0.20), _TO_SELF), ((0.27, 1.13, 0.33), _UP_IN),
                             ("soft open", "cupped open"), (-12, 18)),
    "chop": Family(2.0, 0.5, ((0.21, 1.31, 0.23), IN), ((0.19, 1.08, 0.30), (-1, 0.25, 0)),
                   ("soft flat", "flat flat", "soft open"), sideways_m=0.06),
    "frame": Family(2.0, 1.0, ((0.24, 1.28, 0.23), IN), ((0.19, 1.11, 0.30), (-1, 0.3, 0)),
                    ("soft ball", "relaxed spread", "ball ball", "soft open"), (12, 22), sideways_m=0.13),
    "widen": Family(0.9, 1.0, ((0.13, 1.22, 0.27), IN), ((0.36, 1.17, 0.28), (-1, 0.4, 0.3)),
                    ("cupped spread", "ball open")),
    "press": Family(1.0, 0.6, ((0.19, 1.26, 0.24), _DOWN_IN), ((0.26, 1.04, 0.28), DOWN),
                    ("soft spread", "soft open"), (12, 30), sideways_m=0.06),
    "sweep": Family(1.0, 0.55, ((0.13, 1.20, 0.26), _DOWN_IN), ((0.40, 1.09, 0.22), (0.1, -1, 0.2)),
                    ("soft flat", "relaxed spread"), (5, 22)),
    "index": Family(0.9, 0.05, ((0.21, 1.32, 0.22), (-1, -0.2, 0.2)), ((0.18, 1.14, 0.33), (-1, -0.4, 0)),
                    ("loose_point point", "loose_point loose_point")),
    "grip": Family(0.9, 0.25, ((0.22, 1.32, 0.22), (-1, 0, 0.3)), ((0.18, 1.16, 0.31), (-1, -0.2, 0)),
                   ("soft precision", "precision precision", "pinch pinch"), (24, 22)),
    "fist": Family(0.5, 0.4, ((0.21, 1.29, 0.22), IN), ((0.19, 1.09, 0.28), (-1, 0.3, 0)),
                   ("relaxed loose_fist", "loose_fist fist")),
    "gather": Family(0.9, 0.95, ((0.35, 1.20, 0.25), _UP_IN), ((0.135, 1.12, 0.27), (-1, 0.3, 0)),
                     ("open ball", "spread cupped", "open loose_fist"), (14, 24)),
    "toss": Family(0.9, 0.4, ((0.18, 1.09, 0.25), _DOWN_IN), ((0.35, 1.22, 0.25), _UP_OUT),
                   ("loose_fist spread", "relaxed open"), (0, 24), shrug_deg=6),
    "low": Family(1.1, 0.65, ((0.19, 1.10, 0.23), IN), ((0.36, 0.99, 0.19), (-0.4, 0.5, 0.7)),
                  ("relaxed open", "relaxed soft"), (4, 20), shrug_deg=4),
    "push": Family(0.5, 0.6, ((0.18, 1.20, 0.21), _DOWN_IN), ((0.27, 1.20, 0.35), (-0.2, -0.7, 0.7)),
                   ("relaxed spread", "soft open"), (12, 46)),
    "weigh": Family(0.8, 0.6, ((0.24, 1.24, 0.25), _UP_IN), ((0.25, 1.05, 0.27), (-0.35, 1, 0)),
                    ("cupped ball", "purse open", "soft soft"), (0, 14), sideways_m=0.06),
    "draw_in": Family(0.6, 0.5, ((0.31, 1.12, 0.30), _UP_IN), ((0.14, 1.23, 0.21), _TO_SELF),
                      ("open cupped", "open soft", "spread purse"), (14, -8)),
    "aside": Family(0.9, 0.0, ((0.17, 1.22, 0.25), IN), ((0.46, 1.16, 0.22), (-0.3, 0.8, 0.5)),
                    ("relaxed open", "soft loose_point"), (0, 16)),
}
# fmt: on
READY = arm_pose(Hand((0.23, 1.13, 0.26), (-1, 0.3, 0), "soft"))
"""(30,): an arm in the middle of gesture space."""
_WAITING = Hand((0.15, 1.09, 0.21), (-0.6, 0.2, -0.7), wrist_back_deg=0, elbow_out_deg=28)
_ARMS = (angles.LEFT, angles.RIGHT)


def _between(a: Hand, b: Hand, share: float) -> Hand:
    def mix(x: Vector | Floats | float, y: Vector | Floats | float) -> Floats:
        mixed: Floats = np.multiply(x, 1 - share) + np.multiply(y, share)
        return mixed

    assert not isinstance(a.shape, str)
    assert not isinstance(b.shape, str)
    return Hand(
        tuple(mix(a.wrist_m, b.wrist_m)),
        tuple(mix(a.palm, b.palm)),
        mix(a.shape, b.shape),
        wrist_back_deg=float(mix(a.wrist_back_deg, b.wrist_back_deg)),
        elbow_out_deg=float(mix(a.elbow_out_deg, b.elbow_out_deg)),
        shrug_deg=float(mix(a.shrug_deg, b.shrug_deg)),
    )


def _shifted(hand: Hand, by_m: Floats | Vector) -> Hand:
    return replace(hand, wrist_m=tuple(np.add(hand.wrist_m, by_m)))


def _comfortable(hand: Hand) -> Hand:
    """Between the belt and the collarbone, and with the elbow still bent: a low, straight arm looks limp."""
    x_m, y_m, z_m = hand.wrist_m
    y_m = 1.2 + 0.16 * np.tanh((y_m - 1.2) / 0.15)
    pull = min((0.27 + 0.7 * (y_m - 1.05)) / np.hypot(x_m - 0.19, z_m), 1)
    return replace(hand, wrist_m=(max(0.19 + pull * (x_m - 0.19), 0.05), y_m, max(pull * z_m, 0.17)), level=0.55)


class _Improviser:
    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        self.timeline = Timeline()
        self.now_s = 0.3
        self._lead = int(random.integers(2))
        self._held: dict[int, Hand] = {}

    def phrase(self) -> None:
        """A stroke, perhaps with a preparation before it and beats after it, and then a hold."""
        random = self.random
        weights = np.array([family.weight for family in FAMILIES.values()])
        family = list(FAMILIES.values())[random.choice(len(weights), p=weights / weights.sum())]
        self._lead ^= random.random() < 0.25
        both = random.random() < family.both_hands
        start, end = self._keys(family, both)
        # The body goes with the hands: toward the one that leads, or toward where both are.
        side = sum((1 - 2 * arm) * hand.wrist_m[0] for arm, hand in end.items()) * 3
        body = np.array([0.5, 5 * side, 0, 0, -2.5 * side, 0]) + random.normal(0, [2.5, 5, 2.6, 2.5, 6.5, 5])
        other = {} if both else self._spare_hand()

        if random.random() < 0.65:
            self._move(start | other, body * 0.4 + (-1, 0, 0, -2, 0, 0), random.uniform(0.42, 0.6))
            other = {}
        self._move(end | other, body + np.array([1.5, 0, 0, 1, 0, 0]), random.uniform(0.34, 0.48))
        for _ in range(random.choice(3, p=[0.55, 0.3, 0.15])):
            share, lift_m = random.uniform(0.2, 0.6), np.array([0, random.uniform(0.04, 0.09), -0.01])
            raised = {arm: _shifted(_between(end[arm], start[arm], share), lift_m) for arm in end}
            self._move(raised, body + np.array([0, 0, 0, -1, 0, 0]), random.uniform(0.3, 0.42))
            drift_m = random.normal(0, [0.03, 0.015, 0.015])
            end = {arm: _shifted(hand, drift_m) for arm, hand in end.items()}
            body = body + random.normal(0, [0.5, 1, 0.5, 0.5, 2, 1.5])
            self._move(end, body + np.array([1.5, 0, 0, 1, 0, 0]), random.uniform(0.27, 0.36))
        if random.random() < 0.6:
            # A hold is never frozen: the hands loosen and ease back toward the body.
            slack = replace(_WAITING, wrist_m=(0.19, 1.14, 0.22), palm=(-1, 0.1, -0.2), shape=SHAPES["relaxed"])
            share = random.uniform(0.35, 0.8)
            self._move(
                {arm: _between(hand, slack, share) for arm, hand in self._held.items()},
                body * 0.6,
                random.uniform(0.6, 0.9),
            )
        self.now_s += 0.15

    def rest(self) -> None:
        for part in (angles.TRUNK, *_ARMS):
            self.timeline.move(part, REST[part], self.now_s, 0.85)
        self._held.clear()
        self.now_s += 1.1

    def _keys(self, family: Family, both: bool) -> tuple[dict[int, Hand], dict[int, Hand]]:
        """The stroke's first and last pose for each arm that takes part."""
        random = self.random
        place_m, palm = random.normal([0, 0.035, 0], [0.03, 0.055, 0.02]), random.normal(0, 0.18, 3)
        shapes = [SHAPES[name] for name in str(random.choice(family.shapes)).split()]
        ease, elbow_out_deg = random.uniform(0, 0.25), random.uniform(14, 36)
        start, end = (
            Hand(
                tuple(wrist_m + place_m + random.normal(0, 0.015, 3)),
                tuple(facing + palm),
                shape + ease * (SHAPES["soft"] - shape),
                wrist_back_deg=back_deg + random.normal(0, 5),
                elbow_out_deg=elbow_out_deg,
                shrug_deg=shrug_deg * random.uniform(0, 1.6),
            )
            for (wrist_m, facing), shape, back_deg, shrug_deg in zip(
                (family.start, family.end), shapes, family.wrist_back_deg, (2, family.shrug_deg), strict=True
            )
        )
        end = replace(_between(start, end, random.uniform(0.85, 1.35)), shape=end.shape, palm=end.palm)
        if not both:
            return {self._lead: start}, {self._lead: end}
        # Hands that mirror each other exactly look mechanical, so the second one does a little less, a little lower.
        lower_m = random.normal([0, -0.025, -0.01], [0.015, 0.025, 0.015])
        second = [_shifted(hand, lower_m) for hand in (start, _between(start, end, random.uniform(0.65, 1)))]
        aside_m = family.sideways_m * random.uniform(-1, 1)
        first, last = (
            {self._lead: _shifted(lead, (aside_m * x, 0, 0)), 1 - self._lead: _shifted(follow, (-aside_m * x, 0, 0))}
            for lead, follow, x in zip((start, end), second, (0.4, 1), strict=True)
        )
        return first, last

    def _spare_hand(self) -> dict[int, Hand | None]:
        """In a one-handed phrase the other hand waits in front of the body, or hangs."""
        arm = 1 - self._lead
        if self.random.random() < (0.5 if arm in self._held else 0.1):
            return {arm: replace(_shifted(_WAITING, self.random.normal(0, 0.02, 3)), shape=SHAPES["relaxed"])}
        return {arm: None}

    def _move(self, hands: Mapping[int, Hand | None], body_deg: Floats, duration_s: float) -> None:
        """Move arms to hands, or with None to rest. `body_deg` is bend, turn, lean, nod, look and tilt."""
        targets = {}
        for arm, hand in hands.items():
            if hand is None:
                self._held.pop(arm, None)
                targets[arm] = REST[_ARMS[arm]]
            else:
                self._held[arm] = hand
                targets[arm] = arm_pose(_comfortable(hand))
        for arm, target in targets.items():
            far = np.abs(target - self.timeline.goal[_ARMS[arm]])[angles.ELBOW] > 0.9
            duration_s = max(duration_s, 0.52 * far)
        for arm, target in targets.items():
            self.timeline.move(_ARMS[arm], target, self.now_s + 0.03 * (arm != self._lead), duration_s)
        bend, turn, lean, nod, look, tilt = body_deg
        trunk = trunk_pose(bend=bend, turn=turn, lean=lean, nod=nod - 0.6 * bend, look=look - 0.4 * turn, tilt=tilt)
        self.timeline.move(angles.TRUNK, trunk, self.now_s - 0.03, duration_s + 0.06)
        self.now_s += duration_s


def improvise(random: np.random.Generator) -> Floats:
    """(frames, 75): a few phrases, from rest to rest."""
    improviser = _Improviser(random)
    for _ in range(random.integers(3, 9)):
        improviser.phrase()
    improviser.rest()
    return improviser.timeline.render(improviser.now_s)
