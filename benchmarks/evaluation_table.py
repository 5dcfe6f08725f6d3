"""The table in docs/evaluation.md: prepare the recordings, train every system with three seeds, and evaluate.

    python benchmarks/evaluation_table.py RECORDINGS WORK

RECORDINGS holds the four takes that the page names, with MambaTalk's output in peer_output. Packs that are already in
WORK are kept, so delete those that should be trained again.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

from kinesic.files import replacing
from kinesic_server.pack import MANIFEST
from kinesic_training.evaluation.evaluate import RESULT_FILE
from kinesic_training.evaluation.report import table

ROOT = Path(__file__).resolve().parents[1]
RECIPES, PAGE = ROOT / "training" / "recipes", ROOT / "docs" / "evaluation.md"
# Each system's folder, and its options for `kinesic train`.
SYSTEMS = {
    "Rand": ("rand", "--recipe", RECIPES / "pose" / "rand.toml"),
    "Seq2Seq": ("seq2seq", "--recipe", RECIPES / "pose" / "seq2seq.toml"),
    "POSE without attention": ("pose_no_attention", "--recipe", RECIPES / "pose" / "pose_no_attention.toml"),
    "POSE": ("pose", "--recipe", RECIPES / "pose" / "pose.toml"),
    "Paper's Transformer": ("paper_transformer", "--recipe", RECIPES / "paper" / "recipe.toml"),
    "Default pack": (),
    "Default, fine-tuned": ("finetuned", "--fine-tune", "default"),
}


def kinesic(*arguments: object) -> None:
    words = list(map(str, arguments))
    print("kinesic", shlex.join(words), flush=True)
    subprocess.run([sys.executable, "-m", "kinesic_server.cli", *words], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    corpus, output = arguments.work / "corpus", arguments.work / "evaluation"
    kinesic("prepare", arguments.recordings, "-o", corpus, "--test", "2_scott_0_2_2")
    systems = [f"--files=MambaTalk={arguments.recordings / 'peer_output'}"]
    for name, training in SYSTEMS.items():
        for seed in range(3):
            pack = arguments.work / training[0] / f"seed{seed}" if training else "default"
            if training and not (pack / MANIFEST).exists():
                kinesic("train", corpus, "-o", pack, "--seed", seed, *training[1:])
            systems.append(f"--pack={name}={pack}")
    kinesic("evaluate", corpus, "-o", output, *systems)

    rows = table(json.loads((output / RESULT_FILE).read_bytes()))
    text = re.sub(r"^\| System \|.*(\n\|.*)*", lambda _: rows, PAGE.read_text("utf-8"), count=1, flags=re.MULTILINE)
    with replacing(PAGE) as scratch:
        scratch.write_text(text, "utf-8", newline="\n")


if __name__ == "__main__":
    main()
