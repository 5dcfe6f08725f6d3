"""Rigs made from the humanoid by changing everything that exporters change, so that the right answer is known."""

import numpy as np
import pytest

from kinesic import humanoid, quat
from kinesic.clip import Clip
from kinesic.humanoid import BONES, INDEX
from kinesic.timing import Cue, Word


@pytest.fixture(scope="session")
def clip():
    """One second in which the bones above the hips all move, with bent elbows."""
    rng = np.random.default_rng(1)
    rotvecs = rng.normal(0, 0.3, (55, 3)) * np.sin(np.linspace(0, 4, 30)[:, None, None] + rng.uniform(0, 6, (55, 3)))
    rotvecs[:, 1:6] *= 0.2
    rotvecs[:, [INDEX["leftUpperArm"], INDEX["rightUpperArm"]], 2] += (-1, 1)
    rotvecs[:, [INDEX["leftLowerArm"], INDEX["rightLowerArm"]], 1] += (-1.2, 1.2)
    rotvecs[:, [i for i, b in enumerate(BONES) if b.endswith(("hips", "Eye", "jaw", "Leg", "Foot", "Toes"))]] = 0
    return Clip(quat.from_rotvec(rotvecs), (Word("Halt!", 0.125, 0.5), Word("止まれ", 0.5, 0.75)), (Cue("stop", 0.25),))


@pytest.fixture(scope="session")
def a_pose():
    """Arms down, elbows bent, palms turned and fingers curled."""
    rotvecs = np.zeros((55, 3))
    for side, sign in (("left", 1), ("right", -1)):
        rotvecs[INDEX[side + "UpperArm"]] = (0.2, 0, -0.8 * sign)
        rotvecs[INDEX[side + "LowerArm"]] = (0, -0.45 * sign, 0)
        rotvecs[INDEX[side + "Hand"]] = (0.5, 0.1, 0.2)
        for finger in humanoid.FINGERS:
            for joint in ("Proximal", "Intermediate"):
                rotvecs[INDEX[side + finger + joint]] = (0, 0, -0.3 * sign)
    return quat.from_rotvec(rotvecs)


@pytest.fixture(scope="session")
def limb_error_deg():
    def worst(positions, nodes, poses, to_gltf=None):
        """Between the limbs in (T, N, 3) `positions` and the poses'. With no `to_gltf`, the best turn is found."""
        expected = humanoid.forward_kinematics(poses)[1]
        pairs = [
            (BONES[parent], bone)
            for bone, parent in zip(BONES, humanoid.PARENTS, strict=True)
            if BONES[parent].endswith(("Arm", "Metacarpal", "Proximal", "Intermediate"))
            and {bone, BONES[parent]} <= nodes.keys()
        ]
        theirs, ours = (
            quat.normalise(np.concatenate([at[:, index[end]] - at[:, index[start]] for start, end in pairs]))
            for at, index in ((positions, nodes), (expected, INDEX))
        )
        if to_gltf is None:
            u, _, vt = np.linalg.svd(ours.T @ theirs)
            assert np.linalg.det(u @ vt) > 0, "mirrored"
            theirs = theirs @ (u @ vt).T
        else:
            theirs = quat.rotate(to_gltf, theirs)
        return np.degrees(np.linalg.norm(theirs - ours, axis=-1)).max()

    return worst
