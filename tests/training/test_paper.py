"""The Transformer paper's model: its sentences, words, losses, learning and serving."""

import weakref
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from kinesic import humanoid
from kinesic.direction import Direction
from kinesic.errors import InputError
from kinesic.humanoid import INDEX
from kinesic.timing import Word
from kinesic_server import angles
from kinesic_server.backends.cpu import CpuGraph
from kinesic_server.engine import open_engine
from kinesic_server.pack import Pack
from kinesic_server.paper.sentences import MAX_FRAMES, split_sentences
from kinesic_training.authoring.phrases import READY
from kinesic_training.authoring.posing import REST
from kinesic_training.corpus import Corpus, Take
from kinesic_training.job import Job
from kinesic_training.loop import Run
from kinesic_training.packing import Tables, write_pack
from kinesic_training.paper import losses
from kinesic_training.paper.export import example_inputs
from kinesic_training.paper.fit import Sentences, fit
from kinesic_training.paper.fit import losses as batch_losses
from kinesic_training.paper.network import Model
from kinesic_training.paper.words import read_glove, read_vad
from kinesic_training.recipe import Paper, Recipe

FILLERS = ("look", "over", "to", "the", "now", "please")
RECIPE = """
kind = "paper"
[paper]
glove = "glove.txt"
nrc_vad = "vad.txt"
layers = 1
width = 32
dropout = 0
epochs = 45
learning_rate = 0.004
"""


def timed(text, start_s=0.0, each_s=0.2):
    return [Word(word, start_s + at * each_s, start_s + (at + 1) * each_s) for at, word in enumerate(text.split())]


def pointing(random, split="train"):
    """A sentence that names a side, during which that arm is up."""
    side, words = random.integers(2), list(random.choice(FILLERS, 2))
    words.insert(random.integers(3), humanoid.SIDES[side])
    start = 3 * random.integers(15)
    poses = np.tile(REST, (start + 18, 1))
    angles.arms(poses)[start:, side] = READY
    return Take(np.zeros((len(poses), 3)), timed(" ".join(words) + ".", start / 30), poses, split)


def trained_on(takes, recipe, folder):
    corpus = Corpus.write(folder / "corpus", takes, [], synthetic=True)
    return fit(Job(recipe, corpus, Tables.of(Pack.open()), Run(folder, 0, lambda line: None)))


def run_free(model, batch):
    """The frames (sentences, frames, 75) of the model's steps, before they are joined."""
    count, frames = batch["counted"].shape
    memory, made = model.encoder(batch["features"], batch["mask"], batch["place"]), []
    state = [torch.zeros(count, *shape) for shape in model.state_shapes().values()]
    for frame in range(0, frames, 3):
        clock, steer = torch.full((count, 1), float(frame)), torch.zeros(count, 6)
        _, raw, *state = model(memory, batch["mask"], clock, steer, None, *state)
        made.append(raw + model.rest)
    return torch.cat(made, 1)[:, :frames].detach()


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work, random = tmp_path_factory.mktemp("paper"), np.random.default_rng(0)
    rows = [f"{word} {' '.join(map(str, random.normal(size=12).round(4)))}\n" for word in (*FILLERS, "left", "right")]
    (work / "glove.txt").write_text("".join(rows))
    (work / "vad.txt").write_text("please\t0.8\t0.4\t0.5\nleft\t0.3\t0.3\t0.2\n")
    (work / "recipe.toml").write_text(RECIPE)
    return work


@pytest.fixture(scope="module")
def takes():
    random = np.random.default_rng(0)
    return [pointing(random) for _ in range(72)]


@pytest.fixture(scope="module")
def trained(work, takes):
    return trained_on(takes[:64], Recipe.read(work / "recipe.toml"), work)


@pytest.fixture(scope="module")
def pack(work, trained):
    """The default pack, with this model added."""
    write_pack(work / "pack", "both", [trained], [], Pack.open())
    return Pack.open(work / "pack")


def test_sentences_end_at_punctuation_and_on_steps():
    first, second = split_sentences(timed("Ask Dr. Lee. She knows", 0.52))
    assert (first.words, first.start, first.end) == (["Ask", "Dr.", "Lee."], 15, 33)
    assert (second.words, second.start, second.end) == (["She", "knows"], 33, 45)
    assert split_sentences([]) == []


