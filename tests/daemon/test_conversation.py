"""A conversation's timing, as a player sees it on the virtual clock. No wrist may ever jump on its screen."""

import io

import numpy as np
import pytest
import soundfile
from virtual_daemon import RATE, SAMPLES, WRISTS, Client, World, largest_wrist_step_m, pcm
from virtual_player import Player

from kinesic import humanoid, protocol
from kinesic.audio import to_pcm16
from kinesic_server import graphs

WORDS = [["Well", 0.1, 0.4], ["hello", 1.5, 1.8], ["there", 1.9, 2.3]]
TEXT = "Well, [wave] hello there"


@pytest.fixture
def player(world):
    player = Player(world)
    player.play(0.3)
    yield player
    assert not player.got("error")
    assert largest_wrist_step_m(np.array(player.shown)) < 0.1


def stream(producer, player, line, start_s, end_s, speed=1.0, chunk_s=0.02):
    """Push audio in chunks at `speed` times real time, while the player plays."""
    for number in range(round((end_s - start_s) / chunk_s)):
        producer.send("audio", line=line, data=pcm(start_s + number * chunk_s, start_s + (number + 1) * chunk_s))
        player.play((round((number + 1) * chunk_s / speed * 120) - round(number * chunk_s / speed * 120)) / 120)


def assert_in_sync(client, line, source):
    """All the audio came, unchanged, and each piece with the frames of its own moment."""
    items = client.got("frames", line)
    assert b"".join(item["audio"] for item in items) == source
    rate = client.one("started", line)["sample_rate"]
    assert all(abs(item["sample"] / rate - item["index"] / 30) <= 1 / rate for item in items)
    assert len(client.poses(line)) == round(len(source) / 2 / rate * 30)


def wrists_m(poses):
    return humanoid.forward_kinematics(np.array(poses))[1][:, WRISTS]


# Lines


@pytest.mark.parametrize(("speed", "chunk_s"), [(20, 0.1), (1, 0.02), (1, 0.1)])
def test_audio_at_any_pace_plays_without_a_wait(player, speed, chunk_s):
    player.send("speak", line="a", sample_rate=RATE, text=TEXT)
    stream(player, player, "a", 0, 3, speed, chunk_s)
    player.send("close", line="a")
    player.play_until(lambda: player.got("ended", "a"))
    assert_in_sync(player, "a", pcm(0, 3))
    assert (player.starved_s, player.got("underrun")) == (0, [])
    assert player.one("ended", "a")["played_s"] == pytest.approx(3)


def test_a_live_line_starts_on_its_first_100_ms(world):
    client = world.join()
    client.send("speak", line="a", sample_rate=RATE)
    client.send("audio", line="a", data=pcm(0, 0.1))
    assert len(client.poses("a")) == 3


@pytest.mark.parametrize("stall_s", [0.5, 60])
def test_a_stalled_producer_is_waited_for_and_the_line_picks_up_in_sync(world, player, stall_s):
    producer = world.join(frames=False, audio=False)
    producer.send("speak", line="a", sample_rate=RATE, text="[wave] Hello there")
    stream(producer, player, "a", 0, 0.6)
    player.play(0.5)
    world.run(stall_s - 0.5)
    assert producer.one("underrun")["position_s"] == player.position_s == pytest.approx(0.6)
    stream(producer, player, "a", 0.6, 2, speed=3)
    producer.send("close", line="a")
    player.play_until(lambda: player.got("ended", "a"))
    assert_in_sync(player, "a", pcm(0, 2))
    assert player.one("ended", "a")["reason"] == "finished"
    assert player.line != "a" and player.position_s < 0.1


def test_sentences_follow_one_another_with_no_wait_and_no_dip(player):
    for name, start_s in zip("abc", (0, 2, 4), strict=True):
        player.send("speak", line=name, sample_rate=RATE)
        player.upload(name, pcm(start_s, start_s + 2))
        player.send("close", line=name)
    player.play(6.3)
    assert [player.shown_lines.count(name) for name in "abc"] == [60] * 3
    heights_m = wrists_m(player.shown)[..., 1].max(axis=1)
    for name in "bc":
        join = player.shown_lines.index(name)
        lifts_m = heights_m[join - 15 : join + 15] - heights_m[0]
        assert lifts_m.min() >= min(lifts_m[0], lifts_m[-1]) / 2 - 0.02


