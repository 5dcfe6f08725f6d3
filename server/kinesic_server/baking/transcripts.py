"""Files of timed words."""

import csv
import json
import re
from pathlib import Path
from typing import Any

from kinesic import tts
from kinesic.errors import InputError
from kinesic.formats import MAX_TEXT_BYTES, decode_text, reading
from kinesic.script import has_words
from kinesic.timing import Word
from kinesic_server.baking.subtitles import subtitle_entries

WORD_SUFFIXES = (".json", ".jsonl", ".marks", ".srt", ".textgrid", ".vtt")
"""Those of word times in a folder of dialogue, where a .tsv file is more likely a sheet of lines."""
TIMED_SUFFIXES = (".textgrid", ".tsv", ".json")
"""Those whose times are good enough to train on."""
_MAX_SUBTITLE_BYTES = 4 << 20
_LONGEST_WORD_S = 20
_LONGEST_CUE_S = 600
_OVERRUN_S = 1
_LONGEST_RECOGNISED_S = 2
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_LONGEST_ROW, _TITLE_ROWS = 100_000, 100
_HEADINGS = [re.compile(words, re.IGNORECASE) for words in ("start|begin", "end|stop", "word|text|label")]
_NUMBER = re.compile(r"[-+]?[\d.,]+(e-?\d+)?$")
_DECODER = json.JSONDecoder()
_SILENCES = frozenset({"", "sil", "sp", "<sil>", "<eps>", "<p:>"})


def read_words(path: Path) -> list[Word]:
    """From JSON, ours or a speech service's, from subtitles, TSV or a Praat TextGrid.

    An entry may be a whole phrase, which `kinesic_server.speech.given_words.single_words` splits.
    """
    readers = dict.fromkeys((".json", ".jsonl", ".marks"), _from_json) | {
        ".tsv": _from_tsv,
        ".textgrid": _from_textgrid,
    }
    readers |= dict.fromkeys((".srt", ".vtt"), subtitle_entries)
    reader = readers.get(path.suffix.lower())
    with reading(path, _MAX_SUBTITLE_BYTES if reader is subtitle_entries else MAX_TEXT_BYTES) as data:
        if not reader:
            raise InputError("word times come in a .json, .jsonl, .marks, .srt, .vtt, .tsv or .TextGrid file")
        words = sorted((word for word in reader(decode_text(data)) if word.text), key=lambda word: word.start_s)
        if not any(has_words(word.text) for word in words):
            raise InputError("it holds no words")
        for word in words:
            longest_s = min(_LONGEST_WORD_S * len(word.text.split()), _LONGEST_CUE_S)
            if not 0 <= word.start_s <= word.end_s < word.start_s + longest_s:
                raise InputError(
                    f"{word.text[:40]!r} cannot run from {word.start_s:g} to {word.end_s:g}; times are seconds"
                )
        return words


def outlast(words: list[Word], length_s: float) -> bool:
    """Whether words go on so far past the end of a recording that they cannot be its own."""
    return words[-1].start_s > length_s + _OVERRUN_S


def _json_entries(text: str) -> list[Any]:
    """The members of a list, bare or under a key, or the values that follow one another, as in JSON Lines."""
    values, at = [], 0
    while start := _NOT_SPACE.search(text, at):
        value, at = _DECODER.raw_decode(text, start.start())
        values.append(value)
    match values:
        case [list() as entries] | [{"words": list() as entries}] | [{"results": list() as entries}]:
            return entries
        case [{"segments": list() as segments}]:  # Whisper times words only if it is asked to.
            return [entry for segment in segments for entry in segment.get("words") or [segment]]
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
    """A start, an end and a word on each line, as the GENEA Challenges have them, or in the order of a header."""
    lines = [line[:_LONGEST_ROW] for line in text.splitlines()]
    separator = next((mark for mark in "\t;" if any(line.count(mark) >= 2 for line in lines[:_TITLE_ROWS])), ",")
    words: list[Word] = []
    columns = [0, 1, 2]
    for number, line in enumerate(lines, 1):
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
        headings = [[at for at, cell in enumerate(cells) if heading.match(cell)] for heading in _HEADINGS]
        if headings[0] and headings[1] and not any(map(_NUMBER.match, cells)):
            columns = [headings[0][0], headings[1][0], (*headings[2], 2)[0]]
            continue
        start, end, said = (" ".join(cells[at : at + 1]) for at in columns)
        # Above the first word, a row without times is a title.
        if not any(cells) or not (words or _NUMBER.match(start) or _NUMBER.match(end)):
            continue
        try:
            words.append(Word(said, float(start.replace(",", ".")), float(end.replace(",", "."))))
        except ValueError as error:
            raise InputError(f"line {number} is not a start, an end and a word, with tabs between") from error
    return words


def _from_textgrid(text: str) -> list[Word]:
    from praatio.utilities.errors import PraatioException
    from praatio.utilities.textgrid_io import parseTextgridStr

    try:
        tiers = parseTextgridStr("\n".join(text.splitlines()) + "\n")["tiers"]
    except PraatioException as error:
        raise InputError(f"it is damaged: {error}") from error
    intervals = [tier for tier in tiers if tier["class"] == "IntervalTier"]
    chosen = [tier for tier in intervals if "word" in tier["name"].lower()] or intervals
    if len(chosen) != 1:
        names = ", ".join(tier["name"] for tier in tiers) or "none"
        raise InputError(f"it needs exactly one tier of words; its tiers are: {names[:200]}")
    words = [Word(label.strip(), float(start_s), float(end_s)) for start_s, end_s, label in chosen[0]["entries"]]
    return [word for word in words if word.text not in _SILENCES]
