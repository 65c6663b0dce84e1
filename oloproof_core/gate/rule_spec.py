"""One rule of a policy, as it is written. `rules.py` has what it means."""

from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from oloproof_core.contracts.options import Options
from oloproof_core.errors import ConfigError

COUNTS = ("max_failures", "max_regressions", "max_broken")
TESTS = ("min", "max", "kind", *COUNTS, "max_median_ratio")
"""A rule has exactly one of these keys."""


def read_number(value: Any) -> Any:
    """Reads 0.8, "0.8" and "80%" alike.

    Args:
        value: As a user wrote it.

    Example:
        assert read_number("80%") == 0.8
    """
    if not isinstance(value, str | bool):
        return value
    text = str(value).strip()
    divisor = 100 if text.endswith("%") else 1
    try:
        return float(Decimal(text.removesuffix("%")) / divisor)
    except (InvalidOperation, ArithmeticError):
        raise ConfigError("should be a number, written like 0.8 or 80%") from None


Number = Annotated[
    float, BeforeValidator(read_number), WithJsonSchema({"type": ["number", "string"]})
]


def _not_a_bool(value: Any) -> Any:
    if isinstance(value, bool):  # It would be read as 1 or 0.
        raise ConfigError("should be a whole number, such as 0")
    return value


Count = Annotated[NonNegativeInt, BeforeValidator(_not_a_bool)]
Positive = Annotated[Number, Field(gt=0)]


class RuleSpec(Options):
    """Give `min`, `max` or `max_failures` to hold a run to a bar.

    Give `kind`, `max_regressions`, `max_broken` or `max_median_ratio` to hold it to a baseline.
    """

    model_config = ConfigDict(json_schema_extra={"anyOf": [{"required": [key]} for key in TESTS]})

    id: str = Field(min_length=1)
    """The rule's name, as decisions show it."""
    metric: str
    """The metric that it is about."""
    min: Number | None = None
    """The metric must be at least this."""
    max: Number | None = None
    """The metric must be at most this."""
    kind: Literal["superiority", "non_inferiority", "equivalence"] | None = None
    """What the candidate must show against the baseline."""
    margin: Number | None = None
    """How much worse, or for equivalence how different, the candidate may be."""
    direction: Literal["higher", "lower"] = "higher"
    """Which way is better, in a comparison. By default, as the policy's other rules imply."""
    requires_manual_review: bool = False
    """Whether to leave the decision to a person."""
    max_failures: Count | None = None
    """How many of the suite's cases may fail."""
    max_regressions: Count | None = None
    """How many cases may fail that passed in the baseline."""
    max_broken: Count | None = None
    """How many cases may fail far more often than in the baseline, for a system that samples."""
    max_median_ratio: Positive | None = None
    """The typical case's measurement may be at most this many times the baseline's."""
    cap: Positive | None = None
    """For a measurement's mean, the most that any one case can have."""
    scope: Literal["traffic", "suite"] = "traffic"
    """Whether the cases are a sample of traffic, or a checklist that speaks only for itself."""
    where: dict[str, Any] = Field(default_factory=dict)
    """Only the cases with this metadata, as in {tier: critical}. A list gives several values."""

    _in_percent: bool = False

    @field_validator("where")
    @classmethod
    def _with_spellings(cls, where: dict[str, Any]) -> dict[str, Any]:
        """YAML's 1.10 may be a version's name, which storing the number alone would lose."""
        found = dict(where)
        for key, value in where.items():
            items = list(value) if isinstance(value, list | tuple) else [value]
            typed = [str(v) for v in items if isinstance(v, float) and str(v) != repr(v)]
            if any(text not in items for text in typed):
                found[key] = items + typed
        return found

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
                '"max_regressions", "max_broken" and "max_median_ratio".'
            )
        needs_margin = self.kind in ("non_inferiority", "equivalence")
        if needs_margin != (self.margin is not None):
            raise ConfigError(
                'a "margin" goes with non_inferiority and equivalence, and only those.'
            )
        if self.direction == "lower" and not self.kind:
            raise ConfigError('"direction" is for comparisons. Where less is better, use "max".')
        if self.test in COUNTS and self.scope == "traffic" and "scope" in self.model_fields_set:
            raise ConfigError('a count is about this suite alone. Leave out "scope".')
        return self

    @property
    def in_percent(self) -> bool:
        """Whether a bar was written with a % sign."""
        return self._in_percent

    @property
    def test(self) -> str:
        """The one of TESTS that it has."""
        return next(key for key in TESTS if getattr(self, key) is not None)

    @property
    def criterion(self) -> str:
        """The criterion, or the measurement, that it is on."""
        return self.metric.partition(".")[0].partition("^")[0]

    @property
    def wants_low(self) -> bool | None:
        """Whether it says that less of its metric is better. None if it does not say."""
        if self.test in ("min", "max"):
            return self.test == "max"
        says = self.kind != "equivalence" and "direction" in self.model_fields_set
        return self.direction == "lower" if says else None
