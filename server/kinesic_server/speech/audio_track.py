"""A line's audio on its way to becoming prosody, which is computed only when a step needs it."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from kinesic.arrays import Floats
from kinesic.audio import MAX_SAMPLE_RATE, MIN_SAMPLE_RATE
from kinesic.errors import InputError
from kinesic.humanoid import FPS
from kinesic.timing import frame_count
from kinesic_server.arrays import grown
from kinesic_server.graphs import HEARD
from kinesic_server.speech import prosody

_SAMPLE_BYTES = 4
_MOST_PAST_FRAMES = 120 * FPS
"""An open line that has been played for longer forgets its past, or an open microphone would take ever more memory."""


class AudioTrack:
    """An `eager` track takes silence for the few milliseconds that a frame's window reaches past the audio so far.

    Chunks of 20, 50 or 100 ms end just where steps do, so waiting for that tail would cost a whole chunk.
    """

    def __init__(self, sample_rate: int, eager: bool = False) -> None:
        if not MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE:
            raise InputError(f"the sample rate is {sample_rate} Hz, not {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE}")
        self.sample_rate = sample_rate
        self.closed = False
        self.skipped = False
        """Whether some of its prosody was never analysed, or has been forgotten."""
        self._eager = eager
        self.frames = 0
        """How many frames the audio so far is enough for."""
        self.analysed = 0
        self._first_frame = 0
        self._channels = np.zeros((128, HEARD + 1), np.float32)
        self._speaker: Floats = prosody.PRIOR
        self._samples = 0
        self._first_sample = prosody.window_start(0, sample_rate)
        # float32 from `_first_sample` on. A bytearray grows at its end and shrinks at its start without copying.
        self._kept = bytearray(-self._first_sample * _SAMPLE_BYTES)

    def push(self, samples: Floats) -> None:
        samples = np.asarray(samples, np.float32, order="C")
        if self.closed:
            raise InputError("the line is closed and takes no more audio")
        if samples.ndim != 1:
            raise InputError(f"audio must be mono, with one dimension; this has the shape {samples.shape}")
        if not np.isfinite(samples).all():
            raise InputError("the audio has samples that are not finite (NaN or infinity)")
        self._kept += samples.data
        self._samples += len(samples)
        whole = (self._samples + 1) * FPS // self.sample_rate
        self.frames = whole if self._eager else prosody.frames_heard(self._samples, self.sample_rate)

    def close(self) -> None:
        self.closed = True
        self.frames = frame_count(self._samples, self.sample_rate)

    def channels(self, start: int, end: int) -> Floats:
        """(frames, 4): prosody and a 1 for each frame analysed. Frames after those are zeros, or left off."""
        return self._channels[max(start - self._first_frame, 0) : max(end - self._first_frame, 0)]

    def forget_before(self, frame: int) -> None:
        """Say that nothing but fitting the line's words will read what lies before `frame`."""
        if frame - self._first_frame > _MOST_PAST_FRAMES and not self.closed:
            self.skip_to(frame)  # A model that ignores the audio has left it unanalysed.
            self._channels = self.channels(frame, self.analysed).copy()
            self._first_frame, self.skipped = frame, True

    def skip_to(self, frame: int) -> None:
        """Let go of the audio before `frame`, unheard."""
        self.skipped |= min(frame, self.frames) > self.analysed
        self.analysed = max(self.analysed, min(frame, self.frames))
        self._drop_before(prosody.window_start(self.analysed, self.sample_rate))

    def _drop_before(self, sample: int) -> None:
        dropped = min(sample, self._samples) - self._first_sample
        del self._kept[: dropped * _SAMPLE_BYTES]
        self._first_sample += dropped


def analyse_until(wanted: Iterable[tuple[AudioTrack, int]]) -> None:
    """Bring each track's prosody up to a frame, or as near as its audio allows. Like tracks share one pass."""
    behind = [(track, min(end, track.frames)) for track, end in wanted]
    while behind := [(track, end) for track, end in behind if track.analysed < end]:
        alike: dict[tuple[int, int], list[AudioTrack]] = defaultdict(list)
        for track, end in behind:
            alike[track.sample_rate, min(end - track.analysed, prosody.BLOCK_FRAMES)].append(track)
        for (sample_rate, count), tracks in alike.items():
            together = prosody.BLOCK_FRAMES // count
            for at in range(0, len(tracks), together):
                _analyse(tracks[at : at + together], count, sample_rate)


def _analyse(tracks: list[AudioTrack], count: int, sample_rate: int) -> None:
    """Analyse the next `count` frames of each track."""
    frames = np.array([track.analysed for track in tracks])[:, None] + np.arange(count + 1)
    starts = prosody.window_start(frames, sample_rate)
    # Where frames begin is rounded, so one track's may span a sample more than another's.
    span = prosody.window_end(count - 1, sample_rate) - prosody.window_start(0, sample_rate) + 1
    size = span * _SAMPLE_BYTES
    pieces = [piece for t in tracks for piece in (memoryview(t._kept)[:size], bytes(max(size - len(t._kept), 0)))]
    samples = np.frombuffer(b"".join(pieces), np.float32)
    del pieces  # A bytearray cannot shrink while it is viewed.
    within = starts[:, :-1] - starts[:, :1] + span * np.arange(len(tracks))[:, None]
    channels = np.ones((len(tracks), count, HEARD + 1), np.float32)
    speakers = np.array([track._speaker for track in tracks])
    channels[..., :HEARD], speakers = prosody.analyse(samples, within, speakers, sample_rate)
    for track, found, speaker, next_start in zip(tracks, channels, speakers, starts[:, -1].tolist(), strict=True):
        at = track.analysed - track._first_frame
        track._channels = grown(track._channels, at + count)
        track._channels[at : at + count] = found
        track.analysed, track._speaker = track.analysed + count, speaker
        track._drop_before(next_start)