def test_the_end_of_a_line_looks_ahead_into_the_next_and_not_into_silence(world):
    client = world.join()
    client.say("a", 1)
    client.say("b", 1)
    world.run(0.5)
    first, second = (line.speech for line in world.core.characters["", "guard"].lines.values())
    window = np.zeros(graphs.STEP_INPUTS["speech"], np.float32)
    first.fill(window, np.zeros((1, *graphs.STEP_INPUTS["words"]), np.float32))
    beyond = window[first.frames - first.made :, graphs.AUDIO_CHANNELS]
    assert beyond[:, 0].max() > 0.5
    assert np.array_equal(beyond, second.audio.channels(0, len(beyond)))


def test_a_line_that_comes_late_joins_from_the_idle(player):
    player.say("a", 1, text="[wave] Hello")
    player.play(1.25)
    assert player.line.startswith("~idle")
    player.say("b", 1)
    player.play(1.3)
    assert player.one("ended", "b")["reason"] == "finished"


@pytest.mark.parametrize(
    ("before", "during"),
    [
        ({"text": TEXT, "words": WORDS}, []),
        ({}, [{"text": TEXT, "words": WORDS}]),
        ({"text": TEXT}, [{"words": WORDS[:1]}, {"words": WORDS}]),
        ({}, [{"words": WORDS}, {"text": TEXT}]),
    ],
    ids=["before", "with", "times after text", "text after times"],
)
def test_a_tag_lands_on_its_word_whenever_text_and_times_arrive(player, before, during):
    player.send("speak", line="a", sample_rate=RATE, **before)
    player.upload("a", pcm(0, 3))
    for fields in during:
        player.play(0.1)
        player.send("text", line="a", **fields)
    player.send("close", line="a")
    player.play(2)
    words = player.got("words")[-1]
    assert (words["text"], words["words"]) == (TEXT, [["Well,", 0.1, 0.4], *WORDS[1:]])
    [wave] = [cue for cue in player.got("cue") if cue["gesture"] == "wave"]
    assert wave["stroke_s"] == pytest.approx(1.5, abs=1 / 30)


def test_a_tag_that_comes_after_its_moment_is_played_late_and_once(player):
    player.send("speak", line="a", sample_rate=RATE)
    player.upload("a", pcm(0, 4))
    for _ in range(2):
        player.play(1)
        player.send("text", line="a", text="[wave] Well", words=WORDS[:1])
    player.play(1)
    assert [1 < cue["stroke_s"] < 2 for cue in player.got("cue") if cue["gesture"] == "wave"] == [True]


def test_live_text_without_times_is_fitted_once_its_audio_is_whole(world):
    live, whole = world.join("live"), world.join("whole")
    whole.say("a", 3, text=TEXT)
    live.send("speak", line="a", sample_rate=RATE, text=TEXT)
    live.upload("a", pcm(0, 3))
    live.send("close", line="a")
    world.run(0.2)
    assert live.got("words")[0]["words"] != live.got("words")[-1]["words"] == whole.one("words")["words"]


def speak_in_real_time(client, seconds, **fields):
    client.send("speak", line="a", sample_rate=RATE, **fields)
    for chunk in range(10 * seconds):
        client.world.run(0.1)
        client.upload("a", pcm(chunk / 10, (chunk + 1) / 10))


def test_a_line_that_is_closed_as_it_ends_still_gets_its_fitted_words(world):
    live, whole = world.join("live"), world.join("whole")
    whole.say("a", 3, text=TEXT)
    speak_in_real_time(live, 3, text=TEXT)
    live.send("close", line="a")
    world.run(1)
    estimated, fitted, best = ([word[1:] for word in item["words"]] for item in live.got("words") + whole.got("words"))
    assert np.abs(np.subtract(fitted, best)).max() < 0.05 < np.abs(np.subtract(estimated, best)).max()
    assert live.items[-1]["type"] == "ended"


def test_a_last_tag_plays_when_speech_outruns_its_estimate_and_there_is_no_time_to_fit(world, monkeypatch):
    monkeypatch.setattr(world.core.scheduler, "fit_next", lambda: False)
    live = world.join("live")
    speak_in_real_time(live, 2, text="Farewell, traveller, and may all your roads be dry and short. [wave]")
    live.send("close", line="a")
    world.run(1)
    assert live.one("words")["words"][-1][2] > 3
    assert live.got("cue")[-1]["gesture"] == "wave"


