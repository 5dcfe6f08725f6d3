"""The daemon's core on a virtual clock, with the real engine."""

import io
import random
import weakref
from dataclasses import replace

import msgpack
import numpy as np
import pytest
import soundfile
from virtual_daemon import RATE, SAMPLES, Client, World, largest_wrist_step_m, pcm

from kinesic import protocol
from kinesic_server.daemon import limits
from kinesic_server.engine import Performer


def test_a_line_is_paced_and_its_audio_relayed_exactly(world):
    client = world.join()
    start = world.now
    client.say("a", 2.01, text="[wave] Hello there, and welcome.")
    world.run(3)
    items = client.got("frames")
    assert items[0]["at"] == start
    for item in items:
        last_frame_s = (item["index"] + len(item["rotations"]) // protocol.FRAME_BYTES - 1) / 30
        assert last_frame_s - (item["at"] - start) <= 0.25 + 1e-6
    assert min(item["index"] / 30 - (item["at"] - start) for item in items[2:]) > 0.149
    assert len(client.poses("a")) == client.one("started")["frames"] == 60
    assert b"".join(item["audio"] for item in items) == pcm(0, 2.01)
    assert [item.get("last", False) for item in items] == [False] * (len(items) - 1) + [True]
    assert [word[0] for word in client.one("words")["words"]] == ["Hello", "there,", "and", "welcome."]
    assert client.got("cue")[0]["gesture"] == "wave"
    ended = client.one("ended")
    assert (ended["reason"], ended["played_s"]) == ("finished", pytest.approx(2.01, abs=1e-4))
    assert 2.01 <= ended["at"] - start < 2.07


def test_a_crowd_costs_ten_messages_a_second_and_under_12_kb_each(world):
    client = world.join(audio=False)
    for number in range(8):
        client.character = f"villager{number}"
        client.send("character", audio=False)
        client.say("0123456789ab", 6)
        world.run(0.013)
    world.run(1)
    client.items, client.messages = [], 0
    world.run(3)
    assert client.messages == 30
    assert sum(len(msgpack.packb(item)) for item in client.items) / 8 / 3 < 12_000


def test_queued_lines_follow_without_a_gap_or_a_jump(world):
    client = world.join(seed=1)
    start = world.now
    client.say("a", 1.03)
    client.say("b", 1)
    world.run(3)
    second = client.one("started", "b")
    assert second["follows"] == "a"
    assert second["at"] - start < 1.03 - 0.1
    assert client.one("ended", "b")["at"] - start == pytest.approx(2.05, abs=0.05)
    assert largest_wrist_step_m(np.concatenate([client.poses("a")[-2:], client.poses("b")[:2]])) < 0.1


@pytest.mark.parametrize("after_s", [0.31, 0.87, 1.42])
def test_an_interruption_blends_from_the_frame_that_was_played(world, after_s, monkeypatch):
    blends, blend_from = [], Performer.blend_from
    monkeypatch.setattr(
        Performer, "blend_from", lambda self, poses, **how: (blends.append(poses), blend_from(self, poses, **how))
    )
    client = world.join(seed=2, idle=True)
    client.say("a", 3, text="[wave] Hello there")
    client.say("b", 1)
    world.run(after_s)
    client.send("interrupt")
    world.run(1)
    assert client.one("ended", "a")["played_s"] == pytest.approx(after_s)
    assert client.one("ended", "b")["reason"] == "interrupted"
    assert not client.got("started", "b")
    idle = client.got("started")[-1]
    assert (idle["kind"], idle["follows"], idle["at"]) == ("idle", None, client.one("ended", "a")["at"])
    shown = client.poses("a")[: int(after_s * 30) + 1]
    joined = np.concatenate([shown[-1:], client.poses(idle["line"])[:1]])
    np.testing.assert_allclose(blends[-1], shown[-2:], atol=1e-4)
    assert largest_wrist_step_m(joined) < 0.1


def test_replace_and_interrupting_one_queued_line(world):
    client = world.join()
    for name in "abc":
        client.say(name, 1)
    client.send("interrupt", line="b")
    world.run(1.5)
    client.send("say", line="d", text="No.", replace=True)
    world.run(2)
    reasons = [(item["line"], item["reason"]) for item in client.got("ended")]
    assert reasons == [("b", "interrupted"), ("a", "finished"), ("c", "interrupted"), ("d", "finished")]
    assert client.one("ended", "c")["played_s"] == pytest.approx(0.5)


def test_interrupting_one_line_never_loses_the_next(world):
    client = world.join()
    client.say("a", 1)
    client.say("b", 1)
    world.run(0.95)
    client.send("interrupt", line="a")
    world.run(2)
    assert client.one("ended", "b")["reason"] == "finished"


def test_a_line_that_comes_just_before_the_last_ends_takes_the_idles_place(world):
    client = world.join(seed=1, idle=True)
    client.say("a", 1)
    world.run(0.95)
    assert client.got("started")[-1]["kind"] == "idle"
    client.say("b", 1)
    world.run(2)
    assert client.one("started", "b")["follows"] == "a"
    assert largest_wrist_step_m(np.concatenate([client.poses("a")[-1:], client.poses("b")[:1]])) < 0.1


def test_the_first_reporter_owns_the_clock_and_can_pause(world):
    owner, other = world.join(), world.join()
    owner.say("a", 3)
    world.run(1)
    owner.send("clock", line="a", position_s=0.9, paused=True)
    other.send("clock", line="a", position_s=2.5)
    sent = len(other.poses("a"))
    world.run(30)
    assert len(other.poses("a")) == sent
    owner.send("clock", line="a", position_s=0.9)
    world.run(0.5)
    other.send("interrupt")
    assert other.one("ended")["played_s"] == pytest.approx(1.4)


def test_a_paused_line_plays_on_when_its_owner_leaves(world):
    owner, other = world.join(), world.join()
    other.say("a", 1)
    owner.send("clock", line="a", position_s=0, paused=True)
    world.run(5)
    world.core.disconnect(owner.peer)
    world.run(1.1)
    assert other.one("ended")["reason"] == "finished"


def test_live_audio_starts_at_once_and_survives_a_stall(world):
    client = world.join()
    client.send("speak", line="a", sample_rate=RATE)
    world.run(0.013)
    client.send("audio", line="a", data=pcm(0, 0.11))
    assert len(client.poses("a")) == 3
    world.run(2)
    assert client.one("underrun")["position_s"] == pytest.approx(0.1)
    client.upload("a", pcm(0.11, 1))
    client.send("close", line="a")
    world.run(0.5)
    assert len(client.poses("a")) < 30
    world.run(0.5)
    assert len(client.poses("a")) == 30
    assert b"".join(item["audio"] for item in client.got("frames")) == pcm(0, 1)


def test_chunks_neighbours_and_earlier_idling_do_not_change_a_seeded_line(engine):
    def perform(chunk_bytes, neighbours=0, idle_s=0.0, idle=False):
        world = World(engine)
        client = world.join(seed=7, idle=idle)
        world.run(idle_s)
        for number in range(neighbours):
            world.join(f"other{number}").say("x", 3)
        client.send("speak", line="a", sample_rate=RATE, lookahead_s=0.3)
        data = pcm(0, 2)
        for at in range(0, len(data), chunk_bytes):
            client.send("audio", line="a", data=data[at : at + chunk_bytes])
            world.run(chunk_bytes / RATE / 4)
        client.send("close", line="a")
        world.run(3)
        return client.poses("a")

    whole = perform(65536)
    assert len(whole) == 60
    assert np.array_equal(perform(777), whole)
    assert np.array_equal(perform(4801, neighbours=5, idle_s=3.3), whole)
    # Someone who watched the idle needs a join, and after that the motion is the same.
    np.testing.assert_allclose(perform(4801, idle_s=1.7, idle=True)[30:], whole[30:], atol=1e-4)


def test_an_unwatched_line_keeps_time_and_sends_events_without_the_model(world, engine, monkeypatch):
    monkeypatch.setattr(engine, "step", None)
    client = world.join(frames=False, audio=False)
    start = world.now
    client.say("a", 2.03, text="Hello [shrug] there")
    client.send("gesture", name="nod")
    world.run(6)
    assert not client.got("frames")
    assert "shrug" in [cue["gesture"] for cue in client.got("cue")]
    assert client.one("ended", "a")["at"] - start == pytest.approx(2.08, abs=0.05)


@pytest.mark.parametrize("watched", [True, False])
def test_someone_who_joins_in_mid_line_gets_the_rest(world, watched):
    world.join(frames=watched, audio=False).say("a", 2, text="Hello there")
    world.run(1)
    late = world.join()
    world.run(2)
    assert [item["type"] for item in late.items[:4]] == ["welcome", "character", "started", "words"]
    first = late.got("frames")[0]
    assert first["index"] + len(late.poses("a")) == 60
    assert first["sample"] == first["index"] * RATE // 30
    assert b"".join(item["audio"] for item in late.got("frames")) == pcm(0, 2)[2 * first["sample"] :]


def test_a_slow_reader_loses_old_frames_but_no_events(world):
    healthy, slow = world.join(), world.join()
    healthy.say("a", 8)
    world.run(0.5)
    slow.stalled = True
    healthy.send("gesture", name="shrug")
    world.run(6)
    assert slow.peer.unread_bytes < 3.2 * (12_000 + 2 * RATE)
    slow.stalled = False
    slow.read()
    world.run(2)
    assert slow.one("gap")["count"] + len(slow.poses("a")) == len(healthy.poses("a")) == 240
    assert slow.one("cue")["gesture"] == "shrug"


def test_a_baked_line_waits_for_its_reader_and_disturbs_nobody(world):
    baker, other = world.join(), world.join()
    baker.stalled = True
    baker.send("say", line="a", text="One more word. " * 60, realtime=False, precise=True)
    world.run(10)
    assert baker.peer.unread_bytes < 600_000
    baker.stalled = False
    baker.read()
    world.run()
    frames = sum(len(item["rotations"]) for item in baker.got("frames")) / protocol.PRECISE_FRAME_BYTES
    assert frames == baker.one("started")["frames"] > 1000
    assert baker.one("ended")["reason"] == "finished"
    assert [item["type"] for item in other.items] == ["welcome", "character"]


def test_a_lone_gesture_is_a_line_and_speech_does_not_wait_for_it(world):
    client = world.join()
    client.send("gesture", name="wave")
    world.run(6)
    assert client.one("started")["kind"] == "gesture"
    assert client.one("cue")["gesture"] == "wave"
    assert 0.8 < client.one("ended")["played_s"] < 5
    client.send("gesture", name="wave")
    start = world.now
    client.say("a", 1)
    world.run(2)
    assert client.one("started", "a")["at"] - start <= 0.2


def test_idle_goes_only_to_those_who_want_it(world):
    wants, other = world.join(idle=True), world.join()
    world.run(1)
    assert len(wants.poses(wants.one("started")["line"])) == 38
    wants.send("leave")
    assert not world.core.characters["", "guard"].playing
    assert [item["type"] for item in other.items] == ["welcome", "character"]


def test_a_listener_does_not_relay_the_voice(world):
    client = world.join()
    client.send("speak", line="a", sample_rate=RATE, listening=True)
    client.upload("a", pcm(0, 1))
    assert (client.one("started")["kind"], client.one("started")["sample_rate"]) == ("listening", None)
    assert not any("audio" in item for item in client.got("frames"))


def test_direction_changes_in_mid_line_and_reaches_every_subscriber(world):
    still, lively, other = world.join("a", seed=1), world.join("b", seed=1), world.join("a")
    for client in (still, lively):
        client.say("x", 4)
    world.run(1)
    still.send("direct", direction={"intensity": 0})
    world.run(4)
    assert other.got("character")[-1]["direction"]["intensity"] == 0
    assert np.array_equal(still.poses("x")[:30], lively.poses("x")[:30])
    assert largest_wrist_step_m(still.poses("x")[90:]) < largest_wrist_step_m(lively.poses("x")[90:]) / 2


def test_a_lost_producer_closes_its_line_and_a_deserted_character_expires(world):
    producer, watcher = world.join(), world.join()
    producer.send("speak", line="a", sample_rate=RATE)
    producer.upload("a", pcm(0, 1))
    producer.send("say", line="b", audio_bytes=100)
    world.core.disconnect(producer.peer)
    world.run(2)
    assert {item["line"]: item["reason"] for item in watcher.got("ended")} == {"a": "finished", "b": "interrupted"}
    watcher.send("bye")
    world.run(119)
    assert world.core.characters
    world.run(3)
    assert not world.core.characters


def test_an_interrupted_line_does_not_keep_its_audio(world):
    client = world.join()
    client.say("a", 5)
    speech = weakref.ref(world.core.characters["", "guard"].lines["a"].speech)
    client.say("b", 1, replace=True)
    assert speech() is None


def test_scenes_are_apart_and_a_line_takes_audio_only_from_its_creator(world):
    creator, same, elsewhere = world.join(), world.join(), world.join(scene="castle")
    creator.send("speak", line="a", sample_rate=RATE)
    same.send("audio", line="a", data=pcm(0, 1))
    assert "only from its creator" in same.one("error")["message"]
    creator.upload("a", pcm(0, 0.5))
    assert same.got("frames")
    assert not elsewhere.got("started")


def test_a_file_at_a_high_rate_travels_in_small_pieces(world):
    file = io.BytesIO()
    soundfile.write(file, np.repeat(SAMPLES[:24_000], 16), 384_000, format="WAV")
    client = world.join()
    client.send("say", line="a", audio_bytes=len(file.getvalue()))
    client.upload("a", file.getvalue())
    world.run(2)
    sizes = [len(item["audio"]) for item in client.got("frames")]
    assert max(sizes) <= protocol.MAX_PIECE_BYTES
    assert sum(sizes) == 2 * 384_000


def item(item_type, **fields):
    return {"type": item_type, "character": "guard", "line": "bad", **fields}


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (b"\xc1", "not valid msgpack"),
        (b"\x91\x81", "not valid msgpack"),
        ("[]", "binary"),
        ({"type": "ping"}, "array of maps"),
        ([item("sya")], "nearest are say"),
        ([item("say", text="  ")], "text is empty"),
        ([item("say")], "nothing to say"),
        ([item("say", text="x" * 100_001)], "100000"),
        ([item("say", words=[["b", 1, 2], ["a", 0, 1]])], "in order"),
        ([item("say", audio_bytes=1 << 30)], "256 MB"),
        ([item("say", audio_bytes=4), item("audio", data=b"junk")], "WAV, FLAC"),
        ([item("say", audio_bytes=4), item("close")], "only 0 bytes"),
        ([item("speak", sample_rate=10), item("audio", data=b"xx")], "sample_rate"),
        ([item("speak", sample_rate=8000, encoding="float32"), item("audio", data=b"\xff" * 4)], "not finite"),
        ([item("gesture", name="shrugg")], "nearest are shrug"),
        ([item("direct", direction={"intensity": float("nan")})], "intensity"),
        ([item("direct", direction={"banned": ["wav"]})], "nearest are wave"),
        ([item("say", text="Hi", character="nobody")], "`character` item"),
    ],
)
def test_bad_input_gets_one_error_and_everyone_carries_on(world, message, cause):
    sender, other = world.join(), world.join()
    other.say("a", 0.5)
    sender.send_raw(message if isinstance(message, bytes | str) else msgpack.packb(message))
    sender.send("say", line="b", text="Hi.")
    world.run(2)
    assert cause in sender.one("error")["message"]
    assert not sender.one("error")["fatal"]
    assert not other.got("error")
    assert [other.one("ended", line)["reason"] for line in "ab"] == ["finished"] * 2
    assert [ended["reason"] for ended in sender.got("ended", "bad")] in ([], ["failed"])


