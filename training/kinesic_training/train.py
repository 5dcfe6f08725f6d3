"""From a corpus to a pack."""

from collections.abc import Callable
from pathlib import Path

from kinesic.humanoid import FPS
from kinesic_server import pack
from kinesic_training.authoring.posing import REST
from kinesic_training.corpus import Corpus
from kinesic_training.folders import check_replaceable
from kinesic_training.packing import Tables, write_pack
from kinesic_training.recipe import Recipe
from kinesic_training.transformer.dataset import Dataset
from kinesic_training.transformer.fit import fit


def train(recipe: Recipe, corpus_folder: Path, output: Path, tables: Tables, report: Callable[[str], None]) -> None:
    check_replaceable(output, pack.MANIFEST)
    corpus = Corpus.open(corpus_folder)
    checkpoint = output.resolve().with_name(output.resolve().name + ".checkpoint.safetensors")
    model = fit(recipe, Dataset(corpus, tables.lexicon, REST), checkpoint, report)
    weights = sum(weight.numel() for weight in model.parameters())
    facts = [
        f"A Transformer of {weights / 1e6:.1f} million weights that turns speech into upper-body gestures.",
        f"Trained for {recipe.training.steps:,} steps on {corpus.index.frames / FPS / 3600:.1f} hours of pairs.",
    ]
    if corpus.index.synthetic:
        facts.append("The pairs are synthetic: a search laid the motion under speech that was not recorded with it.")
    write_pack(output, recipe.name, model, tables, corpus.index.sources, facts)
    checkpoint.unlink()
