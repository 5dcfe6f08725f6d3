"""Comparing distributions, and motion with speech."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d

from kinesic import humanoid
from kinesic.arrays import Floats
from kinesic.humanoid import FPS, INDEX, SIDES
from kinesic_training.corpus import SAMPLE_RATE

_ARM_JOINTS = [INDEX[side + bone] for side in SIDES for bone in ("LowerArm", "Hand", "MiddleProximal")]
_WINDOW_STEP = 3
_POINTS = len(_ARM_JOINTS) * FPS // _WINDOW_STEP
_COMPONENTS = 32
_LAG_FRAMES = 9
_APART_FRAMES = 3 * FPS


def similarity(a: Floats, b: Floats) -> float:
    """One less the Kolmogorov-Smirnov distance of two samples: 1 if alike, and 0 if they do not overlap."""
    both = np.concatenate([a, b])
    below_a, below_b = (np.searchsorted(np.sort(sample), both, "right") / len(sample) for sample in (a, b))
    return float(1 - np.abs(below_a - below_b).max())


def arm_windows(rotations: Floats) -> Floats:
    """Each second of the elbows', wrists' and knuckles' paths as a row, scaled so that distances are RMS metres."""
    joints_m = humanoid.forward_kinematics(rotations)[1][:, _ARM_JOINTS].astype(float)
    windows = sliding_window_view(joints_m, FPS, axis=0)[..., ::_WINDOW_STEP]
    rows: Floats = windows.reshape(len(windows), -1) / np.sqrt(_POINTS)
    return rows


class Moments:
    """The mean and covariance of all the rows that were added."""

    def __init__(self) -> None:
        self.count = 0
        self._sum, self._products = np.zeros(3 * _POINTS), np.zeros((3 * _POINTS, 3 * _POINTS))

    def add(self, rows: Floats) -> None:
        self.count += len(rows)
        self._sum += rows.sum(axis=0)
        self._products += rows.T @ rows

    @property
    def mean(self) -> Floats:
        return self._sum / self.count

    @property
    def covariance(self) -> Floats:
        return self._products / self.count - np.outer(self.mean, self.mean)

    @property
    def spread(self) -> float:
        """The RMS distance between two rows."""
        return float(np.sqrt(max(2 * np.trace(self.covariance), 0)))


@dataclass(frozen=True)
class Encoder:
    """The best linear autoencoder of real motion: its first principal components."""

    basis: Floats

    @classmethod
    def fitted(cls, real: Moments) -> Self:
        return cls(np.linalg.eigh(real.covariance)[1][:, -_COMPONENTS:])

    def frechet_distance(self, a: Moments, b: Moments) -> float:
        """Between Gaussians fitted to the two in the latent space. It is not squared."""
        first, second = (self.basis.T @ moments.covariance @ self.basis for moments in (a, b))
        shared = np.sqrt(np.linalg.eigvals(first @ second).real.clip(0)).sum()
        square = (((a.mean - b.mean) @ self.basis) ** 2).sum() + np.trace(first + second) - 2 * shared
        return float(np.sqrt(max(square, 0)))


def loudness(samples: Floats, frames: int) -> Floats:
    """(frames,) compressed amplitude. It is not the models' own input, so that none is scored on what it was fed."""
    edges = np.arange(frames + 1) * SAMPLE_RATE // FPS
    power = np.pad(samples[: edges[-1]], (0, max(edges[-1] - len(samples), 0))) ** 2
    level: Floats = (np.add.reduceat(power, edges[:-1]) / np.diff(edges)) ** 0.25
    return level


def coupling(wrist_speed: Floats, level: Floats) -> tuple[float, float, float] | None:
    """How motion follows its own speech, how it follows that speech from other moments, and how often the first wins.

    Each is the best correlation within 0.3 s. None if the take is too short to have other moments.
    """
    frames = len(wrist_speed)
    if frames < 3 * _APART_FRAMES:
        return None
    bands = (gaussian_filter1d(x, 3) - gaussian_filter1d(x, 3 * FPS) for x in (np.sqrt(wrist_speed), level[:frames]))
    motion, speech = (np.fft.rfft((x - x.mean()) / (x.std() + 1e-9)) for x in bands)
    correlation = np.fft.irfft(motion * speech.conj(), frames) / frames
    best = sliding_window_view(np.pad(correlation, _LAG_FRAMES, "wrap"), 2 * _LAG_FRAMES + 1).max(axis=1)
    mismatched = best[_APART_FRAMES:-_APART_FRAMES]
    return float(best[0]), float(mismatched.mean()), float((best[0] > mismatched).mean())
