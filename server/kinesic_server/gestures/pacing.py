"""Making a clip playable: quick enough to land on its word, and never so quick that a hand jumps."""

import math

import numpy as np

from kinesic import humanoid
from kinesic.arrays import Floats
from kinesic.humanoid import INDEX
from kinesic_server import angles
from kinesic_server.gestures.curves import ease, sample
from kinesic_server.gestures.variant import LONGEST_LEAD_FRAMES, Variant

_WRISTS = [INDEX["leftHand"], INDEX["rightHand"]]
_FASTEST_M = 0.077
"""A wrist's step in a frame. The network's own motion and a higher intensity come on top of it."""
_FETCH_FRAMES = 11
"""The least time in which to fetch an arm from wherever the network has it."""
_MOST_HURRY = 3.0
_STEEPEST = 0.14
"""The most that control changes hands in a frame."""


def joints_m(poses: Floats) -> Floats:
    """(..., 55, 3) joint positions."""
    return humanoid.forward_kinematics(angles.to_rotations(poses))[1]


def paced(
    poses: Floats, stroke: int, arms: tuple[int, ...], hands_needed: int, *, owns_head: bool, touches: bool
) -> Variant:
    """The variant for (frames, 75) poses that start and end at rest."""
    steps = _wrist_steps_m(poses) / _FASTEST_M
    shortest = _FETCH_FRAMES if arms else 1
    for hurry in np.geomspace(1, _MOST_HURRY, 24):
        preparation = _durations(steps[:stroke], hurry)
        if preparation.sum() <= LONGEST_LEAD_FRAMES:
            break
    lead = max(math.ceil(preparation.sum() - 0.3), shortest)
    durations = np.concatenate([preparation * lead / preparation.sum(), _durations(steps[stroke:], 1)])
    times = np.concatenate([[0], np.cumsum(durations)])
    poses = sample(poses, np.interp(np.arange(math.ceil(times[-1]) + 1), times, np.arange(len(times))))

    control = np.concatenate([_control(poses[: lead + 1], arms)[:-1], _control(poses[: lead - 1 : -1], arms)[::-1]])
    urgency = max(_wrist_steps_m(poses[: lead + 1]).max() / _FASTEST_M, 0.75)
    soonest = min(max(math.ceil(lead * urgency), shortest), lead)
    poses = angles.within_limits(poses).astype(np.float32)
    return Variant(poses, control.astype(np.float32), lead, soonest, arms, hands_needed, owns_head, touches)


def _wrist_steps_m(poses: Floats) -> Floats:
    steps_m: Floats = np.linalg.norm(np.diff(joints_m(poses)[:, _WRISTS], axis=0), axis=-1).max(-1)
    return steps_m


def _durations(steps: Floats, hurry: float) -> Floats:
    """How many frames each frame should last: `1 / hurry`, or its share of the fastest step if that is more."""
    return (hurry**-6 + steps**6) ** (1 / 6)


def _control(poses: Floats, arms: tuple[int, ...]) -> Floats:
    """From 0 to 1, in step with the arms as they leave the first pose."""
    even = ease(np.arange(len(poses)) / min(len(poses) - 1, LONGEST_LEAD_FRAMES + 3))
    if not arms:
        return even
    reach = angles.arms(poses)[:, arms[0], : angles.ELBOW + 1]
    away_rad = np.maximum.accumulate(np.linalg.norm(reach - reach[0], axis=-1))
    # A gesture that sinks, or turns back, before it lets go is still in control.
    progress = np.minimum(away_rad / max(np.quantile(away_rad, 0.65), 0.75 * away_rad[-1], 1e-6), 1)
    # Rounding off the top keeps the network out of a hold that drifts or swings.
    progress = (progress - np.maximum(progress - 0.8, 0) ** 2 / 0.4) / 0.9
    progress = np.convolve(np.pad(progress, 2, "edge"), [1, 3, 4, 3, 1], "valid")
    progress = (progress - progress[0]) / max(progress[-1] - progress[0], 1e-6)
    # A movement that is over in a moment cannot pace an arm that has far to come.
    spare, excess = _STEEPEST - np.diff(even), np.diff(progress - even)
    share = np.clip((spare / np.maximum(excess, 1e-6)).min(), 0, 1) * np.clip(away_rad[-1] - 0.6, 0, 1)
    control: Floats = even + share * (progress - even)
    return control
