import asyncio
import random

import pytest

import kinesic
from kinesic import InputError, llm
from kinesic.script import parse_text

NAMES = ["wave", "shrug", "thumbs_up", "point_left"]
REPLIES = [  # What the model writes, what the TTS gets, and the tags with their words.
    ("Well, [shrug] who knows?", "Well, who knows?", [("shrug", "who")]),
    ("[laughs] Oh [Thumbs Up]yes! [wave]", "[laughs] Oh yes! ", [("thumbs_up", "yes!"), ("wave", None)]),
    ("[wave][ShRuG] Hi", "Hi", [("wave", "Hi"), ("shrug", "Hi")]),
    ("one[wave]two", "one two", [("wave", "two")]),
    ("Hello[wave], you", "Hello, you", [("wave", "you")]),
    ("[waves] a[1] [] [point] [ThumbsUp] b", "[waves] a[1] [] [point] b", [("thumbs_up", "b")]),
    ("[a [b] c] [wave] d", "[a [b] c] d", [("wave", "d")]),
    ("a [wa[wave] b [shr", "a [wa b [shr", [("wave", "b")]),
    ("[clears throat]\n[point-left] There", "[clears throat]\nThere", [("point_left", "There")]),
    ("你好。\uff3bwave\uff3d世界", "你好。世界", [("wave", "世界")]),
]


def tagged_words(script):
    parsed = parse_text(script)
    return [(name, [*parsed.words, None][index]) for index, name in parsed.tags]


@pytest.mark.parametrize(("written", "spoken", "tags"), REPLIES)
def test_tags_come_out_wherever_the_tokens_are_cut(written, spoken, tags):
    rng = random.Random(1)
    for count in [0, len(written), *rng.choices(range(len(written)), k=30)]:
        cuts = [0, *sorted(rng.sample(range(len(written)), count)), None]
        reply = llm.TagFilter(NAMES)
        passed = list(reply.stream(written[cuts[i] : cuts[i + 1]] for i in range(count + 1)))
        assert all(passed)
        assert "".join(passed) == spoken
        assert tagged_words(reply.script) == tags


def test_text_is_held_only_while_it_may_be_a_tag():
    reply = llm.TagFilter(NAMES)
    assert reply.script is None
    assert [reply.feed(token) for token in ("Ha [", "l", "aughs] [sh", "y")] == ["Ha ", "[l", "aughs] ", "[shy"]
    assert len(reply.feed("[" + " " * 1000)) == 1001


def test_asynchronous_tokens():
    async def tokens():
        for token in ("Hi [wa", "ve] all [", "w"):
            yield token

    async def passed():
        return [text async for text in llm.TagFilter(NAMES).astream(tokens())]

    assert asyncio.run(passed()) == ["Hi ", "all ", "[w"]


def test_sentences_get_their_own_tags_back():
    reply = llm.TagFilter(NAMES)
    reply.feed("No. [shrug] No. [sighs] Go [point_left] there. [wave]")
    assert reply.restore("From elsewhere.") is None
    scripts = [reply.restore(sentence) for sentence in ("No.", " No.", "[sighs] Go there.")]
    assert scripts == ["No.", "[shrug] No.", "Go [point_left] there. [wave]"]
    assert reply.lone_gestures == []


def test_the_prompt_and_the_tool_name_every_gesture():
    assert [name for _, name in parse_text(llm.prompt(NAMES)).tags] == NAMES
    assert llm.tool(NAMES)["parameters"]["properties"]["name"]["enum"] == NAMES
    assert llm.called_gesture('{"name": "Thumbs up"}', NAMES) == "thumbs_up"
    assert llm.called_gesture({"name": "wave"}, NAMES) == "wave"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: llm.called_gesture('{"name": "waev"}', NAMES), "nearest are wave"),
        (lambda: llm.called_gesture('{"name": "wa', NAMES), "of the form"),
        (lambda: llm.called_gesture({"name": 3}, NAMES), "of the form"),
        (lambda: llm.called_gesture("[]", NAMES), "of the form"),
        (lambda: llm.TagFilter("wave"), "list of names"),
        (lambda: llm.prompt([]), "list of names"),
        (lambda: llm.TagFilter(NAMES).feed(None), "string"),
    ],
)
def test_wrong_arguments(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_a_filtered_tag_lands_on_its_word_as_the_times_stream_in(daemon, spoken):
    with kinesic.connect(daemon.url) as client:
        reply = llm.TagFilter(client.gestures)
        said = "".join(reply.stream(["[laughs] In 1984 it was [b", "ig] huge, and [sh", "rug] who knows why?"]))
        assert said == "[laughs] In 1984 it was huge, and who knows why?"
        pcm, words = spoken(said)
        guide = client.character("guide", auto_gestures=False)
        with guide.speak(22050, realtime=False, lookahead=0.6) as line:
            cuts = [0, *(2 * int(word.start_s * 22050) for word in words[1:]), None]
            for index in range(len(words)):
                line.set_text(reply.script, words[: index + 1])
                line.push(pcm[cuts[index] : cuts[index + 1]])
        line.wait()
    starts_s = {word.text: word.start_s for word in words}
    assert not line.warnings
    assert [cue.gesture for cue in line.cues] == ["big", "shrug"]
    assert [cue.stroke_s for cue in line.cues] == pytest.approx([starts_s["huge,"], starts_s["who"]], abs=0.1)
