"""The Torch-TensorRT path. Its conversions are opt-in: they run where the `torch-tensorrt` extra is installed."""

import re
from importlib.util import find_spec
from unittest.mock import Mock

import numpy as np
import pytest
import tensorrt_rtx as trt
import torch

from kinesic_server.backends.base import Golden
from kinesic_server.backends.tensorrt import building, layout
from kinesic_server.cli import main
from kinesic_server.engine import open_engine
from kinesic_server.pack import Pack
from kinesic_training.torch_engines import program_of

opt_in = pytest.mark.skipif(not find_spec("torch_tensorrt"), reason="needs the torch-tensorrt extra")
each_graph = pytest.mark.parametrize("graph", ["encode", "step"])


@each_graph
def test_both_compilers_are_given_the_same_function(pack, model_name, graph, mixed_precision):
    model = pack.model(model_name)
    program = program_of(pack, model, getattr(model, graph))
    session = mixed_precision(model, getattr(model, graph))
    assert list(program.inputs) == [value.name for value in session.get_inputs()]
    assert list(program.outputs) == [value.name for value in session.get_outputs()]

    random = np.random.default_rng(0)
    inputs = {name: random.integers(2, size=shape).astype(np.float32) for name, (shape, *_) in program.inputs.items()}
    if graph == "step":
        golden = Golden(pack, model)
        inputs[layout.TABLE][[5, 3]] = np.concatenate([x.reshape(2, -1) for x in golden.state.values()], axis=1)
        inputs |= golden.inputs | {layout.SLOT: np.float32([5, 3])}
    results = program.exported.module()(*map(torch.from_numpy, inputs.values()))
    for result, expected in zip(results, session.run(None, inputs), strict=True):
        assert result.dtype == torch.float32
        assert result.numpy() == pytest.approx(expected, abs=0.05)

    products = ("matmul", "mm", "bmm", "addmm", "linear", "conv2d", "lstm", "einsum")
    nodes = [n for n in program.exported.graph.nodes if str(n.target).removeprefix("aten.").split(".")[0] in products]
    assert {node.args[0].meta["val"].dtype for node in nodes} == {torch.float16}


@pytest.fixture
def pretend_card(monkeypatch):
    """Torch-TensorRT asks about the GPU even where it does not use one."""
    if not torch.cuda.is_available():
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda *_: (8, 9))
        monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda *_: (2**33, 2**33))


@opt_in
@each_graph
def test_a_dry_run_converts_the_graph_whole(pack, model_name, graph, pretend_card, tmp_path):
    import torch_tensorrt

    model, report = pack.model(model_name), tmp_path / "report.txt"
    program = program_of(pack, model, getattr(model, graph))
    torch_tensorrt.dynamo.compile(program.exported, dryrun=str(report), **program.settings())
    assert "100.0% coverage" in report.read_text()
    assert re.findall(r"TRT Engine #\d+", report.read_text()) == ["TRT Engine #1"]


@opt_in
@each_graph
def test_it_builds_a_plain_engine(pack, model_name, graph, pretend_card, networks, monkeypatch):
    """Only loading the result needs a GPU, and Torch-TensorRT does that just to serialise it again."""
    model, runtime = pack.model(model_name), trt.Runtime(building.logger())
    unloaded = Mock(deserialize_cuda_engine=lambda x: Mock(serialize=lambda: x, get_aliased_input_tensor=lambda _: ""))
    monkeypatch.setattr(trt, "Runtime", lambda _: unloaded)
    engine = program_of(pack, model, getattr(model, graph)).engine()
    assert not runtime.get_engine_validity(engine)[1] & trt.EngineInvalidityDiagnostics.MALFORMED_ENGINE.value
    building.build_engine(pack, model, getattr(model, graph), building.LATER)
    by_torch, from_onnx = networks
    assert vars(by_torch) | {"capturable": True} == vars(from_onnx)


@opt_in
def test_its_engines_run_on_the_gpu(real_gpu, bake, cache_folder):
    with pytest.raises(SystemExit, match="0"):
        main(["compile", "--torch-tensorrt"])
    for name in Pack.open().manifest.models:
        assert np.isfinite(bake(open_engine(backend="tensorrt", model=name), [0])).all()
    assert all(".torch-sm" in path.name for path in cache_folder.iterdir())


def test_the_command_says_what_it_lacks(capsys):
    if torch.cuda.is_available() and find_spec("torch_tensorrt"):
        pytest.skip("it lacks nothing")
    with pytest.raises(SystemExit, match="1"):
        main(["compile", "--torch-tensorrt"])
    assert re.search(r"\.\[torch-tensorrt\]|NVIDIA driver|needs a GPU", capsys.readouterr().err)
