"""Real engines, built with no GPU, and the precision of the graphs that they are built from."""

import re

import numpy as np
import pytest
import tensorrt_rtx as trt

from kinesic.humanoid import FPS
from kinesic_server.backends.base import Golden
from kinesic_server.backends.cpu import CpuGraph
from kinesic_server.backends.tensorrt import building, layout
from kinesic_server.cli import main
from kinesic_server.engine import open_engine
from kinesic_training import figures


def test_every_graph_compiles_whole_for_every_card(pack, networks, tmp_path, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["compile", "-o", str(tmp_path / "out é")])
    graphs = [graph for model in pack.manifest.models.values() for graph in (model.encode, model.step)]
    names = [building.file_name(pack, graph, target) for graph in graphs for target in ("rtx20", "rtx30-50")]
    assert re.findall(r"[\w.-]+\.engine", capsys.readouterr().out) == names
    assert [network.targets for network in networks] == len(graphs) * [[trt.ComputeCapability.SM75], []]
    for name, network in zip(names, networks, strict=True):
        assert (tmp_path / "out é" / name).stat().st_size > 100_000
        assert network.products == {trt.float16}
        assert network.capturable
        for end, (dtype, shape) in network.ends.items():
            assert dtype == trt.float32
            assert shape[0] == (layout.SLOTS if end == layout.TABLE else -1)
            assert all(size > 0 for size in shape[1:])


def test_half_precision_rounds_the_logits_slightly_and_whole_numbers_not_at_all(pack, model_name, mixed_precision):
    model = pack.model(model_name)
    golden, table = Golden(pack, model), np.zeros((layout.SLOTS, sum(layout.state_sizes(model))), np.float32)
    table[[9, 4]] = np.concatenate([x.reshape(2, -1) for x in golden.state.values()], axis=1)
    logits, state = mixed_precision(model, model.step).run(
        ["logits", layout.NEXT_STATE], golden.inputs | {layout.TABLE: table, layout.SLOT: np.float32([9, 4])}
    )
    exact_logits, *parts = CpuGraph(pack.file(model.step))(
        ["logits", *(f"next_{name}" for name in golden.state)], golden.inputs | golden.state
    )
    print(f"logits differ by {np.abs(logits - exact_logits).max():.4f}")
    assert np.allclose(logits, exact_logits, atol=0.02, rtol=0.001)
    assert not np.allclose(logits, exact_logits, atol=1e-4), "ONNX Runtime did not round"
    exact_state = np.concatenate([part.reshape(2, -1) for part in parts], axis=1)
    whole = (exact_state == exact_state.round()) & (exact_state != 0)
    assert whole.any()
    assert np.array_equal(state[whole], exact_state[whole])
    assert state == pytest.approx(exact_state, abs=0.02)


def motion_figures(clips):
    wrists_m = np.array([figures.wrists_m(clip) for clip in clips])
    speed, jerk = (np.linalg.norm(np.diff(wrists_m, n, axis=1), axis=-1).mean() * FPS**n for n in (1, 3))
    return {
        "speed_m_per_s": speed,
        "jerk_per_speed": jerk / speed,
        "spread_m": np.linalg.norm(wrists_m.std(axis=1), axis=-1).mean(),
        "head_deg_per_s": np.mean([figures.head_deg_per_s(clip) for clip in clips]),
    }


def test_free_running_motion_keeps_its_figures(any_gpu, model_name, bake):
    """Rounding tips a choice now and then, after which a character makes another, equally likely, performance."""
    mixed, exact = (bake(open_engine(backend=name, model=model_name), range(16)) for name in ("tensorrt", "cpu"))
    found, expected = motion_figures(mixed), motion_figures(exact)
    print(*(f"{name}: {found[name]:.4g} in float16, {expected[name]:.4g} in float32" for name in found), sep="\n")
    assert found == pytest.approx(expected, rel=0.1)
    first_second = np.abs(mixed - exact)[:, :FPS].max(axis=(1, 2, 3))
    assert np.median(first_second) < 2e-3
