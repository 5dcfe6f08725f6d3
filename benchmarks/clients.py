"""What a character costs a frame in each engine core: advancing, sampling and retargeting."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/clients"))

from probe_driver import CORES, Probe, builder
from probe_rigs import T_POSE, Body, load, random_pose

from kinesic.clip import Clip
from kinesic.formats import compact

FRAMES, RUNS = 2000, 9
BIPED = {"leftShoulder": "neck", "rightShoulder": "neck", "leftUpperLeg": "spine", "rightUpperLeg": "spine"}
CASES = {
    "plain rig": (Body.humanoid(), {}),
    "Biped, half weight, look-at, arm spacing": (
        Body.humanoid(**BIPED),
        {"weight": 0.5, "look": [1, 0, 2], "lookAtWeight": 1, "armSpacingDeg": 10},
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--core", choices=CORES, action="append")
    rng = np.random.default_rng(0)
    clip = compact.encode(Clip(np.array([random_pose(rng) for _ in range(FRAMES)])))
    for core in parser.parse_args().core or CORES:
        with tempfile.TemporaryDirectory() as folder:
            command = builder(core).build(Path(folder), fast=True)
            for name, (body, settings) in CASES.items():
                with Probe(command, builder(core).SPACE) as probe:
                    load(probe, body)(T_POSE, **settings)
                    runs = []
                    for _ in range(RUNS):
                        probe.begin(welcomed=False)("play", clip)
                        runs.append(probe("bench", FRAMES)["bench"])
                times_us, allocations = np.array(runs, float).T
                print(f"{core}, {name}: median {np.median(times_us):.1f} µs, {allocations.max():.0f} allocated")


if __name__ == "__main__":
    main()
