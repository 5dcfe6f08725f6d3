"""The prominent syllables of speech, which is where strokes belong."""

from typing import TYPE_CHECKING, TypeVar

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from kinesic.arrays import Floats, Ints
from kinesic_server.speech.prosody import LOUDNESS, PITCH, SPEAKING, VOICING

if TYPE_CHECKING:
    from torch import Tensor

STROKE_LEAD_FRAMES = 3
"""A stroke is fastest this long before its accent, so that it arrives as the vowel peaks."""
REACH_FRAMES = 7
SMOOTHING_FRAMES = 2.5

_Array = TypeVar("_Array", Floats, "Tensor")


def stress(prosody: _Array) -> _Array:
    """How loud, voiced and high each frame of (..., 3) prosody is, as one number."""
    return prosody[..., LOUDNESS] * (0.4 + 0.6 * prosody[..., VOICING]) * (1 + 0.15 * prosody[..., PITCH])


def voiced_frames(prosody: Floats) -> Ints:
    """The frames of (frames, 3) prosody in which someone speaks."""
    return np.flatnonzero(prosody[:, LOUDNESS] * prosody[:, VOICING] > SPEAKING)


def find_accents(prosody: Floats) -> tuple[Ints, Floats]:
    """The frames of the accents in (frames, 3) prosody, and their strengths, which are about 1 at the strongest.

    An accent is a syllable that is louder, longer and higher than any other within 0.23 s of it.
    """
    prominence = gaussian_filter1d(stress(prosody).astype(float), SMOOTHING_FRAMES, mode="constant")
    highest = prominence == maximum_filter1d(prominence, 2 * REACH_FRAMES + 1)
    frames = np.flatnonzero(highest & (prominence > 0.2) & (np.diff(prominence, prepend=0) > 0))
    return frames, prominence[frames]
