"""Text files, and files of timed words."""

import json
from pathlib import Path
from typing import Any

from kinesic.errors import InputError
from kinesic.formats import reading
from kinesic.timing import Word

WORD_SUFFIXES = (".json", ".textgrid")
MAX_TEXT_BYTES = 64 << 20
_LONGEST_WORD_S = 20
_SILENCES = frozenset({"", "sil", "sp", "<sil>", "<eps>", "<p:>"})


def read_text(path: Path) -> str:
    """A file as Excel and Notepad save it: Unicode, or the Western code page."""
    from charset_normalizer import from_bytes

    with reading(path, MAX_TEXT_BYTES) as data:
        text = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=0.5).best()
        if text is None:
            raise InputError('its encoding is unknown; save it as UTF-8 (in Excel, "CSV UTF-8")')
        return str(text)


def read_words(path: Path) -> list[Word]:
    """Timed words from JSON, such as [{"text": "Halt!", "start": 0.1, "end": 0.5}], or from a Praat TextGrid."""
    with reading(path, MAX_TEXT_BYTES) as data:
        if path.suffix.lower() not in WORD_SUFFIXES:
            raise InputError("word times come in a .json or .TextGrid file")
        words = _from_json(json.loads(data)) if path.suffix.lower() == ".json" else _from_textgrid(path)
        words = sorted((word for word in words if word.text), key=lambda word: word.start_s)
        if not words:
            raise InputError("it holds no words")
        for word in words:
            if not 0 <= word.start_s <= word.end_s < word.start_s + _LONGEST_WORD_S:
                raise InputError(f"{word.text!r} cannot run from {word.start_s:g} to {word.end_s:g}; times are seconds")
        return words


def _from_json(document: Any) -> list[Word]:
    entries = document.get("words") if isinstance(document, dict) else document
    shape = '{"text": "Halt!", "start": 0.1, "end": 0.5}'
    if not isinstance(entries, list):
        raise InputError(f"expected a list of words such as {shape}")
    words = []
    for number, entry in enumerate(entries, 1):
        try:
            fields = {key.strip().lower().removesuffix("_s"): value for key, value in entry.items()}
            text = fields["text"] if "text" in fields else fields["word"]
            words.append(Word(text.strip(), float(fields["start"]), float(fields["end"])))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"word {number} is not of the form {shape}") from error
    return words


def _from_textgrid(path: Path) -> list[Word]:
    from praatio import textgrid
    from praatio.utilities.errors import PraatioException

    try:
        grid = textgrid.openTextgrid(str(path), False, reportingMode="silence", duplicateNamesMode="rename")
    except PraatioException as error:
        raise InputError(f"it is damaged: {error}") from error
    tiers = [tier for tier in grid.tiers if tier.tierType == "IntervalTier"]
    chosen = [tier for tier in tiers if "word" in tier.name.lower()] or tiers
    if len(chosen) != 1:
        raise InputError(f"it needs exactly one tier of words; its tiers are: {', '.join(grid.tierNames) or 'none'}")
    return [Word(label, start_s, end_s) for start_s, end_s, label in chosen[0].entries if label not in _SILENCES]
