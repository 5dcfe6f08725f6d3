"""Running every system over a corpus's held-out takes, and writing what was found."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kinesic import __version__
from kinesic.errors import InputError
from kinesic.humanoid import FPS
from kinesic.rig.mapping import BoneMap
from kinesic_server import angles
from kinesic_training.corpus import Corpus, Entry, Split
from kinesic_training.evaluation import statistics, systems
from kinesic_training.evaluation.report import Playback, page
from kinesic_training.evaluation.scoring import FIGURES, Scores
from kinesic_training.evaluation.statistics import Encoder, Moments
from kinesic_training.evaluation.systems import RealRun, Run
from kinesic_training.folders import check_replaceable, replacing_folder
from kinesic_training.pose.postures import middles, with_lost_joints_filled

RESULT_FILE, PAGE_FILE = "evaluation.json", "evaluation.html"
TRUTH, OTHER_TAKES = "Ground truth", "Other real takes"
_VERSION = 1
_ENCODER_TAKES = 100


@dataclass(frozen=True)
class Options:
    packs: Sequence[str] = ("default",)
    """Each as NAME=PACK@MODEL."""
    files: Sequence[str] = ()
    """Each as NAME=FOLDER."""
    split: Split = "test"
    seeds: int = 3
    lookahead_s: float = 0.6
    bone_map: BoneMap | None = None


def evaluate(folder: Path, output: Path, options: Options, say: Callable[[str], None]) -> dict[str, Any]:
    check_replaceable(output, RESULT_FILE)
    corpus = Corpus.open(folder)
    entries = [e for e in corpus.entries if e.split == options.split and e.has_samples and e.frames >= FPS]
    if not entries:
        raise InputError(f"{folder} has no {options.split} take with audio: see --split, or `kinesic prepare --test`")
    runs = _runs(corpus, entries, options)
    encoder, playback = _encoder(corpus), Playback(corpus, entries)
    truth = _score(RealRun(corpus), TRUTH, corpus, entries, playback)
    results = []
    for name, own in runs.items():
        scores: list[Scores] = []
        for run in own:
            say(f"{name}: {run.origin}")
            scores.append(_score(run, name, corpus, entries, None if scores else playback))
        results.append(_result(name, own, scores, truth, encoder))
    result = {
        "version": _VERSION,
        "kinesic": __version__,
        "split": options.split,
        "takes": [entry.name for entry in entries],
        "seconds": sum(entry.frames for entry in entries) / FPS,
        "synthetic": corpus.index.synthetic,
        "sources": [source.model_dump() for source in corpus.index.sources],
        "lookahead_s": options.lookahead_s,
        "figures": {name: asdict(figure) for name, figure in FIGURES.items()},
        "systems": [*results, _result(TRUTH, [RealRun(corpus)], [truth], truth, encoder)],
    }
    with replacing_folder(output, RESULT_FILE) as scratch:
        (scratch / RESULT_FILE).write_text(json.dumps(result, indent=1, allow_nan=False), "utf-8")
        (scratch / PAGE_FILE).write_text(page(result, playback), "utf-8")
    return result


def _runs(corpus: Corpus, entries: list[Entry], options: Options) -> dict[str, list[Run]]:
    models = systems.model_runs(options.packs, options.seeds, options.lookahead_s)
    files = systems.file_runs(options.files, [entry.name for entry in entries], options.bone_map)
    names = [*models, *files, TRUTH, OTHER_TAKES]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{twice[0]!r} already names another system")
    # Natural motion that owes nothing to the speech shows what each figure gives for that alone.
    others = [e for e in corpus.entries if e.split != options.split and e.has_poses and e.frames >= FPS]
    longest = sorted(others, key=lambda entry: -entry.frames)[: options.seeds]
    return models | files | ({OTHER_TAKES: [RealRun(corpus, e.number) for e in longest]} if longest else {})


def _encoder(corpus: Corpus) -> Encoder | None:
    numbers = [entry.number for entry in corpus.entries if entry.has_poses and entry.frames >= FPS]
    real = Moments()
    for number in numbers[:: len(numbers) // _ENCODER_TAKES + 1]:
        real.add(statistics.arm_windows(angles.to_rotations(corpus.take(number, audio=False).poses)))
    return Encoder.fitted(real) if real.count else None


def _score(run: Run, name: str, corpus: Corpus, entries: list[Entry], playback: Playback | None) -> Scores:
    scores, perform = Scores(), run.start()
    for entry in entries:
        take = corpus.take(entry.number)
        assert take.samples is not None
        if name == TRUTH and take.keypoints is not None:
            if (keypoints := with_lost_joints_filled(take.keypoints)) is None:
                raise InputError(f"the take {take.name} has a joint that is never seen, so it cannot be measured")
            scores.add_keypoints(keypoints[middles(len(keypoints))])
            continue
        output = perform(take)
        scores.add(output, take.poses, statistics.loudness(take.samples, entry.frames))
        if playback:
            playback.add(name, entry.number, output.rotations)
    return scores


def _result(name: str, runs: list[Run], scores: list[Scores], truth: Scores, encoder: Encoder | None) -> dict[str, Any]:
    figures = [one.figures(truth, encoder) for one in scores]
    columns = {key: [own[key] for own in figures if key in own] for key in FIGURES if key in figures[0]}
    return {
        "name": name,
        "mean": {key: float(np.mean(values)) for key, values in columns.items()},
        "deviation": {key: float(np.std(values, ddof=1)) for key, values in columns.items() if len(values) > 1},
        "runs": [{"origin": run.origin, "figures": own} for run, own in zip(runs, figures, strict=True)],
        "percentiles": {
            key: np.percentile(np.concatenate([one.sample(key) for one in scores]), range(101)).round(4).tolist()
            for key in ("qom", "hand_speed")
        },
    }
