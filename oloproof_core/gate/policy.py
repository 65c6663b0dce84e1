"""A policy: the rules that a release must meet."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal, InvalidOperation
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PositiveInt,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from oloproof_core.analysis.measures import CORRECTED, can_correct, measures
from oloproof_core.analysis.methods import Methods
from oloproof_core.contracts.options import OneOrMany, Options, located, mapping
from oloproof_core.contracts.records import EvaluatorInfo, Validation
from oloproof_core.contracts.references import relative_to, resolve_path
from oloproof_core.errors import ConfigError, suggest
from oloproof_core.extensions import registry
from oloproof_core.inputs.yaml_file import read_yaml


class State(StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    INSUFFICIENT_EVIDENCE = "INSUFFICIENT_EVIDENCE"
    MANUAL_REVIEW = "MANUAL_REVIEW"


def number(value: Any) -> Any:
    """Reads 0.8, "0.8" and "80%" alike."""
    if not isinstance(value, str | bool):
        return value
    text = str(value).strip()
    try:
        return float(Decimal(text.removesuffix("%")) / (100 if text.endswith("%") else 1))
    except (InvalidOperation, ArithmeticError):
        raise ConfigError("should be a number, written like 0.8 or 80%") from None


def _validation(value: Any) -> Any:
    """A file's content goes into the policy, so that a stored policy stands alone."""
    return read_yaml(resolve_path(Path(value))) if isinstance(value, str | os.PathLike) else value


Number = Annotated[float, BeforeValidator(number), WithJsonSchema({"type": ["number", "string"]})]
ValidationFile = Annotated[
    Validation, BeforeValidator(_validation), WithJsonSchema({"type": "string"})
]


