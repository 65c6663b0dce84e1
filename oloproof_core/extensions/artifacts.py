"""Checking and rendering artifacts through their kinds."""

from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import ValidationError

from oloproof_core.contracts.case import CaseContext
from oloproof_core.contracts.data import as_data, as_text
from oloproof_core.contracts.options import explain
from oloproof_core.contracts.system import ArtifactKind, Block
from oloproof_core.errors import ConfigError
from oloproof_core.extensions import registry


@cache
def artifact_kind(name: str) -> type[ArtifactKind]:
    kind: type[ArtifactKind] = registry.load("artifact_kinds", name)
    return kind


def check_artifact(name: str, payload: Any) -> ArtifactKind:
    try:
        return artifact_kind(name).model_validate(payload)
    except ValidationError as error:
        raise ConfigError(f"not a valid {name}: {explain(error)}") from None


def render_case(case: CaseContext) -> list[Block]:
    """A case for reading: its artifacts as their kinds render them, then its input and output.

    Where an artifact already shows the exchange as a chat, the input and output are details.
    """
    blocks = []
    for name, payload in case.artifacts.items():
        try:
            blocks += check_artifact(name, payload).render()
        except ConfigError:  # Stored evidence stays readable without the plugin that made it.
            blocks.append(Block(name, as_data(payload)))
    chat = any(block.style == "input" for block in blocks)
    exchange = [Block("input", as_text(case.input), "detail" if chat else "input")]
    if case.output is not None:
        exchange.append(Block("output", as_text(case.output), "detail" if chat else "output"))
    return blocks + exchange if chat else exchange + blocks


def transcript(case: CaseContext) -> list[Block]:
    """All that a person needs in order to judge a case, as a flat list for plain text."""
    blocks = [replace(b, label=f"[{b.part}] {b.label}") if b.part else b for b in render_case(case)]
    return blocks + ([] if case.expected is None else [Block("expected", as_text(case.expected))])
