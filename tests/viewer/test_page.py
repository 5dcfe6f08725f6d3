import io
from importlib.resources import files

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect
from threaded_daemon import serving_in_thread

import kinesic
from kinesic import quat
from kinesic.humanoid import FPS, INDEX
from kinesic_server.daemon.server import Settings
from kinesic_server.engine import open_engine

SAMPLE = files("kinesic_server") / "sample"


@pytest.fixture
def guard(daemon, viewer):
    """The page's character, as a Python client sees it."""
    with kinesic.connect(f"{daemon.url}/gate") as client:
        guard = client.character("guard")
        yield guard
        guard.interrupt()
    viewer.until("now.line.kind == 'idle'")


def wav(samples, rate):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format="WAV")
    return file.getvalue()


def test_the_demo_moves_at_once_and_sounds_after_a_click(open_viewer, daemon):
    with open_viewer(f"{daemon.http_url}/?demo&fps=2") as viewer:
        first = viewer.until("now.line?.kind == 'speech' && [now.line.name, now.line.text, kinesic.clock.audible]")
        assert first[1:] == [(SAMPLE / "line.txt").read_text("utf-8").strip(), False]
        # The line opens with a wave, and this is the drawn model's own hand.
        height_m = "kinesic.stage.avatar.nodes[side + 'Hand'].matrixWorld.elements[13]"
        viewer.until(f"['left', 'right'].some((side) => {height_m} > 1.15)")

        viewer.page.click("#unmute")
        viewer.until(f"now.line.kind == 'speech' && now.line.name != '{first[0]}' && kinesic.clock.audible")
        viewer.page.evaluate("kinesic.player.output.connect(window.ear = new AnalyserNode(kinesic.clock.context))")
        viewer.until("(ear.getFloatTimeDomainData(window.heard = new Float32Array(2048)), Math.max(...heard) > 0.05)")
        expect(viewer.page.locator("#unmute")).to_be_hidden()


def test_a_dropped_file_sounds_when_the_motion_is_at_the_same_moment(viewer, guard):
    rate, beeps_s = 16000, np.arange(0.5, 12, 0.5)
    time_s = np.arange(12 * rate) / rate
    beeps = 0.5 * np.cos(2 * np.pi * 400 * time_s) * (time_s % 0.5 < 0.1)
    viewer.page.evaluate(
        "kinesic.player.output.connect(window.ear = new AnalyserNode(kinesic.clock.context, { fftSize: 16384 }))"
    )
    viewer.drop("beeps.wav", wav(beeps, rate))
    viewer.until("now.line.sampleRate == 16000 && now.positionS > 0.4")

    errors_s = []
    for _ in range(5):
        viewer.page.wait_for_timeout(330)
        # When the latest beep began, by the position at which poses are sampled.
        onset_s = viewer.until(
            """(() => {
                const heard = new Float32Array(ear.fftSize);
                ear.getFloatTimeDomainData(heard);
                const onset = heard.findIndex((sample) => Math.abs(sample) > 0.2);
                const agoS = (heard.length - onset) / ear.context.sampleRate;
                return onset > 500 && now.positionS + kinesic.clock.latencyS - agoS;
            })()"""
        )
        errors_s.append(np.abs(beeps_s - onset_s).min())
    assert np.median(errors_s) < 1 / FPS
    expect(viewer.page.locator("#attached")).to_have_text("beeps.wav")

    viewer.page.fill("#text", "Beep and beep.")
    viewer.page.press("#text", "Enter")
    viewer.until("now.line.text == 'Beep and beep.' && now.line.sampleRate == 16000")
    viewer.page.click("#attached")


@pytest.mark.parametrize("rate", [8000, 22050, 48000, 96000])
def test_audio_in_uneven_pieces_plays_without_a_click(viewer, rate):
    worst = viewer.page.evaluate(
        """async (rate) => {
            const { Voice } = await import("/playback/voice.js");
            const context = new OfflineAudioContext(1, 44100, 44100);
            const tone = (timeS) => 0.5 * Math.sin(2 * Math.PI * 700 * timeS);
            const samples = Float32Array.from({ length: rate }, (_, at) => tone(at / rate));
            const voice = new Voice(context.destination, rate);
            for (let at = 0, size = 1; at < rate; at += size, size = (size * 7 + 3) % 2500) {
                voice.play(at, samples.subarray(at, at + size), 0, at + size >= rate);
            }
            const heard = (await context.startRendering()).getChannelData(0);
            return Math.max(...heard.map((sample, at) => Math.abs(sample - tone(at / 44100))).subarray(50, -50));
        }""",
        rate,
    )
    assert worst < 0.005


