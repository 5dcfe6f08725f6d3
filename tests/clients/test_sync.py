import math

import numpy as np
import pytest
from probe_rigs import Body, load
from probe_stage import BLOCK, FRAME_S, RATE, Stage, time_of, timed_clip, timed_pcm

from kinesic import quat
from kinesic.clip import Clip
from kinesic.formats import compact
from kinesic.timing import Cue, Word


def assert_in_step(shown):
    heard = [frame for frame in shown if frame.heard_s is not None]
    assert len(heard) > 10
    # A line's last frame is held for the frame of audio that it covers.
    assert max(abs(frame.pose_s - frame.heard_s) for frame in heard[:-6]) < FRAME_S
    assert np.diff([frame.pose_s for frame in shown if frame.state.line]).min() > -1e-4


def assert_all_heard(stage, end_s, pieces=1):
    """Every sample once, in order."""
    sound = stage.sound()
    assert sound[sound != 0].tobytes() == timed_pcm(0, end_s)
    assert (np.diff((sound != 0).astype(int)) == 1).sum() == pieces


@pytest.mark.parametrize("fps", [30, 60, 72, 90, 144])
def test_poses_stay_with_a_stepping_clock_over_a_jittery_network(probe, engine, fps):
    stage = Stage(probe, engine, fps, jitter_s=0.05)
    lines = [stage.say(0, 2, "One two three."), stage.say(2, 4)]
    shown = stage.run(5.5)
    assert_in_step(shown)
    assert_all_heard(stage, 4)
    steady = [frame for frame in shown if 0.5 < (frame.heard_s or 0) < 3.8]
    speeds = np.diff([frame.pose_s for frame in steady]) / np.diff([frame.at_s for frame in steady])
    assert speeds.min() > 0.75 and speeds.max() < 1.25, "the clock's steps show in the motion"
    assert probe.endings() == dict.fromkeys(lines, "finished")
    assert [word for _, word in probe.fired("word")] == ["One", "two", "three."]
    assert [item["reason"] for item in stage.got("ended")] == ["finished"] * 2
    assert 12 < len(probe.asked("clock")) < 40

    weights = [frame.state.weight for frame in shown]
    assert max(weights) == 1 and weights[-1] == 0 and np.abs(np.diff(weights)).max() < 7 / fps
    assert all(frame.state.weight == 1 for frame in steady)


def test_audio_that_is_pushed_in_real_time_plays_without_a_gap(probe, engine):
    stage = Stage(probe, engine, jitter_s=0.05)
    line, start_s = probe.make("speak", RATE, b""), stage.now_s
    for piece in range(100):
        stage.run(start_s + (piece + 1) * 0.02 - stage.now_s)
        probe("push", timed_pcm(piece * 0.02, (piece + 1) * 0.02))
    probe("close")
    stage.run(1.5)
    assert_in_step(stage.shown)
    assert_all_heard(stage, 2)
    assert probe.endings() == {line: "finished"}


def test_a_stalled_network_holds_the_pose_and_loses_no_sound(probe, engine):
    stage = Stage(probe, engine)
    line = stage.say(0, 2)
    stage.run(0.8)
    stage.blocked = True
    held = stage.run(1)[-10:]
    stage.blocked = False
    stage.run(2.5)
    assert np.ptp([frame.pose_s for frame in held]) < 1e-3 and held[0].state.weight == 1
    assert held[-1].pose_s == pytest.approx(held[-1].state.position_s, abs=0.1), "it may only coast to a stop"
    assert np.diff([frame.state.position_s for frame in stage.shown if frame.state.line]).min() >= 0
    assert np.abs(np.diff([frame.pose_s for frame in stage.shown if frame.state.line])).max() < FRAME_S
    assert_in_step([frame for frame in stage.shown if frame.at_s > held[-1].at_s + 0.5])
    sound = stage.sound()
    assert sound[sound != 0].tobytes() == timed_pcm(0, 2)
    assert probe.endings() == {line: "finished"}


def test_a_pause_stops_the_daemon_too(probe, engine):
    stage = Stage(probe, engine, jitter_s=0.02)
    line = stage.say(0, 2)
    stage.run(0.8)
    stage.pause(True)
    paused = stage.run(3)
    assert len({(frame.pose_s, frame.state) for frame in paused[1:]}) == 1
    assert stage.got("frames")[-1]["index"] < 35 and not stage.got("ended")
    stage.pause(False)
    stage.run(2)
    assert_in_step(stage.shown)
    assert_all_heard(stage, 2)
    assert probe.endings() == {line: "finished"}


def test_an_interruption_does_not_wait_for_the_daemon(probe, engine):
    stage = Stage(probe, engine)
    lines = [stage.say(0, 3), stage.say(3, 4)]
    heard_s = stage.run(1)[-1].heard_s
    stage.blocked = True
    probe("interrupt")
    assert all(frame.heard_s is None for frame in stage.run(0.3)[7:])
    assert probe.endings() == dict.fromkeys(lines, "interrupted")
    [request] = probe.asked("interrupt")
    assert request["played_s"] == pytest.approx(heard_s, abs=0.1)

    stage.blocked = False
    again = stage.say(0, 1)
    shown = stage.run(2)
    assert np.abs(np.diff([frame.pose_s for frame in shown])).max() < 0.25, "the pose jumped"
    assert_in_step([frame for frame in shown if (frame.heard_s or 0) > 0.3])
    assert probe.endings()[again] == "finished" and probe.fired("started") == [(lines[0],), (again,)]