@pytest.mark.parametrize(
    ("first", "code"),
    [
        ({"type": "ping"}, "hello"),
        ({"type": "hello", "version": 2, "token": "sésame"}, "version"),
        ({"type": "hello", "version": 1}, "token"),
        ({"type": "hello", "version": 1, "token": "sesame"}, "token"),
    ],
)
def test_a_refused_hello_ends_the_connection(engine, first, code):
    client = Client(World(engine, token="sésame"))
    client.send_raw(msgpack.packb([first, item("character")]))
    assert [(i["code"], i["fatal"]) for i in client.items] == [(code, True)]
    assert client.peer.closed
    assert not client.world.core.characters


def test_a_full_daemon_refuses_more_characters_by_name(world, monkeypatch):
    monkeypatch.setattr(limits, "DAEMON", replace(limits.DAEMON, characters=1))
    world.join("a")
    error = world.join("b").one("error")
    assert (error["code"], error["message"]) == ("limit", "the daemon has its limit of 1 characters")


def test_the_most_urgent_characters_are_stepped_first(world, engine, monkeypatch):
    monkeypatch.setattr(engine, "max_batch", 1)
    relaxed, urgent = world.join("relaxed"), world.join("urgent")
    relaxed.say("a", 2)
    world.now += 0.1
    world.core.receive(urgent.peer, msgpack.packb([item("say", character="urgent", line="a", text="Now.")]))
    speeches = [world.core.characters["", name].playing[0].speech for name in ("relaxed", "urgent")]
    made = []
    for _ in range(4):
        world.core.work()
        made.append([speech.made for speech in speeches])
    assert made == [[9, 3], [9, 6], [9, 9], [12, 9]]


