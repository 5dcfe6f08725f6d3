"""When each word is spoken, guessed from the text alone or fitted to a recording's loudness."""

from collections.abc import Sequence

import numpy as np

from kinesic.arrays import Floats, Ints
from kinesic.humanoid import FPS
from kinesic.timing import Word
from kinesic_server.arrays import padded, windows
from kinesic_server.speech.text import Ending, ending, per_word, spelling, syllables

# A least-squares fit to the recipe's synthetic speech: a constant, a syllable, a letter, and ending a clause.
_WORD_S = np.array([0.04, 0.04, 0.048, 0.17])
_PAUSE_S = np.array([0.0, 0.35, 0.6, 0.65, 0.65, 0.65])  # After each kind of `Ending`.

_SILENT = 0.06
_PAUSE_FRAMES = 4  # A shorter silence is a stop consonant.
_SHORT_WORD_S = 0.25
_BAND_FRAMES = 256  # How widely to search for each word's end.
_LONGEST_MEAN_FRAMES = 90

# Costs, on the scale of negative log likelihoods.
_SPREAD = 0.35  # Of the logarithm of a word's length.
_DRIFT = 1.5  # Variance of a passage's length, in frames squared a frame.
_PACE_SPREAD = 0.04  # How far the pace of the rest of a line may be from its average.
_TAKEN_BACK = 0.8
_LOUD_JOIN = 1.0
_PAUSE_GAIN = np.array([1.0, 4.0, 5.0, 6.0, 6.0, 6.0, 2.0])  # After each `Ending`, then after a long word with none.
_NO_PAUSE = np.array([0.0, 0.0, 1.0, 4.0, 4.0, 4.0, 0.0])
_BEAT = 1.0  # For each peak more or fewer than a word has syllables.


def estimate_times(words: Sequence[str]) -> list[Word]:
    """Times at an ordinary pace, with pauses at the punctuation. The first word starts at 0."""
    endings, _, lengths_s = _describe(words)
    pauses_s = _PAUSE_S[endings]
    ends_s = np.cumsum(lengths_s + pauses_s) - pauses_s
    return _timed(words, ends_s - lengths_s, ends_s)


def fit_times(words: Sequence[str], loudness: Floats) -> list[Word]:
    """Times within a recording of these words, from its (frames,) loudness: 0 in silence and about 1 at the peaks."""
    if not len(words):
        return []
    endings, beats, lengths_s = _describe(words)
    spoken = _spoken_frames(loudness)
    if 2 * len(words) <= len(spoken) <= _LONGEST_MEAN_FRAMES * len(words):
        edges = _search(endings, beats, lengths_s, loudness, spoken)
        return _timed(words, spoken[edges[:-1]] / FPS, (spoken[edges[1:] - 1] + 1) / FPS)
    # Nobody speaks at this rate, so the recording is not of these words. Share out the time that there is.
    first, last = (spoken[0], spoken[-1] + 1) if len(spoken) else (0, max(len(loudness), 1))
    edges_s = (first + (last - first) * np.append(0, np.cumsum(lengths_s)) / lengths_s.sum()) / FPS
    return _timed(words, edges_s[:-1], edges_s[1:])


def is_silent(loudness: Floats) -> bool:
    return not (loudness > _SILENT).any()


def _describe(words: Sequence[str]) -> tuple[Ints, Ints, Floats]:
    """Each word's ending, syllables and usual length in seconds."""
    endings, beats, lengths_s = np.array([_describe_word(word) for word in words]).reshape(-1, 3).T
    return endings.astype(int), beats.astype(int), lengths_s


@per_word
def _describe_word(word: str) -> tuple[int, int, float]:
    kind, beats, text = ending(word), syllables(word), spelling(word)
    # A digit or a Chinese character takes as long to say as a few letters.
    dense = not text.isascii() or text[:1].isdecimal()
    letters = min(max(len(text), 2.5 * beats * dense), 8 * beats)
    return kind.value, beats, float(_WORD_S @ [1, beats, letters, kind != Ending.NONE])


def _timed(words: Sequence[str], starts_s: Floats, ends_s: Floats) -> list[Word]:
    return [Word(*word) for word in zip(words, starts_s.round(6).tolist(), ends_s.round(6).tolist(), strict=True)]


def _spoken_frames(loudness: Floats) -> Ints:
    """The indices of the frames that are not in a pause."""
    loud = np.flatnonzero(loudness > _SILENT)
    if not len(loud):
        return loud
    frames = np.arange(loud[0], loud[-1] + 1)
    silence = loud[np.searchsorted(loud, frames)] - loud[np.searchsorted(loud, frames, "right") - 1] - 1
    return frames[silence < _PAUSE_FRAMES]


