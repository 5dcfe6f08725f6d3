"""Gestures that a language model chooses: as tags in its text, or by a tool call."""

import json
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

from kinesic.errors import InputError
from kinesic.protocol import check_name
from kinesic.script import CLOSING, OPENING, SPELLING, tag_name, without_tags

TOOL_NAME = "gesture"
_LONGEST_TAG = 80


def prompt(gestures: Iterable[str]) -> str:
    """A paragraph for the system prompt of a model whose text goes through a `TagFilter`."""
    names = _names(gestures)
    return (
        "You have a body, and your hands move by themselves as you speak. To add a particular gesture, write its tag "
        "just before the word that it belongs to. Tags are not spoken. Use at most one in a sentence, and none in most "
        f"sentences. Write them exactly as listed, and invent no others: {' '.join(f'[{name}]' for name in names)}"
    )


def tool(gestures: Iterable[str]) -> dict[str, Any]:
    """A function for speech-to-speech models, which would say a tag aloud. It has OpenAI Realtime's layout."""
    return {
        "type": "function",
        "name": TOOL_NAME,
        "description": (
            "Make a gesture with your body, now. Your hands already move as you speak, so call this only when a "
            "particular gesture adds meaning. Do not mention the call, and carry on speaking."
        ),
        "parameters": {
            "type": "object",
            "properties": {"name": {"type": "string", "enum": _names(gestures), "description": "The gesture."}},
            "required": ["name"],
        },
    }


def called_gesture(arguments: str | Mapping[str, Any], gestures: Iterable[str]) -> str:
    """The gesture that a call of `tool` names. The message of an InputError is fit to send back to the model."""
    try:
        name = (json.loads(arguments) if isinstance(arguments, str) else arguments)["name"]
        key = _key(name)
    except (ValueError, LookupError, TypeError) as error:
        raise InputError('the arguments of a gesture call must be of the form {"name": "wave"}') from error
    known = {_key(gesture): gesture for gesture in _names(gestures)}
    if key not in known:
        check_name("gesture", name, list(known.values()))
    return known[key]


class TagFilter:
    """Takes the tags of `gestures` out of one reply as it streams, and remembers where they stood.

    Other bracketed text, such as a TTS service's `[laughs]`, passes. Text is held back only while it may become a tag.
    """

    def __init__(self, gestures: Iterable[str]) -> None:
        self._names = {_key(name): name for name in _names(gestures)}
        self._held = ""
        self._passed: list[str] = []
        self._tags: list[tuple[int, str]] = []  # How many characters had passed, and the name.
        self._just_cut = False
        self._restored = self._restored_tags = 0

    def feed(self, token: str) -> str:
        """The text that the TTS may have now."""
        if not isinstance(token, str):
            raise InputError(f"a token must be a string, not {type(token).__name__}")
        start = len(self._passed)
        for character in token:
            if character in OPENING:
                self.flush()
                self._held = character
            elif not self._held:
                self._pass(character)
            elif character in CLOSING and (name := self._names.get(_key(self._held))):
                self._tags.append((len(self._passed), name))
                self._held, self._just_cut = "", True
            else:
                self._held += character
                if character in CLOSING or not self._may_be_tag(self._held):
                    self.flush()
        return "".join(self._passed[start:])

    def flush(self) -> str:
        """What is still held when the reply ends."""
        held, self._held = self._held, ""
        for character in held:
            self._pass(character)
        return held

    def stream(self, tokens: Iterable[str]) -> Iterator[str]:
        """`feed` for each token, then `flush`, with no empty strings: some services take one for the end."""
        yield from filter(None, map(self.feed, tokens))
        if rest := self.flush():
            yield rest

    async def astream(self, tokens: AsyncIterable[str]) -> AsyncIterator[str]:
        async for token in tokens:
            if text := self.feed(token):
                yield token if text == token else text  # LiveKit's tokens are strings that carry times.
        if rest := self.flush():
            yield rest

    @property
    def script(self) -> str | None:
        """The reply so far for Kinesic: with its tags, and without other bracketed text. None while it is empty."""
        script = self._with_tags(0, len(self._passed), self._tags)
        return script if SPELLING.search(script) else None

    @property
    def lone_gestures(self) -> list[str]:
        """The tags of a reply with no words, for which a TTS makes no audio."""
        return [] if SPELLING.search("".join(self._passed)) else [name for _, name in self._tags]

    def restore(self, sentence: str) -> str | None:
        """As `script`, for the next piece of what came out of the filter. None if this did not come out of it."""
        passed, sentence = "".join(self._passed), sentence.strip()
        if not sentence or (start := passed.find(sentence, self._restored)) < 0:
            return None
        self._restored = end = start + len(sentence)
        if last := not SPELLING.search(passed, end):
            end = len(passed)
        tags = [(max(at, start), name) for at, name in self._tags[self._restored_tags :] if last or at < end]
        self._restored_tags += len(tags)
        return self._with_tags(start, end, tags)

    def _may_be_tag(self, held: str) -> bool:
        key = _key(held)
        return len(held) < _LONGEST_TAG and any(name.startswith(key) for name in self._names)

    def _pass(self, character: str) -> None:
        if self._just_cut:
            before = self._passed[-1] if self._passed else " "
            if character == " " and before.isspace():
                return
            # As in a line's text, a tag parts words, except in scripts that have no spaces.
            if before.isascii() and before.isalnum() and character.isalnum():
                self._passed.append(" ")
            self._just_cut = False
        self._passed.append(character)

    def _with_tags(self, start: int, end: int, tags: list[tuple[int, str]]) -> str:
        cuts = [start, *(at for at, _ in tags), end]
        parts = [without_tags("".join(self._passed[a:b])) for a, b in pairwise(cuts)]
        marks = [f"[{name}] " for _, name in tags]
        return " ".join("".join(part + mark for part, mark in zip(parts, [*marks, ""], strict=True)).split())


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, tag_name(name)))


def _names(gestures: Iterable[str]) -> list[str]:
    names = [] if isinstance(gestures, str) or not isinstance(gestures, Iterable) else list(gestures)
    if not names or not all(isinstance(name, str) and _key(name) for name in names):
        raise InputError("gestures must be a list of names, such as `client.gestures`")
    return names