@pytest.mark.parametrize(
    ("encoding", "subtype", "rate", "channels"),
    [
        ("mulaw", "ULAW", 8000, 1),
        ("alaw", "ALAW", 8000, 1),
        *[("pcm16", "PCM_16", rate, 1) for rate in (11025, 16000, 24000, 32000)],
        ("pcm16", "PCM_16", 44100, 2),
        ("float32", "FLOAT", 48000, 2),
    ],
)
def test_every_encoding_and_rate_cut_anywhere(player, encoding, subtype, rate, channels):
    samples = np.interp(np.arange(rate) / rate, np.arange(len(SAMPLES)) / RATE, SAMPLES)
    file, raw = io.BytesIO(), {"format": "RAW", "subtype": subtype, "endian": "LITTLE"}
    soundfile.write(file, samples[:, None].repeat(channels, 1), rate, **raw)
    data = file.getvalue()
    player.send("speak", line="a", sample_rate=rate, encoding=encoding, channels=channels)
    for at in range(0, len(data), 1001):
        player.send("audio", line="a", data=data[at : at + 1001])
    player.send("close", line="a")
    player.play(1.1)
    heard, _ = soundfile.read(io.BytesIO(data), samplerate=rate, channels=channels, always_2d=True, **raw)
    assert_in_sync(player, "a", to_pcm16(heard[:, 0]))


# Interruption


@pytest.mark.parametrize("after_s", [0.25, 0.4, 0.9, 1.3])
def test_an_interruption_stops_the_stroke_within_300_ms_and_says_how_much_was_played(world, player, after_s):
    player.say("a", 3, text="[wave] Hello there, and [bow] welcome")
    player.play_until(lambda: player.line == "a" and player.position_s >= after_s)
    position_s, cues = player.position_s, len(player.got("cue"))
    world.join(frames=False, audio=False).send("interrupt")
    player.play(3)
    assert player.one("ended", "a")["played_s"] == pytest.approx(position_s, abs=0.01)
    assert len(player.got("cue")) == cues
    played = player.poses("a")[: int(player.one("ended", "a")["played_s"] * 30) + 1]
    wrists = wrists_m([*played[-2:], *player.poses(player.line)[:9]])
    speeds_m = np.linalg.norm(np.diff(wrists, axis=0), axis=-1).max(axis=1)
    assert speeds_m[1:].min() < 0.02
    # After 200 ms the hands have only run on by two frames' worth, wherever the model would have them by then.
    off_line_m = np.linalg.norm(wrists[7] - wrists[1] - 2.3 * (wrists[1] - wrists[0]), axis=-1).max()
    assert off_line_m < 0.05 + speeds_m[0] / 2  # A fast stroke runs on along an arc.


@pytest.mark.parametrize("after_s", [0.3, 0.9])
def test_a_replacing_line_starts_at_once(world, player, after_s):
    player.say("a", 3, text="[wave] Hello there")
    player.play_until(lambda: player.line == "a" and player.position_s >= after_s)
    asked_at = world.now
    player.say("b", 1, text="[shrug] No idea", replace=True)
    player.play(1.3)
    assert player.got("frames", "b")[0]["at"] == asked_at
    assert player.one("ended", "b")["reason"] == "finished"


