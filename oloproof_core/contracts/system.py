"""What a system is, and the artifacts that it may record."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict

from oloproof_core.contracts.case import CaseContext
from oloproof_core.contracts.options import OneOrMany, Options


class System(Options):
    """The thing under test. Subclass it, add fields and write `run`.

    Args:
        name: What reports call it.
        version: Change it when the system's code changes.
        records: The artifact kinds that it records for every case.

    Example:
        class Shout(System):
            def run(self, input: str) -> str:
                return input.upper()
    """

    name: str = "system"
    version: str = "unversioned"
    """Change it when the system changes: a run is resumed only by the same version."""
    records: OneOrMany[str] = ()
    """The artifact kinds that it records for every case."""

    operational: ClassVar[frozenset[str]] = frozenset(
        {"timeout", "retries", "requests_per_minute", "api_key_env"}
    )
    """The options that do not bear on outputs. A run is resumed only if the others are the same."""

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

    Args:
        label: Who or what it is from, such as "user".
        text: Plain text.
        style: "input" and "output" are the two sides of a chat, and a "detail" may be folded.
        part: The number of the part, such as a turn, that the block belongs to.
        failed: Whether it tells of something that went wrong, and so should not be folded.
        kind: What a detail is, where that matters to a display: "system", "tool" or "passage".

    Example:
        Block("assistant", "Your seat is 14C.", "output", part=2)
    """

    label: str
    text: str
    style: Literal["input", "output", "detail", "note", "error"] = "note"
    part: int | None = None
    failed: bool = False
    kind: str = ""


class ArtifactKind(BaseModel):
    """A pydantic model of an artifact's payload, which can also render it for reading.

    Example:
        class Sources(ArtifactKind):
            urls: list[str]

            def render(self) -> list[Block]:
                return [Block("source", url, "detail") for url in self.urls]
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @abstractmethod
    def render(self) -> list[Block]:
        """The artifact as blocks of plain text, in reading order."""

    @classmethod
    def said(cls, payload: Any) -> list[str]:
        """All that the system said to its user, for checks that look for a text anywhere."""
        return []

    @classmethod
    def heard(cls, payload: Any) -> list[str]:
        """All that its user said. With `said`, it spares a search the work of rendering."""
        return []

    @classmethod
    def unseen(cls, payload: Any) -> str | None:
        """Why a judge cannot rule on it, such as a picture that was not kept. None if it can."""
        return None

    @classmethod
    def incomplete(cls, payload: Any) -> str | None:
        """Why the system may not have said all that it would have, such as an error midway."""
        return None

    @classmethod
    def untested(cls, case: CaseContext) -> str | None:
        """Why a case did not meet what its input set up, so that its passes count for nothing.

        The kind `NAME/v1` is asked about each case whose input has the key NAME, even if the case
        did not record it. A CaseError makes those passes missing.
        """
        return None

    @classmethod
    def as_labelled(cls, payload: Any) -> Any:
        """What a label is tied to. Leave out keys that were added later, to keep earlier labels."""
        return payload

    @classmethod
    def as_judged(cls, payload: Any) -> Any:
        """What a judge's prompt may show of it. Leave out anything that would lead the judge."""
        return payload
