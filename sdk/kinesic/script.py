"""A line's text as words and gesture tags."""

import re
import unicodedata
from dataclasses import dataclass

from kinesic.errors import InputError

MAX_TEXT_CHARACTERS = 100_000
"""About an hour and a half of speech."""

HAN = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
HIRAGANA = "\u3041-\u3096"
KATAKANA = "\u30a1-\u30fa\u30fc\uff66-\uff9f"
_SOUTHEAST_ASIAN = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff"

OPENING, CLOSING = "[\uff3b", "]\uff3d"
"""The brackets of a tag: ASCII, and the full-width ones of Chinese and Japanese keyboards."""
TAG = re.compile("[{0}]([^{0}{1}]*)[{1}]".format(re.escape(OPENING), re.escape(CLOSING)))
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u200b\ufeff\ud800-\udfff]")
# Scripts without spaces are cut into pieces about as long as a word, which is all that timing needs.
_UNSPACED_WORD = re.compile(
    f"[{HAN}]{{1,2}}[{HIRAGANA}]{{0,3}}|[{KATAKANA}]{{1,8}}|[{HIRAGANA}]{{1,5}}|[{_SOUTHEAST_ASIAN}]{{1,6}}"
)
_MISSING_SPACE = re.compile(
    r"(?:[,;!?\u2026\u2014\u3001\u3002\uff01\uff0c\uff1f]|\.\.|--)(?=[^\W\d]|[\u300c\u300e\uff08])"
)
SPELLING = re.compile(r"[^\W_](?:.*[^\W_])?", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Script:
    """Words with their punctuation, and each tag as (index of the next word, name).

    A tag after the last word has the index `len(words)`. Tags with no words at all are lone gestures.
    """

    words: list[str]
    tags: list[tuple[int, str]]


def parse_text(text: str) -> Script:
    """Split a line such as `Well, [shrug] who knows?`. Whatever stands in square brackets is a tag, and not spoken."""
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(f"the text has {len(text):,} characters, and a line may have {MAX_TEXT_CHARACTERS:,}")
    words: list[list[str]] = []
    tags: list[tuple[int, str]] = []
    opening: list[str] = []
    for index, part in enumerate(TAG.split(unicodedata.normalize("NFC", _INVISIBLE.sub(" ", text)))):
        if index % 2:
            if name := tag_name(part):
                tags.append((len(words), name))
            continue
        for token in _MISSING_SPACE.sub(r"\g<0> ", _UNSPACED_WORD.sub(r" \g<0> ", part)).split():
            if SPELLING.search(token):
                words.append([*opening, token])
                opening.clear()
            elif words and not opening and unicodedata.category(token[0]) not in ("Ps", "Pi"):
                words[-1].append(token)
            else:
                opening.append(token)
    if not words and not tags:
        raise InputError("the text is empty: it has no words to say and no [gesture] tags")
    return Script(["".join(pieces) for pieces in words], tags)


def without_tags(text: str) -> str:
    """The text with spaces, character for character, in the place of all that `parse_text` would take for a tag."""
    blanked = TAG.sub(lambda found: " " * len(found[0]), text)
    return re.sub(f"[{re.escape(CLOSING)}]", " ", blanked)  # Or brackets around a tag would now make one.


def has_words(text: str) -> bool:
    return bool(SPELLING.search(TAG.sub("", text)))


def gap_between(before: str, after: str) -> str:
    """What goes between two words: a space, unless their script has none."""
    return "" if _UNSPACED_WORD.match(before[-1:]) and _UNSPACED_WORD.match(after) else " "


def tag_name(typed: str) -> str:
    """A gesture's name, however it was typed: `Thumbs Up` and `thumbs-up` are `thumbs_up`."""
    return "_".join(unicodedata.normalize("NFKC", typed).casefold().replace("-", " ").replace("_", " ").split())
