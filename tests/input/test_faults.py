"""Full disks, kills, and files that try to be more than data."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from kinesic.clip import Clip
from kinesic.errors import InputError
from kinesic_server.pack import DEFAULT_PACK
from kinesic_training.corpus import Corpus, Take
from kinesic_training.folders import replacing_folder

linux = pytest.mark.skipif(sys.platform != "linux", reason="caps the size of files as Linux does")
SHEET = "id,text\nshort,Hi.\nlong," + "On and on. " * 20
CAPPED = """
import signal
from capped import cap_files
from kinesic_server.cli import main
cap_files({})
signal.signal(signal.SIGXFSZ, signal.{})
main()
"""


@linux
@pytest.mark.parametrize("ending", ["SIG_IGN", "SIG_DFL"], ids=["the write fails", "killed in mid-write"])
def test_a_bake_that_cannot_finish_a_file_keeps_the_old_one(python, bake, tmp_path, ending):
    sheet, out = tmp_path / "lines.csv", tmp_path / "out"
    sheet.write_text(SHEET)
    out.mkdir()
    (out / "long.kinesic").write_text("old")
    done = python("-c", CAPPED.format(20_000, ending), "bake", "lines.csv", "-o", "out")
    assert done.returncode < 0 if ending == "SIG_DFL" else "long: cannot write" in done.stderr
    assert sorted(path.name for path in out.glob("[!.]*")) == ["long.kinesic", "short.kinesic"]
    assert len(list(out.glob("*.partial.*"))) == (ending == "SIG_DFL")
    assert (out / "long.kinesic").read_text() == "old" and Clip.load(out / "short.kinesic").words
    assert bake(sheet, "-o", out)[0] == 0 and len(Clip.load(out / "long.kinesic").words) == 60


@linux
def test_training_on_a_full_disk_says_so_and_leaves_no_pack(python, tmp_path):
    rng = np.random.default_rng(0)
    takes = [Take(rng.random((600, 3)), [], rng.normal(0, 0.2, (600, 75))) for _ in range(2)]
    Corpus.write(tmp_path / "corpus", takes, [], synthetic=False)
    (tmp_path / "recipe.toml").write_text("[fine_tuning]\nsteps = 2\nmover_steps = 2\nbatch = 2\n")
    arguments = ["train", "corpus", "-o", "pack", "--recipe", "recipe.toml", "--fine-tune", "default"]
    done = python("-c", CAPPED.format(20_000, "SIG_IGN"), *arguments)
    assert done.returncode == 1 and done.stderr.splitlines()[-1].startswith("error: cannot write"), done.stderr
    assert not (tmp_path / "pack").exists() and not list(tmp_path.glob("pack.run/checkpoints/*"))


def test_a_pack_that_cannot_be_replaced_stays(tmp_path):
    (pack := tmp_path / "pack").mkdir()
    shutil.copy(DEFAULT_PACK / "manifest.json", pack)
    with pytest.raises(InputError, match="No space"), replacing_folder(pack, "manifest.json") as scratch:
        (scratch / "half").touch()
        raise OSError(28, "No space left on device")
    # With the new folder gone, the old one has been moved aside by the time that this fails.
    with pytest.raises(InputError, match="cannot write"), replacing_folder(pack, "manifest.json") as scratch:
        scratch.rmdir()
    assert [path.name for path in tmp_path.rglob("*")] == ["pack", "manifest.json"]


def test_another_programs_manifest_does_not_make_its_folder_a_pack(tmp_path):
    (tmp_path / "manifest.json").write_text('{"dependencies": {"com.unity.timeline": "1.8.6"}}')
    with pytest.raises(InputError, match="will not be replaced"), replacing_folder(tmp_path, "manifest.json"):
        pass


def test_bake_names_a_pack_that_is_damaged_or_newer(bake):
    shutil.copytree(DEFAULT_PACK, "pack")
    manifest = json.loads(Path("pack/manifest.json").read_bytes())
    name, model = next(iter(manifest["models"].items()))
    for change, cause in (
        ({"format_version": 2}, "needs a newer Kinesic"),
        ({"models": {name: model | {"rest": [0]}}}, f"damaged: manifest.json.models.{name}.rest"),
        ({"sha256": manifest["sha256"] | {model["step"]: "0"}}, f"{model['step']} does not match"),
        ({}, "frames"),
    ):
        Path("pack/manifest.json").write_text(json.dumps(manifest | change), "utf-8-sig")
        status, printed = bake("--text", "Hi", "--pack", "pack", "-o", "a.npz")
        assert cause in printed and status == bool(change)


@pytest.mark.parametrize("key", ["poses", "rotations"])
def test_a_pickle_in_an_archive_is_never_run(tmp_path, key):
    class Planted:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    empty = dict.fromkeys(("words", "word_times_s", "gestures", "gesture_strokes_s"), ())
    np.savez(tmp_path / "a.npz", version=1, **empty, **{key: np.array([Planted()])})
    with pytest.raises(InputError, match="Object arrays"):
        Clip.load(tmp_path / "a.npz")
    assert not (tmp_path / "ran").exists()
