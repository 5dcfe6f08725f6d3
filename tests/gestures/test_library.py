import math

import numpy as np
import pytest

from kinesic.errors import InputError, PackError
from kinesic.script import parse_text
from kinesic.timing import Word
from kinesic_server.gestures.cues import PASSAGE_WORDS, Plan
from kinesic_server.gestures.library import Library


def test_the_file_is_small_and_holds_everything(library, tmp_path):
    library.save(tmp_path / "g.safetensors")
    assert (tmp_path / "g.safetensors").stat().st_size < 600_000
    loaded = Library.load(tmp_path / "g.safetensors")
    assert loaded.names == library.names
    for name in library.names:
        for before, after in zip(library.variants(name), loaded.variants(name), strict=True):
            for field, value in vars(before).items():
                np.testing.assert_allclose(getattr(after, field), value, atol=1e-4)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-100], "cannot read"),
        (lambda data: b"", "cannot read"),
        (lambda data: data.replace(b"soonest", b"soonish"), "cannot read"),
        (lambda data: data.replace(b'version\\":1', b'version\\":2'), "format 2"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(library, tmp_path, damage, message):
    library.save(path := tmp_path / "g.safetensors")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(PackError, match=message):
        Library.load(path)


@pytest.mark.parametrize("typed", ["thumbs_up", " Thumbs  Up ", "THUMBS-UP", "ThumbsUp", "thumbs\u2013up"])
def test_names_are_forgiving(library, typed):
    assert library.check(typed) == "thumbs_up"


@pytest.mark.parametrize(
    ("typed", "nearest"), [("shurg", "shrug"), ("waves", "wave"), ("", ""), ("x" * 10**6, "")], ids=range(4)
)
def test_an_unknown_name_gets_the_nearest(library, typed, nearest):
    with pytest.raises(InputError, match=f"the nearest are {nearest}") as raised:
        library.check(typed)
    assert len(str(raised.value)) < 200


def planned(library, text, chosen=()):
    """With a word a second."""
    script = parse_text(text)
    words = [Word(word, index, index + 0.8) for index, word in enumerate(script.words)]
    plan = Plan(script, words, lambda among: [c for c in chosen if c[0] in among], library)
    while plan.next_before(math.inf):
        plan.take()
    return [(cue.gesture, cue.stroke_s, cue.tagged) for cue in plan.taken], plan.warnings


def test_a_tag_lands_on_the_next_word_or_the_end(library):
    cues, warnings = planned(library, "Well, [shrug] who [shurg] knows? [shurg] [Thumbs up]")
    assert cues == [("shrug", 1, True), ("thumbs_up", 2.8, True)]
    assert len(warnings) == 1
    assert "'shurg'; the nearest are shrug" in warnings[0]
    assert planned(library, "[wave]") == ([("wave", 0, True)], [])


def test_chosen_gestures_give_way_to_tags_and_to_surer_ones(library):
    chosen = [(0, "me", 0.6), (1, "you", 0.9), (5, "big", 1.0), (9, "you", 0.8), (10, "we", 0.5), (14, "you", 0.5)]
    cues, _ = planned(library, "a b c d e f [wave] g h i j k l m n o p q r s", [*chosen, (18, "juggle", 1.0)])
    assert cues == [("you", 1, False), ("wave", 6, True), ("we", 10, False), ("you", 14, False)]


def test_a_long_text_chooses_only_as_it_is_reached_and_keeps_its_spacing_between_passages(library):
    script, asked = parse_text("word " * 1000), []
    words = [Word(word, index, index + 0.8) for index, word in enumerate(script.words)]

    def choose(among):
        asked.extend(among)
        return [(index, "you", 0.9) for index in among]

    plan = Plan(script, words, choose, library)
    while plan.next_before(200):
        plan.take()
    assert [cue.stroke_s for cue in plan.taken] == list(range(0, 200, 10))
    assert 200 <= max(asked) < 200 + PASSAGE_WORDS


def test_a_new_text_repeats_no_gesture_that_its_line_has_made(library):
    script = parse_text("a [wave] b c d e f g h i j k l m n o p [wave] q")

    def plan_at(pace_s):
        words = [Word(word, index * pace_s, index * pace_s + 0.5) for index, word in enumerate(script.words)]
        return Plan(script, words, lambda among: [(6, "you", 0.9)] if 6 in among else [], library)

    first, second = plan_at(1), plan_at(1.5)
    while first.next_before(7):
        first.take()
    second.follow(first, 7)
    while second.next_before(math.inf):
        second.take()
    assert [(cue.gesture, cue.stroke_s) for cue in second.taken] == [("wave", 1), ("you", 6), ("wave", 24)]
