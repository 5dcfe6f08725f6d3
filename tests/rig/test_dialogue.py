import json

import pytest
from praatio import textgrid

from kinesic.direction import Direction
from kinesic.errors import InputError
from kinesic.timing import Word
from kinesic_server.baking.dialogue import read_dialogue, seed_of
from kinesic_server.baking.line import Line
from kinesic_server.baking.transcripts import read_words

SAID = "Halt, café-goer!\nWho\u2019s there?"
SHEET = (
    f'id,text,audio,speaker,style,intensity,seed\ng1,"{SAID}",vo/g1.wav,Guard,angry,1.5,7\nm1,Move along.,,Mage,,,\n'
)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "lines.csv").write_bytes(text.encode(encoding))
        return read_dialogue(tmp_path / "lines.csv", Line(direction=Direction(style="calm")), **options)

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SHEET, "utf-8"),
        (SHEET, "utf-8-sig"),
        (SHEET, "cp1252"),
        (SHEET.replace(",", "\t").replace("Halt\t", "Halt,"), "utf-16"),
        ("sep=;\r\n" + SHEET.replace(",", ";").replace("Halt;", "Halt,").replace("1.5", "1,5"), "cp1252"),
        ("Act 1,,,\n\n" + SHEET.replace("id,text", " ID , Text").replace("angry", "Angry ") + ",,,,,,\n\n", "utf-8"),
        (SHEET.replace("vo/", "vo\\").replace(",7", ",7.0") + SHEET.splitlines()[0], "utf-8"),
    ],
    ids=["plain", "bom", "ansi", "unicode text", "german", "typed", "pasted"],
)
def test_a_spreadsheet_as_people_save_it(read, tmp_path, text, encoding):
    dialogue = read(text, encoding)
    assert (dialogue.problems, dialogue.warnings) == ([], [])
    assert dialogue.lines == {
        "g1": Line(SAID, tmp_path / "vo/g1.wav", seed=7, direction=Direction(style="angry", intensity=1.5)),
        "m1": Line("Move along.", seed=seed_of("m1", 0), direction=Direction(style="calm")),
    }


def test_speakers_and_further_columns(read):
    assert list(read(SHEET, speaker="mage").lines) == ["m1"]
    dialogue = read('id,text,Busy hand,banned,auto_gestures,intensty\na,Hi,Left,"wave , thumbs up",FALSE,2\n')
    direction = dialogue.lines["a"].direction
    assert (direction.busy_hand, direction.banned, direction.auto_gestures) == ("left", ("wave", "thumbs up"), False)
    assert dialogue.warnings == ["the column 'intensty' is ignored; was 'intensity' meant?"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        *(
            (f"{name},Hi", "cannot name a file")
            for name in ("../a", "/a", "C:a", "a\\..\\..\\b", "NUL", "a.", "x" * 300)
        ),
        ("FIRST,Hi", "already taken by row 2"),
        (",Hi", "no id"),
        ("a,Hi,9", "intensity"),
        ("a,Hi,,1.23E+09", "seed"),
        ("a,Well, now, then, friend", "more cells"),
        ('a,"Halt', "quotation mark"),
    ],
)
def test_a_bad_row_is_listed_and_costs_no_other(read, row, cause):
    dialogue = read(f"id,text,intensity,seed\nfirst,Hi\n{row}\nact1\\last,Bye\n")
    assert list(dialogue.lines) == ["first", "act1/last"]
    (problem,) = dialogue.problems
    assert problem.startswith("row 3") and cause in problem


@pytest.mark.parametrize(
    ("text", "cause"), [("name,line\na,Hi", "no header"), ("id,text\n", "no lines"), ("id,text,Text", "more than one")]
)
def test_a_sheet_that_cannot_be_used(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_folder_pairs_files_by_name(tmp_path):
    for name in (
        "act 1/A.1.WAV",
        "act 1/a.1.txt",
        "act 1/A.1.TextGrid",
        "b.txt",
        "c.wav",
        "c.mp3",
        "._b.wav",
        "x.json",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("Hello.\n")
    dialogue = read_dialogue(tmp_path, Line(seed=3))
    assert dialogue.lines == {
        "act 1/A.1": Line(
            "Hello.", tmp_path / "act 1/A.1.WAV", tmp_path / "act 1/A.1.TextGrid", seed_of("act 1/A.1", 3)
        ),
        "b": Line("Hello.", seed=seed_of("b", 3)),
    }
    assert dialogue.problems == ["c.mp3: c.mp3 and c.wav are both for this line; keep one"]
    assert len({seed_of("b", 3), seed_of("b", 4), seed_of("c", 3)}) == 3


WORDS = [Word("Ça", 0.1, 0.5), Word("va?", 0.75, 1.0)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_word_files(tmp_path, encoding):
    entries = [{"Word": " " + word.text, "start": word.start_s, "end_s": str(word.end_s)} for word in WORDS]
    (tmp_path / "a.json").write_text(json.dumps({"words": entries}, ensure_ascii=False), encoding)
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("phones", [(0, 1, "s")], 0, 1))
    grid.addTier(textgrid.IntervalTier("Words", [(0.1, 0.5, "Ça"), (0.5, 0.75, "sp"), (0.75, 1, "va?")], 0, 1))
    grid.save(str(tmp_path / "a.TextGrid"), "long_textgrid", True)
    (tmp_path / "a.TextGrid").write_text((tmp_path / "a.TextGrid").read_text("utf-8"), encoding, newline="\r\n")
    assert read_words(tmp_path / "a.json") == read_words(tmp_path / "a.TextGrid") == WORDS


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", '[{"text": "Hi", "start": 100, "end": 450}]', "times are seconds"),
        ("a.json", '[{"text": "Hi", "start": NaN, "end": 1}]', "cannot run"),
        ("a.json", '[{"text": "Hi"}]', "word 1"),
        ("a.json", "[]", "no words"),
        ("a.TextGrid", "hello", "damaged"),
        ("a.doc", "hello", "TextGrid"),
    ],
)
def test_bad_word_files(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_words(tmp_path / name)
