"""One line's input: its audio and words as they arrive, and how far the motion has got."""

import math
from collections.abc import Sequence

from kinesic.arrays import Floats
from kinesic.errors import InputError
from kinesic.humanoid import FPS
from kinesic.script import Script, parse_text
from kinesic.timing import Cue, Word
from kinesic_server import graphs
from kinesic_server.gestures.cues import Planned
from kinesic_server.graphs import STEP_FRAMES
from kinesic_server.speech.audio_track import AudioTrack, analyse_until
from kinesic_server.speech.given_words import script_for, single_words
from kinesic_server.speech.prosody import LOUDNESS
from kinesic_server.speech.reader import Reader
from kinesic_server.speech.word_times import estimate_times, fit_times
from kinesic_server.speech.word_track import WordTrack

_ENDLESS_STEPS = 1 << 30
_RECENT_FRAMES = 10 * FPS
"""How far back from `made` a model or a listener's nod may read."""
_AFTER_TEXT_S = 0.15
_AFTER_TAG_S = 1.3
"""A line with no audio runs on past its last word, and further past its last tag, so that the gesture is seen."""


class Speech:
    """With no `sample_rate` a line is silent: as long as its text, or else `duration_s`, or else endless.

    `lookahead_s` is how much audio a step waits for beyond its own. With None it takes whatever has arrived.
    """

    def __init__(
        self,
        reader: Reader,
        sample_rate: int | None,
        lookahead_s: float | None,
        duration_s: float | None,
        listening: bool,
    ) -> None:
        if lookahead_s is not None and not 0 <= lookahead_s <= graphs.MAX_LOOKAHEAD_S:
            raise InputError(f"the look-ahead is {lookahead_s} s, and must be from 0 to {graphs.MAX_LOOKAHEAD_S}")
        self.audio = None if sample_rate is None else AudioTrack(sample_rate, eager=lookahead_s is None)
        self.listening = listening
        self.frames: int | None = None if duration_s is None or self.audio else round(duration_s * FPS)
        """The line's length, once that is known."""
        self.made = 0
        self.words: list[Word] = []
        self.cues: list[Cue] = []
        """The named gestures that have started."""
        self.plan = reader.plan(Script([], []), [])
        """And those to come."""
        self.following: Speech | None = None
        """The line that will be said straight after this one."""
        self.sight_frames = graphs.WINDOW_FRAMES if lookahead_s is None else STEP_FRAMES + round(lookahead_s * FPS)
        self._wait_frames = 0 if lookahead_s is None else self.sight_frames - STEP_FRAMES
        self._reader = reader
        self._timed: WordTrack | None = None  # Only if the times can be trusted.
        self.feed = reader.feeds(self) if reader.feeds else None
        """For a model that reads lines in its own way, and not through `fill`."""

    def push(self, samples: Floats) -> None:
        """Add mono samples."""
        if self.audio is None:
            raise InputError("this line is silent and takes no audio")
        self.audio.push(samples)
        if self.feed:
            self.feed.push(samples)

    def close(self) -> None:
        if self.audio:
            self.audio.close()
            self.frames = self.audio.frames

    def set_text(self, text: str | None, words: Sequence[Word] | None = None) -> list[str]:
        """Give or replace the text, its timed words or both. Returns a warning for each unknown tag.

        Without `words`, times are fitted to the audio if all of that is here, and are otherwise estimated.
        """
        trusted = True
        if words := single_words(words or (), self._loudness):
            script, timed = script_for(text, words)
        else:
            script = parse_text(text or "")
            if script.words and (loudness := self._loudness()) is not None:
                timed = fit_times(script.words, loudness)
            else:
                timed, trusted = estimate_times(script.words) if script.words else [], self.audio is None
        plan = self._reader.plan(script, timed)
        plan.follow(self.plan, self.made / FPS)
        if self.frames is not None and not trusted:
            plan.end_by(self.frames / FPS)
        self.words, self.plan, warnings = timed, plan, list(plan.warnings)
        if self.feed:
            warnings += self.feed.warnings()
        else:
            self._timed = WordTrack(timed, self._reader.encode(script.words)) if timed and trusted else None
        if self.audio is None:
            end_s = (timed[-1].end_s if timed else 0) + _AFTER_TEXT_S
            if plan.last_tag_s is not None:
                end_s = max(end_s, plan.last_tag_s + _AFTER_TAG_S)
            self.frames = max(self.made, math.ceil(FPS * end_s))
        return warnings

    def _loudness(self) -> Floats | None:
        """(frames,), if all of the audio is here."""
        if not (self.audio and self.audio.closed and self.audio.frames and not self.audio.skipped):
            return None
        analyse_until([(self.audio, self.audio.frames)])
        return self.audio.channels(0, self.audio.frames)[:, LOUDNESS]

    @property
    def finished(self) -> bool:
        return self.frames is not None and self.made >= self.frames

    @property
    def ready_steps(self) -> int:
        """How many steps can run now."""
        if self.frames is not None:
            return -((self.made - self.frames) // STEP_FRAMES)
        if self.audio is None:
            return _ENDLESS_STEPS
        ready_frames = self.feed.ready_frames() if self.feed else self.audio.frames - self._wait_frames
        return max(ready_frames - self.made, 0) // STEP_FRAMES

    def skip_to(self, frame: int) -> list[Planned]:
        """Pass over the steps before `frame`, with no motion made for them. Returns the cues that were passed."""
        self.advance(min(max(frame - self.made, 0) // STEP_FRAMES, self.ready_steps))
        if self.audio:
            self.audio.skip_to(self.made)
        return [self.plan.take() for _ in iter(lambda: self.plan.next_before(self.made / FPS), None)]

    def advance(self, steps: int) -> int:
        """Count steps as made, and return how many of their frames lie within the line."""
        frames = steps * STEP_FRAMES if self.frames is None else min(steps * STEP_FRAMES, self.frames - self.made)
        self.made += frames
        if self.audio:
            self.audio.forget_before(self.made - _RECENT_FRAMES)
        return frames

    def fill(self, channels: Floats, words: Floats) -> None:
        """Write the coming frames' (frames, 6) channels and the coming steps' (steps, 4, 35) words, over zeros."""
        self._fill_own(channels, words)
        # Silence past the end would tell the model to bring the hands down between two sentences.
        if self.following and self.frames is not None and len(beyond := channels[self.frames - self.made :]):
            beyond[:] = 0
            if self.following.audio:
                analyse_until([(self.following.audio, len(beyond))])
            self.following._fill_own(beyond, words[:0])

    def _fill_own(self, channels: Floats, words: Floats) -> None:
        if self.listening or (self.audio is None and self._timed is None):
            channels[:, graphs.HEARD] = 1
            return
        if self.audio:
            heard = self.audio.channels(self.made, self.made + len(channels))
            channels[: len(heard), graphs.AUDIO_CHANNELS] = heard
            if self.audio.closed:
                channels[:, graphs.HEARD] = 1
        if self._timed:
            channels[:, graphs.IN_WORD :], words[:] = self._timed.read(self.made, len(channels), len(words))