def test_a_subscriber_plays_what_another_client_says(probe, engine):
    stage = Stage(probe, engine)
    other = stage.world.join(frames=False, audio=False)
    data = timed_pcm(0, 3)
    other.send("say", line="theirs", audio_bytes=len(data), encoding="pcm16", sample_rate=RATE)
    other.upload("theirs", data)
    assert_in_step(stage.run(1.5))
    other.send("interrupt")
    assert all(frame.heard_s is None for frame in stage.run(0.5)[8:])
    assert probe.endings() == {"theirs": "interrupted"}


def test_idle_lines_keep_the_weight_up_and_fire_nothing(probe, engine):
    stage = Stage(probe, engine, idle=True)
    stage.run(0.7)
    line = stage.say(0, 1)
    shown = stage.run(2.5)
    clip = probe.make("play", timed_clip(1))
    shown += stage.run(2)
    assert {frame.state.weight for frame in shown} == {1}
    assert probe.events[1:] == [e for name in (line, clip) for e in [("started", name), ("ended", name, "finished")]]
    assert shown[-1].state.line.startswith("~") and shown[-1].state.position_s > shown[-10].state.position_s


def test_the_hosts_clock_drives_a_live_line_through_seeks(probe, engine):
    stage = Stage(probe, engine, jitter_s=0.02)
    line = stage.say(0, 4)
    origin_s = stage.now_s + 0.2
    stage.host = lambda: max(0, math.floor((stage.now_s - origin_s) * RATE / BLOCK) * BLOCK / RATE)
    for seek_s, settle_s in [(0, 0.3), (-0.5, 0.05), (1.5, 1)]:
        origin_s -= seek_s
        stage.run(settle_s)
        assert max(abs(frame.pose_s - (frame.at_s - origin_s)) for frame in stage.run(0.6)) < FRAME_S
    stage.run(1)
    assert probe.endings() == {line: "finished"}
    assert not stage.sound().any(), "the host plays the voice"
    assert [item["reason"] for item in stage.got("ended")] == ["finished"]


WORDS, CUES = (Word("Halt!", 0.2, 0.5), Word("止まれ", 1.5, 1.9), Word("now", 2.5, 2.9)), (Cue("stop", 0.4),)


@pytest.mark.parametrize(("fps", "block_s"), [(30, BLOCK / RATE), (144, BLOCK / RATE), (60, 1e-9)])
def test_the_hosts_clock_drives_a_clip_through_seeks_and_stops(probe, fps, block_s):
    line = probe.begin(welcomed=False).make("play", timed_clip(3, WORDS, CUES))

    def follow(start_s, seconds, speed=1):
        times_s, shown_s = start_s + speed * np.arange(round(seconds * fps)) / fps, []
        for time_s in times_s:
            probe("host", time_s // block_s * block_s)
            probe.tick(1 / fps)
            shown_s.append(time_of(probe.pose()))
        assert np.diff(shown_s).min() > -1e-4
        return np.abs(shown_s - times_s).max()

    assert follow(0, 1) < FRAME_S
    assert follow(1, 1, speed=0) < 2 * FRAME_S
    assert follow(0.3, 0.5) < FRAME_S
    assert follow(2.2, 0.6) < FRAME_S
    assert not probe.endings()
    follow(2.8, 0.3)
    assert [event[2] for event in probe.events[1:]] == ["Halt!", "stop", "stop", "now", "finished"]
    assert probe.endings() == {line: "finished"}


def test_a_clip_plays_with_no_daemon_as_python_reads_it(probe):
    rng = np.random.default_rng(4)
    rotvecs = rng.normal(0, 0.5, (55, 3)) + np.cumsum(rng.normal(0, 0.05, (90, 55, 3)), 0)
    rotvecs[:, 6:17] = 0
    data = compact.encode(Clip(quat.from_rotvec(rotvecs), WORDS, CUES))
    poses, line = compact.decode(data).rotations, probe.begin(welcomed=False).make("play", data)
    states = []
    for _ in range(200):
        states.append(state := probe.tick(0.02))
        if state.line and state.position_s < 89 / 30:
            index, weight = divmod(state.position_s * 30, 1)
            expected = quat.slerp(poses[int(index)], poses[int(index) + 1], weight)
            assert quat.angle_rad(probe.pose(), expected).max() < 2e-3
    assert sum(state.line == line for state in states) == pytest.approx(150, abs=3)
    assert [event[-1] for event in probe.events] == [line, "Halt!", "stop", "止まれ", "now", "finished"]
    assert states[-1].weight == 0


def test_damaged_clips_are_refused(probe):
    probe.begin(welcomed=False)
    data = timed_clip(0.2, WORDS, CUES)
    damaged = [data[:size] for size in range(len(data))]
    for at, value in [(0, b"RIFF"), (4, b"\2"), (6, b"\0"), (24, b"\x37"), (25, b"\3"), (26, b"\xff" * 4)]:
        damaged.append(data[:at] + value + data[at + len(value) :])
    damaged += [data[:at] + b"\xff" * 4 + data[at + 4 :] for at in (8, 12, 16, 20)]
    assert all("refused" in probe("play", each) for each in damaged)
    assert "line" in probe("play", data)


def test_sampling_and_retargeting_allocate_nothing(probe):
    load(probe, Body.humanoid(leftShoulder="neck"))(np.tile(quat.IDENTITY, (55, 1)), look=[1, 0, 1], lookAtWeight=1)
    probe.begin(welcomed=False)("play", timed_clip(30))
    assert probe("bench", 1000)["bench"][1] == "0"
    assert probe.tick(0).weight == 1
