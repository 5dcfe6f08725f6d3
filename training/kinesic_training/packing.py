"""Writing a pack."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from kinesic_server import pack
from kinesic_server.gestures.library import Library
from kinesic_server.speech.lexicon import Lexicon
from kinesic_server.speech.meaning import Meaning
from kinesic_training.folders import replacing_folder
from kinesic_training.transformer.export import export
from kinesic_training.transformer.model import Model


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


def write_pack(
    folder: Path,
    name: str,
    model: Model,
    tables: Tables,
    sources: Sequence[pack.Source],
    facts: Sequence[str],
) -> None:
    """`facts` are sentences for the model card."""
    with replacing_folder(folder, pack.MANIFEST) as scratch:
        entry = export(model, scratch)
        tables.lexicon.save(scratch / pack.LEXICON)
        tables.meaning.save(scratch / pack.MEANING)
        tables.gestures.save(scratch / pack.GESTURES)
        (scratch / "MODEL_CARD.md").write_text(
            _model_card(name, pack.distinct([*sources, *tables.sources]), facts), "utf-8"
        )
        manifest = pack.Manifest(
            format_version=pack.FORMAT_VERSION,
            name=name,
            models={"transformer": entry},
            sources=list(sources),
            table_sources=tables.sources,
            # Git and editors change the line ends of text files, so the card has no checksum.
            sha256={path.name: pack.checksum(path) for path in sorted(scratch.iterdir()) if path.suffix != ".md"},
        )
        (scratch / pack.MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", "utf-8")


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
