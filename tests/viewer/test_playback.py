"""The page's decoder and player on recorded messages and a clock of the test's own, with nothing drawn."""

import json
from pathlib import Path

import numpy as np
import pytest

from kinesic import humanoid, quat

FOLDER = Path(__file__).parents[1] / "conformance"

SETUP = """async () => {
    const { decodeMessage } = await import("/connection.js");
    const { Player } = await import("/playback/player.js");
    const plain = (value) => {
        if (value instanceof Uint8Array) return { bin_size: value.length, bin_sum: value.reduce((a, b) => a + b, 0) };
        if (Array.isArray(value)) return value.map(plain);
        if (!value || typeof value !== "object") return value;
        return Object.fromEntries(Object.entries(value).map(([key, entry]) => [key, plain(entry)]));
    };
    const itemsOf = (hex) => decodeMessage(Uint8Array.from(hex.match(/../g) ?? [], (byte) => parseInt(byte, 16)));
    window.decoded = (hex) => { try { return plain(itemsOf(hex)); } catch { return "rejected"; } };
    window.newPlayer = () => {
        const handlers = {}, sent = [];
        const clock = { context: new OfflineAudioContext(1, 1, 8000), timeS: 0, latencyS: 0, now: () => clock.timeS };
        const connection = { on: (type, handler) => (handlers[type] = handler) };
        const player = new Player(connection, { send: (type, fields) => sent.push(fields) }, clock);
        const tell = (item) => handlers[item.type]?.(item);
        const show = (timeS) => {
            clock.timeS = timeS;
            const { line, positionS, pose } = player.sample();
            const rotations = Object.fromEntries(Object.entries(pose ?? {}).map(([bone, q]) => [bone, q.toArray()]));
            return { line: line?.name, position_s: positionS, pose: rotations };
        };
        return { clock, player, sent, tell, show, receive: (hex) => itemsOf(hex).forEach(tell) };
    };
}"""


def load(name):
    recording = json.loads((FOLDER / f"{name}.json").read_bytes())
    data = (FOLDER / f"{name}.msgpack").read_bytes()
    for step in recording["steps"]:
        if "offset" in step:
            step["hex"] = data[step["offset"] : step["offset"] + step["size"]].hex()
    return recording["steps"]


@pytest.fixture(scope="module")
def page(browser, daemon):
    page = browser.new_page()
    page.goto(f"{daemon.http_url}/sample/line.txt")
    page.evaluate(SETUP)
    yield page
    page.close()


def test_decoding(page):
    cases = json.loads((FOLDER / "decoding.json").read_bytes())
    cases = cases["accepted"] + cases["rejected"]
    found = page.evaluate("(cases) => cases.map(({ hex }) => decoded(hex))", cases)
    assert found == [case.get("items", "rejected") for case in cases]


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("play_*.json")))
def test_a_recording_is_played_as_it_should_be(page, name):
    steps = load(name)
    found = page.evaluate(
        """async (steps) => {
            const { Line } = await import("/playback/line.js");
            const { receive } = newPlayer(), { addFrames } = Line.prototype, lines = new Map();
            Line.prototype.addFrames = function (...frames) {
                lines.set(this.name, this);
                addFrames.apply(this, frames);
            };
            const found = steps.map(({ hex, play, expect }) => {
                if (hex) return receive(hex), decoded(hex);
                let line = lines.get(play.line), positionS = play.position_s;
                const follower = () => [...lines.values()].find(({ follows }) => follows === line.name);
                while (line.complete && positionS >= line.endS && follower()) {
                    [positionS, line] = [positionS - line.endS, follower()];
                }
                const pose = line.pose(Math.min(positionS, (line.nextIndex - 1) / line.fps));
                const piece = line.pieces.findLast(({ sample }) => sample <= (expect.sample ?? -1));
                const audio = piece?.samples.subarray(expect.sample - piece.sample).slice(0, 4);
                return {
                    line: line.name,
                    position_s: positionS,
                    pose: Object.keys(expect.pose).map((bone) => pose[bone].toArray()),
                    audio: audio ? Array.from(audio, (value) => Math.round(value * 32767)) : null,
                };
            });
            Line.prototype.addFrames = addFrames;
            return found;
        }""",
        steps,
    )
    for step, shown in zip(steps, found, strict=True):
        if expect := step.get("expect"):
            assert (shown["line"], shown["audio"]) == (expect["line"], expect["audio"])
            assert shown["position_s"] == pytest.approx(expect["position_s"], abs=1e-5)
            assert quat.angle_rad(np.array(shown["pose"]), np.array(list(expect["pose"].values()))).max() < 0.002
        else:
            assert shown == step["items"]


def watch(page, steps, seconds):
    """What is shown at 120 Hz, as each message or item arrives at its `at_s`."""
    return page.evaluate(
        """([steps, seconds]) => {
            const { clock, receive, tell, show } = newPlayer();
            return Array.from({ length: 120 * seconds }, (_, tick) => {
                clock.timeS = tick / 120;
                while (steps.length && steps[0].at_s <= clock.timeS) {
                    const { hex, item } = steps.shift();
                    if (hex) receive(hex);
                    if (item) tell(item);
                }
                return show(clock.timeS);
            });
        }""",
        [sorted(steps, key=lambda step: step["at_s"]), seconds],
    )


def wrist_speeds_m_per_frame(shown):
    poses = np.array([[now["pose"].get(bone, quat.IDENTITY) for bone in humanoid.BONES] for now in shown], np.float32)
    wrists = humanoid.forward_kinematics(poses)[1][:, [humanoid.INDEX["leftHand"], humanoid.INDEX["rightHand"]]]
    return 4 * np.linalg.norm(np.diff(wrists, axis=0), axis=-1).max(axis=1)


def test_a_stall_in_mid_stroke_coasts_breathes_and_picks_up_with_no_jolt(page):
    steps = [step | {"at_s": step["at_s"] + 1.4 * (step["at_s"] >= 0.6)} for step in load("play_stall")]
    shown = watch(page, steps, 2.5)
    speeds = wrist_speeds_m_per_frame(shown)
    stall = next(tick for tick, now in enumerate(shown) if now["position_s"] >= 0.3)
    assert speeds[stall + 2] > speeds[stall - 2] / 2 > 0.01
    assert 0 < speeds[stall + 60 : 235].max() < 0.002
    assert speeds.max() < 0.1
    assert shown[-1]["position_s"] == pytest.approx(0.55, abs=0.01)


def test_an_interruption_that_arrives_late_is_eased(page):
    steps = [step | {"at_s": step["at_s"] + 0.17 * (step["at_s"] >= 0.36)} for step in load("play_interrupted")]
    shown = watch(page, steps, 0.9)
    assert shown[-1]["line"] == "c"
    assert wrist_speeds_m_per_frame(shown).max() < 0.1


def test_it_follows_a_clock_that_another_owns_through_a_pause_and_into_the_next_line(page):
    def clock(at_s, position_s, paused=False):
        item = {"type": "clock", "line": "a", "position_s": position_s, "paused": paused, "owned": True}
        return {"at_s": at_s, "item": item}

    shown = watch(page, [*load("play_follows"), clock(0, -0.3), clock(0.5, 0.2, True), clock(1, 0.2)], 1.5)
    found = [
        (shown[round(120 * at_s)]["line"], shown[round(120 * at_s)]["position_s"]) for at_s in (0.4, 0.9, 1.1, 1.4)
    ]
    assert found == [(line, pytest.approx(at_s)) for line, at_s in [("a", 0.1), ("a", 0.2), ("a", 0.3), ("b", 0.19)]]
