"""What the store keeps beside cases. These fields are the stored format: only ever add to them."""

import json
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, field_validator

from oloproof_core.contracts.case import Value
from oloproof_core.contracts.data import digest
from oloproof_core.contracts.doubt import Doubt
from oloproof_core.contracts.evaluator import Evaluator
from oloproof_core.contracts.scale import PREFERENCE, Scale


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    def changed(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)


class Status(StrEnum):
    RUNNING = "running"
    FINISHED = "finished"
    UNFINISHED = "unfinished"


class EvaluatorInfo(Stored):
    """What a run remembers of an evaluator: enough to analyse it without its code."""

    id: str
    criterion: str
    scale: Scale
    parts: str | None
    uses_model: bool
    rubric: str
    identity: dict[str, Any]
    patterns: tuple[str, ...] = ()
    if_unmatched: Doubt | None = None
    pass_is_good: bool = False
    withheld_question: str | None = None
    """Its `question`, where an export has left the rubric out."""

    @classmethod
    def of(cls, evaluator: Evaluator) -> "EvaluatorInfo":
        as_stored = json.dumps(evaluator.identity(), ensure_ascii=False).encode(errors="replace")
        identity = json.loads(as_stored)
        return cls(
            id=("judge_" if evaluator.uses_model else "code_") + digest(identity)[:12],
            criterion=evaluator.criterion,
            scale=evaluator.scale,
            parts=evaluator.parts,
            uses_model=evaluator.uses_model,
            rubric=evaluator.rubric,
            identity=identity,
            patterns=evaluator.names_to_match,
            if_unmatched=evaluator.if_unmatched,
            pass_is_good=evaluator.pass_is_good,
        )

    @property
    def question(self) -> str:
        """Names what a labeller is asked: the rubric, and the answers to choose from."""
        answers = self.scale.score_range, sorted(self.scale.categories)
        return self.withheld_question or digest([self.rubric.split(), *answers])

    @property
    def has_passes(self) -> bool:
        return self.scale.pass_fail or bool(self.scale.passing)

    @property
    def pairwise(self) -> bool:
        """Whether it judges the candidate's output against the baseline's."""
        return self.scale == PREFERENCE

    @property
    def examples(self) -> list[Any]:
        """The labelled cases that the judge is shown."""
        return list(_taught(self.identity).get("examples", ()))

    @property
    def spent(self) -> frozenset[str]:
        """The digest of the input of every case in the samples that its examples came from."""
        return frozenset(_taught(self.identity).get("spent_cases", ()))


def _taught(identity: dict[str, Any]) -> dict[str, Any]:
    """A judge's file of examples. An evaluator that wraps a judge holds its identity."""
    if isinstance(identity.get("taught"), dict):
        return dict(identity["taught"])
    for value in identity.values():
        found = _taught(value) if isinstance(value, dict) else {}
        if found:
            return found
    return {}


class SystemInfo(Stored):
    name: str
    version: str
    records: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name} ({self.version})"

    @property
    def is_recording(self) -> bool:
        return (self.name, self.version) == RECORDING


RECORDING = "recording", "as read"
"""The name and the version of the system of a run that judged recorded outputs."""


class SuiteInfo(Stored):
    source: str
    digest: str
    n_cases: int
    n_groups: int
    """Zero where no case has a `group_id`."""
    notes: tuple[str, ...] = ()
    sampled: bool = False
    """Whether the cases were drawn from a larger log."""
    is_part: bool = False
    """Whether they are only the next few of a log that is being followed."""
    incomplete: bool = False
    """Whether the log has lost parts, which any of the cases may lack."""
    doubts: tuple[Doubt, ...] = ()
    n_copies: int = 0
    """How many cases repeat the input and the `expected` of another, outside its group."""
    filters: tuple[str, ...] = ()
    """The names of the row filters, such as "redact", that it was read through."""

    @property
    def grouped(self) -> bool:
        """Whether any two cases share a group."""
        return 0 < self.n_groups < self.n_cases

    def __str__(self) -> str:
        return f"{self.source}, {self.n_cases} cases, {self.digest[:8]}"


