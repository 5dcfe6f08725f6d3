"""The default Transformer's training: that it learns, resumes, fine-tunes and fits in memory."""

import subprocess
import sys
import tracemalloc
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from kinesic.timing import Word
from kinesic_server import angles
from kinesic_server.backends.tensorrt.building import LATER, file_name
from kinesic_server.cli import main
from kinesic_server.pack import Pack, Source
from kinesic_server.speech.prosody import LOUDNESS, VOICING
from kinesic_training.authoring.phrases import READY
from kinesic_training.authoring.posing import REST
from kinesic_training.authoring.timeline import Timeline
from kinesic_training.corpus import Corpus, Take
from kinesic_training.job import Job
from kinesic_training.loop import Run
from kinesic_training.packing import Tables
from kinesic_training.recipe import Recipe, Shape, Training
from kinesic_training.transformer.dataset import Dataset
from kinesic_training.transformer.fit import fit
from kinesic_training.transformer.losses import choice_losses, mover_losses
from kinesic_training.transformer.model import Model

STUDIO = Source(name="Borrowed takes", licence="CC BY-NC 4.0")
SMALL = Shape(width=32, hidden=32, layers=1, arm_codes=16, trunk_codes=4)


def beating(random, split="train"):
    """Twelve seconds in which the right arm and the head move on each word, and words come at random."""
    timeline, prosody, words = Timeline(), np.zeros((360, 3), np.float32), []
    for number, start in enumerate(start for start in np.cumsum(random.integers(20, 50, 20)) if start < 340):
        arm = READY.copy()
        arm[angles.ELBOW] += 0.7 * (number % 2)
        timeline.move(angles.RIGHT, arm, start / 30, 0.4)
        timeline.move(angles.LEFT, arm, start / 30, 0.4)
        timeline.move(angles.TRUNK, REST[angles.TRUNK] + 0.04 * (number % 2), start / 30, 0.4)
        prosody[start + 3 : start + 10, [LOUDNESS, VOICING]] = 1
        words.append(Word("now", (start + 3) / 30, (start + 10) / 30))
    return Take(prosody, words, timeline.render(12)[:360], split)


@pytest.fixture(scope="module")
def tables():
    return Tables.of(Pack.open())


@pytest.fixture(scope="module")
def takes():
    random = np.random.default_rng(0)
    return [beating(random, "train" if number < 16 else "validation") for number in range(20)]


@pytest.fixture(scope="module")
def corpus(takes, tmp_path_factory):
    return Corpus.write(tmp_path_factory.mktemp("beats") / "corpus", takes, [STUDIO], synthetic=False)


def trained(recipe, corpus, tables, folder, start=None):
    run = Run(folder, recipe.seed, lambda line: None, precision=recipe.precision)
    return fit(Job(recipe, corpus, tables, run, start)).export.args[0]


def scores(model, data, held_out):
    with torch.no_grad():
        return choice_losses(model, next(data.batches(32, np.random.default_rng(1), held_out)))


def small(steps, **others):
    return Recipe(model=SMALL, training=Training(steps=steps, mover_steps=1, batch=4, learning_rate=0.02), **others)


def test_it_beats_a_control_that_learned_from_shuffled_speech(takes, corpus, tables, tmp_path):
    shuffled = [replace(take, poses=takes[number - 1].poses) for number, take in enumerate(takes[:16])]
    corpora = Corpus.write(tmp_path / "a", takes[:16], [], False), Corpus.write(tmp_path / "b", shuffled, [], False)
    data = Dataset(corpus, tables.lexicon, REST)
    matched, control = (
        scores(trained(small(120), one, tables, one.folder / "run"), data, held_out=True)["arm timing"]
        for one in corpora
    )
    assert matched < 0.7 * control


