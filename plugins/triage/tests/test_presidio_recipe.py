import re
from pathlib import Path

import pytest

from oloproof import load_dataset


def test_the_manuals_recipe_replaces_names_and_places_throughout_a_case(repo):
    pytest.importorskip("presidio_analyzer")
    spacy = pytest.importorskip("spacy")
    page = (repo / "docs/redaction.md").read_text(encoding="utf-8")
    Path("names.py").write_text(re.search(r'title="names.py"\n(.*?)```', page, re.DOTALL)[1])
    # Presidio loads a folder of the model's name, and so downloads nothing. Rules stand in for it.
    pipeline = spacy.blank("en")
    rules = [{"label": "PERSON", "pattern": "Mia Li"}, {"label": "GPE", "pattern": "Oslo"}]
    pipeline.add_pipe("entity_ruler").add_patterns(rules)
    pipeline.to_disk("en_core_web_sm")

    row = {
        "input": "My name is Mia Li, and I live in Oslo. Write to mia@example.com.",
        "expected": {"first_name": "Mia", "last_name": "Li"},
    }
    (case,) = load_dataset([row], redact=["email", {"function": "names:find"}])
    assert case.input == (
        "My name is <PERSON_1> <PERSON_2>, and I live in <PLACE_1>. Write to <EMAIL_1>."
    )
    assert case.expected == {"first_name": "<PERSON_1>", "last_name": "<PERSON_2>"}
