"""What the head and trunk do besides following the hands: they sway, and the head marks phrases and accents."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from kinesic.arrays import Floats
from kinesic_server import angles
from kinesic_training.accents import find_accents, voiced_frames
from kinesic_training.authoring.posing import trunk_pose
from kinesic_training.authoring.timeline import smooth_step

_FADE_FRAMES = 30
_PAUSE_FRAMES = 14
_NOD_TIMES = np.arange(-9, 20)


def sway(idles: Sequence[Floats], frames: int, random: np.random.Generator) -> Floats:
    """(frames, 15): stretches of (frames, 75) idle clips, each fading into the next."""
    trunk = np.zeros((frames, angles.TRUNK_SIZE), np.float32)
    long_enough = [idle for idle in idles if len(idle) > 3 * _FADE_FRAMES]
    at = 0
    while long_enough and at < frames:
        idle = long_enough[random.integers(len(long_enough))]
        piece = (angles.mirror(idle) if random.random() < 0.5 else idle)[:, angles.TRUNK]
        piece = piece[random.integers(len(piece) - 3 * _FADE_FRAMES) :][: 8 * _FADE_FRAMES]
        fade = smooth_step(np.arange(len(piece)) / _FADE_FRAMES)
        trunk[at : at + len(piece)] += (piece * (fade * fade[::-1])[:, None])[: frames - at]
        at += len(piece) - _FADE_FRAMES
    return trunk


def glances(prosody: Floats, random: np.random.Generator) -> Floats:
    """(frames, 15): the head turns a little aside to begin a phrase, and back to the listener in the pause after it."""
    trunk = np.zeros((len(prosody), angles.TRUNK_SIZE), np.float32)
    voiced = voiced_frames(prosody)
    for phrase in np.split(voiced, 1 + np.flatnonzero(np.diff(voiced) > _PAUSE_FRAMES)) if len(voiced) else ():
        look, tilt, nod = random.choice([-1, 1], 3) * random.uniform([4, 2, 0], [11, 6, 4])
        starts, lengths = phrase[[0, -1]] + np.array([-6, 5]), random.uniform([12, 14], [16, 20])
        frames = np.arange(max(starts[0], 0), min(int(starts[1] + lengths[1]) + 1, len(trunk)))
        aside, back = smooth_step((frames[:, None] - starts) / lengths).T
        trunk[frames] += (aside - back)[:, None] * trunk_pose(turn=0.2 * look, nod=nod, look=look, tilt=tilt)
    return trunk


def nods(prosody: Floats, nod_deg: float, random: np.random.Generator) -> Floats:
    """(frames, 15): a quick dip into most accents and a slower return, never twice in quite the same direction."""
    trunk = np.zeros((len(prosody), angles.TRUNK_SIZE), np.float32)
    for accent, strength in zip(*find_accents(prosody), strict=True):
        if random.random() < 0.6 + 0.4 * strength:
            size_deg = nod_deg * (0.5 + 0.45 * strength) * random.uniform(0.8, 1.25)
            look, tilt = size_deg * random.normal(0, 0.5, 2)
            dip = trunk_pose(bend=0.15 * size_deg, nod=size_deg, look=look, tilt=tilt)
            curve = smooth_step((_NOD_TIMES + 7) / 10) - smooth_step((_NOD_TIMES - 2) / random.uniform(11, 16))
            inside = (accent + _NOD_TIMES >= 0) & (accent + _NOD_TIMES < len(trunk))
            trunk[accent + _NOD_TIMES[inside]] += curve[inside, None] * dip
    # Dips alone would leave the chin low on average.
    lowered: Floats = trunk - 0.8 * gaussian_filter1d(trunk, 25, axis=0)
    return lowered
