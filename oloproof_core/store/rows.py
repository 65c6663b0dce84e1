"""Cases and judgments as the store holds them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

import pydantic_core

from oloproof_core.contracts.case import CaseContext, CaseResult, Judgment, PairContext, Value
from oloproof_core.contracts.data import digest, to_json
from oloproof_core.contracts.doubt import Doubt
from oloproof_core.contracts.verdict import MISSING, Verdict
from oloproof_core.errors import StoreError
from oloproof_core.extensions.artifacts import as_labelled

_decode = json.JSONDecoder().raw_decode  # Half the time of `loads`, on text that we wrote.
NOT_RUN = "the run stopped before this case was judged"
_RARE_FIELDS = (
    "errored",
    "errored_parts",
    "out_of_range",
    "matched",
    "cut_short",
    "also_passed",
    "rerun",
)
_rare_fields = attrgetter(*_RARE_FIELDS)
_MALFORMED = '{"malformed":'
# Beside a case's fields: where a malformed row was, the case that it is a copy of, what stands in
# for text that an export left out, and a `History`.
_OUR_KEYS = frozenset({"malformed", "copy_of", "content", "labelled", "history"})
_DAMAGED = (
    "a stored case is damaged. Restore the store from a copy, or remove its run with "
    "`oloproof runs delete RUN`."
)


def read_json(text: str, kind: type = dict) -> Any:
    """Stored JSON text as data of this kind, or a StoreError."""
    try:
        data, _ = _decode(text)
    except (ValueError, TypeError):
        raise StoreError(_DAMAGED) from None
    if not isinstance(data, kind):
        raise StoreError(_DAMAGED)
    return data


def measurements_text(measurements: dict[str, Any]) -> str:
    return pydantic_core.to_json(measurements).decode()


def read_measurements(text: str | None) -> list[dict[str, Any]]:
    """Read those that are joined by commas. On numbers, json takes four times as long."""
    try:
        found: list[Any] = pydantic_core.from_json(f"[{text or ''}]")
    except ValueError:
        raise StoreError(_DAMAGED) from None
    return found


@lru_cache(maxsize=1024)
def read_verdicts(text: str | None, repeats: int = 1) -> tuple[Verdict, ...]:
    """Read stored verdicts that are joined by commas. A repeat that has none is missing."""
    verdicts = []
    try:
        for value, passed, applicable, parts, *rest in read_json(f"[{text or ''}]", list):
            rare = rest[0].items() if rest else ()
            more: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in rare}
            verdicts.append(Verdict(value, passed, applicable, tuple(parts), **more))
    except (ValueError, TypeError, AttributeError):
        raise StoreError(_DAMAGED) from None
    verdicts += [MISSING] * (repeats - len(verdicts))
    return tuple(verdicts)


def with_labels(text: str | None, labels: Mapping[int, Value], first: int = 1) -> str:
    """A case's stored verdicts from repeat `first` on, with people's labels on these repeats."""
    verdicts = read_json(f"[{text or ''}]", list)
    for repeat, verdict in enumerate(verdicts, first):
        if repeat in labels:
            verdict[4:] = [dict(*verdict[4:], label=labels[repeat])]
    return json.dumps(verdicts)[1:-1]


def storable(text: str | None) -> str | None:
    """Text with any lone surrogate spelled out, since SQLite holds only UTF-8."""
    if text is None:
        return None
    return text.encode(errors="backslashreplace").decode()


def malformed_data(where: str) -> str:
    """The `data` of a case that stands for a row which could not be read."""
    return f'{_MALFORMED}{json.dumps(where)},"input":null,"expected":null,"metadata":{{}}}}'


def is_malformed(data: str) -> bool:
    return data.startswith(_MALFORMED)


def malformed_cause(data: str) -> str:
    return f"its row is malformed, and was skipped: {read_json(data)['malformed']}"


def content_digest(data: str, group_id: str | None) -> str:
    """Names what a case asks, whatever its id and metadata. One without text carries it along."""
    fields = read_json(data)
    return str(fields.get("content") or digest([fields["input"], fields["expected"], group_id]))


def input_digest(data: str) -> str:
    """Names a case by its input alone, which lasts when its reference or its group is corrected."""
    return digest(read_json(data)["input"])


def _verdict_text(verdict: list[Any]) -> str:
    if verdict[0] is True and verdict == [True, True, True, ()]:  # by far the commonest
        return "[true,true,true,[]]"
    return to_json(verdict, "the judgment")


class StoredJudgment(NamedTuple):
    """A judgment in three columns, so that analysis need not read the rationale."""

    verdict: str
    missing: str | None
    detail: str | None

    @classmethod
    def of(cls, judgment: Judgment) -> "StoredJudgment":
        """Raises CaseError if the judgment is not plain data."""
        verdict: list[Any] = [judgment.value, judgment.passed, judgment.applicable, judgment.parts]
        rare = _rare_fields(judgment)
        if any(rare):
            named = zip(_RARE_FIELDS, rare, strict=True)
            verdict.append({name: value for name, value in named if value})
        detail = None
        if judgment.rationale is not None or judgment.metadata:
            told = {"rationale": judgment.rationale, "metadata": dict(judgment.metadata)}
            detail = to_json(told, "the judgment")
        return cls(_verdict_text(verdict), storable(judgment.missing), detail)

    @property
    def complete(self) -> bool:
        """Whether a resumed run leaves it alone. A score outside its range is a finding too."""
        verdict = self.read_verdict()
        return verdict.out_of_range or (not self.missing and None not in verdict.parts)

    def read_verdict(self) -> Verdict:
        return read_verdicts(self.verdict)[0]

    def read(self) -> Judgment:
        told = read_json(self.detail) if self.detail else {}
        return Judgment(**self.read_verdict()._asdict(), **told, missing=self.missing)


class History(NamedTuple):
    """What became of a case's tries before the one whose output is kept. It is stored with that."""

    broken_off: Sequence[dict[str, Any]] = ()
    """The artifacts of each that had recorded any."""
    crashed: bool = False
    """Whether the system crashed on one of them."""
    may_go_on: bool = False
    """Whether the kept try ended in an error that was not the system's, such as a rate limit."""


