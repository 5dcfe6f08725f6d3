"""Text files, and files of timed words."""

import csv
import json
import re
from pathlib import Path
from typing import Any

from kinesic import tts
from kinesic.errors import InputError
from kinesic.formats import reading
from kinesic.timing import Word
from kinesic_server.baking.subtitles import subtitle_spans

WORD_SUFFIXES = (".json", ".jsonl", ".marks", ".srt", ".textgrid", ".vtt")
"""Those of word times in a folder of dialogue, where a .tsv file is more likely a sheet of lines."""
TIMED_SUFFIXES = (".textgrid", ".tsv", ".json")
"""Those whose times are good enough to train on."""
MAX_TEXT_BYTES = 64 << 20
_LONGEST_WORD_S = 20
_LONGEST_RECOGNISED_S = 2
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_DECODER = json.JSONDecoder()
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
    """Timed words from JSON, ours or a speech service's, from subtitles, TSV or a Praat TextGrid."""
    suffix = path.suffix.lower()
    text = read_text(path) if suffix in (*WORD_SUFFIXES, ".tsv") and suffix != ".textgrid" else ""
    with reading(path, MAX_TEXT_BYTES):
        match suffix:
            case ".json" | ".jsonl" | ".marks":
                words = _from_json(text)
            case ".srt" | ".vtt":
                words = tts.words_of(subtitle_spans(text), spaced=True)
            case ".tsv":
                words = _from_tsv(text)
            case ".textgrid":
                words = _from_textgrid(path)
            case _:
                raise InputError("word times come in a .json, .jsonl, .marks, .srt, .vtt, .tsv or .TextGrid file")
        words = sorted((word for word in words if word.text), key=lambda word: word.start_s)
        if not words:
            raise InputError("it holds no words")
        for word in words:
            if not 0 <= word.start_s <= word.end_s < word.start_s + _LONGEST_WORD_S:
                raise InputError(f"{word.text!r} cannot run from {word.start_s:g} to {word.end_s:g}; times are seconds")
        return words


def _json_entries(text: str) -> list[Any]:
    """The members of a list, bare or under a key, or the values that follow one another, as in JSON Lines."""
    values, at = [], 0
    while start := _NOT_SPACE.search(text, at):
        value, at = _DECODER.raw_decode(text, start.start())
        values.append(value)
    match values:
        case [list() as entries] | [{"words": list() as entries}] | [{"results": list() as entries}]:
            return entries
    return values


def _from_json(text: str) -> list[Word]:
    """Each service's entries have a key of their own."""
    entries = _json_entries(text)
    keys = {key for entry in entries if isinstance(entry, dict) for key in entry}
    if "alternatives" in keys:
        return _from_google(entries)
    if {"time", "value"} <= keys:
        return tts.polly(entries)
    if "AudioOffset" in keys:
        return tts.Azure().read(entries)
    if "word_timestamps" in keys:
        return tts.Cartesia().read(entries)
    if "alignment" in keys:
        return tts.ElevenLabs().read(entries)
    if "characters" in keys:
        return tts.ElevenLabs().read({"alignment": entry} for entry in entries)
    return _from_plain(entries)


def _from_plain(entries: list[Any]) -> list[Word]:
    shape = '{"text": "Halt!", "start": 0.1, "end": 0.5}'
    words = []
    for number, entry in enumerate(entries, 1):
        try:
            fields = {
                key.strip().lower().removesuffix("_s").removesuffix("_time"): value for key, value in entry.items()
            }
            text = fields["text"] if "text" in fields else fields["word"]
            words.append(Word(text.strip(), float(fields["start"]), float(fields["end"])))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"word {number} is not of the form {shape}") from error
    return words


def _from_google(results: list[Any]) -> list[Word]:
    """Google Cloud speech recognition, with times such as "1.500s". Its words swallow the silence before them."""
    words: list[Word] = []
    for entry in (
        entry for result in results for best in result["alternatives"][:1] for entry in best.get("words", [])
    ):
        fields = {key.lower().replace("_", "").replace("offset", "time"): value for key, value in entry.items()}
        start_s, end_s = (float(str(fields.get(key, 0)).removesuffix("s")) for key in ("starttime", "endtime"))
        if not end_s and "endtime" not in fields and words:
            raise InputError(f"{entry['word']!r} has no end_time")
        words.append(Word(entry["word"].strip(), max(start_s, end_s - _LONGEST_RECOGNISED_S), end_s))
    return words


def _from_tsv(text: str) -> list[Word]:
    """A start, an end and a word on each line, as the GENEA Challenges have them."""
    words: list[Word] = []
    for number, line in enumerate(text.splitlines(), 1):
        cells = [cell.strip() for cell in next(csv.reader([line[:1000]], delimiter="\t"), [])]
        if not any(cells) or (not words and cells[0].lower().startswith("start")):
            continue
        try:
            words.append(Word(" ".join(cells[2:3]), *(float(cell.replace(",", ".")) for cell in cells[:2])))
        except (TypeError, ValueError) as error:
            raise InputError(f"line {number} is not a start, an end and a word, with tabs between") from error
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
