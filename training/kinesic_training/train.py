"""From a corpus to a pack."""

import hashlib
import shutil
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from kinesic.errors import InputError
from kinesic_server import pack
from kinesic_training.corpus import Corpus
from kinesic_training.folders import check_replaceable
from kinesic_training.job import Job
from kinesic_training.loop import CHECKPOINTS, CURVES, Run
from kinesic_training.packing import Tables, Trained, write_pack
from kinesic_training.processes import joining
from kinesic_training.recipe import KINDS, Recipe


def run_folder(output: Path) -> Path:
    """Where the checkpoints and curves of a pack's training go."""
    return output.resolve().with_name(output.resolve().name + ".run")


def train(
    recipe: Recipe,
    corpus_folder: Path,
    output: Path,
    tables: Tables,
    report: Callable[[str], None],
    *,
    start: pack.Pack | None = None,
    add: bool = False,
    restart: bool = False,
) -> bool:
    """Train the recipe's kind of model, going on from any checkpoint, and write a pack.

    With `start`, that pack is fine-tuned. With `add`, the model joins the pack at `output`. Returns whether this
    process wrote the pack, as only the first of several does.
    """
    check_replaceable(output, pack.MANIFEST)
    if start and (add or recipe.kind != "transformer"):
        raise InputError("--fine-tune is for the kind `transformer`, and does not go with --add")
    base = pack.Pack.open(output) if add else start
    if add and base and recipe.kind in base.manifest.models:
        raise InputError(f"{output} already has a model named {recipe.kind!r}")
    corpus, folder = Corpus.open(corpus_folder), run_folder(output)
    with joining() as processes:
        if processes.rank == 0 and (restart or not any((folder / CHECKPOINTS).glob("[!.]*"))):
            for old in (CHECKPOINTS, CURVES):
                shutil.rmtree(folder / old, ignore_errors=True)
        processes.wait()
        deciding = (
            recipe,
            corpus.index,
            corpus.entries,
            base and base.manifest,
            processes.count,
            processes.device.type,
        )
        fingerprint = hashlib.sha256(repr(deciding).encode()).hexdigest()
        run = Run(folder, recipe.seed, report, fingerprint=fingerprint, precision=recipe.precision, processes=processes)
        run.report(
            f"training on {processes.count} x {processes.device.type} in {'bfloat16' if run.mixed else 'float32'};"
            f" curves are in {folder / CURVES}"
        )
        module, function = KINDS[recipe.kind].split(":")
        trained: Trained = getattr(import_module(module), function)(Job(recipe, corpus, tables, run, start))
    if processes.rank:
        return False
    name = base.manifest.name if base and add else recipe.name
    write_pack(output, name, [trained], corpus.index.sources, base or tables)
    shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True)
    return True
