"""The Unity package, compiled against the declarations in unity/ and run through their stand-in for the player loop."""

import contextlib
import json
import re
import runpy
import socket
import subprocess
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from csharp_probe import HERE, PACKAGE, command_for, compile_assembly
from probe_driver import Probe
from probe_rigs import FROM_GLTF, SEATED, Body, load, random_pose
from probe_stage import RATE, Stage, timed_clip, timed_pcm
from sample_avatars import AVATARS

import kinesic
from kinesic.avatar import Avatar
from kinesic.clip import Clip
from kinesic.timing import Cue, Word

SELF_TEST = runpy.run_path(PACKAGE / "SelfTest~/run.py")


@pytest.fixture(scope="module")
def scenes(build):
    folder = Path(build("csharp")[-1]).parent
    built = [folder / "Kinesic.Core.dll"]
    # In this order, the runtime cannot lean on the editor's API, which a build does not have.
    for name, sources in {
        "UnityEngine": [HERE / "unity/UnityEngine"],
        "Kinesic": [PACKAGE / "Runtime"],
        "UnityEditor": [HERE / "unity/UnityEditor"],
        "Kinesic.Editor": [PACKAGE / "Editor", PACKAGE / "Samples~", PACKAGE / "SelfTest~"],
    }.items():
        built.append(compile_assembly(folder / f"{name}.dll", sources, built))
    return command_for(compile_assembly(folder / "Scenes.dll", [HERE / "unity/Scenes"], built, for_unity=False))


@pytest.fixture
def project(tmp_path):
    SELF_TEST["make_project"](tmp_path)
    (tmp_path / "Assets/Resources/Kinesic/gate").mkdir()
    clip = timed_clip(3, [Word("Halt!", 0, 0.5), Word("止まれ", 2.9, 3)], [Cue("stop", 0.4)])
    (tmp_path / "Assets/Resources/Kinesic/gate/timed.kinesic").write_bytes(clip)
    return tmp_path


