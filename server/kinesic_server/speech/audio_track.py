"""A line's audio on its way to becoming prosody, which is computed only when a step needs it."""

from collections import defaultdict, deque
from collections.abc import Iterable

import numpy as np

from kinesic.arrays import Floats
from kinesic.audio import MAX_SAMPLE_RATE, MIN_SAMPLE_RATE
from kinesic.errors import InputError
from kinesic.timing import frame_count
from kinesic_server.arrays import grown
from kinesic_server.graphs import HEARD
from kinesic_server.speech import prosody


class AudioTrack:
    def __init__(self, sample_rate: int) -> None:
        if not MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE:
            raise InputError(f"the sample rate is {sample_rate} Hz, not {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE}")
        self.sample_rate = sample_rate
        self.closed = False
        self.frames = 0
        """How many frames the audio so far is enough for."""
        self.analysed = 0
        self.channels = np.zeros((128, HEARD + 1), np.float32)
        """(frames, 4): prosody and a 1 for each frame analysed, then zeros."""
        self._speaker: Floats = prosody.PRIOR
        self._samples = 0
        self._waiting: deque[Floats] = deque()
        self._buffer: Floats = np.empty(0, np.float32)
        self._buffer_start = 0

    def push(self, samples: Floats) -> None:
        samples = np.array(samples, np.float32)  # A copy, as callers reuse their buffers.
        if self.closed:
            raise InputError("the line is closed and takes no more audio")
        if samples.ndim != 1:
            raise InputError(f"audio must be mono, with one dimension; this has the shape {samples.shape}")
        if not np.isfinite(samples).all():
            raise InputError("the audio has samples that are not finite (NaN or infinity)")
        self._waiting.append(samples)
        self._samples += len(samples)
        self.frames = prosody.frames_heard(self._samples, self.sample_rate)

    def close(self) -> None:
        self.closed = True
        self.frames = frame_count(self._samples, self.sample_rate)

    def skip_to(self, frame: int) -> None:
        """Let go of the audio before `frame`, unheard."""
        self.analysed = max(self.analysed, min(frame, self.frames))
        self._drop_used()

    def _drop_used(self) -> None:
        keep = prosody.window_start(self.analysed, self.sample_rate)
        while self._waiting and self._buffer_start + len(self._buffer) <= keep:
            self._buffer_start += len(self._buffer)
            self._buffer = self._waiting.popleft()
        drop = min(max(keep - self._buffer_start, 0), len(self._buffer))
        self._buffer, self._buffer_start = self._buffer[drop:], self._buffer_start + drop

    def _next_windows(self, count: int) -> Floats:
        frames = range(self.analysed, self.analysed + count)
        self._drop_used()
        pieces = [self._buffer]
        lacking = prosody.window_end(frames[-1], self.sample_rate) - self._buffer_start - len(self._buffer)
        while lacking > 0 and self._waiting:
            pieces.append(self._waiting.popleft())
            lacking -= len(pieces[-1])
        if len(pieces) > 1:
            self._buffer = np.concatenate(pieces)
        return prosody.cut_windows(self._buffer, self._buffer_start, frames, self.sample_rate)

    def _take(self, found: Floats, speaker: Floats) -> None:
        end = self.analysed + len(found)
        self.channels = grown(self.channels, end)
        self.channels[self.analysed : end, :HEARD] = found
        self.channels[self.analysed : end, HEARD] = 1
        self.analysed, self._speaker = end, speaker


def analyse_until(wanted: Iterable[tuple[AudioTrack, int]]) -> None:
    """Bring each track's prosody up to a frame, or as near as its audio allows. Like tracks share one pass."""
    behind = list(wanted)
    while behind := [(track, end) for track, end in behind if track.analysed < min(end, track.frames)]:
        alike: dict[tuple[int, int], list[AudioTrack]] = defaultdict(list)
        for track, end in behind:
            count = min(min(end, track.frames) - track.analysed, prosody.BLOCK_FRAMES)
            alike[track.sample_rate, count].append(track)
        for (sample_rate, count), tracks in alike.items():
            together = prosody.BLOCK_FRAMES // count
            for group in (tracks[at : at + together] for at in range(0, len(tracks), together)):
                windows = np.array([track._next_windows(count) for track in group])
                found, speakers = prosody.analyse(windows, np.array([track._speaker for track in group]), sample_rate)
                for track, one, speaker in zip(group, found, speakers, strict=True):
                    track._take(one, speaker)
