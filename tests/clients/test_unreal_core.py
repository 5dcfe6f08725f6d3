"""What only the C++ core has: bone presets, a voice that the mixer pulls, and a fuzzer under the sanitizers."""

import json
from pathlib import Path

import numpy as np
import pytest
from probe_driver import Probe
from probe_stage import BLOCK, FRAME_S, RATE, Stage, timed_clip, timed_pcm, timed_poses
from sample_avatars import AVATARS

from kinesic import protocol
from kinesic.avatar import Avatar
from kinesic.humanoid import BONES
from kinesic.rig.mapping import map_bones
from kinesic.rig.skeleton import Skeleton
from kinesic.timing import Cue, Word

CONFORMANCE = Path(__file__).parents[1] / "conformance"
PRESETS = ["Auto", "Manny", "MetaHuman", "UE4Mannequin", "Mixamo", "CharacterCreator", "Biped", "VRoid"]
LOOKED_FOR = [bone for bone in BONES if not bone.endswith(("Eye", "jaw", "LowerLeg", "Foot", "Toes"))]


@pytest.fixture
def probe(build):
    with Probe(build("cpp"), "unreal") as running:
        yield running


def mapped(probe, names, preset="Auto"):
    nodes = probe("map", PRESETS.index(preset), *(name.encode() for name in names))["nodes"]
    return {bone: names[int(node)] for bone, node in zip(BONES, nodes, strict=True) if node != "-1"}


def skeleton(trunk, neck, sides, limbs, fingers, joints="123", extras=()):
    """`trunk` runs from the hips and `neck` to the head. `limbs` are the thigh and the arm, with * for the side."""
    names, parents = [], []

    def chain(parent, links):
        for name in links:
            parents.append(parent)
            parent = len(names)
            names.append(name)
        return parent

    chain(-1, ["root", *extras])
    chest = chain(0, trunk.split())
    chain(chest, neck.split())
    for side in sides:
        thigh, *arm = limbs.replace("*", side).split()
        chain(names.index(trunk.split()[0]), [thigh])
        hand = chain(chest, arm)
        for finger in fingers.replace("*", side).split():
            chain(hand, [finger.replace("#", joint) for joint in joints])
    return Skeleton.from_offsets(tuple(names), tuple(parents), np.tile([0.0, 1, 0], (len(names), 1)))


def mannequin(vertebrae, neck):
    return skeleton(
        "pelvis " + " ".join(f"spine_0{number + 1}" for number in range(vertebrae)),
        neck,
        "lr",
        "thigh_* clavicle_* upperarm_* lowerarm_* hand_*",
        "thumb_0#_* index_0#_* middle_0#_* ring_0#_* pinky_0#_*",
        extras=["ik_hand_root", "ik_hand_l", "ik_hand_r", "upperarm_twist_01_l", "index_metacarpal_l"],
    )


RIGS = {
    "Manny": mannequin(5, "neck_01 neck_02 head"),
    "MetaHuman": mannequin(5, "neck_01 neck_02 head FACIAL_C_Forehead"),
    "UE4Mannequin": mannequin(3, "neck_01 head"),
    "Mixamo": skeleton(
        "mixamorig_Hips mixamorig_Spine mixamorig_Spine1 mixamorig_Spine2",
        "mixamorig_Neck mixamorig_Head mixamorig_HeadTop_End",
        ["mixamorig_Left", "mixamorig_Right"],
        "*UpLeg *Shoulder *Arm *ForeArm *Hand",
        "*HandThumb# *HandIndex# *HandMiddle# *HandRing# *HandPinky#",
        "1234",
    ),
    "CharacterCreator": skeleton(
        "CC_Base_Hip CC_Base_Waist CC_Base_Spine01 CC_Base_Spine02",
        "CC_Base_NeckTwist01 CC_Base_NeckTwist02 CC_Base_Head",
        ["CC_Base_L_", "CC_Base_R_"],
        "*Thigh *Clavicle *Upperarm *Forearm *Hand",
        "*Thumb# *Index# *Mid# *Ring# *Pinky#",
        extras=["CC_Base_L_UpperarmTwist01", "CC_Base_L_IndexToe1"],
    ),
    "VRoid": skeleton(
        "J_Bip_C_Hips J_Bip_C_Spine J_Bip_C_Chest J_Bip_C_UpperChest",
        "J_Bip_C_Neck J_Bip_C_Head",
        ["J_Bip_L_", "J_Bip_R_"],
        "*UpperLeg *Shoulder *UpperArm *LowerArm *Hand",
        "*Thumb# *Index# *Middle# *Ring# *Little#",
    ),
}


