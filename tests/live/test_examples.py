import re
import subprocess
import sys
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import kinesic
from kinesic.humanoid import INDEX

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@contextmanager
def running(name, url):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, EXAMPLES / name, url], **pipes) as example:
        try:
            yield example
            assert example.wait(60) == 0
        finally:
            example.kill()


@pytest.fixture
def client(daemon):
    with kinesic.connect(daemon.url) as client:
        yield client


def watch(client, name):
    lines = client.character(name, auto_gestures=False).lines()
    client.character("other").bake("Ready.")  # So the daemon has the subscription.
    return lines


def gestures(line):
    return [cue.gesture for cue in line.cues]


def test_every_example_is_short():
    assert max(len(path.read_text("utf-8").splitlines()) for path in EXAMPLES.glob("*.py")) < 40


def test_dialogue_tree(daemon, client):
    lines = watch(client, "guard")
    with running("dialogue_tree.py", daemon.url) as example:
        challenge = next(lines)
        report, _ = example.communicate("what?\n1\n1\n")
    welcome = next(line for line in lines if "Welcome" in line.text)
    assert re.findall(r"Guard: .*?\[(\w+)\]", report) == ["stop", "shrug", "bow"]
    assert "Type one of the numbers." in report
    assert challenge.interrupted
    assert gestures(welcome) == ["bow"]


@pytest.mark.usefixtures("voice_file")
def test_barge_in(daemon, client):
    lines = watch(client, "guide")
    with running("barge_in.py", daemon.url) as example:
        story = next(lines)
        next(frame for frame in story if frame.time_s > 0.7)
        report, _ = example.communicate("\n")
    answer = next(line for line in lines if line.kind == "speech")
    assert "You heard: Hello," in report
    assert "damp" not in report
    assert (story.interrupted, gestures(story)[0]) == (True, "wave")
    assert (answer.interrupted, gestures(answer)) == (False, ["shrug"])


@pytest.mark.usefixtures("voice_file")
def test_conversation(daemon, client):
    baker, miller = watch(client, "baker"), watch(client, "miller")
    with running("conversation.py", daemon.url) as example:
        report, _ = example.communicate()
    assert re.findall(r"^(\w+):", report, re.MULTILINE) == ["baker", "miller", "baker"]
    baker, miller = (list(islice((line for line in ls if line.kind != "gesture"), 3)) for ls in (baker, miller))
    assert [line.kind for line in baker] == ["speech", "listening", "speech"]
    assert [line.kind for line in miller] == ["listening", "speech", "listening"]
    assert [gestures(line) for line in (baker[0], miller[1], baker[2])] == [["wave"], ["shrug"], ["thumbs_up"]]


def test_crowd(daemon):
    with running("crowd.py", daemon.url) as example:
        villagers, frames = map(int, re.findall(r"\d+", example.communicate()[0]))
    assert villagers == 40
    assert frames > 40 * 30


def test_a_subscriber_in_bare_zeromq(daemon, client):
    with running("zmq_subscriber.py", daemon.zmq_url) as example:
        assert example.stdout.readline() == "Connected.\n"
        heads = [frame.rotations[INDEX["head"]] for frame in client.character("guard").say("Yes.", replace=True)]
        printed = np.loadtxt(example.stdout)
    assert "kinesic" not in re.findall(r"import (\w+)", (EXAMPLES / "zmq_subscriber.py").read_text("utf-8"))
    assert printed[:, 0].tolist() == list(range(len(heads)))
    assert printed[:, 1:] == pytest.approx(np.array(heads), abs=0.001)
