"""The `kinesic` command lines in the manual, against the program's own parser. None is run."""

import os
import re
import shlex
from unittest.mock import patch

import pytest
import typer
from manual import PAGES, blocks, prose

from kinesic_server.cli import _app

WHOLE = [
    line
    for page in PAGES
    for block in blocks(page, "", "sh", "bash")
    for line in re.findall(r"^(?:\w+=\S+ )*(kinesic .*)", block.replace("\\\n", ""), re.MULTILINE)
]
MENTIONED = sorted({line for page in PAGES for line in re.findall(r"`(kinesic [a-z][^`]*)`", prose(page))})


def parts(line):
    """The command and its arguments. A synopsis gives all that is optional, and the first of each choice."""
    _, name, *words = shlex.split(line.replace("&", "#"), comments=True)
    with patch.dict(os.environ):
        command = typer.main.get_command(_app(name)).commands[name]
    return command, [word if " " in word else word.strip("[]").partition("|")[0] for word in words]


def test_the_manual_has_command_lines():
    assert "kinesic demo" in WHOLE and "kinesic serve" in MENTIONED


@pytest.mark.parametrize("line", sorted(set(WHOLE)))
def test_a_whole_command_line_parses(line):
    command, arguments = parts(line)
    assert not command.make_context(command.name, arguments).args


@pytest.mark.parametrize("line", MENTIONED)
def test_a_command_in_a_sentence_has_the_options_named(line):
    command, arguments = parts(line)
    known = {"--help"} | {name for option in command.params for name in option.opts + option.secondary_opts}
    assert {word for word in arguments if word.startswith("-")} <= known
