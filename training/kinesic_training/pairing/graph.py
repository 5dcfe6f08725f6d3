"""The motion graph. Its nodes are the clips' movements, and any of them may follow a pose that is near its first."""

from collections.abc import Sequence

import numpy as np

from kinesic.arrays import Floats, Ints
from kinesic.errors import InputError
from kinesic_server import angles
from kinesic_training.movements import ARMS, WEIGHTS_M, find_movements
from kinesic_training.pairing.clips import WRISTS, Source, joints_m

_NEIGHBOURS = 64


class MotionGraph:
    """Every attribute but `poses` has a row for each movement. Each clip is there twice, the second time mirrored."""

    def __init__(self, sources: Sequence[Source]) -> None:
        clips, columns, offset = [], [], 0
        for source in sources:
            found = find_movements(source.poses, ARMS)
            bad = np.concatenate([[0], np.cumsum(~source.usable)])
            keep = (bad[found.last + 1] == bad[found.first]) & (found.duration > 5) & (found.duration < 32)
            timing = np.column_stack([found.first, found.last, found.middle, found.duration, keep * source.weight])[
                keep
            ]
            for poses in (source.poses, angles.mirror(source.poses)):
                clips.append(poses)
                columns.append(timing + np.array([offset, offset, offset, 0, 0]))
                offset += len(poses)
        if sum(map(len, columns)) < 8:
            raise InputError("the clips have too few usable arm movements: they must show someone talking, upright")
        self.poses = np.concatenate(clips)
        first, last, self.middle, self.duration, self.weight = np.concatenate(columns).T
        self.first, self.last = first.astype(int), last.astype(int)

        wrists_m = joints_m(self.poses[np.stack([self.first, self.last])])[..., WRISTS, :] * np.array(
            [[1, 1, 1], [-1, 1, 1]]
        )
        travel_m = wrists_m[1] - wrists_m[0]
        distance_m = np.linalg.norm(travel_m, axis=-1)
        self.moves = distance_m > 0.025
        """(movements, 2): whether each arm takes part."""
        self.farthest_m = distance_m.max(axis=1) + 1e-3
        self.size_m = 0.42 * distance_m.mean(axis=1) + 0.58 * self.farthest_m
        # Emphasis goes down, out and forward into a raised pose. Up and inward is how a hand gets ready.
        outward = (travel_m @ np.array([0.6, -0.7, 0.4])).sum(axis=1) / (distance_m.sum(axis=1) + 1e-3)
        self.ends_raised = wrists_m[1, ..., 1].max(axis=1) > 0.99
        self.emphasis = np.where(self.ends_raised, outward.clip(-1, 1), -1)
        # A hand that stops low and out from the body, neither hanging nor offered, looks like a penguin's.
        x_m, y_m, _ = np.moveaxis(wrists_m[1], -1, 0)
        palm_down = angles.arms(self.poses[self.last])[..., angles.PRONATION] > -0.8
        self.ends_limp = ((y_m < 1.06) & (y_m > 0.93) & (x_m > 0.2) & palm_down | (y_m < 1) & (x_m > 0.33)).sum(axis=1)
        follows = np.append(np.abs(self.first[1:] - self.last[:-1]) <= 6, False)
        self.successor = np.where(follows, np.arange(len(first)) + 1, -1)
        """The movement that came next in the clip, or -1."""
        self._starts_m = self.poses[self.first, ARMS] * WEIGHTS_M[ARMS]
        self._start_norms = (self._starts_m**2).sum(axis=1)

    def near(self, pose: Floats) -> tuple[Ints, Floats]:
        """The movements that start nearest to a (75,) pose, and how far from it in metres. Weighty ones seem nearer."""
        here_m = pose[ARMS] * WEIGHTS_M[ARMS]
        squares = (self._start_norms - 2 * (self._starts_m @ here_m) + here_m @ here_m) / self.weight
        nearest = np.argpartition(squares, min(_NEIGHBOURS, len(squares) - 1))[:_NEIGHBOURS]
        return nearest, np.sqrt(np.maximum(squares[nearest], 0))
