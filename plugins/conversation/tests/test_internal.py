"""Our other plugins reach this one only through its public names and `internal`."""

import re
from pathlib import Path

PLUGINS = Path(__file__).parents[2]


def test_other_plugins_import_no_private_module_but_internal():
    imported = set()
    for file in PLUGINS.glob("*/src/**/*.py"):
        if "oloproof_conversation" not in file.parts:
            source = file.read_text(encoding="utf-8")
            imported.update(re.findall(r"(?:from|import) oloproof_conversation([\w.]*)", source))
    assert imported == {"", ".logs", ".internal"}
