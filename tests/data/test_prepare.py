import json
import shutil
import tracemalloc

import numpy as np
import pytest
import soundfile
from PIL import Image

from kinesic import quat
from kinesic.clip import Clip
from kinesic.errors import InputError
from kinesic.timing import Word
from kinesic_server import angles
from kinesic_server.baking.transcripts import read_words
from kinesic_server.cli import main
from kinesic_server.pack import DEFAULT_PACK, Source
from kinesic_training import figures
from kinesic_training.corpus import Corpus
from kinesic_training.pairing.pair import Pairer
from kinesic_training.preparing import sheet
from kinesic_training.preparing.body import conform
from kinesic_training.preparing.prepare import Options, prepare
from kinesic_training.recipe import Recipe

WORDS = [Word("Well,", 0.0, 0.5), Word("hello.", 0.5, 1.25)]
TEXTGRID = """File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n2\n<exists>\n1\n"IntervalTier"\n"words"\n0\n2\n3
0\n0.5\n"Well,"\n0.5\n1.25\n"hello."\n1.25\n2\n""\n"""


@pytest.fixture
def run(studio, tmp_path, monkeypatch):
    """Prepares the studio's folder, without the time that drawing takes. Gives the takes by name, and the report."""
    monkeypatch.setattr(sheet, "draw", lambda corpus: Image.new("RGB", (1, 1)))

    def prepared(folder=studio.folder, **options):
        corpus = prepare(folder, tmp_path / "corpus", Options(**options), lambda line: None)
        report = json.loads((corpus.folder / "report.json").read_text())
        return {take.name: take for take in corpus}, report | {"sources": corpus.index.sources}

    return prepared


def splits(takes):
    return {name: take.split for name, take in takes.items()}


def test_the_command_on_a_plain_folder(studio, tmp_path, capsys):
    studio.take("Día 1/Greeting.BVH", "Día 1/greeting.flac", seconds=13)
    shutil.copy(DEFAULT_PACK.with_name("sample") / "line.txt", studio.path("Día 1/greeting.txt"))
    studio.take("wave.glb", number=1)
    studio.openpose("json/video", studio.poses(2), step=6)
    studio.audio("video.wav", 2)
    studio.path("._wave.bvh").write_text("resource fork")
    arguments = ["prepare", str(studio.folder), "-o", str(tmp_path / "corpus"), "--test", "WAV*"]
    with pytest.raises(SystemExit, match="0"):
        main([*arguments, "--licence", "ours", "--commercial"])
    said, corpus = capsys.readouterr().out, Corpus.open(tmp_path / "corpus")
    assert "3 takes, 0.3 minutes" in said and "aligned to the audio" in said and "0 skipped" in said
    assert corpus.index.sources == [Source(name="recordings", licence="ours", commercial_use=True)]
    greeting, _, wave = corpus
    assert (greeting.split, wave.split) == ("train", "test")
    assert len(greeting.poses) == len(greeting.prosody) == 390 and len(greeting.samples) == 13 * 16000
    assert greeting.words[0].start_s < 0.4 and 12 < greeting.words[-1].end_s <= 13
    for take, truth in ((greeting, studio.poses(0, 13)), (wave, studio.poses(1))):
        assert np.allclose(*(angles.arms(poses)[..., angles.ELBOW :] for poses in (take.poses, truth)), atol=0.01)
    rows = np.asarray(Image.open(tmp_path / "corpus" / "contact_sheet.png")).reshape(3, 200, 8, 200, 3)
    assert (rows[:, 40:].std(axis=(1, 3)).max(axis=-1) > 10).all(), "every cell shows a figure"


def test_trinity(studio, run):
    for number, (part, name) in enumerate([("Training_data", "Recording_001"), ("Test_data", "TestSeq001")]):
        studio.take(f"{part}/Motion/{name}.bvh", f"{part}/Audio/{name}.wav", number)
        words = [{"start_time": f"{w.start_s:g}s", "end_time": f"{w.end_s:.3f}s", "word": w.text} for w in WORDS]
        segments = [{"alternatives": [{"confidence": 0.9, "words": [word]}]} for word in words]
        studio.path(f"{part}/Transcripts/{name}.json").write_text(json.dumps(segments))
    takes, report = run()
    assert splits(takes) == {"Recording_001": "train", "TestSeq001": "test"}
    assert all(take.words == WORDS for take in takes.values())
    assert [source.name for source in report["sources"]] == ["Trinity Speech-Gesture"]


def test_genea_keeps_its_split_and_its_licence(studio, run):
    names = ["trn_2023_v0_000_main-agent", "trn_2023_v0_000_interloctr", "val_2022_v1_003"]
    for number, name in enumerate(names):
        studio.take(f"{name[:3]}/bvh/{name}.bvh", f"{name[:3]}/wav/{name}.wav", number)
        studio.path(f"{name[:3]}/tsv/{name}.tsv").write_text("0\t0.4\tOh,\n0.4\t0.6\t#\n0.6\t0.7\n0.7\t1.9\tyou know\n")
    takes, report = run(source=Source(name="mine", licence="MIT", commercial_use=True))
    assert [takes[name].split for name in names] == ["train", "train", "validation"]
    first, second, third = takes[names[0]].words
    assert (first.text, second.text, third.text) == ("Oh,", "you", "know")
    assert 0.69 <= second.start_s < third.start_s < third.end_s <= 1.91
    assert [(source.licence, source.commercial_use) for source in report["sources"]] == [("CC BY-NC 4.0", False)]
    takes, _ = run(held_out={"test": ["*main-agent"]})
    assert [takes[name].split for name in names] == ["test", "test", "train"], "a conversation stays together"


