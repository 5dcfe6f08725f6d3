"""The 1,200 posture states: five angles of the body as a camera in front of it sees them."""

import numpy as np

from kinesic import humanoid, quat
from kinesic.arrays import Floats, Ints
from kinesic.humanoid import INDEX
from kinesic_server import angles
from kinesic_server.pose.structure import POSTURE_FRAMES
from kinesic_training.corpus import Take

HEAD_DEG = np.array([60, 90, 120])
"""The line from the neck to the nose, from the horizontal on the speaker's left."""
SHOULDER_DEG = np.array([60, 112.5, 157.5, 210])
"""The upper arm, from the horizontal toward the neck: 90 hangs, and 180 points straight out."""
ELBOW_DEG = np.array([90, 135, 180, 225, 270])
"""Between the upper arm and the forearm: 180 is straight, and less turns a hanging arm's hand toward the body."""
ARM_STATES = len(SHOULDER_DEG) * len(ELBOW_DEG)
STATES = len(HEAD_DEG) * ARM_STATES**2
"""A state counts through the head, the left shoulder and elbow, and the right shoulder and elbow, the last fastest."""

_CENTRES_DEG = (HEAD_DEG, SHOULDER_DEG, ELBOW_DEG, SHOULDER_DEG, ELBOW_DEG)
_JOINTS = [INDEX["head"], INDEX["neck"]] + [
    INDEX[side + bone] for side in ("right", "left") for bone in ("UpperArm", "LowerArm", "Hand")
]
_NOSE, _NECK, _RIGHT, _LEFT = 0, 1, [2, 3, 4], [5, 6, 7]
_NOSE_FROM_HEAD_M = np.array([0, 0.04, 0.1], np.float32)


def keypoints_of(poses: Floats) -> Floats:
    """(frames, 8, 2) keypoints of (frames, 75) poses, laid out as a take's are but in metres."""
    turns, joints_m = humanoid.forward_kinematics(angles.to_rotations(poses))
    points_m = joints_m[:, _JOINTS]
    points_m[:, _NOSE] += quat.rotate(turns[:, INDEX["head"]], _NOSE_FROM_HEAD_M)
    points_m[:, _NECK] = (points_m[:, _RIGHT[0]] + points_m[:, _LEFT[0]]) / 2  # Where OpenPose has it.
    return points_m[..., :2] * np.array([1, -1], np.float32)


def with_lost_joints_filled(keypoints: Floats) -> Floats | None:
    """(frames, 8, 2) keypoints with each NaN on the line between sightings, or None if a joint is never seen."""
    seen = np.isfinite(keypoints.sum(axis=2))
    if not seen.any(axis=0).all():
        return None
    filled, frames = keypoints.copy(), np.arange(len(keypoints))
    for joint, axis in np.ndindex(keypoints.shape[1:]):
        filled[:, joint, axis] = np.interp(frames, frames[seen[:, joint]], keypoints[seen[:, joint], joint, axis])
    return filled


def five_angles_deg(keypoints: Floats) -> Floats:
    """(frames, 5) from (frames, 8, 2): the head, the left shoulder and elbow, then the right ones."""
    points = keypoints[..., 0] - 1j * keypoints[..., 1]
    found = [np.angle(points[:, _NOSE] - points[:, _NECK])]
    for arm in (points[:, _LEFT], -points[:, _RIGHT].conj()):
        upper, fore = np.angle(np.diff(arm, axis=1)).T
        found += [np.pi + upper, np.pi + fore - upper]
    degrees: Floats = np.degrees(np.stack(found, axis=1)) % 360
    return degrees


def states_of(keypoints: Floats) -> Ints:
    """(frames,): the state whose angles are nearest."""
    nearest = [
        np.abs((angle_deg[:, None] - centres_deg + 180) % 360 - 180).argmin(axis=1)
        for angle_deg, centres_deg in zip(five_angles_deg(keypoints).T, _CENTRES_DEG, strict=True)
    ]
    return np.asarray(np.ravel_multi_index(nearest, [len(centres) for centres in _CENTRES_DEG]))


def middles(frames: int) -> Ints:
    """For each speech frame of so many frames of motion, the one that gives its posture."""
    return np.minimum(np.arange(0, frames, POSTURE_FRAMES) + POSTURE_FRAMES // 2, frames - 1)


def postures_of(take: Take) -> Ints | None:
    """A take's states, five a second, or None if it does not show all eight joints."""
    if len(take.poses):
        return states_of(keypoints_of(take.poses[middles(len(take.poses))]))
    keypoints = None if take.keypoints is None else with_lost_joints_filled(take.keypoints)
    return None if keypoints is None else states_of(keypoints[middles(len(keypoints))])
