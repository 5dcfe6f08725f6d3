"""The error in words' starts when only their sentence is timed, as in subtitles.

Give it audio files that have like-named TextGrids of true word times.
"""

import sys
from pathlib import Path

import numpy as np

from kinesic.audio import read_audio
from kinesic.timing import Word
from kinesic_server.baking.transcripts import read_words
from kinesic_server.speech.given_words import single_words
from kinesic_server.speech.prosody import LOUDNESS, prosody_of

errors_s: dict[str, list[float]] = {"shared": [], "fitted": []}
for path in map(Path, sys.argv[1:]):
    sentence, loudness = [], prosody_of(*read_audio(path))[:, LOUDNESS]
    for word in read_words(path.with_suffix(".TextGrid")):
        sentence.append(word)
        if word.text[-1] in ".!?":
            cue = Word(" ".join(w.text for w in sentence), sentence[0].start_s, word.end_s)
            for errors, found in zip(
                errors_s.values(), (single_words([cue]), single_words([cue], loudness.copy)), strict=True
            ):
                if len(found) == len(sentence):
                    errors += [abs(a.start_s - b.start_s) for a, b in zip(found[1:], sentence[1:], strict=True)]
            sentence = []
for method, errors in errors_s.items():
    median_ms, high_ms = 1000 * np.percentile(errors, [50, 90])
    print(
        f"{method}: {len(errors)} words after a sentence's first: median {median_ms:.0f} ms, "
        f"90th percentile {high_ms:.0f} ms, {np.mean(np.less(errors, 0.15)):.0%} within 150 ms"
    )