class Rule(Options):
    """Give `min` or `max` to hold a run to a bar, or `kind` to hold it to a baseline."""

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
    _in_percent: bool = False

    @model_validator(mode="wrap")
    @classmethod
    def _note_percent(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        rule = validate(given)
        if isinstance(given, dict):
            rule._in_percent = any("%" in str(given.get(key)) for key in ("min", "max", "margin"))
        return rule

    @model_validator(mode="after")
    def _one_test(self) -> Self:
        if sum(test is not None for test in (self.min, self.max, self.kind)) != 1:
            raise ConfigError('give exactly one of "min", "max" and "kind".')
        if (self.margin is None) == (self.kind in ("non_inferiority", "equivalence")):
            raise ConfigError(
                'a "margin" goes with non_inferiority and equivalence, and only those.'
            )
        if self.direction == "lower" and not self.kind:
            raise ConfigError('"direction" is for comparisons. Where less is better, use "max".')
        return self

    @property
    def accepts(self) -> tuple[float | None, float | None]:
        """The values from which and up to which the metric, or its difference, is good enough."""
        margin = self.margin or 0.0
        if self.kind is None:
            return self.min, self.max
        if self.kind == "equivalence":
            return -margin, margin
        return (0.0 - margin, None) if self.direction == "higher" else (None, margin)

    def __str__(self) -> str:
        if self.kind is None:
            return f"at least {self.min:g}" if self.min is not None else f"at most {self.max:g}"
        if self.kind == "equivalence":
            return f"within {self.margin:g} of the baseline"
        if self.kind == "superiority":
            return f"{self.direction} than the baseline"
        side = "below" if self.direction == "higher" else "above"
        return f"no more than {self.margin:g} {side} the baseline"


class Policy(Options):
    """The rules that a release must meet, and the evidence that counts."""

    version: Literal[1, "1"] = 1
    confidence_level: Annotated[Number, Field(ge=0.5, le=0.9999)] = 0.95
    block_on: OneOrMany[State] = tuple(State)[1:]
    """A state that is left out gives WARN."""
    require_validated_evaluators: bool = True
    min_judge_agreement: Annotated[Number, Field(gt=0, lt=1)] = 0.8
    """What the lower limit of a judge's agreement with labels must reach."""
    validations: OneOrMany[ValidationFile] = ()
    """Files from `oloproof evaluators validate --out`."""
    allow_approximate_methods: bool = False
    methods: Methods = Field(default_factory=Methods)
    max_group_size: PositiveInt | None = None
    """The largest group there can be. It makes the clustered bound exact, and wider."""
    family_wise_fail: bool = False
    """Share the chance of a false FAIL among the rules, rather than allow it to each."""
    rules: tuple[Rule, ...] = ()

    @field_validator("block_on")
    @classmethod
    def _pass_never_blocks(cls, states: tuple[State, ...]) -> tuple[State, ...]:
        if State.PASS in states:
            raise ConfigError("PASS cannot block a release")
        return states

    def rules_for(self, comparing: bool) -> list[Rule]:
        return [rule for rule in self.rules if comparing or rule.kind is None]


def read_policy(spec: Any) -> Policy:
    """From a path or a dict."""
    if not isinstance(spec, str | os.PathLike):
        return spec if isinstance(spec, Policy) else _parse(spec, "policy")
    path = resolve_path(Path(spec))
    with relative_to(path):
        return _parse(read_yaml(path), str(spec))


def load_policy(
    spec: Any, evaluators: Sequence[EvaluatorInfo], repeats: int, comparing: bool
) -> Policy:
    """Read a policy, and check that it can decide on these evaluators."""
    name = str(spec) if isinstance(spec, str | os.PathLike) else "policy"
    policy = read_policy(spec)
    for slot in policy.methods.model_fields_set:
        with located(f"{name}, methods, {slot}"):
            registry.find("statistical_methods", getattr(policy.methods, slot))
    ranges = dict(_ranges(evaluators, repeats))
    for rule in policy.rules:
        with located(f'{name}, rule "{rule.id}"'):
            _check(rule, ranges)
            if [other.id for other in policy.rules].count(rule.id) > 1:
                raise ConfigError("two rules have this id. Give each its own.")
    if not policy.rules:
        raise ConfigError(
            f"{name}: no rules. Add one, such as {{id: floor, metric: NAME, min: 0.8}}."
        )
    if not policy.rules_for(comparing):
        raise ConfigError(
            f"{name}: every rule compares two runs, so it decides nothing on one. "
            'Use `oloproof compare`, or add a rule with "min" or "max".'
        )
    return policy


def _parse(spec: Any, name: str) -> Policy:
    with located(name):
        options = mapping(spec)
    rules = options.get("rules") or []
    if isinstance(rules, list | tuple):
        options["rules"] = [_rule(rule, number, name) for number, rule in enumerate(rules, 1)]
    with located(name):
        return Policy(**options)


def _rule(spec: Any, number: int, name: str) -> Rule:
    named = isinstance(spec, Mapping) and "id" in spec
    with located(f'{name}, rule "{spec["id"]}"' if named else f"{name}, rule {number}"):
        return Rule(**mapping(spec))


def _ranges(
    evaluators: Sequence[EvaluatorInfo], repeats: int
) -> Iterator[tuple[str, tuple[float, float]]]:
    for info in evaluators:
        for measure in measures(info, repeats):
            yield measure.name, (measure.low, measure.high)
        if can_correct(info):
            yield f"{info.criterion}.{CORRECTED}", (0.0, 1.0)


def _check(rule: Rule, ranges: Mapping[str, tuple[float, float]]) -> None:
    if rule.metric not in ranges:
        repeated = "^" in rule.metric and rule.metric.partition("^")[0] in ranges
        hint = "It needs that many `repeats`." if repeated else suggest(rule.metric, ranges)
        raise ConfigError(f'no metric "{rule.metric}". {hint}')
    if rule.kind and rule.metric.endswith(f".{CORRECTED}"):
        raise ConfigError('a corrected rate has no paired form. Give it a "min" or a "max".')
    low, high = ranges[rule.metric]
    percent = " For a percentage, add the % sign." if (low, high) == (0, 1) else ""
    if rule._in_percent and not percent:
        raise ConfigError(
            f"{rule.metric} is a score from {low:g} to {high:g}. Leave out the % sign."
        )
    for key, bar in (("min", rule.min), ("max", rule.max)):
        if bar is not None and not low <= bar <= high:
            raise ConfigError(
                f"{key} is {bar:g}, but {rule.metric} lies from {low:g} to {high:g}.{percent}"
            )
    if rule.margin is not None and not 0 < rule.margin < high - low:
        raise ConfigError(f"margin must be above 0 and below {high - low:g}.{percent}")