def _search(endings: Ints, beats: Ints, lengths_s: Floats, loudness: Floats, spoken: Ints) -> Ints:
    """The (words + 1,) edges of the words, as places in `spoken`, by Viterbi search in a band that follows the best.

    A word likes its usual length, scaled to the speaker's pace, and a peak of loudness for each syllable. A join
    likes a pause, above all after punctuation, or else a dip.
    """
    total = len(spoken)
    frames_a_second = total / lengths_s.sum()
    lengths, long_words = frames_a_second * lengths_s, lengths_s > _SHORT_WORD_S
    unmarked = endings == Ending.NONE.value
    final_lengths = lengths + frames_a_second * _WORD_S[-1] * unmarked
    level = padded(loudness[spoken], 1, 1)
    pause = padded(spoken[1:] - spoken[:-1] - 1, 1, 1)
    pause_size = np.log1p(np.minimum(pause, FPS))
    pause_gain = pause_size * _PAUSE_GAIN[:, None] - (pause == 0) * _NO_PAUSE[:, None]
    join_cost = _LOUD_JOIN * (level[1:] + level[:-1]) / 2 - pause_gain
    # Speakers seldom pause after a short word such as "the", and they draw out the word before a pause.
    kinds = np.where(unmarked & long_words, len(Ending), endings)
    drawn_out = np.array([pause < 2 * _PAUSE_FRAMES, pause >= 2 * _PAUSE_FRAMES], float)
    usual_lengths = np.array([lengths, final_lengths]).T
    peaks, beat_costs = _BEAT * padded(_peaks(loudness)[spoken], 1, 0).cumsum(), _BEAT * beats
    # A path that runs ahead has gained from more pauses. Unless that is taken back, the band follows it and is lost.
    usual_gain = np.sort(_PAUSE_GAIN[kinds])[-max(int(np.count_nonzero(pause)), 1) :].mean()
    gains_passed = _TAKEN_BACK * usual_gain * np.cumsum(pause_size)
    remaining, places_left = (total - np.cumsum(lengths)).tolist(), np.arange(total, -1.0, -1)

    longest = (3 * lengths[:-1]).astype(int) + 8
    reach = int(longest.max(initial=0))
    costs = np.full(reach + total + 1, np.inf)  # The best cost of having said the words so far, at each place.
    # Row `reach - span` of these holds what lies `span` places before each end. NumPy is quickest along such rows.
    costs_before = windows(costs, total + 1)
    peaks_before = windows(padded(peaks, reach, 0), total + 1)
    costs[reach] = 0
    first, stop, trail, every_span = 0, 1, [], np.arange(reach, 0.0, -1)[:, None]
    for word, most in enumerate(longest.tolist()):
        ends = slice(first + 1, min(stop + most, total - len(lengths) + word + 2))
        spans = slice(reach - most, reach)
        length_costs = _length_cost(every_span[spans], usual_lengths[word])
        options = length_costs @ drawn_out[:, ends]
        options += costs_before[spans, ends]
        unmatched = peaks[ends] - beat_costs[word] - peaks_before[spans, ends]
        options += np.abs(unmatched, out=unmatched)
        least = options.min(axis=0)
        joined = least + join_cost[kinds[word], ends]
        variance = _DRIFT * remaining[word] + (_PACE_SPREAD * remaining[word]) ** 2
        outlook = joined + gains_passed[ends] + (places_left[ends] - remaining[word]) ** 2 / (2 * variance)
        low = max(int(outlook.argmin()) - _BAND_FRAMES // 2, 0)
        band = slice(low, low + _BAND_FRAMES)
        costs[reach + first : reach + stop] = np.inf
        first, stop = ends.start + low, ends.start + low + len(joined[band])
        costs[reach + first : reach + stop] = joined[band]
        # Which span is best is worked out on the way back, for one end alone.
        trail.append((first, most, np.packbits(options[:, band] == least[band], axis=1)))

    starts = np.arange(first, stop)
    last_costs = _length_cost(total - starts, final_lengths[-1]) + np.abs(peaks[total] - peaks[starts] - beat_costs[-1])
    edges = [total, first + int((costs[reach + first : reach + stop] + last_costs).argmin())]
    for first, most, is_best in reversed(trail):
        edges.append(edges[-1] - most + int(np.unpackbits(is_best, axis=1)[:, edges[-1] - first].argmax()))
    return np.array(edges[::-1])


def _length_cost(spans: Ints | Floats, usual: Floats) -> Floats:
    cost: Floats = np.log(spans / usual) ** 2 / (2 * _SPREAD**2)
    return cost


def _peaks(loudness: Floats) -> Ints:
    """1 at each frame that may be the middle of a syllable."""
    around = windows(padded(loudness, 2, 2), 5)
    return np.where((around.argmax(axis=1) == 2) & (loudness > 0.2), 1, 0)
