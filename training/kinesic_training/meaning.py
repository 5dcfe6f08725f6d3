"""Learn which words call for which gestures, and measure it.

python -m kinesic_training.meaning LEXICON TRAIN [--test FILE] [-o OUT.safetensors]
"""

import argparse
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kinesic.errors import InputError
from kinesic.script import Script, parse_text
from kinesic_server.speech.lexicon import Lexicon
from kinesic_server.speech.meaning import Contexts, Meaning
from kinesic_server.speech.text import spelling

MAX_EXAMPLES = 8000
"""Training solves one dense system of this size."""

_RIDGE = 0.2
_PLAIN_EXAMPLES = 1  # Of each word that is never tagged. More would only slow down serving.


@dataclass(frozen=True)
class Score:
    """A choice is right if the label has the same gesture on the same word or the next to it."""

    right: int
    chosen: int
    labelled: int

    @property
    def precision(self) -> float:
        return self.right / max(self.chosen, 1)

    @property
    def recall(self) -> float:
        return self.right / max(self.labelled, 1)


def read_labelled(path: Path) -> dict[str, list[Script]]:
    """Sentences in the tag syntax, one a line, under the `#` comment that last came before them."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read {path} as UTF-8 text: {error}") from error
    sections: dict[str, list[Script]] = {}
    heading = ""
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.startswith("#"):
            heading = line.lstrip("# ")
        elif line:
            try:
                script = parse_text(line)
                if any(index == len(script.words) for index, _ in script.tags):
                    raise InputError("a tag must stand before the word that calls for it")
                if len(dict(script.tags)) < len(script.tags):
                    raise InputError("a word may have only one tag")
                if re.search(r"[\[\]]", "".join(script.words)):
                    raise InputError("a square bracket has no partner")
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from error
            sections.setdefault(heading, []).append(script)
    return sections


def train_meaning(labelled: Path, lexicon: Lexicon, seed: int) -> Meaning:
    """Fit to a file of tagged sentences. The seed picks which untagged words stand for the rest."""
    scripts = [script for section in read_labelled(labelled).values() for script in section]
    labels = [dict(script.tags).get(index, "") for script in scripts for index in range(len(script.words))]
    gestures = sorted(set(labels) - {""})
    if not gestures:
        raise InputError(f"{labelled} has no [gesture] tags to learn from")
    words = [spelling(word) for script in scripts for word in script.words]
    tagged = {word for word, label in zip(words, labels, strict=True) if label}
    seen: Counter[str] = Counter()
    kept = []
    for index in np.random.default_rng(seed).permutation(len(words)).tolist():
        seen[words[index]] += 1
        if words[index] in tagged or seen[words[index]] <= _PLAIN_EXAMPLES:
            kept.append(index)
    if len(kept) > MAX_EXAMPLES:
        raise InputError(f"{labelled} gives {len(kept):,} examples, and the limit is {MAX_EXAMPLES:,}")
    examples = Contexts.of([script.words for script in scripts], lexicon).select(np.array(kept))
    targets = (np.array(labels)[kept, None] == np.array(gestures)).astype(np.float32)
    kernel = examples.likeness(examples)
    kernel[np.diag_indices_from(kernel)] += _RIDGE
    return Meaning(gestures, examples, np.linalg.solve(kernel, targets))


def score_meaning(meaning: Meaning, lexicon: Lexicon, scripts: list[Script]) -> Score:
    right = chosen = 0
    for script in scripts:
        choices = meaning.choose(script.words, lexicon)
        chosen += len(choices)
        right += sum(any(name == tag and abs(at - index) <= 1 for at, name, _ in choices) for index, tag in script.tags)
    return Score(right, chosen, sum(len(script.tags) for script in scripts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("lexicon", type=Path)
    parser.add_argument("train", type=Path)
    parser.add_argument("--test", type=Path, help="report precision and recall for each section of this file")
    parser.add_argument("-o", "--out", type=Path)
    arguments = parser.parse_args()
    lexicon = Lexicon.load(arguments.lexicon)
    meaning = train_meaning(arguments.train, lexicon, seed=1)
    if arguments.out:
        meaning.save(arguments.out)
    if arguments.test:
        for heading, scripts in read_labelled(arguments.test).items():
            score = score_meaning(meaning, lexicon, scripts)
            print(f"{heading}\n  {len(scripts)} sentences, {score}: {score.precision = :.2f}, {score.recall = :.2f}")


if __name__ == "__main__":
    main()
