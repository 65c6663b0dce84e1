"""The reference leaves out no command, flag or key."""

import json
import re
from pathlib import Path

import pytest

from tests.released.names import commands, root_command

PAGE = (Path(__file__).parents[2] / "docs/reference.md").read_text(encoding="utf-8")


def absent(words):
    return sorted(word for word in set(words) if not re.search(rf"[` ]{word}[` ]", PAGE))


def test_it_has_every_command_and_flag():
    words = []
    for label, command in commands("oloproof", root_command):
        words.append(label.split()[-1])
        for parameter in command.params:
            flags = [flag for flag in parameter.opts if flag.startswith("--")]
            words += parameter.secondary_opts if flags == ["--cache"] else flags
    assert absent(words) == []


@pytest.mark.parametrize("file", ["config", "policy"])
def test_it_has_every_key(cli, file):
    schema = json.loads(cli("plugins", "schema", file).out)
    keys = list(schema["properties"])
    if file == "policy":
        keys += schema["$defs"]["Rule"]["properties"]
    assert absent(keys) == []
