"""A corpus as batches for the Transformer, each window with its own look-ahead and its own mix of audio and text."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from kinesic.arrays import Floats, Ints
from kinesic.errors import InputError
from kinesic.humanoid import FPS
from kinesic_server import graphs
from kinesic_server.graphs import LOOKAHEAD_FRAMES, SEGMENT_WORDS, STEP_FRAMES, WINDOW_FRAMES
from kinesic_server.speech.lexicon import WORD_FEATURES, Lexicon
from kinesic_server.speech.word_track import near_words, word_channels, word_spans_s
from kinesic_training.corpus import Corpus
from kinesic_training.movements import ARMS
from kinesic_training.shelf import Shelf
from kinesic_training.transformer.network import SCALE
from kinesic_training.transformer.tokens import LONGEST_WAIT, Tokens, tokenise

WINDOW_STEPS = 48
_PIECE_FRAMES = 1800
_SIGHTS = ((18, 18, 0, 0.56), (12, 18, 0, 0.06), (8, 11, 1, 0.06), (4, 7, 2, 0.06), (0, 3, 3, 0.13), (0, 0, 3, 0.13))
"""Least and most frames of look-ahead, steps of delay, and how often.

Hands set off before the voice, which they cannot do without look-ahead. Asked to, a network learns to wave in silence
on the off chance. So the less it may see, the later the motion that it is taught.
"""
_AUDIO_ONLY, _TEXT_ONLY = 0.58, 0.17
_MOVER_PIECES = 400
_SAMPLED_GOALS = 60_000


@dataclass(frozen=True)
class _Piece:
    prosody: Floats
    spans_s: Floats
    word_features: Floats
    tokens: Tokens
    """Its poses are scaled, from rest."""


class _Pieces:
    def __init__(self, scratch: Path | None) -> None:
        self._shelf = Shelf(scratch)
        self.steps: list[int] = []
        """The length of each."""

    def __len__(self) -> int:
        return len(self.steps)

    def append(self, piece: _Piece) -> None:
        arrays = vars(piece) | vars(piece.tokens)
        del arrays["tokens"]
        self._shelf.append(arrays)
        self.steps.append(len(piece.tokens.events))

    def __getitem__(self, index: int) -> _Piece:
        arrays = self._shelf[index]
        tokens = Tokens(**{field.name: arrays.pop(field.name) for field in fields(Tokens)})
        return _Piece(**arrays, tokens=tokens)


class Dataset:
    """It learns from the training takes and holds out the validation takes. Both wait on disk, in `scratch`."""

    def __init__(self, corpus: Corpus, lexicon: Lexicon, rest: Floats, scratch: Path | None = None) -> None:
        self.learning, self.held_out = _Pieces(scratch), _Pieces(scratch)
        self._motion = Shelf(scratch)
        scale = SCALE.numpy()
        for entry in corpus.entries:
            if entry.split == "test" or not entry.has_poses:
                continue
            take = corpus.take(entry.number, audio=False)
            spans_s, features = word_spans_s(take.words), np.zeros((0, WORD_FEATURES), np.float16)
            if take.words:
                features = lexicon.features([word.text for word in take.words]).astype(np.float16)
            for start in range(0, len(take.poses) - 4 * STEP_FRAMES, _PIECE_FRAMES):
                poses = take.poses[start : start + _PIECE_FRAMES]
                raw = tokenise(poses)
                goals, earlier = (raw.goals - rest) * scale, (raw.earlier_arms - rest[ARMS]) * scale[ARMS]
                tokens = Tokens(raw.events, goals.astype(np.float16), earlier.astype(np.float16), raw.clocks)
                prosody = take.prosody[start : start + _PIECE_FRAMES + LOOKAHEAD_FRAMES]
                pieces = self.held_out if take.held_out else self.learning
                pieces.append(_Piece(prosody, spans_s - np.float32(start / FPS), features, tokens))
                if not take.held_out and len(self._motion) < _MOVER_PIECES:
                    frames = ((poses - rest) * scale).astype(np.float16)
                    self._motion.append({"goals": tokens.goals, "events": tokens.events, "frames": frames})
        if not self.learning:
            raise InputError(f"the corpus {corpus.folder} has no training take with 3D motion to learn from")
        self.frames = STEP_FRAMES * sum(self.learning.steps)

    def goals(self, part: slice, last: Floats) -> Tensor:
        """A shuffled sample of the goals that the trunk or either arm was sent to, and `last`: (goals, len(last))."""

        def each_piece() -> Iterator[Floats]:
            for index in range(len(self.learning)):
                tokens = self.learning[index].tokens
                yield tokens.goals[1:][tokens.events[:, int(part == ARMS)] > 0, part].reshape(-1, len(last))
            yield last[None]

        chosen = torch.randperm(sum(map(len, each_piece())))[:_SAMPLED_GOALS].numpy()
        order = np.argsort(chosen)
        sample, rising, first = np.empty((len(chosen), len(last)), np.float32), chosen[order], 0
        for found in each_piece():
            within = slice(*np.searchsorted(rising, [first, first + len(found)]))
            sample[order[within]] = found[rising[within] - first]
            first += len(found)
        return torch.from_numpy(sample)

    def batches(self, size: int, random: np.random.Generator, held_out: bool = False) -> Iterator[dict[str, Tensor]]:
        pieces = self.held_out if held_out else self.learning
        lengths = np.array(pieces.steps)
        while True:
            windows = [
                _window(pieces[at], random) for at in random.choice(len(pieces), size, p=lengths / lengths.sum())
            ]
            yield {key: torch.from_numpy(np.stack([window[key] for window in windows])) for key in windows[0]}

    def motion_batches(self, size: int, random: np.random.Generator) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Goals (size, steps + 1, 75), events (size, steps, 2) and their frames (size, 3 * steps, 75)."""
        starts = np.maximum(np.array(self.learning.steps[: len(self._motion)]) - WINDOW_STEPS, 0)
        firsts = np.cumsum(starts) - starts
        if not starts.any():
            raise InputError("the corpus has no training take of 5 s or more")
        while True:
            windows = []
            for drawn in random.choice(starts.sum(), size):
                index = int(np.searchsorted(firsts, drawn, "right")) - 1
                piece, start = self._motion[index], drawn - firsts[index] + 1
                end = start + WINDOW_STEPS
                shown = piece["frames"][start * STEP_FRAMES : end * STEP_FRAMES]
                windows.append((piece["goals"][start : end + 1], piece["events"][start:end], shown))
            goals, events, frames = (torch.from_numpy(np.stack(column)) for column in zip(*windows, strict=True))
            yield goals.float(), events, frames.float()