def test_it_overfits_ten_real_seconds(real_corpus, tables, tmp_path):
    take = next(take for take in real_corpus if take.words and not take.held_out)
    take = Take(take.prosody[:300], [word for word in take.words if word.end_s < 10], take.poses[:300])
    corpus = Corpus.write(tmp_path / "corpus", [take], [], False)
    data = Dataset(corpus, tables.lexicon, REST)
    before, after = (
        sum(scores(trained(small(steps), corpus, tables, tmp_path / str(steps)), data, False).values())
        for steps in (1, 120)
    )
    assert after < 0.15 * before


@pytest.mark.parametrize("mixed", [False, True])
def test_each_loss_has_a_gradient_in_either_precision(corpus, tables, mixed):
    pack, data, random = Pack.open(), Dataset(corpus, tables.lexicon, REST), np.random.default_rng(0)
    model = Model.load(pack.file(pack.model("transformer").weights)).train()
    with torch.autocast("cpu", torch.bfloat16, mixed):
        choices = choice_losses(model, next(data.batches(4, random)))
        movers = mover_losses(model, *next(data.motion_batches(2, random)))
    for losses, weight in ((choices, model.encoder.embed.weight), (movers, model.arm_mover.push.weight)):
        for name, loss in losses.items():
            (gradient,) = torch.autograd.grad(loss, weight, retain_graph=True)
            assert 0 < gradient.abs().max() < torch.inf, name


def test_ten_times_the_corpus_needs_no_more_memory(takes, tables, tmp_path):
    def peak(corpus):
        tracemalloc.start()
        data, random = Dataset(corpus, tables.lexicon, REST), np.random.default_rng(0)
        next(data.batches(2, random)), next(data.motion_batches(2, random))
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peaks = []
    for count in (3, 30):
        corpus = Corpus.write(tmp_path / str(count), takes[:1] * count, [], False)
        peaks.append(min(peak(corpus), peak(corpus)))  # One of Python's own tables may grow during either.
    assert peaks[1] < 1.2 * peaks[0]


def test_fine_tuning_resumes_exactly_after_a_kill_and_compiles(corpus, tables, tmp_path, capsys, caplog):
    recipe, output, base = tmp_path / "recipe.toml", tmp_path / "pack", Pack.open()
    recipe.write_text('name = "ours"\n[fine_tuning]\nsteps = 30\nmover_steps = 2\nbatch = 2\n')
    corpus = Corpus.write(tmp_path / "corpus", islice(corpus, 4), [STUDIO], synthetic=False)
    arguments = list(map(str, ["train", corpus.folder, "-o", output, "--recipe", recipe, "--fine-tune", "default"]))
    command = [sys.executable, "-m", "kinesic_server.cli", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if line.startswith("choices 6/"))
        process.kill()
    assert not output.exists()

    with pytest.raises(SystemExit, match="1"):
        main([*arguments, "--seed", "1"])
    assert "--restart" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="0"):
        main([*arguments, "--compile"])
    assert "resuming choices after step" in capsys.readouterr().out
    assert "not cleared for commercial use, because of: Borrowed takes (CC BY-NC 4.0)" in caplog.text
    assert [path.name for path in (tmp_path / "pack.run").iterdir()] == ["curves"]

    pack, unbroken = Pack.open(output), trained(Recipe.read(recipe), corpus, tables, tmp_path / "unbroken", base)
    weights = pack.model("transformer").weights
    expected = {name: tensor.half() for name, tensor in unbroken.state_dict().items()}
    torch.testing.assert_close(load_file(pack.file(weights)), expected, rtol=0, atol=0)
    assert pack.manifest.sha256[weights] != base.manifest.sha256[weights]
    assert pack.manifest.sources == [*base.manifest.sources, STUDIO]
    assert "The pack `default` was then fine-tuned for 30 steps" in (output / "MODEL_CARD.md").read_text("utf-8")
    assert (output / "engines" / file_name(pack, "transformer.step.onnx", LATER)).stat().st_size > 10_000
    assert file_name(pack, "transformer.step.onnx", LATER) != file_name(base, "transformer.step.onnx", LATER)
