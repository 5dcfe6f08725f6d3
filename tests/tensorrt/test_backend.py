"""The backend, on the stand-in GPU of conftest.py. Tests that take `any_gpu` also run on a real one, if any."""

import gc
import inspect
import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorrt_rtx as trt
from cuda.bindings.runtime import cudaError_t

from kinesic.errors import BackendError, LimitError
from kinesic_server.backends import open_backend, tensorrt
from kinesic_server.backends.base import repeated
from kinesic_server.backends.cpu import CpuBackend
from kinesic_server.backends.tensorrt import building
from kinesic_server.backends.tensorrt.backend import TensorRtBackend
from kinesic_server.backends.tensorrt.slots import ZEROS, Slots
from kinesic_server.bench import gpu as gpu_bench
from kinesic_server.cli import main
from kinesic_server.engine import open_engine
from kinesic_server.pack import Pack

GRAPHS = ("transformer.encode.onnx", "transformer.step.onnx")


def opened(pack, backend="tensorrt"):
    return open_backend(backend, pack, pack.model("transformer"))


def steps_of(backend, random, steps, batch):
    inputs = {name: repeated(x[:1], steps * batch) for name, x in backend.golden.inputs.items()}
    inputs["random"] = random.random(inputs["random"].shape, np.float32)
    return {name: x.reshape(steps, batch, *x.shape[1:]) for name, x in inputs.items()}


def output_of(capsys, *arguments, status="0"):
    with pytest.raises(SystemExit, match=status):
        main(arguments)
    return "".join(capsys.readouterr())


def test_the_stand_ins_have_the_real_bindings_names_and_parameters(machine):
    for stand_in, real_class in machine.stand_ins:
        for name, member in vars(stand_in).items():
            if not name.startswith("_"):
                real = getattr(real_class, name)
                assert isinstance(real, property) != inspect.isfunction(member)
                if inspect.isfunction(member):
                    overloads = re.findall(rf"{name}\((self: .*)\) ->", real.__doc__)
                    assert list(inspect.signature(member).parameters) in [
                        re.findall(r"(?:^|, )(\w+): ", x) for x in overloads
                    ]


def test_a_character_s_motion_does_not_depend_on_who_shares_its_batches(any_gpu, pack, model_name):
    backend, random = open_backend("tensorrt", pack, pack.model(model_name)), np.random.default_rng(0)
    histories = {row: [] for row in range(30)}
    for row in histories:
        backend.reset(row)
    for size in (30, 3, 9, 1, 17, 8, 2, 30, 5):
        rows, inputs = random.permutation(30)[:size], steps_of(backend, random, 2, size)
        for at, (row, poses) in enumerate(zip(rows, backend.run(rows, inputs), strict=True)):
            histories[row].append(({name: x[:, at : at + 1] for name, x in inputs.items()}, poses))
        backend.reset(rows[0])
        histories[rows[0]] = []
    for history in sorted(histories.values(), key=len)[-6:]:
        backend.reset(99)
        for inputs, poses in history:
            assert backend.run(np.array([99]), inputs)[0] == pytest.approx(poses, abs=1e-3)


def test_a_step_is_one_upload_one_launch_and_one_download(machine, pack):
    backend, random = opened(pack), np.random.default_rng(0)
    for batch, bucket in ((1, 2), (8, 8), (9, 32)):
        for record in (machine.cuda.copies, machine.cuda.calls, machine.batches):
            record.clear()
        poses = backend.run(np.arange(batch), inputs := steps_of(backend, random, 1, batch))
        upload, download, state = machine.cuda.copies
        assert upload[:2] == ("pinned", "device")
        assert upload[2] < bucket * sum(x[0, 0].nbytes for x in inputs.values()) + 2000
        assert download == ("device", "pinned", poses.nbytes)
        assert state[:2] == ("device", "device")
        assert machine.batches == [bucket]
        assert machine.cuda.calls == {"cudaMemcpyAsync": 3, "cudaEventRecord": 1, "cudaEventSynchronize": 1}


def test_slots_never_collide_even_when_every_one_is_needed():
    slots, random = Slots(33), np.random.default_rng(0)
    table, expected = np.zeros(33), np.zeros(32)
    for _ in range(2000):
        rows = random.permutation(32)[: random.integers(1, 33)]
        assert np.array_equal(table[slots.of_row], expected)
        expected[rows] = written = random.random(len(rows))
        for slot, place, length in slots.move(rows):
            table[slot : slot + length] = written[place : place + length]
        if random.random() < 0.3:
            slots.reset(rows[0])
            expected[rows[0]] = 0
    assert table[ZEROS] == 0
    with pytest.raises(LimitError, match="at most 32 characters"):
        slots.reset(32)


