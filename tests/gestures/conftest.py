from functools import cache

import numpy as np
import pytest

from kinesic import humanoid, quat
from kinesic.humanoid import BONES, INDEX
from kinesic_server import angles
from kinesic_training.authoring.named import named_gestures
from kinesic_training.authoring.posing import IN, REST, UP, Hand, arm_pose
from kinesic_training.authoring.timeline import Timeline


class Body:
    """Where the parts of (frames, 75) poses, or of (frames, 55, 4) rotations, are."""

    def __init__(self, motion):
        rotations = motion if motion.shape[-1] == 4 else angles.to_rotations(angles.within_limits(motion))
        self.rotations, self.joints_m = humanoid.forward_kinematics(rotations)

    def at(self, bone):
        return self.joints_m[:, INDEX[bone]]

    def facing(self, bone, axis):
        return quat.rotate(self.rotations[:, INDEX[bone]], np.array(axis, float))

    def steps_m(self, side):
        return np.linalg.norm(np.diff(self.at(side + "Hand"), axis=0), axis=-1)

    @property
    def fastest_m(self):
        return max(self.steps_m(side).max() for side in humanoid.SIDES)

    @property
    def clearance(self):
        """Below 1, a joint of a hand is inside the torso or the head."""
        hands = [index for index, bone in enumerate(BONES) if bone.endswith(("Hand", "Proximal", "Distal"))]

        def seen_from(bone):
            undo = quat.inverse(self.rotations[:, INDEX[bone], None])
            return quat.rotate(undo, self.joints_m[:, hands] - self.at(bone)[:, None])

        torso = (np.abs((seen_from("chest") - (0, -0.02, 0)) / (0.155, 0.3, 0.105)) ** (2, 8, 2)).sum(-1)
        head = (((seen_from("head") - (0, 0.07, 0.01)) / (0.078, 0.115, 0.098)) ** 2).sum(-1)
        return np.sqrt(min(torso.min(), head.min()))


@pytest.fixture(scope="session")
def body():
    return Body


@pytest.fixture(scope="session")
def library(request):
    """The written gestures, and the mocap ones too where the sample data is at hand."""
    return named_gestures(request.config.rootpath.parent / "shared" / "data" / "motion")


@pytest.fixture(scope="session")
def motion():
    """What a gesture is laid over: (150, 75) poses at rest with no seed, and otherwise of both hands talking."""

    @cache
    def made(seed):
        timeline = Timeline()
        if seed is not None:
            rng = np.random.default_rng(seed)
            for side in (angles.LEFT, angles.RIGHT):
                for start_s in np.arange(-1, 5, 0.6) + rng.uniform(0, 0.3):
                    wrist_m = tuple(rng.uniform((0.1, 1.02, 0.22), (0.4, 1.32, 0.36)))
                    hand = Hand(wrist_m, (IN, UP, (-0.3, -1, 0))[rng.integers(3)], "soft")
                    timeline.move(side, arm_pose(hand), start_s, 0.55)
        return np.tile(REST, (150, 1)) if seed is None else timeline.render(5)

    return lambda seed=None: made(seed).copy()
