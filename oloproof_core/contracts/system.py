"""What a system is, and the artifacts that it may record."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from oloproof_core.contracts.options import OneOrMany, Options


class System(Options):
    """The thing under test. Subclass it, add fields and write `run`."""

    name: str = "system"
    version: str = "unversioned"
    """Change it when the system changes: a run is resumed only by the same version."""
    records: OneOrMany[str] = ()
    """The artifact kinds that it records for every case."""

    @abstractmethod
    def run(self, input: Any) -> Any:
        """The output for a case's input, as JSON data. May be `async def`."""

    def prepare(self) -> Self:
        """Called before the first case: return a ready system, or raise ConfigError."""
        return self

    def check_input(self, input: Any) -> None:
        """Called on every input before the first case: raise ConfigError to refuse the run."""


@dataclass(frozen=True, slots=True)
class Block:
    """A labelled piece of plain text, for `inspect`, `review` and reports to lay out.

    "input" and "output" are the two sides of a chat, and a "detail" may be shown folded.
    `part` is the number of the part, such as a turn, that the block belongs to.
    """

    label: str
    text: str
    style: Literal["input", "output", "detail", "note", "error"] = "note"
    part: int | None = None


class ArtifactKind(BaseModel):
    """A pydantic model of an artifact's payload, which can also render it for reading."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, use_attribute_docstrings=True
    )

    @abstractmethod
    def render(self) -> list[Block]: ...