def test_a_long_text_is_encoded_as_on_the_cpu_and_from_another_thread(any_gpu, pack):
    on_gpu, on_cpu, random = opened(pack), opened(pack, "cpu"), np.random.default_rng(0)
    features = random.random((11, *on_gpu.encode_graph.input_shapes["features"]), np.float32)
    mask = (np.arange(32) <= random.integers(32, size=(11, 1))).astype(np.float32)
    with ThreadPoolExecutor() as thread:
        vectors = thread.submit(on_gpu.encode, features, mask).result()
    assert vectors == pytest.approx(on_cpu.encode(features, mask), abs=0.02)


def test_memory_goes_with_the_backend_and_contexts_go_before_their_kernels(machine, pack, monkeypatch):
    gc.collect()
    gone = []
    for stand_in, _ in machine.stand_ins[-2:]:
        monkeypatch.setattr(stand_in, "__del__", lambda self: gone.append(type(self).__name__), raising=False)
    backend = opened(pack)
    assert machine.cuda.memory
    del backend
    assert not machine.cuda.memory
    assert gone[:3] == 3 * ["IExecutionContext"]
    assert gone[-1] == "IRuntimeCache"


def test_engines_are_built_once_for_each_pack_version_and_card(machine, pack, cache_folder, monkeypatch):
    def built(pack=pack):
        machine.built.clear()
        opened(pack)
        return machine.built

    assert built() == [(graph, "rtx30-50") for graph in GRAPHS]
    written = {path: path.stat().st_mtime_ns for path in cache_folder.iterdir()}
    assert sorted(path.suffix for path in written) == [".engine", ".engine", ".kernels", ".kernels"]
    assert built() == []
    assert written == {path: path.stat().st_mtime_ns for path in cache_folder.iterdir()}

    machine.cuda.card.name = b"NVIDIA GeForce RTX 4090"
    assert built() == []
    assert len(list(cache_folder.glob("*RTX-4090.kernels"))) == 2
    machine.cuda.card.major, machine.cuda.card.minor = 7, 5
    assert built() == [(graph, "rtx20") for graph in GRAPHS]
    assert built(Pack(pack.folder, pack.manifest.model_copy(update={"sha256": pack.manifest.sha256 | {"new": "0"}})))
    monkeypatch.setattr(trt, "__version__", "9.9")
    assert built()


def test_compiled_engines_are_used_from_the_cache_or_the_pack(machine, pack, cache_folder, tmp_path, capsys):
    output_of(capsys, "compile")
    machine.built.clear()
    opened(pack)
    copy = Pack.open(shutil.copytree(pack.folder, tmp_path / "pack"))
    cache_folder.rename(copy.folder / "engines")
    opened(copy)
    assert machine.built == []

    for graph in GRAPHS:
        engine = copy.folder / "engines" / building.file_name(pack, graph, "rtx30-50")
        shutil.copy(engine, engine.with_name(building.file_name(pack, graph, building.torch_target((8, 9)))))
    opened(copy)
    assert len(list(cache_folder.glob("*.torch-sm89.*.kernels"))) == 2


@pytest.mark.parametrize("contents", [b"", 100 * b"damaged"], ids=["empty", "garbled"])
def test_a_damaged_cache_mends_itself(machine, pack, cache_folder, caplog, contents):
    opened(pack)
    good = {path: path.read_bytes() for path in cache_folder.iterdir()}
    for path in good:
        path.write_bytes(contents)
    opened(pack)
    assert "passing over" in caplog.text
    assert all(path.read_bytes() == good[path] for path in good)


def test_a_cache_that_cannot_be_written_does_not_stop_it(machine, pack, cache_folder, caplog):
    cache_folder.write_text("a file in the way")
    assert opened(pack).name == "tensorrt"
    assert "the next start will compile again" in caplog.text


def distorting(output, change):
    return lambda machine: setattr(machine, "distort", lambda name, x: change(x) if name == output else x)


def failing(call, error):
    return lambda machine: machine.cuda.failures.update({call: getattr(cudaError_t, error)})


