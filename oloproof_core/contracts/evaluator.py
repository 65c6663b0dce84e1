"""What an evaluator is, and the scale that its values lie on."""

import re
from abc import abstractmethod
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Self

from pydantic import field_validator, model_validator

from oloproof_core.contracts.case import CaseContext, Judgment, Value
from oloproof_core.contracts.fingerprint import fingerprint_members
from oloproof_core.contracts.options import Options, snake_case
from oloproof_core.errors import CaseError, ConfigError

Finding = Value | Judgment


@dataclass(frozen=True)
class Scale:
    """Pass/fail by default; or scores in `score_range`; or `categories`, some maybe `passing`."""

    score_range: tuple[float, float] | None = None
    categories: tuple[str, ...] = ()
    passing: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.score_range and not self.score_range[0] < self.score_range[1]:
            raise ConfigError("score_range must be [lowest, highest], as in [1, 5].")
        if self.score_range and self.categories:
            raise ConfigError("give score_range or categories, not both.")
        if self.categories and len({name.casefold() for name in self.categories}) < max(
            2, len(self.categories)
        ):
            raise ConfigError("give two or more categories, each of them once.")
        if unknown := set(self.passing) - set(self.categories):
            raise ConfigError(f'passing names "{min(unknown)}", which is not a category.')

    @property
    def pass_fail(self) -> bool:
        return not self.score_range and not self.categories

    def __str__(self) -> str:
        if self.score_range:
            return "a number from {:g} to {:g}".format(*self.score_range)
        if self.categories:
            return "one of " + ", ".join(f'"{name}"' for name in self.categories)
        return "true or false"

    def check(self, value: Any) -> Value:
        """`value` if it lies on this scale, or a CaseError."""
        if getattr(value, "shape", None) == ():  # a NumPy scalar
            value = value.item()
        if self.score_range:
            low, high = self.score_range
            if isinstance(value, Real) and not isinstance(value, bool):
                number: Any = value
                if low <= number <= high:
                    return number if isinstance(number, int) else float(number)
        elif self.categories:
            for name in self.categories:
                if isinstance(value, str) and value.strip().casefold() == name.casefold():
                    return name
        elif isinstance(value, bool):
            return value
        raise CaseError(f"the value {value!r:.60} is not {self}")

    def holds(self, value: Any) -> bool:
        with suppress(CaseError):
            return bool(self.check(value) == value)
        return False

    def passes(self, value: Value) -> bool | None:
        if self.pass_fail:
            return value is True
        return value in self.passing if self.passing else None


class Evaluator(Options):
    """Judges one case on one criterion. Subclass it, add fields and write `evaluate`."""

    criterion: str = ""
    """The name of its metric. By default, the class's name in snake_case."""

    revision: ClassVar[int | None] = None
    """Set it, and raise it when verdicts change, so that a harmless edit keeps runs comparable.

    Without it, an edit to any of the class's methods makes a new evaluator. It speaks for the class
    that sets it and for its bases, but not for a subclass.
    """

    @abstractmethod
    def evaluate(self, case: CaseContext) -> Finding | Awaitable[Finding]:
        """A value on `scale`, or a Judgment. A plain `def` runs in a thread of its own."""

    @property
    def scale(self) -> Scale:
        return Scale()

    @property
    def requires(self) -> tuple[str, ...]:
        """The artifact kinds that it reads."""
        return ()

    @property
    def parts(self) -> str | None:
        """What its judgments' parts are called, such as "turns". Gives the metric `C.turns`."""
        return None

    @property
    def uses_model(self) -> bool:
        """Whether a model gives the verdict, so that it needs validating against labels."""
        return False

    @property
    def rubric(self) -> str:
        """The question it answers, as shown to people who label."""
        return (type(self).__doc__ or self.criterion).strip()

    def prepare(self, judge_defaults: Mapping[str, Any]) -> Self:
        """Called before the first case: return a ready evaluator, or raise ConfigError."""
        return self

    def identity(self) -> dict[str, Any]:
        """All that decides its judgments, as JSON data. Runs compare only where this is equal."""
        options = self.model_dump(mode="json", exclude={"criterion"})
        return {"type": type(self).__name__, **options, "code": self._code()}

    def _code(self) -> list[Any]:
        found: list[Any] = []
        spoken_for = set(Evaluator.__mro__)
        for cls in (cls for cls in type(self).__mro__ if cls not in spoken_for):
            if (revision := vars(cls).get("revision")) is None:
                found += fingerprint_members(cls)
            else:
                found.append(revision)
                spoken_for.update(cls.__mro__)
        return found

    @model_validator(mode="before")
    @classmethod
    def _name_after_class(cls, options: dict[str, Any]) -> dict[str, Any]:
        default = cls.model_fields["criterion"].default or snake_case(cls.__name__)
        return {**options, "criterion": options.get("criterion") or default}

    @field_validator("criterion")
    @classmethod
    def _one_word(cls, criterion: str) -> str:
        if not re.fullmatch(r"[\w-]+", criterion):
            raise ConfigError(f'"{criterion}" should hold only letters, digits, "_" and "-"')
        return criterion