def test_a_transcript_without_punctuation_is_cut_at_its_longest_pauses():
    words = timed("a " * 20) + timed("b " * 20, 4.2) + timed("c " * 20, 8.8) + timed("d " * 200, 14)
    sentences = split_sentences([*words, Word("long", 60, 90)])
    assert [set(sentence.words) for sentence in sentences[:3]] == [{"a", "b"}, {"c"}, {"d"}]
    assert sum(len(sentence.words) for sentence in sentences) == 261
    assert all(len(s.words) <= 46 and 0 < s.end - s.start <= MAX_FRAMES for s in sentences)


def test_glove_is_read_as_its_largest_file_is_written(tmp_path):
    text = ", 9 9\nThe 1 2\nthe 3 4\n. . . 5 6\nto name@domain.com 7 8\ncafé -1e-2 0.5\nrare 1 1\nsaid 2 2\n\n"
    (tmp_path / "glove.txt").write_text(text, "utf-8-sig", newline="\r\n")
    vectors = read_glove(tmp_path / "glove.txt", 2, {"said"})
    assert list(vectors) == ["the", "café", "said"]
    np.testing.assert_allclose(list(vectors.values()), [[1, 2], [-0.01, 0.5], [2, 2]])


@pytest.mark.parametrize(
    "text",
    [
        "joy\t0.9\t0.75\t0.25\n",
        "Word\tArousal\tValence\tDominance\nJoy\t0.75\t0.9\t0.25\n",
        "term\tvalence\tarousal\tdominance\na bit\t0\t0\t0\njoy\t0.8\t0.5\t-0.5\n",
    ],
)
def test_every_version_of_nrc_vad_gives_the_same_values(tmp_path, text):
    (tmp_path / "vad.txt").write_text(text)
    affects = read_vad(tmp_path / "vad.txt")
    assert list(affects) == ["joy"]
    np.testing.assert_allclose(affects["joy"], [0.8, 0.5, -0.5], atol=1e-6)


@pytest.mark.parametrize(
    ("read", "contents", "message"),
    [
        (read_vad, b"joy,0.9,0.7,0.2", "line 1: expected a word and 3 numbers, with tabs"),
        (read_vad, b"joy\t8.2\t5.5\t7", "between -1 and 1"),
        (lambda path: read_glove(path, 9, ()), b"a 1 2 3\nb 1 2\n", "line 2: expected a word and 3 numbers"),
        (lambda path: read_glove(path, 9, ()), b"a 1 2\nb 1 nan\n", "line 2"),
        (lambda path: read_glove(path, 9, ()), b"PK\x03\x04\xff\xfe", "unzipped"),
    ],
)
def test_a_bad_word_file_is_explained(tmp_path, read, contents, message):
    (tmp_path / "words.txt").write_bytes(contents)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "words.txt")


@pytest.fixture(scope="module")
def poses():
    return angles.within_limits(REST + np.random.default_rng(0).normal(0, 0.4, (20, angles.SIZE))).astype(np.float32)


def test_the_losses_see_the_body_that_is_served(poses):
    served = angles.to_rotations(poses)
    rotations = losses.rotations(torch.from_numpy(poses))
    np.testing.assert_allclose(rotations, served, atol=1e-5)
    positions_m = humanoid.forward_kinematics(served)[1]
    np.testing.assert_allclose(
        losses.joints_m(rotations), positions_m[:, losses.JOINTS] - positions_m[:, :1], atol=1e-5
    )
    expected = Rotation.from_quat(served.reshape(-1, 4)).as_euler("ZXY")
    np.testing.assert_allclose(losses.euler_rad(rotations).reshape(-1, 3), expected, atol=1e-3)


def test_affective_features_follow_their_definitions(poses):
    served = angles.to_rotations(poses[0])
    at = dict(zip(humanoid.BONES, humanoid.forward_kinematics(served)[1].astype(float), strict=True))

    def distance(a, b):
        return np.linalg.norm(at[a] - at[b])

    def heron(a, b, c):
        sides = np.array([distance(a, b), distance(b, c), distance(c, a)])
        return np.sqrt(abs(sides.sum() / 2 * np.prod(sides.sum() / 2 - sides)) + 1e-6)

    (features,) = losses.affective_features(losses.joints_m(torch.from_numpy(served[None])))
    assert len(features) == 15
    expected = {
        5: 1 - poses[0, angles.LEFT][angles.ELBOW] / np.pi,
        10: distance("rightHand", "hips") / distance("rightHand", "head"),
        11: distance("leftHand", "rightHand") / distance("hips", "head"),
        13: heron("head", "leftHand", "hips") / heron("head", "rightHand", "hips"),
    }
    np.testing.assert_allclose(features[list(expected)], list(expected.values()), rtol=1e-3)