def test_it_plays_the_frames_of_a_line_from_python_at_their_times(viewer, guard):
    viewer.page.evaluate(
        """() => { window.seen = []; window.watch = setInterval(() => {
            const { line, positionS, pose, exact } = kinesic.player.sample();
            if (exact && line.text?.includes("Halt")) seen.push([positionS, pose.rightLowerArm.toArray()]);
        }, 40); }"""
    )
    samples, rate = soundfile.read(io.BytesIO((SAMPLE / "line.ogg").read_bytes()))
    line = guard.say("[wave] Halt! Who goes there?", audio=wav(samples[: 2 * rate], rate))
    elbow = np.array([frame.rotations[INDEX["rightLowerArm"]] for frame in line])
    seen = viewer.page.evaluate("clearInterval(watch), seen")

    at = np.array([position_s for position_s, _ in seen]) * FPS
    inside = at < len(elbow) - 1
    shown, at = np.array([rotation for _, rotation in seen])[inside], at[inside]
    wanted = quat.slerp(elbow[at.astype(int)], elbow[at.astype(int) + 1], at % 1)
    assert np.degrees(quat.angle_rad(shown, wanted)).max() < 0.1
    assert np.degrees(quat.angle_rad(shown[:1], shown)).max() > 10
    assert viewer.page.evaluate("kinesic.timeline.line.words.map(([text]) => text)") == line.text.split()[1:]


def test_queued_lines_play_in_turn_and_then_it_idles(viewer, guard):
    guard.say("First.")
    guard.say("Second.")
    first = viewer.until("now.line.text == 'First.' && now.line.name")
    assert viewer.until("now.line.text == 'Second.' && now.line.follows") == first
    head = viewer.until("now.line.kind == 'idle' && now.positionS > 0.5 && now.pose.head.toArray()")
    viewer.until(f"now.line.kind == 'idle' && now.pose.head.angleTo(now.pose.head.clone().fromArray({head})) > 0.002")


def test_the_page_owns_the_clock_and_stop_interrupts_where_it_was(viewer, guard):
    line = guard.say("This goes on and on. " * 30)
    viewer.until("now.line.text?.startsWith('This goes') && now.positionS > 1.5")
    # Fall well behind the daemon's own clock, as after a stall.
    viewer.page.evaluate("kinesic.player.sample().line.originS += 1.4")
    viewer.until("now.positionS > 1")
    position_s = viewer.page.evaluate("document.getElementById('stop').click(), kinesic.player.sample().positionS")
    line.wait(60)
    assert line.interrupted
    assert -0.1 < line.played_s - position_s < 0.5


def test_a_pause_from_python_stops_the_page_and_a_resume_goes_on_from_there(viewer, guard):
    line = guard.say(audio=(SAMPLE / "line.ogg").read_bytes())
    viewer.until("now.line.sampleRate && now.positionS > 0.3")
    guard.pause()
    paused_s = viewer.until("now.line.pausedS")
    viewer.page.wait_for_timeout(400)
    assert viewer.until("now.positionS") == paused_s
    guard.resume()
    viewer.until(f"now.positionS > {paused_s} + 0.6")
    guard.interrupt()
    assert line.wait(60) > paused_s + 0.3


def test_typed_text_stays_text(viewer, guard):
    text = "Well, [shrug] <img src=x> &amp; <b>who</b> [shurg] knows?"
    viewer.page.fill("#text", text)
    viewer.page.press("#text", "Enter")
    viewer.expect_notice("shurg")
    expect(viewer.page.locator("#line-text")).to_have_text(text)
    assert viewer.page.locator("footer img, footer b").count() == 0
    viewer.until("kinesic.timeline.line.cues.some(({ gesture }) => gesture == 'shrug')")