def test_beat_takes_words_from_textgrids_alone(studio, run):
    for number, name in enumerate(["1_wayne_0_1_1", "1_wayne_0_2_2", "1_wayne_1_1_1"]):
        studio.take(f"1/{name}.bvh", number=number)
        studio.path(f"1/{name}.json").write_text('{"names": ["browDownLeft"], "frames": []}')
        studio.path(f"1/{name}.txt").write_text("01_beat_align\t0.0\t1.0\t1.0\t0.1")
    studio.path("1/1_wayne_0_1_1.TextGrid").write_text(TEXTGRID)
    studio.path("train_test_split.csv").write_text(
        "id,type\n1_wayne_0_1_1,val\n1_wayne_0_2_2,additional\n1_wayne_1_1_1,test"
    )
    takes, _ = run()
    assert [(take.split, take.words) for take in takes.values()] == [("validation", WORDS), ("train", []), ("test", [])]


def test_zeroeggs_is_synchronised_by_its_timecodes(studio, run):
    for name in ("005_Neutral_4", "005_Neutral_4_mirror"):
        studio.motion(f"original/{name}.bvh", studio.poses(0, 4))
    studio.audio("original/005_Neutral_4.wav", seconds=9)
    studio.take("clean/005_Neutral_4_x_0_9.bvh", number=1)
    studio.take("clean/006_Sad_0_x_1_0.bvh", number=2)
    times = "005_Neutral_4.wav,09:59:58:15  ,10:00:00:30,10:00:01:30,10:00:03:30"
    studio.path("info.csv").write_text(
        "audio_filename,audio_start_time,anim_start_time,acting_start_time,acting_end_time,anim_bvh,validation\n"
        f"{times},005_Neutral_4.bvh,FALSE\n{times},005_Neutral_4_mirror.bvh,TRUE\n"
    )
    takes, report = run()
    assert [take.split for take in takes.values()] == ["validation"] * 3 + ["train"] and not report["skipped"]
    take, (samples, rate) = run(studio.folder / "original")[0]["005_Neutral_4"], studio.speech()
    assert np.allclose(take.poses[:, 50], studio.poses(0, 4)[30:90, 50], atol=0.01)
    expected = np.interp(3 + np.arange(32000) / 16000, np.arange(len(samples)) / rate, samples)
    assert np.corrcoef(take.samples, expected)[0, 1] > 0.9


def test_openpose(studio, run):
    pixels = studio.openpose("json/talk_2", studio.poses(0), step=2, lost=[10])
    studio.audio("talk_2.wav")
    takes, report = run()
    take = takes["talk_2"]
    assert take.poses.shape == (0, 75) and report["takes"][0]["keypoint_fps"] == 30
    assert np.argwhere(np.isnan(take.keypoints[..., 0])).tolist() == [[9, 4], [10, 4], [11, 4]]
    assert np.nanmax(np.abs(take.keypoints - pixels)[::2]) < 0.01
    assert np.allclose(run(keypoint_fps=40)[0]["talk_2"].keypoints[30], pixels[40], atol=0.01)


def test_bad_takes_are_skipped_by_name(studio, run):
    for number, name in enumerate(["good", "cut", "silent", "slow", "words", "mute", "shaking"]):
        studio.take(f"{name}.bvh", number=number)
    studio.audio("good.wav", seconds=2.5)
    studio.path("cut.bvh").write_bytes(studio.path("cut.bvh").read_bytes()[:-9000])
    soundfile.write(studio.path("silent.wav"), np.zeros(32000), 16000)
    studio.audio("slow.wav", seconds=8)
    studio.path("words.tsv").write_text("0\t0.5\tone\n11\t12\ttwo\n")
    studio.path("mute.wav").rename(studio.path("orphan.wav"))
    studio.motion("shaking.bvh", np.random.default_rng(0).normal(0, 0.5, (60, 75)))
    takes, report = run()
    assert list(takes) == ["good"] and (report["takes"][0]["motion_s"], report["takes"][0]["audio_s"]) == (2, 2.5)
    causes = {"cut": "promises 60 frames", "silent": "silent", "slow": "frame rate", "words": "past the end"}
    causes |= {"mute.bvh": "no audio", "orphan.wav": "no motion", "shaking": "jump"}
    assert report["skipped"].keys() == causes.keys()
    assert all(cause in report["skipped"][name] for name, cause in causes.items())