_NO_HISTORY = History()


class SuiteRow(NamedTuple):
    """A case of a dataset. The last three fields are JSON text."""

    id: str
    group_id: str | None
    digest: str
    data: str
    recorded: str | None = None
    """Its output and artifacts."""
    measurements: str | None = None

    def read(self) -> CaseContext:
        return CaseContext(id=self.id, group_id=self.group_id, **_fields(self.data, self.recorded))


class StoredCase(NamedTuple):
    """One repeat of one case. Its data, outputs and measurements are JSON text."""

    position: int
    repeat: int
    id: str
    group_id: str | None
    digest: str
    data: str
    output: str | None
    """None until the system has been run."""
    error: str | None
    measurements: str | None
    judgments: dict[str, StoredJudgment]
    has_rival: bool = False
    """Whether a pairwise judge has the baseline's partner of this case."""
    rival_output: str | None = None

    @property
    def malformed(self) -> bool:
        return is_malformed(self.data)

    @property
    def content(self) -> str:
        return content_digest(self.data, self.group_id)

    @property
    def input_digest(self) -> str:
        return input_digest(self.data)

    @property
    def output_digest(self) -> str:
        """Names the case together with what the system made of it. Labels are tied to this."""
        return digest([self.digest, _as_labelled(self.output)])

    def label_digest(self, pairwise: bool) -> str:
        """Names what a labeller sees: one output or, for a pairwise judge, two."""
        rival = self.rival() if pairwise else None
        return digest([self.output_digest, rival.output_digest]) if rival else self.output_digest

    @property
    def history(self) -> "History":
        has_one = self.output is not None and '"history":' in self.output
        return (
            History(**read_json(self.output or "").get("history", {})) if has_one else _NO_HISTORY
        )

    def with_output(
        self, output: str | None, error: str | None, measurements: str | None
    ) -> "StoredCase":
        """This case with a new output, which no evaluator has seen."""
        return StoredCase(*self[:6], output, error, measurements, {}, *self[10:])

    def rival(self) -> "StoredCase | None":
        """This case with the baseline's output, where a pairwise judge has one."""
        return self._replace(output=self.rival_output) if self.rival_output else None

    def pair_context(self) -> CaseContext:
        """What a pairwise judge sees. It is a plain context if the baseline has no such case."""
        if not self.has_rival:
            return self.context()
        rival = self.rival()
        return PairContext(
            id=self.id,
            group_id=self.group_id,
            repeat=self.repeat,
            baseline=rival.context() if rival else None,
            **_fields(self.data, self.output),
        )

    @property
    def input(self) -> Any:
        return read_json(self.data).get("input")

    def unanswered(self) -> CaseContext:
        """The case without any output."""
        return self._context(None)

    def context(self) -> CaseContext:
        """What an evaluator sees. It is a fresh copy, so the evaluator may change it."""
        return self._context(self.output)

    def _context(self, output: str | None) -> CaseContext:
        fields = _fields(self.data, output)
        return CaseContext(id=self.id, group_id=self.group_id, repeat=self.repeat, **fields)

    def judged(self, criteria: Iterable[str]) -> dict[str, Judgment]:
        judgments = {}
        for criterion in criteria:
            stored = self.judgments.get(criterion)
            judgments[criterion] = stored.read() if stored else Judgment(missing=NOT_RUN)
        return judgments

    def read(
        self, judgments: dict[str, Judgment], failed_on: tuple[str, ...], doubts: tuple[Doubt, ...]
    ) -> CaseResult:
        return CaseResult(
            id=self.id,
            group_id=self.group_id,
            repeat=self.repeat,
            error=self.error,
            judgments=judgments,
            failed_on=failed_on,
            doubts=doubts,
            measurements=read_json(self.measurements) if self.measurements else {},
            **_fields(self.data, self.output),
        )


def _fields(data: str, output: str | None) -> dict[str, Any]:
    stored: dict[str, Any] = read_json(data)
    if output:
        stored |= read_json(output)
    if "input" not in stored:
        raise StoreError(_DAMAGED)
    for key in _OUR_KEYS.intersection(stored):
        del stored[key]
    return stored


def _as_labelled(output: str | None) -> Any:
    if output is None:
        return None
    made = read_json(output)
    made.pop("history", None)
    for kind, payload in made.get("artifacts", {}).items():
        made["artifacts"][kind] = as_labelled(kind, payload)
    return made


class CaseColumn(NamedTuple):
    """A case without its output: with its data, or with its first verdict on a criterion."""

    id: str
    group_id: str | None
    verdict: str | None
    failed_to_run: bool
    data: str | None
    """The case's data, if that was asked for."""
