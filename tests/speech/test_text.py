import random

import pytest

from kinesic.errors import InputError
from kinesic.script import MAX_TEXT_CHARACTERS, parse_text
from kinesic_server.speech.text import Ending, ending, spelling, syllables


@pytest.mark.parametrize(
    ("text", "words", "tags"),
    [
        ("Well, [shrug] who knows?", ["Well,", "who", "knows?"], [(1, "shrug")]),
        ("[STOP]Halt!", ["Halt!"], [(0, "stop")]),
        ("Bye. [wave]", ["Bye."], [(1, "wave")]),
        ("Hello[wave], friend", ["Hello,", "friend"], [(1, "wave")]),
        ("[ Thumbs Up ][thumbs-down] ok", ["ok"], [(0, "thumbs_up"), (0, "thumbs_down")]),
        ("[bow]", [], [(0, "bow")]),
        ("a [] b", ["a", "b"], []),
        ("an [unclosed tag", ["an", "[unclosed", "tag"], []),
        ("\ufeffone\r\ntwo\u00a0three\x00four\ud800", ["one", "two", "three", "four"], []),
        ("Wait...what\u2014no,really", ["Wait...", "what\u2014", "no,", "really"], []),
        ("It's 1,000.50 at 3:15", ["It's", "1,000.50", "at", "3:15"], []),
        ("Quoi ? « Non » !", ["Quoi?", "«Non»!"], []),
        ("👋 Hi 🙂", ["👋Hi🙂"], []),
        ("cafe\u0301", ["café"], []),
        ("你好。\uff3bwave\uff3d世界", ["你好。", "世界"], [(1, "wave")]),
        ("私はロボットです。「はい」", ["私は", "ロボット", "です。", "「はい」"], []),
        ("नमस्ते दुनिया।", ["नमस्ते", "दुनिया।"], []),
    ],
)
def test_words_and_tags(text, words, tags):
    script = parse_text(text)
    assert (script.words, script.tags) == (words, tags)


@pytest.mark.parametrize("text", ["", " \n\t", "...", "[]", "🙂"])
def test_nothing_to_say_is_an_error(text):
    with pytest.raises(InputError, match="no words"):
        parse_text(text)


def test_the_length_limit():
    assert len(parse_text("a " * (MAX_TEXT_CHARACTERS // 2)).words) == MAX_TEXT_CHARACTERS // 2
    with pytest.raises(InputError, match="100,000"):
        parse_text("a" * (MAX_TEXT_CHARACTERS + 1))


def test_no_character_is_lost_or_reordered():
    rng = random.Random(0)
    for _ in range(300):
        text = "a" + "".join(rng.choices("ab é語のカก7.,!?-—\"'(«「🙂_\n", k=rng.randrange(30))) + "z"
        words = parse_text(text).words
        assert "".join(words) == "".join(text.split())
        assert all(spelling(word) and syllables(word) >= 1 for word in words)


@pytest.mark.parametrize(
    ("word", "letters", "kind", "beats"),
    [
        ("make", "make", Ending.NONE, 1),
        ("Table,", "table", Ending.COMMA, 2),
        ('"Don\u2019t!"', "don't", Ending.EXCLAMATION, 1),
        ("wanted?!", "wanted", Ending.QUESTION, 2),
        ("walked…", "walked", Ending.TRAILING_OFF, 1),
        ("Dr.", "dr", Ending.NONE, 1),
        ("3.14", "3.14", Ending.NONE, 3),
        ("Привет.", "привет", Ending.STOP, 2),
        ("你好\uff1f", "你好", Ending.QUESTION, 2),
        ("안녕하세요", "안녕하세요", Ending.NONE, 5),
    ],
)
def test_what_a_spelling_tells(word, letters, kind, beats):
    assert (spelling(word), ending(word), syllables(word)) == (letters, kind, beats)