@pytest.mark.parametrize("seed", range(6))
def test_any_order_of_requests_leaves_every_line_whole_and_ended_once(world, seed):
    chance = random.Random(seed)
    watcher, client = world.join(idle=seed % 2 == 0, frames=seed < 4, audio=seed < 4), world.join()
    names = ["0"]
    for step in range(1, 150):
        name, line = str(step), chance.choice(names[-3:])
        options = {"replace": chance.random() < 0.3, "realtime": chance.random() < 0.9}
        item_type, fields = chance.choice(
            [
                ("say", {"line": name, "text": "[nod] Yes.", **options}),
                ("speak", {"line": name, "sample_rate": RATE, **options}),
                *[("audio", {"line": line, "data": pcm(0, chance.random() / 2)})] * 3,
                ("text", {"line": line, "text": "No, not me."}),
                ("close", {"line": line}),
                ("gesture", {"name": "shrug"}),
                ("interrupt", {"line": chance.choice([None, line]), "played_s": chance.choice([None, -1, 0.1, 9])}),
                ("clock", {"line": line, "position_s": chance.uniform(-1, 2), "paused": chance.random() < 0.2}),
                ("character", {"seed": chance.choice([None, 1]), "frames": chance.random() < 0.5, "audio": False}),
            ]
        )
        names += [name] * (item_type in ("say", "speak"))
        client.send(item_type, **fields)
        world.run(chance.choice([0, 0, 0.03, 0.2, 0.6]))
    client.send("bye")
    world.run(30)
    assert all(line.kind == "idle" for line in world.core.characters["", "guard"].lines.values())
    assert {error["code"] for error in client.got("error")} <= {"input"}
    for started in watcher.got("started"):
        index = 0
        for frames in watcher.got("frames", started["line"]):
            assert frames["index"] == index
            index += len(frames["rotations"]) // protocol.FRAME_BYTES
        assert len(watcher.got("ended", started["line"])) == 1 or started["kind"] == "idle"


