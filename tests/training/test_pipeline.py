"""From clips and speech to a pack that bakes, through the real commands, on data that the test makes."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import torch
from praatio import textgrid

from kinesic.audio import read_audio
from kinesic.clip import Clip
from kinesic.errors import InputError
from kinesic_server import angles
from kinesic_server.backends.cpu import CpuGraph
from kinesic_server.pack import DEFAULT_PACK, Pack
from kinesic_server.speech.prosody import prosody_of
from kinesic_training import figures
from kinesic_training.authoring.phrases import improvise
from kinesic_training.authoring.posing import IN, REST, UP, Hand, arm_pose
from kinesic_training.authoring.timeline import Timeline
from kinesic_training.corpus import Corpus
from kinesic_training.folders import replacing_folder
from kinesic_training.pairing.head import glances
from kinesic_training.pairing.pair import Pairer, pair
from kinesic_training.pairing.speech import read_recordings
from kinesic_training.recipe import Recipe
from kinesic_training.transformer.export import example_inputs
from kinesic_training.transformer.layers import KEY_SIZE
from kinesic_training.transformer.model import Model
from kinesic_training.transformer.mover import PLAN_FRAMES
from kinesic_training.transformer.tokens import ARM_EVENTS, DURATIONS, tokenise

SAMPLE = DEFAULT_PACK.with_name("sample")
RECIPE = """
[pairing]
hours = 0.1
[model]
width = 48
hidden = 64
layers = 1
arm_codes = 32
trunk_codes = 8
[training]
steps = 200
mover_steps = 20
batch = 8
learning_rate = 0.006
"""


def kinesic(*arguments):
    done = subprocess.run([sys.executable, "-m", "kinesic_server.cli", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work, random = tmp_path_factory.mktemp("studio"), np.random.default_rng(0)
    for number in range(12):
        Clip(angles.to_rotations(improvise(random))).save(work / "clips" / f"talk {number}.bvh")
    shutil.copytree(SAMPLE, work / "speech")
    (work / "recipe.toml").write_text(RECIPE, "utf-8-sig", newline="\r\n")
    kinesic("pair", work / "clips", work / "speech", "-o", work / "corpus", "--recipe", work / "recipe.toml")
    return work


@pytest.fixture(scope="module")
def model():
    pack = Pack.open()
    return Model.load(pack.file(pack.model("transformer").weights)).requires_grad_(False)


def test_pairing_puts_strokes_on_accents(work):
    takes = list(Corpus.open(work / "corpus"))
    assert all(take.words and len(take.poses) == len(take.prosody) for take in takes)
    found, chance = np.mean(
        [figures.strokes_on_accents(angles.to_rotations(t.poses), t.prosody) for t in takes], axis=0
    )
    assert found > 0.75
    assert chance < 0.4


def test_a_handful_of_movements_still_gives_a_lively_speaker(tmp_path):
    poses = improvise(np.random.default_rng(1))
    Clip(angles.to_rotations(REST + 0.7 * (poses - REST))).save(tmp_path / "only.bvh")
    pairer = Pairer(Recipe(), tmp_path)
    assert len(pairer.uses) < 50
    rotations = angles.to_rotations(pairer.motion_for(prosody_of(*read_audio(SAMPLE / "line.ogg"))))
    assert len(figures.find_strokes(rotations)) > 12


def test_a_glance_ends_before_a_later_phrase_and_may_overhang_the_take():
    prosody = np.zeros((200, 3), np.float32)
    prosody[:30] = prosody[150:] = 1
    turned = glances(prosody, np.random.default_rng(0))
    assert np.abs(turned[[0, 20, 150, -1]]).max(axis=1).all()
    assert not turned[55:145].any()
    assert np.abs(np.diff(turned, axis=0)).max() < 0.02


@pytest.mark.parametrize("transcript", ["Line.TXT", "line.lab"])
def test_a_transcript_is_found_in_any_letter_case(tmp_path, transcript):
    (tmp_path / transcript).write_text("Halt there")
    (recording,) = read_recordings([shutil.copyfile(SAMPLE / "line.ogg", tmp_path / "line.ogg")])
    assert [word.text for word in recording.words] == ["Halt", "there"]


def test_speech_that_is_unfit_to_pair_is_named(tmp_path):
    samples, _ = read_audio(SAMPLE / "line.ogg")
    soundfile.write(tmp_path / "line.aiff", samples[:8000], 4000)
    with pytest.raises(InputError, match=r"line\.aiff has a sample rate of 4000"):
        pair(Recipe(), tmp_path, tmp_path, tmp_path / "corpus")
    soundfile.write(tmp_path / "line.aiff", samples[:8000], 8000)
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("words", [(0.1, 0.5, "Halt"), (9, 9.5, "there")], 0, 10))
    grid.save(str(tmp_path / "line.textgrid"), "long_textgrid", includeBlankSpaces=True)
    with pytest.raises(InputError, match=r"line\.textgrid go on to 9\.5 s"):
        pair(Recipe(), tmp_path, tmp_path, tmp_path / "corpus")


def test_training_learns_and_writes_a_pack_that_bakes(work):
    log = kinesic("train", work / "corpus", "-o", work / "pack", "--recipe", work / "recipe.toml")
    totals = [float(line.split("total ")[1].split(";")[0]) for line in log.splitlines() if line.startswith("choices")]
    assert totals[-1] < 0.5 * totals[0]
    assert "Not cleared for commercial use" in (work / "pack" / "MODEL_CARD.md").read_text()
    kinesic("bake", "--pack", work / "pack", "--audio", SAMPLE / "line.ogg", "-o", work / "line.npz")
    assert figures.wrist_speed_m_per_s(Clip.load(work / "line.npz").rotations).mean() > 0.1


def test_tokens_recover_authored_movements():
    timeline, high, low = Timeline(), arm_pose(Hand((0.2, 1.3, 0.25), IN)), arm_pose(Hand((0.3, 1.1, 0.3), UP))
    timeline.move(angles.RIGHT, high, 0.5, 0.6)
    timeline.move(angles.RIGHT, low, 1.5, 0.4)
    tokens = tokenise(timeline.render(3))
    (steps,) = np.nonzero(tokens.events[:, 1])
    paces, left, right = ARM_EVENTS[tokens.events[steps, 1]].T
    assert (left.tolist(), right.tolist()) == ([0, 0], [1, 1])
    np.testing.assert_allclose((3 * steps - 1 + DURATIONS[paces] / 2) / 30, [0.8, 1.7], atol=0.05)
    np.testing.assert_allclose(tokens.goals[-1, angles.RIGHT][:6], low[:6], atol=0.03)
    np.testing.assert_array_equal(tokens.goals[-1, angles.LEFT], REST[angles.LEFT])


def test_the_exported_step_matches_torch(model):
    inputs = example_inputs(model, 5)
    names = ["poses", "logits", *("next_" + name for name in model.state_shapes())]
    exported = CpuGraph(DEFAULT_PACK / "transformer.step.onnx")(names, {k: v.numpy() for k, v in inputs.items()})
    for found, expected in zip(exported, model(*inputs.values()), strict=True):
        np.testing.assert_allclose(found, expected, atol=2e-3)


def test_stepping_with_a_cache_matches_the_whole_sequence(model):
    x = torch.randn(2, 40, model.shape.width, generator=torch.Generator().manual_seed(0))
    caches = [torch.zeros(2, model.shape.past_steps, KEY_SIZE)] * model.shape.layers
    for step, expected in zip(x.unbind(1), model.decoder(x).unbind(1), strict=True):
        context, caches = model.decoder.step(step, caches)
        np.testing.assert_allclose(context, expected, atol=1e-3)


def test_stepping_a_mover_matches_the_whole_sequence(model):
    paces = torch.tensor([[0, 5, 0, 3, 0, 0, 10] + [0] * 15])
    changes = torch.randn(1, 22, 60, generator=torch.Generator().manual_seed(0)) * (paces > 0)[..., None]
    goals, plan, frames = (
        torch.cat([torch.zeros(1, 1, 60), changes.cumsum(1)], 1),
        torch.zeros(1, PLAN_FRAMES - 3, 60),
        [],
    )
    for step in range(22):
        made, plan = model.arm_mover.step(goals[:, step + 1], changes[:, step], paces[:, step], plan)
        frames.append(made)
    np.testing.assert_allclose(torch.cat(frames, 1), model.arm_mover(goals, paces), atol=1e-5)
    np.testing.assert_array_equal(frames[-1][:, -1], goals[:, -1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("speech = []", "speech: .*at least 1"),
        ("[[speech]]\nfiles = []", "files: .*at least 1"),
        (f"seed = {2**64}", "seed"),
        ("[training]\nstep = 5", "training.step"),
        ("seed = ", "cannot read"),
        ('[[clips]]\nsource = "x"', r"sources\.x"),
    ],
)
def test_a_bad_recipe_is_explained(tmp_path, text, message):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        Recipe.read(tmp_path / "recipe.toml")


def test_a_folder_of_other_files_is_never_replaced(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(InputError, match="will not be replaced"), replacing_folder(tmp_path, "corpus.json"):
        pass
    assert (tmp_path / "thesis.txt").read_text() == "mine"


def test_replacing_an_output_drops_its_old_files_and_keeps_the_user_s(tmp_path):
    pack = shutil.copytree(DEFAULT_PACK, tmp_path / "pack")
    for name in ("engines/old.engine", "000007.safetensors", "notes/ratings.json", "manifest.json.meta"):
        (pack / name).parent.mkdir(exist_ok=True)
        (pack / name).write_text("old")
    with replacing_folder(pack, "manifest.json") as scratch:
        for name in ("manifest.json", "MODEL_CARD.md"):
            (scratch / name).write_text("new")
    assert {path.name: path.read_text() for path in tmp_path.rglob("*") if path.is_file()} == {
        "manifest.json": "new",
        "MODEL_CARD.md": "new",
        "ratings.json": "old",
        "manifest.json.meta": "old",
    }