class RunRecord(Stored):
    id: str
    created: str = Field(default_factory=now)
    status: Status = Status.RUNNING
    stop_reason: str | None = None
    system: SystemInfo
    system_options: dict[str, str] | None = None
    """A digest of each of the system's options. None in a run that is older than this field."""
    system_code: str | None = None
    """A digest of the system's code, as far as that is the user's own."""
    measured_by: str | None = None
    """A digest of the prices, and of any recorded measurements, that it was given."""
    priced: tuple[str, ...] = ()
    """A digest of each of those prices."""
    concurrency: int | None = None
    """How many cases the system had at once, which bears on its latency."""
    suite: SuiteInfo
    evaluators: tuple[EvaluatorInfo, ...]
    repeats: int = 1
    slices: tuple[str, ...] = ()
    policy: dict[str, Any] | None = None
    plugins: dict[str, str] = {}
    judged_from: str | None = None
    answered: str | None = None
    """For outputs that were judged again, when the run that made them began."""
    early_stop_seed: int | None = None
    """The seed that shuffled the cases, where early stopping was on."""
    stopped_after: int | None = None
    """The number of cases that decided the gate, where the run stopped early."""
    usage: dict[str, int] = {}
    model_tokens: dict[str, tuple[int, int]] = {}
    """For each model of a judge or of a simulated user, its input and output tokens."""
    spent: float | None = 0
    """US dollars, counted only under `max_cost`. None once a price is not known."""
    seconds: float = 0
    """How long it has been at work."""
    notes: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    """Those that its system and its evaluators raised. The gate works out others."""
    tags: dict[str, str] = {}
    baseline_id: str | None = None
    """The run that it is decided with."""
    n_candidates: int = 1
    """How many candidates, this one included, share the chance of a false PASS."""
    imported_from: str | None = None
    """The exported folder that it was read from."""
    metadata_keys: tuple[str, ...] | None = None
    """For a run that was exported without its text, the only metadata that it has."""

    @property
    def n_cases(self) -> int:
        """The cases that count: the whole suite, unless the run stopped early."""
        return self.stopped_after or self.suite.n_cases

    @property
    def criteria(self) -> dict[str, EvaluatorInfo]:
        return {info.criterion: info for info in self.evaluators}

    @property
    def has_text(self) -> bool:
        return self.metadata_keys is None


Origin = Literal["draw", "spread", "declared", "given", "settled"]
"""How a case came to be labelled.

We drew it at random ("draw"), or at random from each group in turn ("spread"). Or it was imported,
as part of what the user calls a random sample ("declared") or not ("given"). Or someone decided
between labellers who disagree ("settled").
"""


class Label(Stored):
    """Someone's answer to one question about the exact output with this digest.

    If we drew it, it was in the sample of size `sample` that `seed` draws from the run.
    """

    criterion: str
    question: str
    run_id: str
    case_id: str
    output_digest: str
    by: str
    value: Value
    seed: int
    sample: int
    created: str = Field(default_factory=now)
    origin: Origin = "draw"
    comment: str | None = None
    turn: int | None = None


_Weights = dict[str, dict[str, Annotated[float, Field(ge=0, lt=1e9)]]]


class Validation(Stored):
    """A judge measured against labels. Whether that is good enough is for a policy to say."""

    evaluator_id: str
    criterion: str
    by: str
    created: str = Field(default_factory=now)
    labelled_by: tuple[str, ...]
    systems: tuple[str, ...]
    """Whose outputs were labelled."""
    table: dict[str, dict[str, NonNegativeInt]]
    """Outputs by their label, "(split)" or "(blank)", and then by the judge's verdict."""
    by_case: _Weights | None = None
    """The same with each case counted once and each split shared out, where that differs."""
    by_group: tuple[_Weights, ...] | None = None
    """The same for each group, where labelled cases share any."""
    run_ids: tuple[str, ...] = ()
    datasets: tuple[str, ...] = ()
    """The digests of the suites that were labelled, and of their files' names."""
    scores: tuple[tuple[float | None, float | None], ...] = ()
    """For a judge that gives scores, the mean label and verdict of each case or group."""
    same_question: bool = False
    """Whether labels that were given under other rubrics count."""

    @field_validator("table", "by_case")
    @classmethod
    def _counts_something(cls, table: dict[str, dict[str, float]] | None) -> Any:
        if table is not None and not 0.5 < sum(sum(row.values()) for row in table.values()) < 1e9:
            raise ValueError("should count at least one label")
        return table
