import json
from dataclasses import asdict
from typing import Annotated, Literal

import typer

from kinesic_server.backends.tensorrt import NoGpuError
from kinesic_server.bench import gpu, latency, live, offline
from kinesic_server.bench.machine import describe_machine
from kinesic_server.cli import options
from kinesic_server.engine import open_engine


def bench(
    characters: Annotated[int, typer.Option(min=1, max=1900, help="How many speak at once.")] = 200,
    seconds: Annotated[float, typer.Option(min=1, max=1800, help="For how long they speak.")] = 20,
    transport: Annotated[
        Literal["websocket", "zeromq"], typer.Option(help="For the crowd. Latency is measured over both.")
    ] = "websocket",
    pack: options.Pack = None,
    backend: options.Backend = "auto",
    eager: Annotated[bool, typer.Option(help="Time eager PyTorch too, if the train extra is installed.")] = True,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Measure speed, latency and memory on this machine. Close other programs first."""
    try:
        on_gpu = gpu.measure(pack) if backend == "tensorrt" else None
    except NoGpuError as error:
        print(json.dumps({"skipped": str(error)}) if as_json else f"skipped: {error}")
        return
    engine = open_engine(pack, backend)
    if not as_json:
        print(f"{describe_machine()}, {engine.backend_name} backend\n", flush=True)
        if on_gpu:
            print(on_gpu.table(), flush=True)
    daemon = live.measure(pack, backend, transport, characters, seconds)
    others = min(characters, latency.OTHERS)
    latencies = {name: live.measure_latency(pack, backend, name, others, seconds) for name in live.TRANSPORTS}
    baking, command_s = offline.measure(engine, eager), offline.command_s(pack)
    if as_json:
        figures = asdict(baking) | {"command_s": command_s} | asdict(daemon) | (asdict(on_gpu) if on_gpu else {})
        figures["latency"] = {name: asdict(one) for name, one in latencies.items()}
        print(json.dumps({"machine": describe_machine(), **figures}, indent=2))
        return
    print(f"{'CPU ms per second of motion':<48}{'alone':>8}{'batched':>9}")
    print(f"  {'bake, from samples to rotations':<46}{baking.bake_ms_per_s:8.2f}{baking.bake_batched_ms_per_s:9.2f}")
    print(f"  {f'bake, lines of {offline.SHORT_LINE_S} s':<54}{baking.bake_short_lines_ms_per_s:9.2f}")
    for name, ms_per_s in baking.other_models_ms_per_s.items():
        print(f"  {'bake with ' + name:<46}{ms_per_s:8.2f}")
    label = "the network alone, in eager PyTorch"
    if baking.eager_ms_per_s is None:
        print(f"  {label:<46}  {'needs the train extra' if eager else 'not run'}")
    else:
        print(f"  {label:<46}{baking.eager_ms_per_s:8.2f}{baking.eager_batched_ms_per_s:9.2f}")
    print(f"  {'yardstick: a 1.4 GFLOP matrix product':<46}{baking.yardstick_ms:8.2f}")
    print(f"\n`kinesic bake` of a {offline.COMMAND_LINE_S} s line, as a whole process: {command_s:.2f} s")
    core = "pinned to one core" if daemon.pinned else "not pinned: this system cannot"
    print(f"\nThe daemon over {transport}, {core}")
    for label, figure in {
        "ready after": f"{daemon.ready_s:.2f} s",
        f"{characters} live characters for {seconds:g} s": f"{daemon.late_frames} of {daemon.frames} frames late",
        "  least time to spare": f"{daemon.least_spare_ms:.0f} ms",
        "  CPU per character-second": f"{daemon.live_ms_per_s:.2f} ms",
        "  frames per character": f"{daemon.frame_kb_per_s:.1f} KB/s",
        "memory, at rest and with the crowd": f"{daemon.memory_mb:.0f} MB, {daemon.memory_in_crowd_mb:.0f} MB",
        "  for each character": f"{(daemon.memory_in_crowd_mb - daemon.memory_mb) / characters:.2f} MB",
    }.items():
        print(f"  {label:<42}{figure}")
    label = f"First frames in ms, with {others} others talking"
    print(f"\n{label:<48}{'median':>8}{'99%':>9}{'worst':>9}{'lines':>7}")
    for name, one in latencies.items():
        for audio, spread in (("in real time", one.real_time), ("ahead of time", one.ahead)):
            label = f"{name}, audio {audio}"
            print(f"  {label:<46}{spread.median_ms:8.1f}{spread.p99_ms:9.1f}{spread.worst_ms:9.1f}{spread.lines:7}")
