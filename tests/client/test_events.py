"""When the client's events fire, against the daemon's core on a virtual clock."""

import pytest
from virtual_daemon import RATE, World, pcm

import kinesic
from kinesic.client.session import Session
from kinesic_server.engine import open_engine

WORDS = [("Halt!", 0.2, 0.5), ("Who", 0.9, 1.1), ("goes?", 1.1, 1.5)]


@pytest.fixture(scope="module")
def engine():
    return open_engine(backend="cpu")


class Watcher:
    """The SDK's session, wired straight to the core."""

    def __init__(self, world):
        self.world, self.peer, self.session = world, world.core.connect(), Session(now=lambda: world.now)
        world.core.receive(self.peer, self.session.hello)
        self.session.receive(self.peer.take())
        self.guard = self.session.character("guard", {"frames": False, "auto_gestures": False})
        self.events, self.start = self.guard.events(), world.now

    def run(self, seconds):
        """The events of this time, each with when it fired."""
        fired = []
        for _ in range(round(seconds * 100)):
            while message := self.session.take():
                self.world.core.receive(self.peer, message)
            self.world.run()
            while message := self.peer.take():
                self.session.receive(message)
            while isinstance(event := self.events.take(), kinesic.Event):
                fired.append((event.type, event.text, self.world.now - self.start))
            event[0].cancel()
            self.world.run(0.01)
        return fired


@pytest.fixture
def watcher(engine):
    return Watcher(World(engine))


def at(*events, within_s=0.011):
    return [(kind, text, pytest.approx(time_s, abs=within_s)) for kind, text, time_s in events]


def say(watcher, text="Halt! Who goes?"):
    return watcher.guard.say(text, {"words": WORDS})


def test_each_event_fires_at_its_moment_and_in_order_over_queued_lines(watcher):
    say(watcher, "Halt! [shrug] Who goes?")
    say(watcher)
    first = [("started", "", 0), ("word", "Halt!", 0.2), ("word", "Who", 0.9), ("gesture", "shrug", 0.9)]
    assert watcher.run(1) == at(*first)
    second = [("ended", "", 2.2), ("started", "", 2.2), ("word", "Halt!", 2.4)]
    assert watcher.run(1.5) == at(("word", "goes?", 1.1), *second, within_s=0.061)


def test_a_pause_holds_the_words_and_an_interruption_drops_the_rest(watcher):
    line = say(watcher)
    say(watcher)
    watcher.run(0.5)
    watcher.guard.pause(True)
    assert watcher.run(2) == []
    assert line.position_s == pytest.approx(0.5)
    watcher.guard.pause(False)
    assert watcher.run(0.5) == at(("word", "Who", 2.9))
    watcher.guard.interrupt(None)
    assert watcher.run(1) == at(("interrupted", "", 3), ("interrupted", "", 3))
    assert line.played_s == pytest.approx(1)


@pytest.mark.parametrize("reporter", ["this client", "a game"])
def test_events_follow_the_clock_of_whoever_plays_the_line(watcher, reporter):
    game, line = watcher.world.join(), say(watcher)
    watcher.run(0.05)
    if reporter == "a game":
        game.send("clock", line=line.name, position_s=-0.25)
    else:
        line.report(-0.25, False)
    assert watcher.run(1.3) == at(("word", "Halt!", 0.5), ("word", "Who", 1.2))


def test_an_underrun_holds_the_words_until_the_audio_goes_on(watcher):
    line = watcher.guard.speak(RATE, {"words": WORDS})
    line.push(pcm(0, 0.6))
    assert watcher.run(2) == at(("started", "", 0), ("word", "Halt!", 0.2), ("underrun", "", 0.6), within_s=0.061)
    line.push(pcm(0.6, 2))
    assert watcher.run(0.45) == at(("word", "Who", 2.3), within_s=0.061)


def test_someone_who_joins_in_mid_line_hears_only_the_rest(watcher):
    say(watcher)
    watcher.run(0.6)
    assert Watcher(watcher.world).run(0.4) == at(("started", "", 0), ("word", "Who", 0.3))


def test_a_line_that_fails_is_an_error_and_then_an_interruption(watcher):
    watcher.guard.say(None, {"audio": b"not audio"})
    [(error, message, _), (ended, _, _)] = watcher.run(0.1)
    assert (error, ended) == ("error", "interrupted")
    assert "WAV" in message