@pytest.fixture
def slow_starts(world, engine, monkeypatch):
    """A message that starts 60 lines, each of which takes 10 ms of the virtual clock."""
    speech = engine.speech

    def slowly(*arguments, **options):
        world.now += 0.01
        return speech(*arguments, **options)

    monkeypatch.setattr(engine, "speech", slowly)
    return msgpack.packb([{"type": "say", "character": "crowd", "line": str(n), "text": "Yes."} for n in range(60)])


def test_a_crowd_that_starts_does_not_stall_a_playing_line(world, slow_starts):
    playing, crowd = world.join(), world.join("crowd")
    playing.say("long", 3)
    world.run(0.5)
    world.core.receive(crowd.peer, slow_starts)
    world.core.receive(crowd.peer, msgpack.packb([{"type": "ping"}]))
    while not crowd.got("pong"):
        world.core.work()
    world.run(0.2)
    assert np.diff([item["at"] for item in playing.got("frames")]).max() < 0.15
    answers = [item.get("line") for item in crowd.items if item["type"] in ("queued", "pong")]
    assert answers == [*map(str, range(60)), None]


def test_requests_that_wait_their_turn_outlive_the_connection(world, slow_starts):
    crowd = world.join("crowd")
    world.core.receive(crowd.peer, slow_starts)
    world.core.disconnect(crowd.peer)
    assert len(world.core.characters["", "crowd"].lines) == 60