@pytest.mark.parametrize("preset", RIGS)
def test_presets_find_what_python_finds(probe, preset):
    names, nodes = RIGS[preset].names, map_bones(RIGS[preset])
    assert mapped(probe, names) == mapped(probe, names, preset) == {bone: names[nodes[bone]] for bone in LOOKED_FOR}


@pytest.mark.parametrize("name", AVATARS[:5])
def test_presets_on_real_rigs_as_unreal_imports_them(probe, shared_data, name):
    rig = Avatar.load(shared_data / "avatars" / name).rig
    names = [name.replace(" ", "-").replace(":", "_") for name in rig.skeleton.names]
    expected = {bone: names[node] for bone, node in rig.nodes.items() if bone in LOOKED_FOR}
    assert mapped(probe, names) == expected


def relay(probe, pcm16, rate):
    """A second of speech, all at once."""
    line = {"character": "guard", "line": "a"}
    rotations = protocol.encode_frames(timed_poses(np.arange(30) / 30))
    probe.begin().receive(
        {"type": "started", **line, "kind": "speech", "sample_rate": rate},
        {"type": "frames", **line, "index": 0, "rotations": rotations, "sample": 0, "audio": pcm16, "last": True},
    )


def listen(probe, blocks):
    return np.concatenate([(probe.pull(BLOCK), probe.tick(BLOCK / RATE))[0] for _ in range(blocks)])


@pytest.mark.parametrize("rate", [8000, 22050, 44100, 96000])
def test_any_rate_is_played_at_48_khz(probe, rate):
    def tone(at_rate):
        return 20000 * np.cos(2 * np.pi * 1000 * np.arange(at_rate) / at_rate)

    relay(probe, tone(rate).astype("<i2").tobytes(), rate)
    sound = np.trim_zeros(listen(probe, 60))
    assert len(sound) == RATE and np.abs(sound - tone(RATE))[50:-50].max() < 200


def test_a_voice_that_starts_late_loses_no_sound(probe):
    relay(probe, timed_pcm(0, 1), RATE)
    early_s = [probe.tick(0.02).position_s for _ in range(12)]
    assert early_s[-1] > 0.1 and np.trim_zeros(listen(probe, 60)).tobytes() == timed_pcm(0, 1)


def test_a_voice_that_the_mixer_drops_does_not_hang_the_line(probe):
    relay(probe, timed_pcm(0, 1), RATE)
    listen(probe, 20)
    for _ in range(60):
        probe.tick(0.02)
    assert probe.endings() == {"a": "finished"}


def test_an_interruption_does_not_click(probe):
    relay(probe, np.full(RATE, 20000, "<i2").tobytes(), RATE)
    before = listen(probe, 20)
    probe("interrupt")
    after = listen(probe, 2)
    assert before[-1] == 20000 and np.abs(np.diff(after, prepend=before[-1])).max() < 500 and not after[BLOCK:].any()


def test_a_slow_socket_thread_on_top_of_a_jittery_network_leaves_no_gap(probe, engine):
    stage = Stage(probe, engine, fps=30, jitter_s=0.05 + 1 / 30)
    stage.say(0, 2)
    stage.say(2, 5)
    stage.run(6)
    assert np.trim_zeros(stage.sound()).tobytes() == timed_pcm(0, 5)


class Voice:
    """Another program, which says lines for a probe that is told to play no audio, and reports where it is."""

    def __init__(self, probe, engine, **network):
        self.stage = Stage(probe, engine, **network)
        probe("character", "mime", 1, 0, 0)
        self.client = self.stage.world.join("mime", frames=False, audio=False)
        self.stage.run(0.2)
        self.origin_s = None

    def say(self, line, start_s, end_s):
        data, self.stage.offsets_s[line] = timed_pcm(start_s, end_s), start_s
        self.client.send("say", line=line, audio_bytes=len(data), encoding="pcm16", sample_rate=RATE)
        self.client.upload(line, data)

    def report(self, position_s, line="a", paused=False):
        self.origin_s = self.stage.now_s - position_s - self.stage.offsets_s[line]
        self.client.send("clock", line=line, position_s=position_s, paused=paused)

    def error_s(self, seconds):
        return max(abs(frame.pose_s - (frame.at_s - self.origin_s)) for frame in self.stage.run(seconds))


