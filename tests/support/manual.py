"""The project's Markdown pages, split into prose and code blocks."""

import re
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted(
    path.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/*.md", "*_client/README.md", "tests/*/README.md", "server/*/default_pack/*.md")
    for path in ROOT.glob(pattern)
)
_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def prose(page):
    return _BLOCK.sub("", (ROOT / page).read_text("utf-8"))


def blocks(page, *languages):
    found = _BLOCK.findall((ROOT / page).read_text("utf-8"))
    return [dedent(code) for language, code in found if language in languages]
