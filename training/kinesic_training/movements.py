"""Cutting motion into movements: each leaves one pose, speeds up, slows down and arrives at another."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from kinesic.arrays import Floats, Ints
from kinesic_server import angles

ARMS = slice(angles.TRUNK_SIZE, angles.SIZE)
ARM_WEIGHTS_M = np.array([0.2, 0.2, 0.36, 0.36, 0.36, 0.26, 0.07, 0.08, 0.08] + [0.018] * 21, np.float32)
WEIGHTS_M = np.concatenate([np.repeat([0.7, 0.6, 0.5, 0.4, 0.4], 3), ARM_WEIGHTS_M, ARM_WEIGHTS_M], dtype=np.float32)
"""(75,) metres per radian: roughly how far each angle moves what a viewer watches. The eye is keenest on the head."""


@dataclass(frozen=True)
class Movements:
    """Each field is (movements,), in frames."""

    first: Ints
    last: Ints
    middle: Floats
    """When half of the way is done, which is about when it is fastest."""
    duration: Floats
    """How long a minimum-jerk movement with the same pace would take."""


def find_movements(poses: Floats, part: slice) -> Movements:
    """The movements of one part of (frames, 75) poses, cut where that part is slowest."""
    step_m = np.linalg.norm(np.diff(poses[:, part], axis=0) * WEIGHTS_M[part], axis=1).astype(float)
    smooth_m = gaussian_filter1d(step_m, 0.8) if len(step_m) else step_m
    # On the square root, a small movement after a hold stands out as much as a ripple on a large one does not.
    peaks = find_peaks(np.sqrt(np.pad(smooth_m, 1)), height=0.035, prominence=0.008, distance=5)[0] - 1
    bounds = [0, *peaks, len(step_m)]
    first, last = np.empty((2, len(peaks)), int)
    for index, peak in enumerate(peaks):
        before, after = smooth_m[bounds[index] : peak + 1][::-1], smooth_m[peak : bounds[index + 2] + 1]
        first[index] = peak - np.maximum(before, 0.08 * before[0]).argmin()
        last[index] = peak + 1 + np.maximum(after, 0.08 * after[0]).argmin()
    path_m = np.concatenate([[0], np.cumsum(step_m + 1e-9)])
    early, middle, late = (
        np.interp(path_m[first] + share * (path_m[last] - path_m[first]), path_m, np.arange(len(path_m)))
        for share in (0.1, 0.5, 0.9)
    )
    # The middle four fifths of a minimum-jerk path take 0.506 of its time.
    return Movements(first, last, middle, (late - early) / 0.506)