@pytest.mark.parametrize("name", ["euler", "pose", "affective"])
def test_each_loss_has_a_gradient_that_reaches_the_words(name, trained, takes):
    model, vocabulary = trained.export.args
    loss = batch_losses(model, Sentences(takes, vocabulary).batch(range(4)))[name]
    (gradient,) = torch.autograd.grad(loss, model.encoder.embed.weight)
    assert gradient.isfinite().all()
    assert gradient.abs().max() > 1e-6


def test_running_free_it_beats_a_control_that_learned_from_shuffled_speech(work, trained, takes, tmp_path):
    order = np.random.default_rng(0).permutation(64)
    shuffled = [
        replace(take, words=timed(" ".join(word.text for word in takes[other].words), take.words[0].start_s))
        for take, other in zip(takes, order, strict=False)
    ]
    control = trained_on(shuffled, Recipe.read(work / "recipe.toml"), tmp_path)
    unseen = Sentences(takes[64:], trained.export.args[1]).batch(range(8))
    matched, mismatched = (
        (run_free(one.export.args[0], unseen) - unseen["poses"])[:, :-1].square().mean() for one in (trained, control)
    )
    assert matched < 0.2 * mismatched


def test_it_overfits_a_few_real_sentences(real_corpus, tmp_path):
    take = next(take for take in real_corpus if take.words and not take.held_out)
    take = replace(
        take, words=[replace(word, text=word.text + "." * (at % 3 == 2)) for at, word in enumerate(take.words[:9])]
    )
    recipe = Recipe(kind="paper", paper=Paper(layers=1, width=48, dropout=0, epochs=120, learning_rate=0.005))
    model, vocabulary = trained_on([take], recipe, tmp_path).export.args
    batch = Sentences([take], vocabulary).batch(range(3))
    before, after = (batch_losses(one, batch) for one in (Model(recipe.paper, vocabulary.features), model))
    assert all(after[name] < 0.05 * before[name] for name in before), (before, after)


def test_stepping_matches_the_whole_sentence(trained, takes):
    model, vocabulary = trained.export.args
    batch = Sentences(takes, vocabulary).batch(range(3))
    made = run_free(model, batch)
    with torch.no_grad():
        np.testing.assert_allclose(
            model.taught(batch["features"], batch["mask"], batch["place"], made), made, atol=1e-4
        )


def test_the_exported_graphs_match_torch(pack):
    entry = pack.model("paper")
    model = Model.load(pack.file(entry.weights)).requires_grad_(False)
    sentence, inputs = example_inputs(model, 5)
    (memory,) = CpuGraph(pack.file(entry.encode))(["memory"], {k: v.numpy() for k, v in sentence.items()})
    np.testing.assert_allclose(memory, inputs["memory"], atol=1e-4)
    inputs["clock"] = torch.tensor([[-1.0], [0], [3], [3], [297]])
    names = ["poses", "logits", *("next_" + name for name in entry.state_shapes)]
    exported = CpuGraph(pack.file(entry.step))(names, {k: v.numpy() for k, v in inputs.items()})
    for found, expected in zip(exported, model(*inputs.values()), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3)


def test_adding_it_to_a_pack_changes_nothing_else_but_the_terms(pack):
    base = Pack.open()
    assert base.manifest.sha256.items() < pack.manifest.sha256.items()
    assert pack.model("transformer") == base.model("transformer")
    card = (pack.folder / "MODEL_CARD.md").read_text("utf-8")
    assert "**Not cleared for commercial use**, because of: NRC Valence" in card
    assert all(source.name in card for source in base.manifest.sources)


def test_a_finished_line_is_freed_without_the_garbage_collector(pack):
    line = weakref.ref(open_engine(pack.folder, "cpu", "paper").speech())
    assert line() is None


def test_it_is_served_and_joins_its_sentences_smoothly(pack):
    engine = open_engine(pack.folder, "cpu", "paper")

    def heights_m(**direction):
        speech = engine.speech()
        speech.set_text(None, [*timed("look to left.", 0.5), *timed("now right please.", 1.1), Word("now", 3.5, 3.6)])
        (clip,) = engine.bake([(engine.performer(0, Direction(auto_gestures=False, **direction)), speech)])
        wrists_m = humanoid.forward_kinematics(clip)[1][:, [INDEX["leftHand"], INDEX["rightHand"]], 1]
        return wrists_m - wrists_m[0]

    raised_m = heights_m()
    assert (raised_m[[14, 32, 50, 100]] > 0.1).tolist() == [
        [False, False],
        [True, False],
        [False, True],
        [False, False],
    ]
    assert np.abs(np.diff(raised_m, axis=0)).max() < 0.05
    assert heights_m(busy_hand="right")[50, 1] < 0.03
