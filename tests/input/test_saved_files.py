"""Files as Notepad, Excel and other systems save them give the clean file's result."""

import numpy as np
import pytest
from fuzzing import CLIP, TEXTGRID

from kinesic import Clip, InputError, Word, bvh
from kinesic.avatar import Avatar
from kinesic.formats import decode_text
from kinesic.rig.mapping import read_bone_map
from kinesic_server.baking.transcripts import read_words
from kinesic_training.recipe import Files, Recipe, find_files

SAVED = [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-le", "\n"), ("cp1252", "\r")]
WORDS = [Word("Café,", 0, 0.5), Word("Who goes", 0.5, 1)]


@pytest.mark.parametrize(("encoding", "newline"), SAVED)
def test_any_encoding_and_line_end(tmp_path, encoding, newline):
    def saved(name, text):
        (path := tmp_path / f"prise n° 1 {name}").write_text(text, encoding, newline=newline)
        return path

    assert read_words(saved("a.TextGrid", TEXTGRID.replace("Halt!", "Café,"))) == WORDS
    assert read_bone_map(saved("a.json", '{\n"Left Hand": "Pâte gauche"}')) == {"leftHand": "Pâte gauche"}
    recipe = Recipe.read(saved("a.toml", 'Name = "Café"\nkind = "POSE"\n[[Clips]]\nrole = "Idle"\n'))
    assert recipe == Recipe(name="Café", kind="pose", clips=[{"role": "idle"}])
    CLIP.save(clean := tmp_path / "clean.bvh")
    assert np.array_equal(Clip.load(saved("a.BVH", bvh.encode(CLIP).decode())).rotations, Clip.load(clean).rotations)


def test_text_that_could_be_taken_for_another_encoding():
    assert decode_text("♪♪♪".encode("utf-16")) == "♪♪♪"
    for text, encoding in (("Стой!", "cp1251"), ("止まれ。誰だ。", "cp932"), ("멈춰!", "cp949"), ("Ποιος;", "cp1253")):
        with pytest.raises(InputError, match="save it as UTF-8"):
            decode_text(f"id,text,audio,speaker\ngate/halt,{text},vo/halt.wav,guard\n".encode(encoding))


@pytest.mark.parametrize(
    "text",
    [
        "Take 1, second try\t\t\n\nStart\tEnd\tWord\n(s)\t(s)\n0\t0.5\tCafé,\n\t\t\n0.5\t1\tWho goes\n",
        "word\tspeaker\tend_time\tstart_time\nCafé,\tA\t0.5\t0\nWho goes\tA\t1\t0.5\n",
        "start;end;text\n0;0,5;Café,\n0,5;1;Who goes\n",
        '0,0.5,"Café,"\n0.5,1,Who goes',
    ],
)
def test_a_table_of_words(tmp_path, text):
    (tmp_path / "a.tsv").write_text(text, "utf-8")
    assert read_words(tmp_path / "a.tsv") == WORDS


def test_a_recipes_paths_as_windows_has_them(tmp_path):
    (tmp_path / "talk").mkdir()
    (tmp_path / "talk" / "a.bvh").touch()
    assert find_files(Files(files=["talk\\*.bvh"]), tmp_path, (".bvh",)) == [tmp_path / "talk" / "a.bvh"]
    for pattern in ("C:\\talk\\*.bvh", str(tmp_path / "*"), "", "**.bvh"):
        with pytest.raises(InputError, match="not a pattern within"):
            find_files(Files(files=[pattern]), tmp_path, (".bvh",))
    (tmp_path / "a.toml").write_text('[paper]\nglove = "C:\\Users\\glove.txt"')
    with pytest.raises(InputError, match=r"line 2.*write paths with /"):
        Recipe.read(tmp_path / "a.toml")


def test_a_gltf_that_names_a_windows_drive_is_refused(tmp_path):
    (tmp_path / "a.gltf").write_text('{"asset": {"version": "2.0"}, "buffers": [{"uri": "C:%5Cavatars%5Ca.bin"}]}')
    with pytest.raises(InputError, match="outside its folder"):
        Avatar.load(tmp_path / "a.gltf")
