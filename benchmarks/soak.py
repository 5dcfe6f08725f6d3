"""A crowd speaks for a long time, while other clients of the same daemon are killed, stalled and reconnect.

    python benchmarks/soak.py [--characters 200] [--minutes 20]

Exits with 1 if the crowd got a frame late, or the daemon's memory grew.
"""

import argparse
import asyncio
import gc
import os
import random
import secrets
import subprocess
import sys
import time
from collections import Counter
from contextlib import AsyncExitStack, suppress
from statistics import median
from urllib.request import ProxyHandler, build_opener

import psutil
from prometheus_client.parser import text_string_to_metric_families

import kinesic
from kinesic.audio import to_pcm16
from kinesic.humanoid import FPS
from kinesic_server.bench import sample_speech
from kinesic_server.bench.crowd import Crowd, Tally
from kinesic_server.bench.machine import DaemonProcess, daemon_process, describe_machine

ROUND_S = 30
STALLS_S = (1, 5, 30, 150)
"""The last is past the daemon's patience."""
MOST_GROWTH_MB = 5


def be_unruly(url: str) -> None:
    """Watch some of the crowd and speak, on one connection after another, until killed."""
    samples, sample_rate, text = sample_speech()
    pcm = to_pcm16(samples[: 2 * sample_rate])
    while True:
        with suppress(kinesic.KinesicError), kinesic.connect(url) as client:
            for number in random.sample(range(20), 5):
                client.character(f"speaker{number}", audio=True)
            own = client.character(secrets.token_hex(4), idle=True)
            own.say(text, audio=(samples, sample_rate))
            time.sleep(random.uniform(1, 3))
            own.speak(sample_rate, text=text, replace=True).push(pcm)  # And never closed.
            time.sleep(random.uniform(1, 8))
        time.sleep(1)


async def torment(url: str, seed: int, done: Counter[str]) -> None:
    """Keep one unruly client going, and mistreat it."""
    chance = random.Random(seed)
    while True:
        with subprocess.Popen([sys.executable, __file__, "--unruly", url], stderr=subprocess.DEVNULL) as child:
            try:
                process = psutil.Process(child.pid)
                await asyncio.sleep(chance.uniform(10, 30))
                if chance.random() < 0.7:
                    process.suspend()
                    await asyncio.sleep(stall_s := chance.choice(STALLS_S))
                    process.resume()
                    done[f"stalled for {stall_s} s"] += 1
                    await asyncio.sleep(chance.uniform(2, 10))
            finally:
                child.kill()
                await asyncio.to_thread(child.wait)
        done["killed"] += 1


def go_first() -> None:
    """Under `chrt`, put the crowd ahead of the daemon, as on a core of its own, and start no child in real time."""
    if sys.platform == "linux" and (priority := os.sched_getparam(0).sched_priority):
        os.sched_setscheduler(0, os.SCHED_RR | os.SCHED_RESET_ON_FORK, os.sched_param(priority + 1))


async def watch_own_delay(worst_s: list[float]) -> None:
    """A frame also counts as late if this process was kept from sending or reading."""
    while True:
        start_s = time.perf_counter()
        await asyncio.sleep(0.05)
        worst_s[0] = max(worst_s[0], time.perf_counter() - start_s - 0.05)


def metrics(address: str) -> dict[str, float]:
    with build_opener(ProxyHandler({})).open(f"http://{address}/metrics") as response:
        families = text_string_to_metric_families(response.read().decode())
    return {sample.name.removeprefix("kinesic_"): sample.value for family in families for sample in family.samples}


async def soak(daemon: DaemonProcess, characters: int, minutes: float) -> bool:
    listening = (c.laddr for c in daemon.process.net_connections() if c.status == psutil.CONN_LISTEN)
    [address] = {f"{ip}:{port}" for ip, port in listening} - {daemon.url.removeprefix("tcp://")}
    crowd, done, own_delay_s = Crowd(f"ws://{address}", characters, ROUND_S), Counter[str](), [0.0]
    frames = round(characters * crowd.seconds * FPS)
    memory_mb, late = [], []
    metrics(address)
    gc.freeze()
    async with AsyncExitStack() as stack, asyncio.TaskGroup() as tasks:
        await crowd.connect(stack)
        urls = [f"ws://{address}", daemon.url] * 2
        others = [tasks.create_task(torment(url, seed, done)) for seed, url in enumerate(urls)]
        others.append(tasks.create_task(watch_own_delay(own_delay_s)))
        print("minute  late  least spare ms  client's delay ms  daemon CPU  memory MB  capacity  characters  clients")
        start_s = time.perf_counter()
        while (before_s := time.perf_counter()) - start_s < 60 * minutes:
            crowd.tally, own_delay_s[0], cpu_s = Tally(), 0, daemon.cpu_s()
            await crowd.talk()
            now_s, state = time.perf_counter(), metrics(address)
            late.append(frames - crowd.tally.on_time)
            memory_mb.append(daemon.memory_mb())
            print(
                f"{(now_s - start_s) / 60:6.1f} {late[-1]:5} {1000 * crowd.tally.least_spare_s:15.0f}",
                f"{1000 * own_delay_s[0]:18.0f} {(daemon.cpu_s() - cpu_s) / (now_s - before_s):11.0%}",
                f"{memory_mb[-1]:10.1f} {state['capacity_characters']:9.0f} {state['characters']:11.0f}",
                f"{state['connections']:8.0f}",
                flush=True,
            )
        for task in others:
            task.cancel()
    quarter = max(1, len(memory_mb) // 4)
    # The first quarter fills the daemon with characters that have yet to expire.
    settled_mb, final_mb = median(memory_mb[quarter : 2 * quarter] or memory_mb), median(memory_mb[-quarter:])
    print(f"Unruly clients: {', '.join(f'{what} {count} times' for what, count in sorted(done.items()))}.")
    print(f"Late: {sum(late):,} of {frames * len(late):,} frames.")
    print(f"Memory: {settled_mb:.1f} MB in the second quarter, {final_mb:.1f} MB in the last.")
    return not any(late) and final_mb - settled_mb < MOST_GROWTH_MB


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--characters", type=int, default=200)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--unruly", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.unruly:
        be_unruly(arguments.unruly)
    print(describe_machine())
    with daemon_process(["--zmq", "tcp://127.0.0.1:0"]) as daemon:
        go_first()
        passed = asyncio.run(soak(daemon, arguments.characters, arguments.minutes))
    sys.exit(not passed)


if __name__ == "__main__":
    main()
