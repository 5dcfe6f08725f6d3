"""Figures for what speed and jerk do not show: timing, the head, repetition and coming to rest.

Each takes (frames, 55, 4) rotations.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from kinesic import humanoid, quat
from kinesic.arrays import Floats, Ints
from kinesic.humanoid import FPS, INDEX
from kinesic_training.accents import STROKE_LEAD_FRAMES, find_accents

_NEAR_FRAMES = 3
_SAME_M = 0.03


def wrists_m(rotations: Floats) -> Floats:
    """(frames, 2, 3)"""
    return humanoid.forward_kinematics(rotations)[1][:, [INDEX["leftHand"], INDEX["rightHand"]]]


def wrist_speed_m_per_s(rotations: Floats) -> Floats:
    """(frames,), the mean of both."""
    speed: Floats = np.linalg.norm(np.gradient(wrists_m(rotations), axis=0), axis=-1).mean(axis=1) * FPS
    return speed


def find_strokes(rotations: Floats) -> Ints:
    """The frames at which the wrists are faster than their mean, and than at any other within a third of a second."""
    speed = gaussian_filter1d(wrist_speed_m_per_s(rotations), 1)
    return np.flatnonzero((speed == maximum_filter1d(speed, 21)) & (speed > speed.mean()))


def strokes_on_accents(rotations: Floats, prosody: Floats) -> tuple[float, float]:
    """The share of strokes that are fastest in the 0.2 s up to an accent, and the share that chance gives."""
    due = np.zeros(len(rotations), bool)
    due[np.maximum(find_accents(prosody)[0] - STROKE_LEAD_FRAMES, 0)] = True
    due = maximum_filter1d(due, 2 * _NEAR_FRAMES + 1)
    return float(due[find_strokes(rotations)].mean()), float(due.mean())


def head_deg_per_s(rotations: Floats) -> float:
    head = humanoid.forward_kinematics(rotations)[0][:, INDEX["head"]]
    return float(np.degrees(quat.angle_rad(head[1:], head[:-1])).mean() * FPS)


def nearest_repeat_m(rotations: Floats) -> float:
    """The RMS distance between the wrists' paths in the two most alike two-second stretches that do not overlap.

    Stretches in which the hands hardly move are left out. Under 0.03 m, a viewer would see the same move twice.
    """
    paths = sliding_window_view(wrists_m(rotations).reshape(-1, 6).astype(float), 2 * FPS, axis=0)
    starts = np.flatnonzero(np.sqrt(paths.var(axis=2).sum(axis=1) / 2) > 2 * _SAME_M)
    flat = paths[starts].reshape(len(starts), -1)
    norms = (flat**2).sum(axis=1)
    squares = (norms[:, None] + norms - 2 * flat @ flat.T)[starts[:, None] - starts >= 2 * FPS]
    return float(np.sqrt(squares.min(initial=np.inf) / (4 * FPS)))


def settling_s(rotations: Floats, speech_end_s: float, rest_rotations: Floats) -> float:
    """How long after the speech both wrists are, for good, within 8 cm of (55, 4) rest, which leaves room to sway."""
    away_m = np.linalg.norm(wrists_m(rotations) - wrists_m(rest_rotations[None]), axis=-1).max(axis=1)
    return max(float(np.flatnonzero(away_m > 0.08).max(initial=0) + 1) / FPS - speech_end_s, 0)
