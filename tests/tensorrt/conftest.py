"""Stand-ins for NVIDIA's two libraries, so that every line of the backend runs without a GPU.

Video memory is host memory that starts as NaN. Work is queued until something waits for it, as on a stream. An engine
is the very ONNX graph that TensorRT would compile, run by ONNX Runtime at the addresses that the backend has bound.
"""

import ctypes
import math
from collections import Counter
from functools import cache
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pytest

from kinesic_server.backends import tensorrt
from kinesic_server.bench import sample_speech
from kinesic_server.pack import Pack

pytest.importorskip("tensorrt_rtx")

import tensorrt_rtx as trt
from cuda.bindings import runtime as cuda

from kinesic_server.backends.tensorrt import building, gpu
from kinesic_server.backends.tensorrt.rewriting import rewritten

NO_DRIVER = cuda.cudaGetDeviceCount()[0] == cuda.cudaError_t.cudaErrorInsufficientDriver


class Cuda:
    def __init__(self):
        self.card = SimpleNamespace(name=b"NVIDIA GeForce RTX 4070", major=8, minor=9)
        self.failures, self.calls, self.copies, self.queue, self.memory = {}, Counter(), [], [], {}

    def __getattr__(self, name):
        real = getattr(cuda, name)
        if not callable(real) or isinstance(real, type):
            return real

        def call(*arguments):
            if NO_DRIVER:
                real(*arguments)  # The real binding checks the arguments' number and types, and then finds no driver.
            self.calls[name] += 1
            if name in self.failures:
                return self.failures[name], None
            return cuda.cudaError_t.cudaSuccess, *getattr(self, "_" + name.removeprefix("cuda"))(*arguments)

        return call

    def _new(self, size, kind):
        block = np.full(size + 256, 255, np.uint8)
        address = -(-block.ctypes.data // 256) * 256
        self.memory[address] = (size, kind, block)
        return (address,)

    def kind_of(self, address, size):
        for start, (length, kind, _) in self.memory.items():
            if start <= address < start + length:
                assert address + size <= start + length
                return kind
        return "pageable"

    def view(self, address, shape):
        assert address % 256 == 0
        assert self.kind_of(address, 4 * math.prod(shape)) == "device"
        return np.ctypeslib.as_array((ctypes.c_float * math.prod(shape)).from_address(address)).reshape(shape)

    def _MemcpyAsync(self, target, source, size, kind, stream):
        assert stream == 7
        self.copies.append((self.kind_of(source, size), self.kind_of(target, size), size))
        self.queue.append(lambda: ctypes.memmove(target, source, size))
        return ()

    def _EventRecord(self, event, stream):
        self.recorded = len(self.queue)
        return ()

    def _EventSynchronize(self, event):
        for _ in range(self.recorded):
            self.queue.pop(0)()
        return ()

    def _Free(self, address):
        del self.memory[address]
        return ()

    _FreeHost = _Free

    def _Malloc(self, size):
        return self._new(size, "device")

    def _HostAlloc(self, size, flags):
        return self._new(size, "pinned")

    def _MemGetInfo(self):
        return 2**33 - sum(size for size, kind, _ in self.memory.values() if kind == "device"), 2**33

    def _GetDeviceProperties(self, device):
        return (self.card,)

    def _GetDeviceCount(self):
        return (1,)

    def _StreamCreateWithFlags(self, flags):
        return (7,)

    def _EventCreateWithFlags(self, flags):
        return (8,)

    def _StreamDestroy(self, handle):
        return ()

    _EventDestroy = _StreamDestroy


@cache
def _session(graph):
    """ONNX Runtime would drop the casts around a float16 product, and so not round. Idle nodes keep them apart."""
    proto = onnx.load_from_string(graph)
    nodes = list(proto.graph.node)
    proto.graph.ClearField("node")
    for node in nodes:
        halves = [name for name in node.output if name.endswith("/half")]
        if node.op_type == "Cast" and node.attribute[0].i == onnx.TensorProto.FLOAT16:
            halves = list(node.output)
        node.output[:] = [name + "0" * (name in halves) for name in node.output]
        proto.graph.node.append(node)
        for name in halves:
            proto.graph.node.extend(
                onnx.helper.make_node("Identity", [name + a], [name + b]) for a, b in (("0", "1"), ("1", ""))
            )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(proto.SerializeToString(), options, ["CPUExecutionProvider"])


class IExecutionContext:
    def __init__(self, engine):
        self._engine, self._shapes, self._addresses, self._memory = engine, {}, {}, None

    def set_device_memory(self, memory, size):
        assert self._engine._machine.cuda.kind_of(memory, size) == "device"
        self._memory = size

    def set_input_shape(self, name, shape):
        assert name not in self._shapes, "a CUDA graph is for one shape"
        self._shapes[name] = shape
        return list(shape[1:]) == self._engine.get_tensor_shape(name)[1:]

    def set_tensor_address(self, name, memory):
        assert name not in self._addresses, "a CUDA graph is for one address"
        self._addresses[name] = memory
        return True

    def execute_async_v3(self, stream_handle):
        engine, machine = self._engine, self._engine._machine
        assert stream_handle == 7
        assert self._memory >= engine.device_memory_size_v2
        (batch,) = {shape[0] for shape in self._shapes.values()}
        views = {
            name: machine.cuda.view(self._addresses[name], [batch if n < 0 else n for n in shape])
            for name, shape in engine._shapes.items()
        }

        def run():
            results = engine._session.run(engine._outputs, {n: x for n, x in views.items() if n not in engine._outputs})
            for name, result in zip(engine._outputs, results, strict=True):
                views[name][:] = machine.distort(name, result)

        machine.batches.append(batch)
        machine.cuda.queue.append(run)
        return True


class IRuntimeCache:
    def deserialize(self, blob):
        return blob == b"kernels"

    def serialize(self):
        return memoryview(b"kernels")


class IRuntimeConfig:
    __slots__ = ("_cache", "_strategy", "cuda_graph_strategy", "dynamic_shapes_kernel_specialization_strategy")

    def create_runtime_cache(self):
        return IRuntimeCache()

    def set_runtime_cache(self, cache):
        self._cache = cache
        return True

    def set_execution_context_allocation_strategy(self, strategy):
        self._strategy = strategy


class ICudaEngine:
    device_memory_size_v2 = 1000

    def __init__(self, machine, graph):
        self._machine, self._session = machine, _session(graph)
        self._outputs = [value.name for value in self._session.get_outputs()]
        self._shapes = {
            value.name: [n if isinstance(n, int) else -1 for n in value.shape]
            for value in (*self._session.get_inputs(), *self._session.get_outputs())
        }

    @property
    def num_io_tensors(self):
        return len(self._shapes)

    def get_tensor_name(self, index):
        return list(self._shapes)[index]

    def get_tensor_shape(self, name):
        return self._shapes[name]

    def get_tensor_mode(self, name):
        return trt.TensorIOMode.OUTPUT if name in self._outputs else trt.TensorIOMode.INPUT

    def create_runtime_config(self):
        return IRuntimeConfig()

    def create_execution_context(self, runtime_config):
        assert runtime_config.cuda_graph_strategy == trt.CudaGraphStrategy.WHOLE_GRAPH_CAPTURE
        assert runtime_config._strategy == trt.ExecutionContextAllocationStrategy.USER_MANAGED
        assert runtime_config._cache
        return IExecutionContext(self)


class Runtime:
    engine_header_size = 64

    def __init__(self, machine):
        self._machine = machine

    def get_engine_validity(self, buffer):
        if buffer not in self._machine.engines:
            return trt.EngineValidity.INVALID, trt.EngineInvalidityDiagnostics.MALFORMED_ENGINE.value
        return (
            trt.EngineValidity.INVALID if self._machine.refusal else trt.EngineValidity.VALID
        ), self._machine.refusal

    def deserialize_cuda_engine(self, serialized_engine):
        return ICudaEngine(self._machine, serialized_engine)


class Machine:
    stand_ins = tuple(
        (ours, getattr(trt, ours.__name__))
        for ours in (Runtime, ICudaEngine, IRuntimeConfig, IRuntimeCache, IExecutionContext)
    )

    def __init__(self):
        self.cuda, self.engines, self.built, self.batches, self.refusal = Cuda(), set(), [], [], 0
        self.distort = lambda name, result: result

    def build_engine(self, pack, model, graph_file, target):
        graph = rewritten(pack, model, graph_file)
        self.engines.add(graph)
        self.built.append((graph_file, target))
        return graph


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("KINESIC_ENGINES", str(tmp_path / "caché"))
    return tmp_path / "caché"


@pytest.fixture
def machine(monkeypatch):
    """A computer with a stand-in GPU. Its buckets are smaller than the real ones, which a CPU is slow to check."""
    made = Machine()
    monkeypatch.setattr(tensorrt, "check_driver", lambda: None)
    monkeypatch.setattr(gpu, "cuda", made.cuda)
    monkeypatch.setattr(trt, "Runtime", lambda logger: Runtime(made))
    monkeypatch.setattr(building, "build_engine", made.build_engine)
    monkeypatch.setattr("kinesic_server.backends.tensorrt.layout.STEP_BUCKETS", (2, 8, 32))
    monkeypatch.setattr("kinesic_server.backends.tensorrt.layout.ENCODE_BUCKETS", (1, 2))
    return made


@pytest.fixture
def real_gpu():
    try:
        return tensorrt.open_gpu()
    except tensorrt.NoGpuError as error:
        pytest.skip(f"needs a GPU: {error}")


@pytest.fixture(params=["machine", "real_gpu"])
def any_gpu(request):
    """The stand-in, and then the real one if there is one."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def networks(monkeypatch):
    """For each network that the real TensorRT builds: its inputs and outputs, and the types that its products read."""
    seen, build = [], trt.Builder.build_serialized_network

    def spy(builder, network, config):
        ends = [
            *map(network.get_input, range(network.num_inputs)),
            *map(network.get_output, range(network.num_outputs)),
        ]
        kinds = (trt.LayerType.MATRIX_MULTIPLY, trt.LayerType.CONVOLUTION, trt.LayerType.EINSUM)
        seen.append(
            SimpleNamespace(
                ends={tensor.name: (tensor.dtype, tuple(tensor.shape)) for tensor in ends},
                products={layer.get_input(0).dtype for layer in network if layer.type in kinds},
                capturable=config.get_flag(trt.BuilderFlag.REQUIRE_USER_ALLOCATION),
                targets=[config.get_compute_capability(at) for at in range(config.num_compute_capabilities)],
            )
        )
        return build(builder, network, config)

    monkeypatch.setattr(trt.Builder, "build_serialized_network", spy)
    return seen


@pytest.fixture(scope="session")
def pack():
    return Pack.open()


@pytest.fixture(scope="session")
def mixed_precision(pack):
    """For a model's graph, an ONNX Runtime session that rounds wherever the engine does."""
    return lambda model, graph_file: _session(rewritten(pack, model, graph_file))


@pytest.fixture(params=Pack.open().manifest.models)
def model_name(request):
    return request.param


@pytest.fixture(scope="session")
def bake():
    """The rotations that an engine makes for the demo's line, said so many times over, with each of some seeds."""
    samples, rate, text = sample_speech()

    def bake(engine, seeds, times=1):
        jobs = [(engine.performer(seed), engine.speech(rate)) for seed in seeds]
        for _, speech in jobs:
            speech.push(np.tile(samples, times))
            speech.close()
            speech.set_text(" ".join(times * [text]))
        return np.array(engine.bake(jobs))

    return bake