def _window(piece: _Piece, random: np.random.Generator) -> dict[str, Floats | Ints]:
    tokens, length = piece.tokens, len(piece.tokens.events)
    # Starts fall before the take too, and are moved up to it: the first moments of a line matter most.
    start = int(
        np.clip(random.integers(-WINDOW_STEPS // 2, length - WINDOW_STEPS // 2 + 1), 0, max(length - WINDOW_STEPS, 0))
    )
    steps = start + np.arange(WINDOW_STEPS)
    frames = np.arange(start * STEP_FRAMES, (start + WINDOW_STEPS) * STEP_FRAMES + LOOKAHEAD_FRAMES)
    mode = random.random() if len(piece.spans_s) else 0
    audio, text = mode < 1 - _TEXT_ONLY, mode >= _AUDIO_ONLY
    least, most, delay, _ = _SIGHTS[random.choice(len(_SIGHTS), p=[sight[3] for sight in _SIGHTS]) if audio else 0]

    channels = np.zeros((len(frames), graphs.SPEECH_CHANNELS), np.float32)
    if audio:
        heard = piece.prosody[frames[0] : frames[-1] + 1]
        channels[: len(heard), : graphs.HEARD], channels[:, graphs.HEARD] = heard, 1
    features = np.zeros((SEGMENT_WORDS, WORD_FEATURES), np.float32)
    near, times = (
        np.zeros((WINDOW_STEPS, graphs.NEAR_WORDS), int),
        np.zeros((WINDOW_STEPS, graphs.NEAR_WORDS, 3), np.float32),
    )
    count = 0
    if text:
        # Beside audio, word times are often fitted and rough. The network must not lean on them.
        spans_s = piece.spans_s + np.float32(audio * random.normal(0, 0.08))
        channels[:, graphs.IN_WORD :] = word_channels(spans_s, frames)
        near, times = near_words(spans_s, steps * STEP_FRAMES)
        segment = piece.word_features[near[0, 0] : near[0, 0] + SEGMENT_WORDS]
        count, near = len(segment), np.minimum(near - near[0, 0], len(segment) - 1)
        features[:count] = segment
    speech = channels[STEP_FRAMES * np.arange(WINDOW_STEPS)[:, None] + np.arange(WINDOW_FRAMES)]
    sight = STEP_FRAMES + random.integers(least, most + 1, WINDOW_STEPS if random.random() < 0.3 else 1)
    speech[..., graphs.AUDIO_CHANNELS] *= (np.arange(WINDOW_FRAMES) < sight[:, None])[..., None]

    taught = np.clip(steps - delay, 0, length - 1)
    begun = (steps >= delay)[:, None]
    return {
        "speech": speech,
        "word_features": features,
        "word_mask": (np.arange(SEGMENT_WORDS) < count).astype(np.float32),
        "near_words": near,
        "word_times": times,
        "goal": tokens.goals[taught].astype(np.float32),
        "next_goal": tokens.goals[taught + begun[:, 0]].astype(np.float32),
        "earlier_arms": tokens.earlier_arms[taught].astype(np.float32),
        "clocks": np.where(begun, tokens.clocks[taught], -LONGEST_WAIT),
        "events": tokens.events[taught] * begun,
        "counted": steps < length,
    }
