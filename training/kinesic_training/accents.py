"""The prominent syllables of speech, which is where strokes belong."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from kinesic.arrays import Floats, Ints
from kinesic_server.speech.prosody import LOUDNESS, PITCH, VOICING

STROKE_LEAD_FRAMES = 3
"""A stroke is fastest this long before its accent, so that it arrives as the vowel peaks."""
_REACH_FRAMES = 8


def find_accents(prosody: Floats) -> tuple[Ints, Floats]:
    """The frames of the accents in (frames, 3) prosody, and their strengths, which are about 1 at the strongest.

    An accent is a syllable that is louder, longer and higher than any other within 0.27 s of it.
    """
    weight = prosody[:, LOUDNESS] * (0.4 + 0.6 * prosody[:, VOICING]) * (1 + 0.15 * prosody[:, PITCH])
    prominence = gaussian_filter1d(weight.astype(float), 2.5, mode="constant")
    highest = prominence == maximum_filter1d(prominence, 2 * _REACH_FRAMES + 1)
    frames = np.flatnonzero(highest & (prominence > 0.2) & (np.diff(prominence, prepend=0) > 0))
    return frames, prominence[frames]