def test_namesakes_keep_to_their_own_folders(studio, run):
    studio.take("monday/take.bvh")
    studio.motion("monday/take.glb", studio.poses(0))
    studio.take("tuesday/mocap/take.bvh", "tuesday/sound/take.wav", 1)
    studio.path("tuesday/take.TextGrid").write_text(TEXTGRID)
    studio.motion("friday/take.bvh", studio.poses(2))
    takes, report = run()
    assert {name: take.words for name, take in takes.items()} == {"monday/take": [], "tuesday/mocap/take": WORDS}
    assert set(report["skipped"]) == {"friday/take.bvh", "monday/take.glb"}


def test_the_split_is_by_take_and_memory_does_not_grow(studio, run, tmp_path):
    def peak():
        tracemalloc.start()
        prepare(studio.folder, tmp_path / "corpus", Options(), lambda line: None)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peaks = []
    for count in (2, 20):
        for number in range(count):
            studio.motion(f"{number}.npz", studio.poses(0, 6))
            studio.audio(f"{number}.wav", number // 2, 6)
        peaks.append(min(peak(), peak()))  # One of Python's own tables may grow during either.
    assert peaks[1] < 1.3 * peaks[0]
    chosen = {entry.name: entry.split for entry in Corpus.open(tmp_path / "corpus").entries}
    assert sorted(chosen.values()) == ["test"] * 2 + ["train"] * 16 + ["validation"] * 2
    assert all(chosen[str(number)] == chosen[str(number + 1)] for number in range(0, 20, 2)), "the same audio"
    assert splits(run(seed=1)[0]) != chosen


def test_nothing_is_lost_to_a_mistake(studio, run):
    studio.take("take.bvh")
    with pytest.raises(InputError, match="no take matches 'tkae'"):
        run(held_out={"test": ["tkae"]})
    studio.path("theirs/corpus.json").write_text('{"another": "program"}')
    with pytest.raises(InputError, match="will not be replaced"):
        prepare(studio.folder, studio.path("theirs"), Options(), print)
    with pytest.raises(InputError, match="would replace the recordings"):
        prepare(studio.folder, studio.folder, Options(), print)
    assert studio.path("take.bvh").exists()


def test_where_the_performer_faces_and_a_glitch_make_no_difference(studio):
    rotations = angles.to_rotations(studio.poses(0, 6))
    clean = conform(Clip(rotations))
    rotations[:, 0] = quat.from_rotvec(np.array([0, 3.0, 0]))
    rotations[70] = rotations[0] = angles.to_rotations(np.zeros(75))
    found = conform(Clip(rotations))
    assert not len(clean.glitches) and {0, 70} <= set(found.glitches)
    assert np.abs(found.poses - clean.poses).max() < 0.2 and np.abs(found.poses - clean.poses).mean() < 0.002


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", 'Start\tEnd\tWord\r\n0,0\t0,5\t"Well,"\r\n\t\t\r\n0,5\t1,25\thello. \r\n'.encode("utf-16")),
        (
            "a.json",
            b'{"results": [{"alternatives": [{}]}, {"alternatives": [{"words": [{"endOffset": "0.5s", "word": "Well,"},'
            b'{"startTime": "0.500s", "endTime": "1.250s", "word": "hello."}]}]}]}',
        ),
    ],
    ids=["Excel", "Google"],
)
def test_transcripts_as_they_are_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_words(tmp_path / name) == WORDS


def test_pair_reads_gltf_as_it_reads_bvh(studio):
    for number in range(3):
        for suffix in ("bvh", "glb"):
            studio.motion(f"{suffix}/{number}.{suffix}", studio.poses(number, 13))
    from_bvh, from_glb = (Pairer(Recipe(), studio.folder / suffix).graph for suffix in ("bvh", "glb"))
    assert len(from_glb.first) == len(from_bvh.first) > 10


def test_real_recordings(shared_data, run):
    takes, report = run(shared_data / "noncommercial")
    assert {source.name for source in report["sources"]} == {"BEAT", "ZeroEGGS"}
    # Mean wrist speeds, as a script with none of Kinesic's code measures them in the original files.
    expected = {"067_Speech_2_x_1_0": 0.48, "2_scott_0_1_1": 0.53, "2_scott_0_2_2": 0.32, "4_lawrence_0_6_6": 0.27}
    speeds = {name: figures.wrist_speed_m_per_s(angles.to_rotations(take.poses)).mean() for name, take in takes.items()}
    assert speeds == pytest.approx(expected, abs=0.03)
    assert [len(take.words) for take in takes.values()] == [0, 199, 201, 0]
    assert report["takes"][3]["unmapped_bones"] == ["upperChest", "fingers"]


def test_every_sample_format_loads_or_is_no_humanoid(shared_data, studio, run):
    for path in (shared_data / "formats").glob("bvh/*/*.bvh"):
        shutil.copy(path, studio.path(path.name))
        seconds = 1 if path.stem == "rotation_first_root" else Clip.load(path).duration_s
        studio.audio(path.stem + ".wav", seconds=seconds)
    takes, report = run()
    assert "if this is a humanoid" in report["skipped"].pop("rotation_first_root")
    assert {"dab", "jump", "jumping_jacks", "pirouette"} <= takes.keys() and all(
        "a take needs 1 s" in reason for reason in report["skipped"].values()
    )
