"""One rule of a policy."""

from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, WithJsonSchema, model_validator

from oloproof_core.contracts.options import Options
from oloproof_core.errors import ConfigError
from oloproof_core.gate.metadata import Where, as_where

TESTS = ("min", "max", "kind", "max_failures", "max_regressions", "max_median_ratio")
"""A rule has exactly one of these keys."""


def number(value: Any) -> Any:
    """Reads 0.8, "0.8" and "80%" alike."""
    if not isinstance(value, str | bool):
        return value
    text = str(value).strip()
    divisor = 100 if text.endswith("%") else 1
    try:
        return float(Decimal(text.removesuffix("%")) / divisor)
    except (InvalidOperation, ArithmeticError):
        raise ConfigError("should be a number, written like 0.8 or 80%") from None


Number = Annotated[float, BeforeValidator(number), WithJsonSchema({"type": ["number", "string"]})]


def _not_a_bool(value: Any) -> Any:
    if isinstance(value, bool):  # It would be read as 1 or 0.
        raise ConfigError("should be a whole number, such as 0")
    return value


Count = Annotated[NonNegativeInt, BeforeValidator(_not_a_bool)]
Positive = Annotated[Number, Field(gt=0)]


class Rule(Options):
    """Give `min`, `max` or `max_failures` to hold a run to a bar.

    Give `kind`, `max_regressions` or `max_median_ratio` to hold it to a baseline.
    """

    id: str = Field(min_length=1)
    metric: str
    min: Number | None = None
    max: Number | None = None
    kind: Literal["superiority", "non_inferiority", "equivalence"] | None = None
    margin: Number | None = None
    """How much worse, or for equivalence how different, the candidate may be."""
    direction: Literal["higher", "lower"] = "higher"
    """Which way is better, in a comparison."""
    requires_manual_review: bool = False
    max_failures: Count | None = None
    """How many of these very cases may fail."""
    max_regressions: Count | None = None
    """How many of these very cases may fail that passed in the baseline."""
    max_median_ratio: Positive | None = None
    """How many times the baseline's measurement the typical case may have."""
    cap: Positive | None = None
    """For a measurement's mean, the most that any one case can have."""
    scope: Literal["traffic", "suite"] = "traffic"
    """Whether the cases are a sample of traffic, or a checklist that stands for nothing else."""
    where: dict[str, Any] = Field(default_factory=dict)
    """Only the cases with this metadata, as in {tier: critical}. A list gives several values."""

    _in_percent: bool = False

    @model_validator(mode="wrap")
    @classmethod
    def _note_percent(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        rule = validate(given)
        if isinstance(given, dict):
            bars = [str(given.get(key)) for key in ("min", "max", "margin", "cap")]
            rule._in_percent = "%" in "".join(bars)  # noqa: SLF001 - the rule being made
        return rule

    @model_validator(mode="after")
    def _one_test(self) -> Self:
        if sum(getattr(self, key) is not None for key in TESTS) != 1:
            raise ConfigError(
                'give exactly one of "min", "max" and "kind", or of "max_failures", '
                '"max_regressions" and "max_median_ratio".'
            )
        needs_margin = self.kind in ("non_inferiority", "equivalence")
        if needs_margin != (self.margin is not None):
            raise ConfigError(
                'a "margin" goes with non_inferiority and equivalence, and only those.'
            )
        if self.direction == "lower" and not self.kind:
            raise ConfigError('"direction" is for comparisons. Where less is better, use "max".')
        if self.counts and self.scope == "traffic" and "scope" in self.model_fields_set:
            raise ConfigError('a count is about this suite alone. Leave out "scope".')
        return self

    @property
    def in_percent(self) -> bool:
        """Whether a bar was written with a % sign."""
        return self._in_percent

    @property
    def counts(self) -> bool:
        return self.max_failures is not None or self.max_regressions is not None

    @property
    def is_checklist(self) -> bool:
        """Whether it is about these cases alone."""
        return self.counts or self.scope == "suite"

    @property
    def compares(self) -> bool:
        tests = (self.kind, self.max_regressions, self.max_median_ratio)
        return any(test is not None for test in tests)

    @property
    def selects(self) -> Where:
        return as_where(self.where)

    @property
    def accepts(self) -> tuple[float | None, float | None]:
        """The values from which and up to which its metric is good enough. None is no limit."""
        for ceiling in (self.max_failures, self.max_regressions, self.max_median_ratio):
            if ceiling is not None:
                return None, ceiling
        if self.kind is None:
            return self.min, self.max
        margin = self.margin or 0.0
        if self.kind == "equivalence":
            return -margin, margin
        if self.direction == "higher":
            return 0.0 - margin, None  # Not -margin, which would print as -0.
        return None, margin

    def __str__(self) -> str:
        """What it requires, in words."""
        if self.max_failures is not None:
            return f"at most {self.max_failures} failing"
        if self.max_regressions is not None:
            return f"at most {self.max_regressions} regressed"
        if self.max_median_ratio is not None:
            return f"at most {self.max_median_ratio:g} times the baseline's in the typical case"
        if self.kind is None:
            return f"at least {self.min:g}" if self.min is not None else f"at most {self.max:g}"
        if self.kind == "equivalence":
            return f"within {self.margin:g} of the baseline"
        if self.kind == "superiority":
            return f"{self.direction} than the baseline"
        side = "below" if self.direction == "higher" else "above"
        return f"no more than {self.margin:g} {side} the baseline"
