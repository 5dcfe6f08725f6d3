from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from kinesic.errors import InputError, PackError
from kinesic.script import parse_text
from kinesic_server.pack import LEXICON
from kinesic_server.speech.lexicon import VECTOR_SIZE, WORD_FEATURES, Lexicon
from kinesic_server.speech.meaning import Meaning
from kinesic_server.speech.text import spelling
from kinesic_training.meaning import Score, read_labelled, score_meaning, train_meaning
from kinesic_training.word_vectors import reduce_vectors

RECIPE = Path(__file__).parents[2] / "training" / "recipes" / "default"


@pytest.fixture(scope="module")
def lexicon():
    return Lexicon.load(files("kinesic_server") / "default_pack" / LEXICON)


@pytest.fixture(scope="module")
def meaning(lexicon, tmp_path_factory):
    path = tmp_path_factory.mktemp("meaning") / "meaning.safetensors"
    train_meaning(RECIPE / "meaning_train.txt", lexicon, seed=1).save(path)
    return Meaning.load(path)


def scripts_of(name):
    return [script for section in read_labelled(RECIPE / name).values() for script in section]


@pytest.mark.parametrize(
    ("typed", "listed"),
    [("HUGE!", "huge"), ("Nooooo", "no"), ("goblin's", "goblin"), ("talkin'", "talking"), ("3", "three")],
)
def test_a_word_is_found_however_it_is_typed(lexicon, typed, listed):
    first, second = lexicon.vectors([typed, listed])
    assert first @ second == pytest.approx(1)


def test_features_of_unknown_words_keep_their_punctuation(lexicon):
    features = lexicon.features(["zxqv", "zxqv?", "世界", "", "9" * 5000])
    assert features.shape == (5, WORD_FEATURES)
    assert features.dtype == np.float32
    assert not features[:4, :VECTOR_SIZE].any()
    assert (features[0] != features[1]).any()
    assert ((features[:, VECTOR_SIZE:] >= 0) & (features[:, VECTOR_SIZE:] <= 1)).all()
    assert lexicon.features([]).shape == (0, WORD_FEATURES)


def test_a_sentences_features_do_not_depend_on_its_neighbours(lexicon):
    alone = lexicon.features(["Well,", "is", "it?"])
    np.testing.assert_array_equal(lexicon.features(["Stop!", "Well,", "is", "it?", "No"])[1:4], alone)


def test_reduced_vectors_keep_neighbours_and_survive_saving(tmp_path):
    rng = np.random.default_rng(0)
    vectors = np.repeat(rng.normal(size=(100, 384)), 2, axis=0) + 0.3 * rng.normal(size=(200, 384))
    words = [f"wörd{index}" for index in range(200)]
    reduce_vectors(words, vectors).save(tmp_path / "lexicon")
    reduced = Lexicon.load(tmp_path / "lexicon").vectors(words)
    assert ((reduced @ reduced.T - np.eye(200)).argmax(axis=1) == np.arange(200) ^ 1).all()


def test_the_wrong_file_is_named(lexicon, tmp_path):
    path = tmp_path / "file"
    with pytest.raises(PackError, match="cannot read"):
        Lexicon.load(path)
    lexicon.save(path)
    with pytest.raises(PackError, match="kinesic-lexicon/1"):
        Meaning.load(path)
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(PackError, match="cannot read"):
        Lexicon.load(path)


@pytest.mark.parametrize(
    "text",
    [
        "[wave] Hello, captain.",
        "That's [nod] right, it sank.",
        "Turn right after the barn.",
        "I don't [shrug] know why.",
        "I know you sell candles.",
        "It's a [big] gigantic worm.",
        "Ich weiß überhaupt nichts. 你好。",
    ],
)
def test_words_choose_by_their_sense(meaning, lexicon, text):
    script = parse_text(text)
    assert [choice[:2] for choice in meaning.choose(script.words, lexicon)] == script.tags


def test_words_choose_the_same_when_only_some_are_asked(meaning, lexicon):
    words = parse_text("No, it sank. Did you see how big that one was over there? I did not, and never will").words
    whole = meaning.choose(words, lexicon)
    apart = [choice for index in range(len(words)) for choice in meaning.choose(words, lexicon, np.array([index]))]
    assert len(whole) > 2
    assert [choice[:2] for choice in apart] == [choice[:2] for choice in whole]
    assert [choice[2] for choice in apart] == pytest.approx([choice[2] for choice in whole], abs=1e-3)


def test_a_long_line_chooses_as_its_sentences_do(meaning, lexicon):
    choices = meaning.choose(["No,", "it", "sank."] * 100, lexicon)
    assert [choice[:2] for choice in choices] == [(index, "shake") for index in range(0, 300, 3)]
    assert all(0 < confidence <= 1 for *_, confidence in choices)
    assert meaning.choose([], lexicon) == []


def test_held_out_precision_and_recall(meaning, lexicon):
    general, synonyms = (
        score_meaning(meaning, lexicon, scripts) for scripts in read_labelled(RECIPE / "meaning_test.txt").values()
    )
    assert min(general.precision, synonyms.precision) > 0.85
    assert general.recall > 0.8
    assert synonyms.recall > 0.4


def test_the_test_sentences_and_their_synonyms_are_held_out():
    seen = {tuple(map(spelling, s.words)) for s in scripts_of("meaning_train.txt") + scripts_of("dialogue.txt")}
    general, synonyms = read_labelled(RECIPE / "meaning_test.txt").values()
    assert not seen & {tuple(map(spelling, script.words)) for script in general + synonyms}
    assert not set().union(*seen) & {spelling(script.words[index]) for script in synonyms for index, _ in script.tags}


def test_most_words_and_most_pronouns_get_no_gesture(meaning, lexicon):
    words = [word for script in scripts_of("dialogue.txt") for word in script.words]
    chosen = [spelling(words[index]) for index, *_ in meaning.choose(words, lexicon)]
    assert 0.03 < len(chosen) / len(words) < 0.1
    for pronoun in ("i", "you"):
        assert chosen.count(pronoun) < 0.1 * list(map(spelling, words)).count(pronoun)


def test_a_studio_teaches_its_own_gesture(lexicon, tmp_path):
    path = tmp_path / "labelled.txt"
    path.write_text("Yes, [Salute] sir!\r\n\r\nThe bread is stale.\r\nIt is late.\r\n", encoding="utf-8-sig")
    meaning = train_meaning(path, lexicon, seed=0)
    scripts = [parse_text(text) for text in ("Ready, [salute] sir!", "[wave] Hello.", "The soup is cold.")]
    assert score_meaning(meaning, lexicon, scripts) == Score(right=1, chosen=1, labelled=2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"Hi.\nBye. [wave]", "line 2: a tag must stand before"),
        (b"[nod][wave] Hi.", "line 1: a word may have only one"),
        (b"[wave Hi.", "line 1: a square bracket"),
        (b"Nothing here.", "no .gesture. tags"),
        (b"[wave] Caf\xe9", "UTF-8"),
        (b"[one] a " * 8001, "the limit is 8,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_labels_are_explained(lexicon, tmp_path, content, message):
    (tmp_path / "labelled.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        train_meaning(tmp_path / "labelled.txt", lexicon, seed=0)