@pytest.fixture
def play(scenes, project):
    def run(scene, *arguments, log=()):
        result = subprocess.run([*scenes, scene, *map(str, arguments)], cwd=project, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        found = json.loads(result.stdout)
        if log is not None:
            assert len(found["log"]) == len(log) and all(map(re.search, log, found["log"])), found["log"]
        return found

    return run


@pytest.fixture
def core(build):
    with Probe(build("csharp"), "unity") as probe:
        yield probe


def test_the_package_is_complete():
    files = [path for path in PACKAGE.rglob("*") if "SelfTest~" not in path.parts and not path.name.endswith("~")]
    metas = {path for path in files if path.suffix == ".meta"}
    assert metas == {Path(f"{path}.meta") for path in set(files) - metas}, "run scripts/unity_metas.py"
    assert len({re.search(r"guid: [0-9a-f]{32}\n", meta.read_text())[0] for meta in metas}) == len(metas)
    package = json.loads((PACKAGE / "package.json").read_text())
    assert package["version"] == kinesic.__version__
    assert {PACKAGE / sample["path"] for sample in package["samples"]} == set(PACKAGE.glob("Samples~/*/"))


def test_baked_lines_follow_their_recording_and_every_kind_of_pause(play, project):
    (project / "Assets/Resources/pointer.kinesic").write_text("version https://git-lfs")
    found = play("BakedLinesFollowTheirRecording", log=["error: .*pointer.kinesic: it is not a .kinesic clip"])
    assert found["events"] == ["gate/timed", "Halt!", "stop", "止まれ", "Finished"]


@pytest.mark.parametrize(
    "scene", ["SwitchingOffGivesThePoseBack", "TheHeadTurnsToATargetBetweenLines", "TheBakedSamplesPlay"]
)
def test_with_no_daemon(play, scene):
    play(scene)


def test_a_model_may_come_late_and_be_replaced(play):
    play("AModelMayComeLateAndBeReplaced", log=["error: .*Holder cannot gesture.*Humanoid"] * 3)


@pytest.mark.parametrize("name", [AVATARS[0], AVATARS[1], AVATARS[5]])
def test_the_component_poses_a_seated_rig_as_the_core_does(play, project, core, shared_data, name):
    rig = Avatar.load(shared_data / "avatars" / name).rig
    body = Body.of(rig.skeleton, rig.nodes)
    seated = body.posed(SEATED)
    Clip(np.tile(random_pose(np.random.default_rng(1)), (90, 1, 1))).save(
        path := project / "Assets/Resources/Kinesic/still.kinesic"
    )
    # In centimetres under a scaled root, as FBX files often come.
    scales = np.where(np.array(body.parents) < 0, 0.01, 1)
    rest, base = (each.transforms("unity") for each in (body, seated))
    for transforms in (rest, base):
        transforms[scales == 1, :3] *= 100
    thumbs = {"ThumbMetacarpal": "ThumbProximal", "ThumbProximal": "ThumbIntermediate"}
    names = {n: re.sub("|".join(thumbs), lambda m: thumbs[m[0]], b[0].upper() + b[1:]) for b, n in body.nodes.items()}
    nodes = [
        {"Parent": parent, "Bone": names.get(n), "Rest": rest[n].tolist(), "Base": base[n].tolist(), "Scale": scales[n]}
        for n, parent in enumerate(body.parents)
    ]
    (project / "rig.json").write_text(json.dumps(nodes))
    found, posed = play("ARealRig"), load(core, body)(Clip.load(path).rotations[0], seated)
    for when, expected in {"animated": posed, "culled": posed, "afterwards": seated}.items():
        assert np.abs(found[when] @ FROM_GLTF["unity"] - expected.positions).max() < 1e-4, when
    assert found["allocated"] == 0


@pytest.mark.parametrize(
    "scene",
    [
        "ARecordingIsHeardWholeThroughAPauseAndAHitch",
        "PlayAndStopOverAndOver",
        "TheScenesConnectionReplacesTheAutomaticOne",
    ],
)
def test_with_the_daemon(play, daemon, scene):
    play(scene, f"{daemon.url}/{scene}")


def test_pushed_audio_follows_a_baked_line_and_is_resampled_cleanly(play, daemon):
    sound = np.array(play("PushedAudioFollowsABakedLine", daemon.url)["sound"])
    # On a busy machine the line may wait for frames, so judge the longest stretch.
    pieces = np.split(sound, np.flatnonzero((sound[1:] == 0) & (sound[:-1] == 0)))
    assert sum(len(piece) for piece in pieces if len(piece) > 9) == pytest.approx(RATE, abs=50)
    tone = max(pieces, key=len)[50:-50]
    phases = 2 * np.pi * 3000 * np.arange(len(tone)) / RATE
    fit, [residue], *_ = np.linalg.lstsq(np.stack([np.sin(phases), np.cos(phases)], 1), tone)
    assert np.hypot(*fit) == pytest.approx(16000 / 32767, rel=0.01) and residue < 1e-5 * (tone**2).sum()


def test_mistakes_fail_lines_at_once_and_say_why(play, daemon):
    log = ["tcp://.* is not the daemon's address", "no connection", "Cannot start .*nowhere", "no connection"]
    play("MistakesFailLinesAtOnceAndSayWhy", daemon.http_url, log=log)


def test_the_self_test_passes_on_the_declarations(play, monkeypatch):
    monkeypatch.setenv("KINESIC_EXECUTABLE", SELF_TEST["executable"]())
    play("TheSelfTest", log=["Kinesic self-test passed"])


def test_the_window_starts_a_daemon_previews_a_line_and_stops_it(play):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    log = play("TheWindowStartsADaemonAndPreviews", SELF_TEST["executable"](), port, log=None)["log"]
    assert not [message for message in log if message.startswith("error")]


def test_a_shipped_daemon_is_restarted_and_does_not_outlive_a_crashed_game(scenes, project):
    command = [*scenes, "AShippedDaemon", SELF_TEST["executable"]()]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as game:
        try:
            assert game.stdout.readline() == "connected\n"
            [first] = psutil.Process(game.pid).children()
            assert "sesame" not in " ".join(first.cmdline())
            first.kill()
            assert game.stdout.readline() == "connected\n"
            [second] = psutil.Process(game.pid).children()
        finally:
            game.kill()
    deadline_s = time.monotonic() + 30
    with contextlib.suppress(psutil.NoSuchProcess):
        while second.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline_s, second.kill()
            time.sleep(0.1)


@pytest.mark.parametrize(
    ("typed", "scene", "meant"),
    [
        (" localhost ", "", "ws://127.0.0.1:7447/"),
        ("192.168.1.20:8000/town", "", "ws://192.168.1.20:8000/town"),
        ("http://127.0.0.1:7447/#token=a", "the inn?", "ws://127.0.0.1:7447/the%20inn%3F"),
        ("WSS://example.test", "", "wss://example.test/"),
        ("[::1]", "", "ws://[::1]:7447/"),
        ("", "", None),
        ("ws://", "", None),
        ("127.0.0.1:99999", "", None),
    ],
)
def test_addresses_as_people_type_them(core, typed, scene, meant):
    assert core("address", typed.encode(), scene.encode()).get("address") == (meant and [meant])


@pytest.mark.parametrize("claims_after_s", [0, 0.3])
def test_a_character_with_no_audio_follows_whoever_plays_the_voice(core, engine, claims_after_s):
    stage = Stage(core, engine)
    core("character", "mime", 1, 0, 0)
    other, data = stage.world.join("mime", frames=False, audio=False), timed_pcm(0, 3)
    stage.run(0.1)
    other.send("say", line="theirs", audio_bytes=len(data), encoding="pcm16", sample_rate=RATE)
    other.upload("theirs", data)
    origin_s = stage.now_s + 0.4
    if claims_after_s:
        stage.run(claims_after_s)
    other.send("clock", line="theirs", position_s=stage.now_s - origin_s)
    stage.run(1.1 - claims_after_s)
    assert max(abs(frame.pose_s - (frame.at_s - origin_s)) for frame in stage.run(1)) < 1 / 30
    other.send("clock", line="theirs", position_s=(paused_s := stage.now_s - origin_s), paused=True)
    assert stage.run(1)[-1].pose_s == pytest.approx(paused_s, abs=0.07)
    assert not stage.sound().any()
