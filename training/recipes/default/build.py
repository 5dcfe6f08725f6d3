"""Make the default pack from nothing but its data.

    python training/recipes/default/build.py DATA --work WORK -o server/kinesic_server/default_pack

DATA has `motion/{rocketbox,cmu,accad}` and `speech/ljspeech`. What is already in WORK is not made again.
"""

import argparse
import functools
import subprocess
import sys
from pathlib import Path

from kinesic_server import pack
from kinesic_server.speech.lexicon import Lexicon
from kinesic_training.authoring.named import named_gestures
from kinesic_training.loop import CHECKPOINTS
from kinesic_training.meaning import train_meaning
from kinesic_training.packing import Tables
from kinesic_training.pairing.pair import AUTHORED, pair
from kinesic_training.recipe import Recipe
from kinesic_training.train import run_folder, train
from kinesic_training.word_vectors import build_lexicon

HERE = Path(__file__).parent
WORDS = [
    pack.Source(
        name="Word vectors from sentence-transformers/all-MiniLM-L6-v2",
        licence="Apache-2.0",
        credit="Sentence Transformers",
        commercial_use=True,
    ),
    pack.Source(
        name="Model-labelled sentences with gestures", licence="Apache-2.0", credit="Kinesic", commercial_use=True
    ),
]


def make_tables(recipe: Recipe, data: Path, work: Path) -> Tables:
    if not (work / pack.LEXICON).exists():
        build_lexicon().save(work / pack.LEXICON)
    lexicon = Lexicon.load(work / pack.LEXICON)
    meaning = train_meaning(HERE / "meaning_train.txt", lexicon, recipe.seed)
    return Tables(lexicon, meaning, named_gestures(data / "motion"), [*WORDS, AUTHORED, recipe.sources["rocketbox"]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("build/default"))
    parser.add_argument("--recipe", type=Path, default=HERE / "recipe.toml")
    parser.add_argument("-o", "--output", type=Path, required=True)
    options = parser.parse_args()
    recipe, speech, corpus = Recipe.read(options.recipe), options.work / "speech", options.work / "corpus"
    if not speech.exists():
        partial = speech.with_suffix(".partial")
        recordings = options.data / "speech" / "ljspeech"
        subprocess.run([sys.executable, HERE / "make_speech.py", partial, "--recordings", recordings], check=True)
        partial.rename(speech)
    tables = make_tables(recipe, options.data, options.work)
    if not corpus.exists():
        pair(recipe, options.data / "motion", speech, corpus)
    report = functools.partial(print, flush=True)
    if not (run_folder(options.output) / CHECKPOINTS / "postures.safetensors").exists():  # Unless POSE was under way.
        train(recipe, corpus, options.output, tables, report)
    train(Recipe.read(HERE / "pose.toml"), corpus, options.output, tables, report, add=True)


if __name__ == "__main__":
    main()
