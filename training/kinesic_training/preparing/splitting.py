"""Which takes are for training, validation and testing. A performance is never on two sides."""

import hashlib
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from kinesic.errors import InputError
from kinesic_server.pack import checksum
from kinesic_training.corpus import SPLITS, Split
from kinesic_training.preparing.finding import Recording, name_key


def choose_splits(recordings: Sequence[Recording], asked: Mapping[Split, Sequence[str]], seed: int) -> list[Split]:
    """By the patterns `asked` for; without any, by a corpus's own split; without that, 8:1:1 at random."""
    stated = [None if any(asked.values()) else recording.origin.split for recording in recordings]
    for split, patterns in asked.items():
        for pattern in patterns:
            matches = [at for at, one in enumerate(recordings) if _matches(name_key(one.name), name_key(pattern))]
            if not matches:
                raise InputError(f"no take matches {pattern!r}; they have names such as {recordings[0].name!r}")
            for at in matches:
                stated[at] = split
    performances = [_performance(recording) for recording in recordings]
    splits: dict[str, Split] = dict.fromkeys(performances, "train")
    for performance, wish in zip(performances, stated, strict=True):
        splits[performance] = max(splits[performance], wish or "train", key=SPLITS.index)
    if set(splits.values()) == {"train"} and len(splits) > 1:
        # An order by hash, unlike a shuffle, hardly changes when takes are added.
        order = sorted(splits, key=lambda key: hashlib.sha256(f"{seed} {key}".encode()).digest())
        tenth = max(round(len(order) / 10), 1)
        if len(order) > 2:
            splits.update(dict.fromkeys(order[-tenth:], "validation"))
        splits.update(dict.fromkeys(order[:tenth], "test"))
    return [splits[performance] for performance in performances]


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def _performance(recording: Recording) -> str:
    """Takes with the same audio are one performance, whatever their names."""
    try:
        return recording.origin.performance or checksum(recording.audio)
    except OSError:
        return recording.name  # Reading the take will say what is wrong.
