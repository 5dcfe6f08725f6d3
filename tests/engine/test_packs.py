import json
import os
import shutil
import subprocess
import sys

import pytest

from kinesic.errors import PackError
from kinesic_server.engine import open_engine
from kinesic_server.pack import DEFAULT_PACK, MANIFEST, Pack

GRAPHS = sorted(DEFAULT_PACK.glob("*.onnx"))


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(DEFAULT_PACK, tmp_path / "pack é")


def test_the_default_pack_is_small_and_fit_for_commercial_use():
    manifest, card = Pack.open().manifest, (DEFAULT_PACK / "MODEL_CARD.md").read_text("utf-8")
    assert sum(path.stat().st_size for path in DEFAULT_PACK.iterdir()) < 15e6
    assert len(manifest.sources) >= 5
    for source in [*manifest.sources, *manifest.table_sources]:
        assert source.commercial_use
        assert source.name in card
    assert "synthetic" in card


def test_graphs_hold_no_trace_of_the_machine_that_made_them():
    assert len(GRAPHS) == 2 * len(Pack.open().manifest.models)
    assert not any(
        b".py" in line and b"kinesic_training" in line for path in GRAPHS for line in path.read_bytes().splitlines()
    )


def test_a_damaged_file_is_named(copy):
    (copy / "transformer.step.onnx").write_bytes(b"oops")
    with pytest.raises(PackError, match=r"transformer\.step\.onnx does not match"):
        open_engine(copy)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2, "models": 0}, "newer Kinesic"),
        ({"sha256": {"../x": ""}}, "damaged"),
        ({"sha256": {}}, "no checksum"),
    ],
)
def test_a_bad_manifest_is_explained(copy, change, message):
    (copy / MANIFEST).write_text(json.dumps(json.loads((copy / MANIFEST).read_text()) | change))
    with pytest.raises(PackError, match=message):
        open_engine(copy)


@pytest.mark.parametrize("change", [{"random_size": 4}, {"state_shapes": {"body": [3]}}, {"state_shapes": {"x": [3]}}])
def test_a_manifest_that_disagrees_with_its_model_is_explained(copy, change):
    manifest = json.loads((copy / MANIFEST).read_text())
    manifest["models"]["transformer"] |= change
    (copy / MANIFEST).write_text(json.dumps(manifest))
    with pytest.raises(PackError, match="not those of its model"):
        open_engine(copy, "cpu")


@pytest.mark.parametrize("model", ["transformer", "pose"])
def test_a_manifest_that_lacks_part_of_the_state_is_explained(copy, model):
    manifest = json.loads((copy / MANIFEST).read_text())
    manifest["models"][model]["state_shapes"].popitem()
    (copy / MANIFEST).write_text(json.dumps(manifest))
    with pytest.raises(PackError, match=r"damaged: .*not those of its model"):
        open_engine(copy, "cpu", model=model)


def test_a_missing_pack_or_model_is_explained(tmp_path):
    with pytest.raises(PackError, match=r"manifest\.json"):
        open_engine(tmp_path)
    with pytest.raises(PackError, match="it has: transformer"):
        open_engine(model="other")


def test_output_survives_a_pipe_that_cannot_show_the_packs_name(tmp_path):
    pack = shutil.copytree(DEFAULT_PACK, tmp_path / "パック")
    command = [sys.executable, "-m", "kinesic_server.cli", "doctor", "--pack", pack]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, check=True)
    assert rb"\u30d1" in done.stdout
