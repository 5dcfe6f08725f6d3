"""That each network can learn, that the lift follows its postures, and that the exported graphs match torch."""

from dataclasses import replace

import numpy as np
import pytest
import soxr
import torch

from kinesic.audio import read_audio
from kinesic.clip import Clip
from kinesic.errors import InputError
from kinesic_server import angles, graphs
from kinesic_server.backends.cpu import CpuGraph
from kinesic_server.engine import open_engine
from kinesic_server.pack import DEFAULT_PACK, Pack
from kinesic_server.speech.prosody import prosody_of
from kinesic_training.authoring.phrases import improvise
from kinesic_training.corpus import SAMPLE_RATE, Corpus, Take
from kinesic_training.figures import wrist_speed_m_per_s
from kinesic_training.loop import Run
from kinesic_training.packing import Tables
from kinesic_training.pairing.pair import Pairer, pair
from kinesic_training.pose import postures
from kinesic_training.pose.dataset import Sentences
from kinesic_training.pose.fit import teach_postures
from kinesic_training.pose.model import PoseModel, example_inputs, example_sentences
from kinesic_training.pose.network import network_for, posture_loss
from kinesic_training.recipe import Pose, PoseShape, PoseTraining, Recipe
from kinesic_training.train import train

SAMPLE = DEFAULT_PACK.with_name("sample")
RECIPES = DEFAULT_PACK.parents[2] / "training" / "recipes" / "pose"
TINY = {"top_hz": 1500, "feature_maps": 4, "frame_size": 24, "hidden": 32, "embedding": 16, "dropout": 0}
each_network = pytest.mark.parametrize(
    "shape",
    [PoseShape(**TINY), PoseShape(attention=False, **TINY), PoseShape(network="seq2seq", **TINY)],
    ids=["pose", "no attention", "seq2seq"],
)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("clips"), np.random.default_rng(0)
    for number in range(8):
        Clip(angles.to_rotations(improvise(random))).save(folder / f"{number}.bvh")
    return folder


@pytest.fixture(scope="module")
def paired(clips, tmp_path_factory):
    return list(pair(Recipe(pairing={"hours": 0.15}), clips, SAMPLE, tmp_path_factory.mktemp("paired") / "corpus"))


@pytest.fixture(scope="module")
def model():
    pack = Pack.open()
    return PoseModel.load(pack.file(pack.model("pose").weights)).requires_grad_(False)


def sentences(folder, takes):
    return Sentences(Corpus.write(folder / "corpus", takes, [], False), Pose(), Run(folder))


def taught(shape, data, folder, steps):
    run = Run(folder / "run", report=lambda line: None)
    network = network_for(shape)
    teach_postures(network, data, PoseTraining(steps=steps, batch=12, learning_rate=0.02), run)
    return network.requires_grad_(False)


def rolled(take):
    """The same motion, under the speech of another moment."""
    seconds = len(take.prosody) // 60
    return replace(
        take, prosody=np.roll(take.prosody, 30 * seconds, 0), samples=np.roll(take.samples, SAMPLE_RATE * seconds)
    )


@each_network
def test_it_overfits_a_few_real_sentences(shape, shared_data, tmp_path):
    path = shared_data / "noncommercial" / "bvh_wav" / "067_Speech_2_x_1_0.bvh"
    samples = soxr.resample(*read_audio(path.with_suffix(".wav")), SAMPLE_RATE)[: 8 * SAMPLE_RATE]
    poses = angles.from_rotations(Clip.load(path).rotations[:240])
    data = sentences(tmp_path, [Take(prosody_of(samples, SAMPLE_RATE), [], poses, samples=samples)])
    network, batch = taught(shape, data, tmp_path, 80), data.batch(data.learning)
    real = batch["units"] >= 0
    chosen = network.logits(network(batch["spectrogram"], batch["units"], batch["previous"])[real]).argmax(1)
    assert (chosen == batch["postures"][real]).float().mean() > 0.95
    assert (batch["previous"] - 1 == batch["postures"])[real].float().mean() < 0.8


@pytest.fixture(scope="module")
def remarks(clips):
    """Paired takes of short remarks between silences, in which only the speech tells when the hands will rise."""
    pairer, random, takes = Pairer(Recipe(), clips), np.random.default_rng(0), []
    voice = soxr.resample(*read_audio(SAMPLE / "line.ogg"), SAMPLE_RATE)
    for _ in range(40):
        spans = (SAMPLE_RATE * random.uniform([0, 0.5, 2.2], [12, 1, 2.8], (5, 3))).astype(int)
        samples = np.concatenate([np.pad(voice[at : at + length], (0, pause)) for at, length, pause in spans])
        prosody = prosody_of(samples, SAMPLE_RATE)
        takes.append(Take(prosody, [], pairer.motion_for(prosody), samples=samples))
    return takes