@pytest.mark.parametrize(("fps", "jitter_s"), [(30, 0), (144, 0), (60, 0.05)])
def test_with_no_audio_it_follows_the_program_that_plays_the_voice(probe, engine, fps, jitter_s):
    """A relayed clock is late by its own way here, which no client can know."""
    voice = Voice(probe, engine, fps=fps, jitter_s=jitter_s)
    stage, within_s = voice.stage, FRAME_S + jitter_s
    voice.say("a", 0, 3)
    voice.say("b", 3, 4.5)
    stage.run(0.2)
    voice.report(-0.1)
    stage.run(0.6)
    first = len(stage.shown)
    assert voice.error_s(0.8) < within_s
    voice.report(paused_s := stage.now_s - voice.origin_s, paused=True)
    assert stage.run(0.7)[-1].pose_s == pytest.approx(paused_s, abs=within_s + FRAME_S)
    voice.report(paused_s)
    stage.run(0.3)
    assert voice.error_s(voice.origin_s + 2.9 - stage.now_s) < within_s
    voice.report(stage.now_s - voice.origin_s - 3, "b")
    assert voice.error_s(1.4) < within_s
    assert np.diff([frame.pose_s for frame in stage.shown[first:]]).min() > -1e-4
    assert {frame.state.weight for frame in stage.shown[first:]} == {1}
    stage.run(0.5)
    assert probe.endings() == {"a": "finished", "b": "finished"}
    assert not stage.sound().any() and not probe.asked("clock")


def test_a_followed_voice_runs_on_through_the_games_pause(probe, engine):
    voice = Voice(probe, engine)
    voice.say("a", 0, 3)
    voice.report(0)
    voice.stage.run(0.5)
    voice.stage.pause(True)
    assert len({frame.pose_s for frame in voice.stage.run(0.8)}) == 1
    voice.stage.pause(False)
    assert np.diff([frame.pose_s for frame in voice.stage.run(0.3)]).max() < 0.15, "it eases back in"
    assert voice.error_s(0.5) < FRAME_S


def test_with_no_audio_and_no_other_player_it_keeps_the_clock_itself(probe, engine):
    voice = Voice(probe, engine)
    voice.say("a", 0, 2)
    voice.stage.run(1)
    voice.stage.pause(True)
    voice.stage.run(2)
    assert not voice.client.got("ended")
    voice.stage.pause(False)
    voice.stage.run(1.5)
    assert probe.endings() == {"a": "finished"} and not voice.stage.sound().any()


def test_a_line_that_skips_to_its_end_after_a_pause_does_not_leave_the_daemon_waiting(probe, engine):
    stage = Stage(probe, engine)
    line = stage.say(0, 1)
    start_s = stage.now_s
    stage.host = lambda: min(stage.now_s - start_s, 0.85)
    stage.run(0.85)
    stage.pause(True)
    stage.run(0.5)
    assert stage.got("frames")[-1]["last"] and not stage.got("ended")
    stage.pause(False)
    probe("host", 1.5)
    stage.host = None
    stage.run(0.5)
    assert probe.endings() == {line: "finished"}
    assert [item["reason"] for item in stage.got("ended")] == ["finished"]


def test_damaged_messages_under_the_sanitizers(probe):
    for name in ("play_follows", "play_interrupted", "play_gap", "play_unusual"):
        data, steps = (CONFORMANCE / f"{name}.msgpack").read_bytes(), (CONFORMANCE / f"{name}.json").read_bytes()
        messages = [data[step["offset"] :][: step["size"]] for step in json.loads(steps)["steps"] if "size" in step]
        assert min(map(int, probe("fuzz", 500, *messages)["fuzzed"])) > 200


def test_damaged_clips_under_the_sanitizers(probe):
    clip = timed_clip(0.3, (Word("Halt!", 0.1, 0.2), Word("止まれ", 0.2, 0.3)), (Cue("stop", 0.1),))
    assert min(map(int, probe("fuzz", 10_000, clip)["fuzzed"])) > 1000
