"""The POSE paper's two measures, from what a camera in front of the speaker sees five times a second."""

import numpy as np

from kinesic.arrays import Bools, Floats
from kinesic.humanoid import FPS
from kinesic_server.pose.structure import POSTURE_FRAMES
from kinesic_training.corpus import KEYPOINTS

_MEMORY = 5
"""How many earlier silhouettes make a motion image."""
_NOSE, _NECK, *_ARMS = range(len(KEYPOINTS))
_SHOULDERS, _WRISTS = _ARMS[::3], _ARMS[2::3]
_SHOULDER_WIDTH_M = 0.35
_PIXELS_M = (np.arange(-0.9, 0.9, 0.02) + 1j * np.arange(-0.7, 0.8, 0.02)[:, None]).astype(np.complex64)


def framed(keypoints: Floats) -> Floats:
    """(frames, 8, 2) keypoints in any unit, as metres from the neck on a body of one size."""
    width = np.median(np.linalg.norm(keypoints[:, _SHOULDERS[0]] - keypoints[:, _SHOULDERS[1]], axis=-1))
    centred: Floats = (keypoints - keypoints[:, _NECK, None]) * _SHOULDER_WIDTH_M / max(width, 1e-9)
    return centred


def silhouette(points_m: Floats) -> Bools:
    """An image of one frame's (8, 2) framed keypoints: a head, a trunk, and arms with hands."""
    at = (points_m[:, 0] + 1j * points_m[:, 1]).astype(np.complex64)
    capsules = [(at[_NOSE], at[_NOSE], 0.1), (0.1j, 0.45j, 0.15), (*at[_SHOULDERS], 0.055)]
    for shoulder, elbow, wrist in (at[_ARMS[:3]], at[_ARMS[3:]]):
        capsules += [(shoulder, elbow, 0.05), (elbow, wrist + 0.5 * (wrist - elbow), 0.04)]
    image = np.zeros(_PIXELS_M.shape, bool)
    for start, end, radius_m in capsules:
        along = ((_PIXELS_M - start) * np.conj(end - start)).real / (abs(end - start) ** 2 + 1e-9)
        image |= np.abs(_PIXELS_M - start - along.clip(0, 1) * (end - start)) <= radius_m
    return image


def quantity_of_motion(points_m: Floats) -> Floats:
    """For each frame but the first five, the area that the body has just left, over the area that it covers."""
    shares = np.zeros(len(points_m))
    age = np.full(_PIXELS_M.shape, _MEMORY + 1)
    for frame, points in enumerate(points_m):
        covered = silhouette(points)
        age = np.where(covered, 0, age + 1)
        shares[frame] = np.count_nonzero(~covered & (age <= _MEMORY)) / np.count_nonzero(covered)
    return shares[min(_MEMORY, len(shares) - 1) :]


def hand_speed_m_per_s(points_m: Floats) -> Floats:
    """(frames - 1,): the sum of both hands' speeds in the picture."""
    steps_m: Floats = np.linalg.norm(np.diff(points_m[:, _WRISTS], axis=0), axis=-1).sum(axis=1)
    return steps_m * FPS / POSTURE_FRAMES
