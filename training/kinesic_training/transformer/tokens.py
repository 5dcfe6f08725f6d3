"""Motion as the Transformer's choices: at each step, whether a movement starts, how long it takes and where it ends."""

from dataclasses import dataclass

import numpy as np

from kinesic.arrays import Floats, Ints
from kinesic_server import angles
from kinesic_server.graphs import STEP_FRAMES
from kinesic_training.movements import ARMS, WEIGHTS_M, find_movements

DURATIONS = np.array([0, 7, 8, 10, 12, 14, 16, 18, 21, 24, 28])
"""Frames that a movement may take. Index 0 is no movement."""
HANDS = np.array([(1, 0), (0, 1), (1, 1)])
ARM_EVENTS = np.array([(0, 0, 0)] + [(pace, *hands) for hands in HANDS for pace in range(1, len(DURATIONS))])
"""(31, 3): for each choice of the arms, its duration's index and whether the left and the right arm move."""
LONGEST_WAIT = 30
"""Clocks count the frames until a movement ends, and on into the hold after it for this many."""

_LEAST_ARM_M, _LEAST_TRUNK_M = 0.03, 0.008


@dataclass(frozen=True)
class Tokens:
    events: Ints
    """(steps, 2): an index into `DURATIONS` for the trunk, and one into `ARM_EVENTS`."""
    goals: Floats
    """(steps + 1, 75): where the movements so far lead, before each step and after the last."""
    earlier_arms: Floats
    """(steps, 60): where the arms' latest movement came from."""
    clocks: Ints
    """(steps, 2): for the trunk and the arms, before each step."""


def tokenise(poses: Floats) -> Tokens:
    """Tokens of (frames, 75) poses."""
    steps = len(poses) // STEP_FRAMES
    events, clocks = np.zeros((steps, 2), int), np.full((steps, 2), -LONGEST_WAIT)
    goals, earlier_arms = np.tile(poses[0], (steps + 1, 1)), np.tile(poses[0, ARMS], (steps, 1))
    for column, part in enumerate((angles.TRUNK, ARMS)):
        found = find_movements(poses, part)
        goal, step = poses[0, part].reshape(column + 1, -1), -1
        weights_m = WEIGHTS_M[part].reshape(goal.shape)
        for last, middle, duration in zip(found.last, found.middle, found.duration, strict=True):
            target = poses[last, part].reshape(goal.shape)
            moves = np.linalg.norm((target - goal) * weights_m, axis=1) > (_LEAST_ARM_M if column else _LEAST_TRUNK_M)
            start = max(round((middle + 1 - min(duration, DURATIONS[-1]) / 2) / STEP_FRAMES), step + 1)
            if start >= steps or not moves.any():
                continue
            # A movement can only start with a step, so its duration gives way to keep its fastest moment in place.
            step = start
            pace = 1 + np.abs(DURATIONS[1:] - 2 * (middle + 1 - step * STEP_FRAMES)).argmin()
            events[step, column] = pace
            if column:
                events[step, 1] += (len(DURATIONS) - 1) * (moves @ (1, 2) - 1)
                earlier_arms[step + 1 :] = goal.ravel()
            goal = np.where(moves[:, None], target, goal)
            goals[step + 1 :, part] = goal.ravel()
            since = STEP_FRAMES * np.arange(1, steps - step)
            clocks[step + 1 :, column] = np.maximum(DURATIONS[pace] - since, -LONGEST_WAIT)
    return Tokens(events, goals, earlier_arms, clocks)