@pytest.mark.parametrize(("data", "cause"), [(b"not audio at all", "audio"), (b"", "notes.wav is empty")])
def test_an_unreadable_file_gets_a_message_and_spoils_nothing(viewer, guard, data, cause):
    viewer.drop("notes.wav", data)
    viewer.expect_notice(cause)
    expect(viewer.page.locator("#attached")).to_be_hidden()
    viewer.page.fill("#text", "Still here.")
    viewer.page.press("#text", "Enter")
    viewer.until("now.line.text == 'Still here.'")


@pytest.mark.parametrize(("button", "kind"), [("#microphone", "speech"), ("#listen", "listening")])
def test_the_microphone_drives_a_live_line(viewer, guard, button, kind):
    viewer.page.click(button)
    viewer.until(f"now.line.kind == '{kind}' && now.positionS > 0.3")
    if kind == "speech":
        viewer.until("now.line.peaks.some((peak) => peak > 0.01)")
    viewer.page.click(button)
    viewer.until("now.line.kind == 'idle'")
    expect(viewer.page.locator(button)).to_have_attribute("aria-pressed", "false")


def test_every_field_of_the_direction_has_a_control_that_works_both_ways(viewer, guard):
    page = viewer.page
    page.evaluate("kinesic.connection.on('character', (item) => (window.told = item))")
    numbers = {"intensity": 1.5, "valence": -0.5, "arousal": 0.25, "dominance": 0.75}
    choices = {"style": "angry", "handedness": "left", "busy_hand": "right"}
    for field, value in numbers.items():
        page.fill(f"[name={field}]", str(value))
    for field, value in choices.items():
        page.check(f"[name={field}][value={value}]")
    page.uncheck("[name=auto_gestures]")
    page.check("#banning")
    page.click("#gestures [value=bow]")
    page.uncheck("#banning")
    chosen = numbers | choices | {"auto_gestures": False, "banned": ["bow"]}
    assert chosen.keys() == kinesic.Direction.model_fields.keys()
    assert viewer.until("window.told?.direction.banned.length && told.direction") == chosen

    guard.direct(**kinesic.Direction().model_dump())
    expect(page.locator("[name=busy_hand][value=none]")).to_be_checked()
    expect(page.locator("[name=intensity]")).to_have_value("1")
    expect(page.locator("#gestures .banned")).to_have_count(0)

    page.click("#gestures [value=wave]")
    viewer.until("now.line.cues.some(({ gesture }) => gesture == 'wave')")
    page.fill("#seed", "77")
    page.click("#sample")
    viewer.until("told.seed == 77")


def test_it_asks_for_a_token_and_outlives_a_restart(open_viewer):
    engine = open_engine(backend="cpu")
    first = serving_in_thread(engine, Settings(port=0, token="s3 cret"))
    url = first.__enter__().http_url
    with open_viewer(f"{url}/?fps=1#token=wrong") as viewer:
        try:
            expect(viewer.page.locator("#token-reason")).to_contain_text("token")
            assert "wrong" not in viewer.page.url
            viewer.page.fill("#token", "s3 cret")
            viewer.page.press("#token", "Enter")
            viewer.until("now.pose")
            viewer.page.evaluate("kinesic.connection.on('character', (item) => (window.told = item))")
            with kinesic.connect(url.replace("http", "ws"), token="s3 cret") as client:
                client.character("guide", seed=9, style="sad")
            viewer.until("window.told?.seed == 9")
        finally:
            first.__exit__(None, None, None)
        expect(viewer.page.locator("#status")).to_contain_text("reconnecting")

        viewer.page.fill("[name=intensity]", "1.5")
        with serving_in_thread(engine, Settings(port=int(url.rpartition(":")[2]), token="s3 cret")):
            assert viewer.until("told.direction.intensity == 1.5 && [told.seed, told.direction.style]") == [9, "sad"]
            viewer.until("!now.line.complete && now.positionS > 0.2")


def test_it_gets_into_a_full_daemon_once_there_is_room(open_viewer):
    with (
        serving_in_thread(open_engine(backend="cpu"), Settings(port=0, max_moving=1)) as daemon,
        kinesic.connect(daemon.url) as client,
    ):
        other = client.character("other", idle=True)
        next(other.lines())
        with open_viewer(f"{daemon.http_url}/?fps=1") as viewer:
            viewer.expect_notice("the daemon is full")
            other.leave()
            viewer.until("now.pose")