def test_barge_in_then_listening_with_nods_at_pauses_then_an_answer(world, player):
    player.say("a", 3, text="[wave] Hello there")
    player.play(0.8)
    player.send("speak", line="ear", sample_rate=RATE, listening=True, replace=True)
    silence = bytes(2 * RATE)
    voice = pcm(0, 2) + silence + pcm(3, 6.5) + silence
    for at in range(0, len(voice), RATE // 5):
        player.send("audio", line="ear", data=voice[at : at + RATE // 5])
        player.play(0.1)
    asked_at = world.now
    player.say("b", 1, replace=True)
    player.play(0.5)
    cues = player.got("cue", "ear")
    assert len(cues) >= 2
    assert {cue["gesture"] for cue in cues} == {"nod"}
    loudness = np.abs(np.frombuffer(voice, "<i2") / 32768)
    for cue in cues:
        before = loudness[round((cue["stroke_s"] - 1) * RATE) : round(cue["stroke_s"] * RATE)]
        assert min(before[at : at + RATE // 5].mean() for at in range(0, RATE * 4 // 5, 500)) < loudness.mean() / 3
    assert player.got("frames", "b")[0]["at"] == asked_at


# Pausing and clocks


def test_the_player_pauses_for_a_menu(player):
    player.say("a", 2, text="[wave] Hello there")
    player.play(0.6)
    player.paused = True
    player.report()
    sent = len(player.poses("a"))
    player.play(3)
    assert len(player.poses("a")) <= sent + 3
    player.paused = False
    player.report()
    player.play_until(lambda: player.got("ended", "a"))
    assert_in_sync(player, "a", pcm(0, 2))
    assert player.starved_s == 0


@pytest.mark.parametrize("resume", [("pause", {"paused": False}), ("bye", {})])
def test_a_director_pauses_a_character_that_another_plays(world, player, resume):
    director = world.join(frames=False, audio=False, clock=True)
    player.send("character", idle=True, clock=True)
    player.say("a", 1.5, text="[wave] Hello there")
    player.play(0.6)
    director.send("pause")
    director.say("b", 0.5)
    player.play(0.1)
    received = len(player.got("frames"))
    player.play(2)
    assert len(player.got("frames")) == received
    assert director.got("clock")[-1]["paused"]
    director.send(resume[0], **resume[1])
    player.play_until(lambda: player.got("ended", "b"))
    assert [item["paused"] for item in player.got("clock") if not item["owned"]][-2:] == [True, False]
    assert_in_sync(player, "a", pcm(0, 1.5))


def test_a_line_that_is_asked_for_during_a_pause_waits(world):
    client = world.join()
    client.send("pause")
    client.say("a", 0.5)
    world.run(5)
    assert not client.got("started")
    client.send("pause", paused=False)
    world.run(0.6)
    assert client.one("ended")["reason"] == "finished"


def test_a_voice_that_is_300_ms_late_sets_the_clock_for_everyone(world):
    host, game = world.join(frames=False, audio=False), world.join(clock=True)
    voice_starts_at = world.now + 0.3
    host.send("speak", line="a", sample_rate=RATE)
    host.send("clock", line="a", position_s=-0.3)
    host.upload("a", pcm(0, 4))
    game.send("clock", line="a", position_s=-0.1)
    world.run(2)
    assert all(item["owned"] for item in game.got("clock"))
    told = [item["position_s"] - (item["at"] - voice_starts_at) for item in game.got("clock")]
    assert told == pytest.approx([0] * len(told), abs=1e-6)
    assert 1 < len(told) < 4
    assert all(0.1 < item["index"] / 30 - (item["at"] - voice_starts_at) < 0.25 for item in game.got("frames")[4:])
    host.send("interrupt")
    assert game.one("ended")["played_s"] == pytest.approx(1.7)


def test_frames_catch_up_with_a_voice_that_has_started_without_them(world):
    host = world.join()
    host.say("a", 3)
    host.send("clock", line="a", position_s=0.9)
    world.run(0.05)
    assert len(host.poses("a")) / 30 > 0.95 + 0.2


@pytest.mark.parametrize("error", [1e-4, -1e-4])
def test_an_hour_by_a_clock_100_ppm_off_drifts_by_less_than_a_frame(world, error):
    """Nobody watches the middle of the hour, which spares the model but none of the timekeeping."""
    rate, hour_s = 8000, 3600
    minute = np.resize(np.frombuffer(pcm(0, 14), "<i2"), 60 * rate).tobytes()
    client = world.join()
    client.send("speak", line="a", sample_rate=rate)
    client.upload("a", minute)
    start = world.now

    def position_s(at):
        return (at - start) * (1 + error)

    for second in range(hour_s):
        if second % 60 == 30:
            client.upload("a", minute)
        if second in (2, hour_s - 3):
            client.send("character", frames=second > 2, audio=second > 2)
            client.items = []
        client.send("clock", line="a", position_s=position_s(world.now))
        world.run(1)
    client.send("interrupt")
    assert abs(position_s(world.now) - hour_s) > 10 / 30
    assert abs(client.one("ended")["played_s"] - position_s(world.now)) < 1 / 30
    items = client.got("frames")
    assert len(items) >= 29
    for item in items:
        assert item["sample"] == item["index"] * rate // 30
        at = 2 * item["sample"] % len(minute)
        assert item["audio"] == (minute * 2)[at : at + len(item["audio"])]
        sent_s = (item["index"] + len(item["rotations"]) // protocol.FRAME_BYTES - 1) / 30
        assert 0.25 - 1 / 30 - 1e-3 < sent_s - position_s(item["at"]) <= 0.25 + 1e-3


# Connections


def test_a_link_with_a_150_ms_round_trip_and_500_ms_stalls_recovers_in_sync(world):
    player = Player(world, delay_s=0.075)
    player.say("a", 12, text="[wave] Hello there")
    player.play(2)
    assert player.starved_s == 0
    for _ in range(3):
        player.link_down = True
        player.play(0.5)
        player.link_down = False
        player.play(0.5)
        starved_s = player.starved_s
        player.play(1.3)
        assert player.starved_s == starved_s
        assert abs(world.core.characters["", "guard"].playhead.read(world.now) - player.position_s) < 1 / 30
    assert 0 < player.starved_s < 3 * 0.5
    player.play_until(lambda: player.got("ended", "a"))
    assert_in_sync(player, "a", pcm(0, 12))
    assert largest_wrist_step_m(np.array(player.shown)) < 0.1


def test_a_lost_producers_line_plays_out_and_the_next_follows(world, player):
    producer = world.join(frames=False, audio=False)
    producer.send("speak", line="a", sample_rate=RATE, text="[wave] Hello there")
    stream(producer, player, "a", 0, 0.8, speed=2)
    player.say("b", 0.5)
    world.core.disconnect(producer.peer)
    player.play(1.5)
    assert [(item["line"], item["reason"]) for item in player.got("ended")[1:]] == [(n, "finished") for n in "ab"]
    assert_in_sync(player, "a", pcm(0, 0.8))


def test_a_slow_subscriber_delays_nobody_even_if_it_owned_the_clock(world):
    slow, other = world.join(), world.join()
    start = world.now
    other.say("a", 8)
    slow.send("clock", line="a", position_s=0)
    slow.stalled = True
    world.run(5)
    slow.send("clock", line="a", position_s=0.3)
    slow.stalled = False
    slow.read()
    world.run(3.1)
    assert other.one("ended")["at"] - start == pytest.approx(8, abs=0.06)
    assert np.diff([item["at"] for item in other.got("frames")]).max() < 0.11
    assert slow.got("gap")


def test_a_lone_player_that_hitches_for_seconds_keeps_its_clock(world):
    director, game = world.join(frames=False, audio=False), world.join()
    director.say("a", 8)
    world.run(5)
    game.send("clock", line="a", position_s=1)
    director.send("interrupt")
    assert director.one("ended")["played_s"] == 1


def test_a_client_that_comes_back_takes_the_place_of_its_dead_connection(world):
    old, new = Client(world), Client(world)
    old.send("hello", version=1, client="x")
    old.send("character")
    old.send("speak", line="a", sample_rate=RATE)
    old.upload("a", pcm(0, 0.3))
    old.send("pause")
    new.send("hello", version=1, client="x")
    new.send("character", restore=True)
    new.say("b", 0.3)
    world.run(1)
    assert old.peer.closed
    assert new.one("ended", "b")["reason"] == "finished"


def test_restoring_fills_in_only_what_nobody_has_set(engine):
    remembered = {"seed": 5, "direction": {"style": "sad", "intensity": 0.5, "banned": ["bow", "gone"]}}
    world = World(engine)
    world.join(direction={"style": "angry"})
    told = world.join(restore=True, **remembered).one("character")
    assert (told["seed"], *map(told["direction"].get, ("style", "intensity", "banned"))) == (5, "angry", 0.5, ["bow"])
    world.join(seed=6, direction={"intensity": 2})
    told = world.join(restore=True, **remembered).one("character")
    assert (told["seed"], told["direction"]["intensity"]) == (6, 2)


def test_frames_and_their_clock_cost_under_12_kb_a_second_even_for_live_audio(world):
    client = world.join("a_character_s_name", audio=False, clock=True)
    client.send("speak", line="0123456789ab", sample_rate=RATE)
    client.stalled, size = True, 0
    for chunk in range(200):
        client.send("audio", line="0123456789ab", data=pcm(chunk / 50, (chunk + 1) / 50))
        world.run(0.02)
        size += len(client.peer.take() or b"")
    assert 10_000 < size / 4 < 12_000
