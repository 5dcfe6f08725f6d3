"""The error in words' starts when only their sentence is timed, as in subtitles. Give it files of true word times."""

import sys
from pathlib import Path

import numpy as np

from kinesic.tts import Span, words_of
from kinesic_server.baking.transcripts import read_words

errors_s: list[float] = []
for path in sys.argv[1:]:
    sentence = []
    for word in read_words(Path(path)):
        sentence.append(word)
        if word.text[-1] in ".!?":
            found = words_of([Span(" ".join(w.text for w in sentence), sentence[0].start_s, word.end_s)])
            if len(found) == len(sentence):
                errors_s += [abs(a.start_s - b.start_s) for a, b in zip(found[1:], sentence[1:], strict=True)]
            sentence = []
median_ms, high_ms = 1000 * np.percentile(errors_s, [50, 90])
print(
    f"{len(errors_s)} words after a sentence's first: median {median_ms:.0f} ms, 90th percentile {high_ms:.0f} ms, "
    f"{np.mean(np.less(errors_s, 0.15)):.0%} within 150 ms"
)
