"""A game's lines, from a spreadsheet or from a folder of like-named files."""

import csv
import difflib
import hashlib
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from kinesic.audio import AUDIO_SUFFIXES
from kinesic.direction import Direction
from kinesic.errors import InputError
from kinesic.formats import read_text
from kinesic_server.baking.line import Line, directed
from kinesic_server.baking.transcripts import WORD_SUFFIXES

MAX_SEED = 2**32 - 1
COLUMNS = ("id", "text", "audio", "words", "speaker", "seed", *Direction.model_fields)
_FILE_KINDS = (
    dict.fromkeys(AUDIO_SUFFIXES, "audio")
    | dict.fromkeys((".txt", ".lab"), "text")
    | dict.fromkeys(WORD_SUFFIXES, "words")
)
# Refused on every system, since a game's files will meet Windows sooner or later.
_UNFIT_NAME = re.compile(r'^$|^[. ]|[. ]$|[<>:"|?*\x00-\x1f]|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE)
_MAX_NAME_BYTES = 200
_MAX_TITLE_ROWS = 100


@dataclass
class Dialogue:
    lines: dict[str, Line] = field(default_factory=dict)
    """By id, which is a relative path with forward slashes and no suffix."""
    problems: list[str] = field(default_factory=list)
    """One for each line that cannot be baked."""
    warnings: list[str] = field(default_factory=list)
    _taken: dict[str, str] = field(default_factory=dict)

    def claim(self, typed_id: str, place: str) -> str:
        """The id in its plain form, if it is fit to name a file and no other line has it."""
        line_id = unicodedata.normalize("NFC", typed_id).replace("\\", "/")
        if not line_id:
            raise InputError("it has no id")
        if any(_UNFIT_NAME.search(part) or len(part.encode()) > _MAX_NAME_BYTES for part in line_id.split("/")):
            raise InputError(f"the id {typed_id!r} cannot name a file in the output folder")
        if (first := self._taken.setdefault(line_id.casefold(), place)) != place:
            raise InputError(f"the id {typed_id!r} is already taken by {first}")
        return line_id


def read_dialogue(source: Path, base: Line, speaker: str | None = None) -> Dialogue:
    """`base` supplies what the source leaves out. With `speaker`, only that speaker's rows are read."""
    if source.is_dir():
        if speaker:
            raise InputError("only a spreadsheet has speakers")
        dialogue = _read_folder(source, base)
    elif source.suffix.lower() in (".csv", ".tsv", ".txt"):
        dialogue = _read_sheet(source, base, speaker)
    elif source.exists():
        raise InputError(
            f"{source} is neither a folder nor a CSV file; save a workbook as CSV, or give sound as --audio"
        )
    else:
        raise InputError(f"cannot read {source}: there is no such file or folder")
    if not dialogue.lines and not dialogue.problems:
        raise InputError(f"{source} has no lines" + (f" for the speaker {speaker!r}" if speaker else ""))
    return dialogue


def seed_of(line_id: str, base_seed: int) -> int:
    return int.from_bytes(hashlib.sha256(f"{base_seed} {line_id}".encode()).digest()[:4])


def _read_folder(folder: Path, base: Line) -> Dialogue:
    groups: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path in sorted(folder.rglob("*")):
        name, kind = path.relative_to(folder), _FILE_KINDS.get(path.suffix.lower())
        if kind and path.is_file() and not any(part.startswith((".", "__MACOSX")) for part in name.parts):
            groups[name.with_suffix("").as_posix().casefold()][kind].append(path)
    dialogue = Dialogue()
    for files in groups.values():
        if not (main := files.get("audio") or files.get("text")):
            continue
        name = main[0].relative_to(folder)
        try:
            line_id = dialogue.claim(name.with_suffix("").as_posix(), str(name))
            for rivals in files.values():
                if len(rivals) > 1:
                    raise InputError(f"{' and '.join(path.name for path in rivals)} are both for this line; keep one")
            audio, text, words = (next(iter(files[kind]), None) for kind in ("audio", "text", "words"))
            said = read_text(text).strip() or None if text else None
            dialogue.lines[line_id] = replace(
                base, text=said, audio=audio, words=words, seed=seed_of(line_id, base.seed)
            )
        except InputError as error:
            dialogue.problems.append(f"{name}: {error}")
    return dialogue


def _read_sheet(path: Path, base: Line, speaker: str | None) -> Dialogue:
    text = read_text(path)
    delimiter, header_row, header = _find_header(text, path)
    dialogue = Dialogue()
    for name in header:
        if name in COLUMNS and header.count(name) > 1:
            raise InputError(f"{path} has more than one {name!r} column")
        if name not in COLUMNS and (near := difflib.get_close_matches(name, set(COLUMNS) - set(header), 1, 0.7)):
            dialogue.warnings.append(f"the column {name!r} is ignored; was {near[0]!r} meant?")
    for number, cells in _rows(text, delimiter):
        if number <= header_row or (cells is not None and (not any(cells) or _headings(cells) == header)):
            continue
        place = f"row {number}"
        try:
            if cells is None:
                raise InputError("a quotation mark is not closed, or not doubled inside a quoted cell")
            row = {name: cell for name, cell in zip(header, cells, strict=False) if cell and name in COLUMNS}
            line_id = dialogue.claim(row.get("id", ""), place)
            place += f" ({line_id})"
            if any(cells[len(header) :]):
                raise InputError(f"it has more cells than the header; put quotes around text that holds {delimiter!r}")
            if not speaker or row.get("speaker", "").casefold() == speaker.strip().casefold():
                dialogue.lines[line_id] = _line(row, path.parent, replace(base, seed=seed_of(line_id, base.seed)))
        except InputError as error:
            dialogue.problems.append(f"{place}: {error}")
    return dialogue


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str] | None]]:
    """Each row's number, as a spreadsheet shows it, and its cells, or None where its quoting is broken."""
    source = io.StringIO(text, newline="")
    reader = csv.reader(iter(source.readline, ""), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    while (start := source.tell()) < len(text):
        number += 1
        try:
            yield number, [cell.strip() for cell in next(reader)]
        except csv.Error:
            yield number, None
            # An open quote has swallowed the rows after it, so go back for them.
            source.seek(start)
            source.readline()
            reader = csv.reader(iter(source.readline, ""), reader.dialect)


def _headings(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s-]+", "_", cell.casefold()) for cell in cells]


def _find_header(text: str, path: Path) -> tuple[str, int, list[str]]:
    """Excel's separator depends on the locale, and people put titles above their tables."""
    for delimiter in ",;\t|":
        for number, cells in _rows(text, delimiter):
            header = _headings(cells or [])
            if "id" in header and {"text", "audio", "words"} & set(header):
                return delimiter, number, header
            if number > _MAX_TITLE_ROWS:
                break
    raise InputError(f"{path} has no header row with an id column and a text or audio column")


def _line(row: dict[str, str], folder: Path, base: Line) -> Line:
    changes: dict[str, object] = {}
    for name in Direction.model_fields:
        if name in row:
            cell = row[name].lower()
            changes[name] = (
                re.findall(r"[^,;\s](?:[^,;]*[^,;\s])?", cell) if name == "banned" else cell.replace(",", ".")
            )
    seed = re.fullmatch(r"(\d{1,10})([.,]00?)?", row.get("seed", str(base.seed)))
    if not seed or int(seed[1]) > MAX_SEED:
        raise InputError(f"the seed {row['seed']!r} is not a plain whole number from 0 to {MAX_SEED}")
    # Windows' "Copy as path" adds quotes.
    typed = (row.get(name, "").strip('"').replace("\\", "/") for name in ("audio", "words"))
    audio, words = (folder / path if path else None for path in typed)
    direction = directed(base.direction, changes)
    return replace(base, text=row.get("text"), audio=audio, words=words, seed=int(seed[1]), direction=direction)
