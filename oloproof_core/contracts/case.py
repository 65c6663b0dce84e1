"""A case, and what was judged of it."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

Value = bool | float | str
Part = bool | Literal["n/a"] | None


@dataclass(frozen=True, slots=True, kw_only=True)
class CaseContext:
    """What an evaluator sees: a dataset's row, and what the system made of it."""

    id: str
    input: Any
    expected: Any = None
    metadata: dict[str, Any] = field(default_factory=dict)
    group_id: str | None = None
    repeat: int = 1
    output: Any = None
    artifacts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Judgment:
    """One evaluator's finding on one case: a value, or missing with a cause, or not applicable.

    `passed` is derived from the value and the evaluator's scale. `parts` holds a verdict for
    each part of the case, such as its turns, with None where one is missing and "n/a" where
    there is nothing to judge.
    """

    value: Value | None = None
    rationale: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    missing: str | None = None
    parts: tuple[Part, ...] = ()
    applicable: bool = True
    passed: bool | None = None

    @classmethod
    def not_applicable(cls, why: str | None = None) -> Self:
        """The criterion does not concern this case, which then counts in none of its metrics."""
        return cls(rationale=why, applicable=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class CaseResult(CaseContext):
    """A stored case. `error` is the system's failure: its cause, then any traceback."""

    error: str | None = None
    judgments: dict[str, Judgment] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return any(judgment.passed is False for judgment in self.judgments.values())

    @property
    def missing(self) -> bool:
        return any(judgment.missing for judgment in self.judgments.values())
