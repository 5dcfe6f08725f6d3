"""From the model's poses to a particular character's: its size and posture, its breathing, and smooth joins."""

import numpy as np

from kinesic.arrays import Floats, Ints
from kinesic.humanoid import FPS
from kinesic_server import angles, mood
from kinesic_server.arrays import grown
from kinesic_server.pack import Model

_CHANGE_FRAMES = 24
_JOIN_DAMPING = 0.45
_BRAKING_FRAMES = 2.5
JOIN_FRAMES = 30
"""By then a join's offset has decayed to nothing that float32 angles show."""


def _idle_motion() -> Floats:
    """(9, 75) radians at the height of a breath, two sways, three wanderings of the head and three shifts of stance."""
    degrees = np.zeros((9, angles.SIZE))
    degrees[0, angles.TRUNK][::3] = 0, -0.5, -0.6, 0.5, 0.4
    angles.arms(degrees)[0, :, angles.CLAVICLE_UP] = 0.6
    angles.arms(degrees)[0, :, angles.UPPER_ARM] = 0, -0.6, -0.3
    degrees[1, angles.TRUNK][2::3] = 0.9, 0.5, 0, -0.5, -0.5
    degrees[2, angles.TRUNK][1::3] = 1, 1, 0.6, -0.5, -0.5
    sways = angles.arms(degrees)[1:3]
    sways[..., angles.ELBOW] = [[2.6, -1], [-1, 2.6]]
    sways[..., angles.PRONATION] = [[-2, 4], [4, 2]]
    sways[..., angles.HAND_SHAPE][..., 5:] = np.multiply.outer([[2, 3], [3, -2]], [0, 1, 1, 0.5] * 4)
    degrees[3:6, angles.TRUNK][:, -6:] = np.tile([[0.3, 1.1, 0.3], [0.6, 0, -0.4], [0.2, -0.45, 0.4]], 2)
    stances = angles.arms(degrees)[6:]
    stances[:2, :, angles.UPPER_ARM] = np.multiply.outer([[2.4, -1.2], [1.2, 2.4]], [0.64, 0.64, 0])
    stances[2, :, angles.UPPER_ARM] = np.multiply.outer([0.7, -0.7], [0, 0, 1])
    degrees[8, angles.TRUNK][2::3] = 1, 0.6, 0, -0.6, -0.6
    return np.radians(degrees, dtype=np.float32)


_IDLE = _idle_motion()
_IDLE_CYCLES_PER_FRAME = 1 / (np.array([4.1, 9.7, 6.3, 5.3, 2.9, 2.2, 17, 29, 23]) * FPS)
"""Periods that never fall into step."""
# Hand shapes keep their meaning at any size, and wrists have little range to spare.
_SIZE_SHARE = np.array([1] * (angles.ELBOW + 1) + [0.4, 0.5, 0.5] + [0] * 21, np.float32)


class Bearings:
    """Each character's bearing, which eases from one direction to the next. Frames are the character's own."""

    def __init__(self, model: Model) -> None:
        self._rest, self._ready = np.array(model.rest, np.float32), np.array(model.ready, np.float32)
        self._ends = np.zeros((256, 2, mood.BEARING_SIZE), np.float32)
        self._changed = np.zeros(256, np.int64)

    def set(self, row: int, bearing: Floats, frame: int) -> None:
        """Head for `bearing` from `frame` on. Before its first frame a character simply has it."""
        self._ends, self._changed = grown(self._ends, row + 1), grown(self._changed, row + 1)
        if frame == 0:
            self._ends[row] = bearing
        elif not np.array_equal(bearing, self._ends[row, 1]):
            self._ends[row] = self._at(np.array([row]), np.array([[frame - 1]]))[0, 0], bearing
        else:
            return
        self._changed[row] = frame - 1

    def _at(self, rows: Ints, frames: Ints) -> Floats:
        """(batch, frames, size) bearings, or (batch, 1, size) if none is changing."""
        progress = np.minimum((frames - self._changed[rows, None]) / _CHANGE_FRAMES, 1).astype(np.float32)[..., None]
        start, end = self._ends[rows, None, 0], self._ends[rows, None, 1]
        if progress.min() == 1:
            return end
        # Fastest at first, so that a slider which is still moving has an effect.
        bearing: Floats = end + (start - end) * (1 - progress) ** 3 * (1 + 2 * progress)
        return bearing

    def apply(self, poses: Floats, rows: Ints, frames: Ints, phases: Floats) -> Floats:
        """Direct (batch, frames, 75) poses. `phases` (batch,) keep a crowd from breathing as one."""
        bearing = self._at(rows, frames)
        motion = poses - self._rest
        motion[..., angles.TRUNK] *= bearing[..., mood.TRUNK_SIZE, None]
        # A raised arm grows and shrinks about the middle of gesture space, so small gestures are not half dropped.
        arms, lift = angles.arms(motion), self._ready - self._rest[angles.LEFT]
        raised = np.minimum(np.maximum(arms[..., angles.ELBOW, None] / (0.75 * lift[angles.ELBOW]), 0), 1)
        growth = (bearing[..., mood.SIZE, None] - 1) * _SIZE_SHARE * (arms - raised * (2 - raised) * lift)
        # A larger gesture that straightened its elbow in proportion would end as a stiff, wooden arm.
        elbow = growth[..., angles.ELBOW]
        elbow -= 0.75 * np.minimum(elbow, 0) * (bearing[..., mood.SIZE] > 1)
        arms += growth
        waves = np.sin(2 * np.pi * (frames + 1e4 * phases[:, None])[..., None] * _IDLE_CYCLES_PER_FRAME)
        # Not a matrix product, whose last bits would depend on the batch.
        motion += np.einsum("bfw,wa->bfa", waves.astype(np.float32), _IDLE)
        return self._rest + bearing[..., mood.POSTURE] + bearing[..., mood.PRESENCE, None] * motion


class Join:
    """Carries on from two frames that were shown, whatever comes next, by a difference that dies away."""

    def __init__(self, shown: Floats) -> None:
        self._shown = shown
        self._offset: tuple[Floats, Floats] | None = None
        self.age = 0

    def apply(self, poses: Floats) -> None:
        """Change the next (frames, 75) poses in place. There are at least two."""
        if self._offset is None:
            velocity = poses[1] - poses[0]
            self._offset = self._shown[1] - (poses[0] - velocity), self._shown[1] - self._shown[0] - velocity
        offset, velocity = self._offset
        due = poses[: JOIN_FRAMES - self.age]
        elapsed = np.arange(self.age + 1, self.age + len(due) + 1, dtype=np.float32)[:, None]
        # Third order, so that a large difference is taken up without a kick.
        decay = _JOIN_DAMPING * elapsed
        due += (offset * (1 + decay + decay**2 / 2) + velocity * elapsed * (1 + decay / 2)) * np.exp(-decay)
        self.age += len(due)


class Brake(Join):
    """For a speaker who is cut off: the stroke stops where it is, and only then do the arms move on."""

    def apply(self, poses: Floats) -> None:
        due = poses[: JOIN_FRAMES - self.age]
        elapsed = np.arange(self.age + 1, self.age + len(due) + 1, dtype=np.float32)[:, None]
        run_on = _BRAKING_FRAMES * (1 - np.exp(-elapsed / _BRAKING_FRAMES))
        stopping = self._shown[1] + (self._shown[1] - self._shown[0]) * run_on
        share = elapsed / JOIN_FRAMES
        due += (stopping - due) * (1 - share**3 * (10 - 15 * share + 6 * share**2))
        self.age += len(due)
