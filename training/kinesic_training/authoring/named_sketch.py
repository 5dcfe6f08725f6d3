"""Writing a named gesture as timed moves, for a character who leads with the right hand."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from kinesic import quat
from kinesic.arrays import Floats
from kinesic.humanoid import FPS
from kinesic_server import angles
from kinesic_server.gestures.pacing import paced
from kinesic_server.gestures.variant import HEAD, Variant
from kinesic_training.authoring.posing import REST, Hand, arm_pose, trunk_pose
from kinesic_training.authoring.timeline import Timeline

STROKE_S = 0.47
_ARMS = (angles.LEFT, angles.RIGHT)
_LEAD, _OTHER = 1, 0
_RELEASE_S = 0.72
_TRAIL_S = 0.025
"""How far the other hand is behind the leading one. Perfect twins look mechanical."""


def moved(hand: Hand, out_m: float = 0, up_m: float = 0, ahead_m: float = 0, **changes: Any) -> Hand:
    x, y, z = hand.wrist_m
    return replace(hand, wrist_m=(x + out_m, y + up_m, z + ahead_m), **changes)


class Sketch:
    """Times are in seconds. Moves that overlap round the corner between them."""

    def __init__(self, hands: int = 1, *, in_step: bool = False) -> None:
        self._timeline = Timeline()
        self._arms = (_LEAD, _OTHER)[:hands]
        self._idle_arms = (_LEAD, _OTHER)[hands:]
        self._trail_s = 0 if in_step else _TRAIL_S

    def _move_arms(self, start_s: float, end_s: float, arm: Floats) -> None:
        for order, side in enumerate(self._arms):
            self._timeline.move(_ARMS[side], arm, start_s + order * self._trail_s, end_s - start_s)

    def _travel(self, start_s: float, end_s: float, arm: Floats, first_share: float) -> None:
        """A long way, as two moves that overlap. One alone would dawdle at both ends and rush in the middle."""
        length_s, origin = end_s - start_s, self._timeline.goal[_ARMS[_LEAD]]
        self._move_arms(start_s, start_s + 0.68 * length_s, origin + first_share * (arm - origin))
        self._move_arms(start_s + 0.25 * length_s, end_s, arm)

    def lift(self, end_s: float, hand: Hand) -> Self:
        """Come up from rest."""
        self._travel(-0.03, end_s, arm_pose(hand), 0.5)
        return self

    def hand(self, start_s: float, end_s: float, hand: Hand) -> Self:
        """Move the leading hand, and the other as its mirror image if the gesture has two."""
        self._move_arms(start_s, end_s, arm_pose(hand))
        return self

    def body(self, start_s: float, end_s: float, **degrees: float) -> Self:
        """Move the spine and the head to a `trunk_pose`."""
        self._timeline.move(angles.TRUNK, trunk_pose(**degrees), start_s, end_s - start_s)
        return self

    def shrug(self, start_s: float, end_s: float, up_deg: float) -> Self:
        """Raise the shoulder of each arm that the gesture does not otherwise use."""
        for side in self._idle_arms:
            arm = REST[_ARMS[side]].copy()
            arm[angles.CLAVICLE_UP] += np.radians(up_deg)
            self._timeline.move(_ARMS[side], arm, start_s, end_s - start_s)
        return self

    def strike(self, wound: Hand, struck: Hand, *, rebound: float = 0.15) -> Self:
        """Come up by way of a wind-up, land on `STROKE_S`, spring back a little, and sink while holding."""
        before, landed = arm_pose(wound), arm_pose(struck)
        above_fingers = np.arange(angles.ARM_SIZE) < angles.HAND_SHAPE.start
        held = landed + rebound * (before - landed) * above_fingers
        self.lift(0.4, wound)
        self._move_arms(0.27, 0.52, landed)
        self._move_arms(0.47, 0.78, held)
        self._move_arms(0.65, 1.25, held + 0.2 * rebound * (REST[angles.LEFT] - held))
        return self

    def swing(self, start_s: float, each_s: float, *hands: Hand) -> Self:
        """Pass through poses one after another, without stopping between them."""
        for index, hand in enumerate(hands):
            self.hand(start_s + (index - 0.2) * each_s, start_s + (index + 1.2) * each_s, hand)
        return self

    def release(
        self,
        release_s: float,
        *,
        stroke_s: float = STROKE_S,
        hands_needed: int | None = None,
        touches: bool = False,
        owns_head: bool = False,
    ) -> Variant:
        """Return to rest from `release_s`, and make the variant."""
        if self._arms:
            self._travel(release_s - 0.03, release_s + _RELEASE_S, REST[angles.LEFT], 0.5)
        self.shrug(release_s - 0.1, release_s + 0.4, 0).body(release_s - 0.05, release_s + _RELEASE_S)
        poses = self._timeline.render(release_s + _RELEASE_S + 0.04)
        for side in self._idle_arms:
            _keep_hanging(poses, side)
        poses[[0, -1]] = REST
        needed = min(len(self._arms), 1) if hands_needed is None else hands_needed
        return paced(
            poses, round(stroke_s * FPS), self._arms, needed, owns_head=owns_head, touches=touches or owns_head
        )


def _keep_hanging(poses: Floats, side: int) -> None:
    """Turn an idle arm against the tilt of the trunk and of its shoulder, as gravity does."""
    arm = angles.arms(poses)[:, side]
    trunk = (angles.mirror(poses) if side else poses)[:, : HEAD.start].reshape(-1, 3, 3).sum(1)
    tilt = trunk * (0.8, 0, 0.6)
    tilt[:, 2] += arm[:, angles.CLAVICLE_UP] - arm[0, angles.CLAVICLE_UP]
    hanging = quat.multiply(quat.from_rotvec(-tilt), quat.from_rotvec(arm[:, angles.UPPER_ARM]))
    arm[:, angles.UPPER_ARM] = quat.to_rotvec(hanging)