@each_network
def test_it_predicts_held_out_postures_better_from_their_own_speech(shape, remarks, tmp_path):
    learning, unseen = remarks[:-12], remarks[-12:]
    network = taught(shape, sentences(tmp_path / "learning", learning), tmp_path, 300)
    own, other = (
        sentences(tmp_path / name, takes) for name, takes in (("own", unseen), ("other", map(rolled, unseen)))
    )
    matched, shuffled = (float(posture_loss(network, data.batch(data.learning))) for data in (own, other))
    assert matched < shuffled - 0.05
    assert shuffled < posture_loss(network_for(PoseShape(network="rand")), own.batch(own.learning))


@each_network
def test_padding_changes_nothing(shape):
    network, (spectrogram, units) = network_for(shape).requires_grad_(False), example_sentences(3).values()
    previous = torch.zeros(3, 40, dtype=torch.long)
    alone = network(spectrogram[2:, :13], units[2:, :13], previous[2:, :13])
    np.testing.assert_allclose(network(spectrogram, units, previous)[2:, :13], alone, atol=1e-5)


def test_the_papers_recipe_has_its_sizes_and_trains_every_weight(paired, tmp_path):
    settings = Recipe.read(RECIPES / "paper.toml").pose
    network, data = network_for(settings.model), sentences(tmp_path, paired[:1])
    assert [tuple(w.shape) for w in network.cnn.parameters() if w.dim() > 1] == [
        (64, 1, 3, 3),
        (64, 64, 3, 3),
        (1024, 64 * 6 * 17),
        (1024, 1024),
    ]
    posture_loss(network, data.batch(data.learning[-1:])).backward()
    assert all(weight.grad.any() for weight in network.parameters())


def test_the_lift_makes_motion_with_the_postures_that_it_is_given(model, paired):
    given = np.array([postures.postures_of(take)[:100] for take in paired if len(take.poses) > 600][:8])
    by_step, made = torch.tensor(1.0 + given.repeat(2, axis=1), dtype=torch.float32), []
    state, generator = [torch.zeros(8, *shape) for shape in model.lift.state_shapes().values()], torch.manual_seed(0)
    for step in range(180):
        others = torch.ones(8, 7), torch.zeros(8, graphs.STEER_SIZE), torch.rand(8, 5, generator=generator)
        poses, _, *state = model.lift.step(by_step[:, step : step + 7], *others, *state)
        made.append(poses.numpy())
    poses = np.concatenate(made, axis=1)[:, postures.middles(540)]
    found = postures.states_of(postures.keypoints_of(poses.reshape(-1, 75))).reshape(8, 90)
    assert (found == given[:, :90]).mean() > 2.5 * (found == np.roll(given[:, :90], 1, axis=0)).mean()
    assert np.degrees(angles.arms(poses)[..., angles.HAND_SHAPE].std(axis=(0, 1)).mean()) > 3


def test_the_exported_graphs_match_torch(model):
    def exported(graph, names, inputs):
        return CpuGraph(DEFAULT_PACK / graph)(names, {name: x.numpy() for name, x in inputs.items()})

    heard, inputs = example_sentences(5), example_inputs(model, 5)
    expected = model.network.encode(**heard)
    exists = expected[..., -1] > 0
    (memory,) = exported("pose.encode.onnx", ["memory"], heard)
    np.testing.assert_allclose(memory[:, : exists.shape[1]][exists], expected[exists], atol=1e-3)
    names = ["poses", "logits", *("next_" + name for name in model.state_shapes())]
    for found, expected in zip(exported("pose.step.onnx", names, inputs), model(*inputs.values()), strict=True):
        np.testing.assert_allclose(found, expected, atol=2e-3)


def test_keypoints_alone_train_a_pack_that_bakes(paired, tmp_path):
    filmed = [replace(take, poses=take.poses[:0], keypoints=postures.keypoints_of(take.poses)) for take in paired[:4]]
    filmed[0].keypoints[10:20, 4], filmed[1].keypoints[:, 7] = np.nan, np.nan
    recipe = Recipe(kind="pose", pose={"model": {"network": "seq2seq", **TINY}, "training": {"steps": 20, "batch": 4}})
    log = []
    corpus = Corpus.write(tmp_path / "corpus", filmed, [], False)
    train(recipe, corpus.folder, tmp_path / "pack", Tables.of(Pack.open()), log.append)
    assert any(line.startswith("skipping 000001") for line in log)
    assert "Rocketbox" in (tmp_path / "pack" / "MODEL_CARD.md").read_text("utf-8")
    engine = open_engine(tmp_path / "pack", "cpu")
    speech = engine.speech(SAMPLE_RATE)
    speech.push(max(paired, key=lambda take: len(take.poses)).samples)
    speech.close()
    assert wrist_speed_m_per_s(engine.bake([(engine.performer(0), speech)])[0]).mean() > 0.1


def test_a_corpus_without_audio_is_explained(paired, tmp_path):
    with pytest.raises(InputError, match="no training take with audio"):
        sentences(tmp_path, [replace(paired[0], samples=None)])
