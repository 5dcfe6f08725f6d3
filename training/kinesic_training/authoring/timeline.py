"""From key poses to motion with overlap and follow-through."""

import numpy as np
from scipy import signal

from kinesic import humanoid, quat
from kinesic.arrays import Floats
from kinesic.humanoid import FPS, INDEX
from kinesic_server import angles
from kinesic_training.authoring.posing import REST

# A movement travels outward: the shoulder leads, the wrist and fingers trail.
_LAG_S = np.zeros(angles.SIZE)
angles.arms(_LAG_S)[:, angles.ELBOW] = 0.01
angles.arms(_LAG_S)[:, angles.PRONATION :] = 0.03
angles.arms(_LAG_S)[:, angles.HAND_SHAPE] = np.linspace(0.02, 0.06, 21)


def smooth_step(progress: Floats) -> Floats:
    """The minimum-jerk curve from 0 to 1."""
    x = np.clip(progress, 0, 1)
    return x**3 * (10 - 15 * x + 6 * x**2)


def spring(target: Floats, hertz: float, damping: float) -> Floats:
    """A mass on a spring that chases a (frames, ...) target, starting at rest on it."""
    omega = 2 * np.pi * hertz
    b, a = signal.bilinear([omega**2], [1, 2 * damping * omega, omega**2], FPS)
    followed: Floats = target[0] + signal.lfilter(b, a, target - target[0], axis=0)
    return followed


class Timeline:
    """Movements toward key poses. Those that overlap in time add up, which rounds the corner between them."""

    def __init__(self, start: Floats = REST) -> None:
        self._start = start.copy()
        self._moves: list[tuple[float, float, Floats]] = []
        self.goal = start.copy()
        """(75,): where the movements so far lead."""

    def move(self, part: slice, target: Floats, start_s: float, duration_s: float) -> None:
        """Move `part`, which is `angles.TRUNK`, `LEFT` or `RIGHT`. Give each part's movements in order."""
        change = np.zeros(angles.SIZE)
        change[part] = target - self.goal[part]
        self.goal[part] = target
        self._moves.append((start_s, duration_s, change))

    def render(self, duration_s: float) -> Floats:
        """(frames, 75) poses."""
        times_s = np.arange(round(duration_s * FPS))[:, None] / FPS - _LAG_S
        poses = np.tile(self._start.astype(float), (len(times_s), 1))
        for start_s, length_s, change in self._moves:
            poses += change * smooth_step((times_s - start_s) / length_s)
        return angles.within_limits(_with_loose_wrists(poses)).astype(np.float32)


def _with_loose_wrists(poses: Floats) -> Floats:
    """Let each hand drag behind its forearm, and swing on a little when the forearm stops."""
    rotations, positions_m = humanoid.forward_kinematics(angles.to_rotations(poses))
    hands = [INDEX["leftHand"], INDEX["rightHand"]]
    velocity = quat.rotate(quat.inverse(rotations[:, hands]), np.gradient(positions_m[:, hands], axis=0) * FPS)
    drag = np.tanh(1.2 * velocity)
    drag = spring(drag, 3.5, 0.45) * 2 - spring(drag, 1.5, 0.8)
    angles.arms(poses)[..., angles.WRIST_BACK] -= 0.2 * drag[..., 1]
    angles.arms(poses)[..., angles.WRIST_ULNAR] += 0.13 * drag[..., 2]
    return poses
