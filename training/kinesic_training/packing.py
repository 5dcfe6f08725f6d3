"""Writing a pack."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from kinesic_server import pack
from kinesic_server.gestures.library import Library
from kinesic_server.speech.lexicon import Lexicon
from kinesic_server.speech.meaning import Meaning
from kinesic_training.folders import replacing_folder

_CARD = "MODEL_CARD.md"


@dataclass(frozen=True)
class Tables:
    """What a pack holds besides its models, and where that came from."""

    lexicon: Lexicon
    meaning: Meaning
    gestures: Library
    sources: list[pack.Source]

    @classmethod
    def of(cls, source: pack.Pack) -> Self:
        return cls(
            Lexicon.load(source.file(pack.LEXICON)),
            Meaning.load(source.file(pack.MEANING)),
            Library.load(source.file(pack.GESTURES)),
            source.manifest.table_sources,
        )


@dataclass(frozen=True)
class Trained:
    name: str
    """What `--model` will call it."""
    export: Callable[[Path], pack.Model]
    """Writes its files, whose names no other model's have, into a folder."""
    facts: Sequence[str]
    """Sentences for the model card."""
    sources: Sequence[pack.Source] = ()
    """What it learned from besides the corpus."""


def write_pack(
    folder: Path, name: str, models: Sequence[Trained], sources: Sequence[pack.Source], base: Tables | pack.Pack
) -> None:
    """A `base` that is a pack, which may be the one in `folder`, passes on its files, models, facts and sources."""
    with replacing_folder(folder, pack.MANIFEST) as scratch:
        entries: dict[str, pack.Model] = {}
        facts = [fact for model in models for fact in model.facts]
        sources = [*sources, *(source for model in models for source in model.sources)]
        if isinstance(base, Tables):
            base.lexicon.save(scratch / pack.LEXICON)
            base.meaning.save(scratch / pack.MEANING)
            base.gestures.save(scratch / pack.GESTURES)
            table_sources = base.sources
        else:
            for file in base.manifest.sha256:
                shutil.copyfile(base.file(file), scratch / file)
            entries, table_sources = base.manifest.models, base.manifest.table_sources
            facts, sources = [*_facts_of(base), *facts], [*base.manifest.sources, *sources]
        manifest = pack.Manifest(
            format_version=pack.FORMAT_VERSION,
            name=name,
            models=entries | {model.name: model.export(scratch) for model in models},
            sources=pack.distinct(sources),
            table_sources=table_sources,
            sha256={path.name: pack.checksum(path) for path in sorted(scratch.iterdir())},
        )
        (scratch / pack.MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", "utf-8")
        # Git and editors change the line ends of text files, so the card has no checksum.
        (scratch / _CARD).write_text(_model_card(name, pack.distinct([*sources, *table_sources]), facts), "utf-8")


def _facts_of(base: pack.Pack) -> list[str]:
    card = base.folder / _CARD
    lines = card.read_text("utf-8-sig", "replace").splitlines() if card.exists() else []
    return [line.removeprefix("- ") for line in lines if line.startswith("- ")]


def _model_card(name: str, sources: Sequence[pack.Source], facts: Sequence[str]) -> str:
    barred = [source.name for source in sources if not source.commercial_use]
    use = (
        f"**Not cleared for commercial use**, because of: {', '.join(barred)}."
        if barred
        else "Every source allows commercial use. Keep the credits below with the pack."
    )
    rows = [
        "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in (s.name, s.licence, s.credit)) + " |"
        for s in sources
    ]
    table = "\n".join(["| Source | Licence | Credit |", "|---|---|---|", *rows])
    return (
        "\n\n".join([f"# Model card: {name}", "\n".join(f"- {fact}" for fact in facts), "## Data", use, table]) + "\n"
    )
