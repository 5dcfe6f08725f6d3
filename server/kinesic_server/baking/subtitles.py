"""SubRip and WebVTT. Subtitle libraries take a mistyped time for speech and lose WebVTT's word times, hence this."""

import html
import re
from collections.abc import Iterator

from kinesic.errors import InputError
from kinesic.script import without_tags
from kinesic.timing import Word
from kinesic.tts import Span, words_of

_TIME = r"(?:\d{1,4}:)?\d{1,2}:\d{1,2}(?:[.,]\d{1,9})?"
_TIMING = re.compile(rf"({_TIME})\s*-->\s*({_TIME})(?:\s|$)")
_LIKE_TIMING = re.compile(r"-->|^\d+:\d+\S*\s*[-\u2013\u2014\u2192]+>?\s*\d+:")
_INNER_TIME = re.compile(f"<({_TIME})>")
_MARKUP = re.compile(r"<rt>[^<]*|</?[a-zA-Z][^<>]*>|\{\\[^{}]*\}")
_BLANK_ROW = re.compile(r"\n[ \t]*\n")
_COMMENT = re.compile(r"\s*NOTE\b")
_SPEAKER_DASH = re.compile(r"^(?:-|>>)\s*", re.MULTILINE)


def subtitle_entries(text: str) -> list[Word]:
    """An entry for each cue, or for each of its words if times stand between them."""
    entries = []
    shown: list[str] = []
    shown_until_s = -1.0
    for start_s, end_s, rows in sorted(_cues(text), key=lambda cue: cue[0]):
        plain = [_INNER_TIME.sub("", row) for row in rows]
        # Rolling captions, such as YouTube's, show the last row again above the new one, or alone for an instant.
        repeated = plain[:1] == shown[-1:] and start_s <= shown_until_s and (len(rows) > 1 or end_s - start_s < 0.05)
        shown, shown_until_s = plain, end_s
        parts = _INNER_TIME.split("\n".join(rows[repeated:]) + "\n")
        said, starts_s = list(map(html.unescape, parts[::2])), [start_s, *map(_seconds, parts[1::2])]
        if len(said) > 1:
            entries += words_of(map(Span, said, starts_s, [*starts_s[1:], end_s]), spaced=True)
        else:
            entries.append(Word(" ".join(without_tags(said[0]).split()), start_s, end_s))
    return entries


def _cues(text: str) -> Iterator[tuple[float, float, list[str]]]:
    rows = text.splitlines()
    timings = [number for number, row in enumerate(rows) if _LIKE_TIMING.search(row.strip()[:60])]
    if not timings:
        raise InputError("it has no line of times such as 00:00:01,000 --> 00:00:02,500")
    for number, following in zip(timings, [*timings[1:], len(rows)], strict=True):
        if not (timing := _TIMING.match(rows[number].strip())):
            raise InputError(f"line {number + 1} is not of the form 00:00:01,000 --> 00:00:02,500")
        start_s, end_s = map(_seconds, timing.groups())
        if end_s < start_s:
            raise InputError(f"the cue at line {number + 1} ends before it starts")
        body = rows[number + 1 : following]
        if following < len(rows):
            body = _without_label(body)
        blocks = _BLANK_ROW.split("\n".join(body))
        said = "\n".join(block for place, block in enumerate(blocks) if not (place and _COMMENT.match(block)))
        said = _SPEAKER_DASH.sub("", _MARKUP.sub("", said))
        yield start_s, end_s, [row.strip() for row in said.splitlines() if row.strip()]


def _without_label(body: list[str]) -> list[str]:
    """Drop the next cue's number or name, which stands above its times."""
    last = max((place for place, row in enumerate(body) if row.strip()), default=0)
    if not last:
        return body
    number, adjacent, apart = body[last].strip().isdecimal(), last == len(body) - 1, not body[last - 1].strip()
    return body[:last] if number + adjacent + apart >= 2 else body


def _seconds(time: str) -> float:
    return sum(float(part.replace(",", ".")) * 60**power for power, part in enumerate(reversed(time.split(":"))))