FAULTS = {
    "RTX 4070, with the rtx30-50 engine, the model's output is off by .* golden": distorting("logits", np.zeros_like),
    r"off by 0\.1": distorting("logits", lambda x: x + 0.11 * (len(x) == 32)),
    "off by nan": distorting("logits", lambda x: x * np.nan),
    "off by .* poses and state": distorting("poses", np.zeros_like),
    "off by .* state on the CPU": distorting("next_state", lambda x: x * (len(x) < 32)),
    "off by .* encoder": distorting("vectors", np.zeros_like),
    "driver is too old.*580": failing("cudaGetDeviceCount", "cudaErrorInsufficientDriver"),
    "driver finds no GPU": failing("cudaGetDeviceCount", "cudaErrorNoDevice"),
    "cudaErrorMemoryAllocation": failing("cudaMalloc", "cudaErrorMemoryAllocation"),
    "RTX 20 or later": lambda machine: setattr(machine.cuda.card, "major", 6),
    "RTX 4070: unsupported compute capability": lambda machine: setattr(
        machine, "refusal", trt.EngineInvalidityDiagnostics.UNSUPPORTED_CC.value
    ),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_stops_tensorrt_and_sends_auto_to_the_cpu_with_its_cause(machine, pack, caplog, cause):
    FAULTS[cause](machine)
    with pytest.raises(BackendError, match=cause):
        opened(pack)
    assert opened(pack, "auto").name == "cpu"
    assert re.search(f"using the CPU: .*{cause}", caplog.text)


@pytest.mark.parametrize(("gpu_ms", "chosen"), [(0.5, "tensorrt"), (2, "cpu")])
def test_auto_takes_the_faster(machine, monkeypatch, caplog, gpu_ms, chosen):
    monkeypatch.setattr(CpuBackend, "step_ms", lambda *_: 1)
    monkeypatch.setattr(TensorRtBackend, "step_ms", lambda *_: gpu_ms)
    assert open_engine(backend="auto").backend_name == chosen
    assert ("1.00 ms on the CPU and 2.00 ms on the GPU" in caplog.text) == (chosen == "cpu")


def test_doctor_names_the_card_and_what_auto_would_use(machine, capsys, cache_folder):
    report = output_of(capsys, "doctor")
    assert f"RTX 4070, compute capability 8.9, with engines kept in {cache_folder}" in report
    assert re.search(r"auto uses \w+: a step of 32 characters took", report)


def test_bench_times_each_model_beside_the_cpu(any_gpu, pack, monkeypatch):
    monkeypatch.setattr(gpu_bench, "CROWDS", (1, 3))
    figures = gpu_bench.measure(None)
    assert list(figures.models) == list(pack.manifest.models)
    for model in figures.models.values():
        assert min(*model.tensorrt_step_ms.values(), *model.cpu_step_ms.values()) > 0
        assert 20 < model.video_mb < 500
    assert f"transformer, {figures.gpu}" in figures.table()


def test_the_daemon_serves_from_the_gpu(real_gpu, capsys):
    arguments = ["--backend", "tensorrt", "--characters", "20", "--seconds", "2", "--no-eager", "--json"]
    with pytest.raises(SystemExit, match="0"):
        main(["bench", *arguments])
    figures = json.loads(capsys.readouterr().out)
    assert figures["gpu"] == real_gpu.name
    assert figures["frames"] > 0


class TestWithoutADriver:
    @pytest.fixture(autouse=True)
    def no_driver(self, monkeypatch):
        monkeypatch.setattr(tensorrt, "_DRIVER", "no-such-library")

    def test_auto_says_why_and_loads_nothing_of_nvidia_s(self):
        script = (
            "import sys; from kinesic_server.engine import open_engine; from kinesic_server.backends import tensorrt\n"
            "tensorrt._DRIVER = 'no-such-library'\n"
            "print(open_engine().backend_name, *{'tensorrt_rtx', 'cuda', 'onnx', 'torch'} & set(sys.modules))"
        )
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
        assert (done.stdout, done.stderr) == ("cpu\n", "using the CPU: there is no NVIDIA driver on this machine\n")

    def test_auto_is_silent_without_the_extra(self, monkeypatch, pack, caplog, capsys):
        monkeypatch.setattr(tensorrt, "installed", lambda: False)
        assert opened(pack, "auto").name == "cpu"
        assert not caplog.text
        assert 'pip install ".[tensorrt]"' in output_of(capsys, "compile", status="1")

    def test_serve_stops_bench_skips_and_doctor_explains(self, capsys):
        cause = "there is no NVIDIA driver on this machine"
        assert output_of(capsys, "serve", "--port", "0", "--backend", "tensorrt", status="1") == f"error: {cause}\n"
        assert output_of(capsys, "bench", "--backend", "tensorrt") == f"skipped: {cause}\n"
        assert json.loads(output_of(capsys, "bench", "--backend", "tensorrt", "--json")) == {"skipped": cause}
        report = output_of(capsys, "doctor")
        assert f"auto uses cpu: {cause}" in report
        assert f"installed (tensorrt-rtx {trt.__version__})" in report

    def test_doctor_names_a_damaged_pack(self, capsys, tmp_path):
        assert "error: cannot read the pack" in output_of(capsys, "doctor", "--pack", str(tmp_path), status="1")
