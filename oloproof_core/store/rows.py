"""Cases and judgments as the store holds them."""

import json
from functools import lru_cache
from typing import Any, NamedTuple

from oloproof_core.contracts.case import CaseContext, CaseResult, Judgment
from oloproof_core.contracts.data import digest, to_json
from oloproof_core.contracts.verdict import MISSING, Verdict

NOT_RUN = "the run stopped before this case was judged"


@lru_cache(maxsize=1024)
def read_verdicts(text: str | None, repeats: int = 1) -> tuple[Verdict, ...]:
    """Read stored verdicts that are joined by commas. A repeat that has none is missing."""
    verdicts = []
    for value, passed, applicable, parts in json.loads(f"[{text or ''}]"):
        verdicts.append(Verdict(value, passed, applicable, tuple(parts)))
    verdicts += [MISSING] * (repeats - len(verdicts))
    return tuple(verdicts)


def storable(text: str | None) -> str | None:
    """Text with any lone surrogate spelled out, since SQLite holds only UTF-8."""
    if text is None:
        return None
    return text.encode(errors="backslashreplace").decode()


class StoredJudgment(NamedTuple):
    """A judgment in three columns, so that analysis need not read the rationale."""

    verdict: str
    missing: str | None
    detail: str | None

    @classmethod
    def of(cls, judgment: Judgment) -> "StoredJudgment":
        """Raises CaseError if the judgment is not plain data."""
        verdict = [judgment.value, judgment.passed, judgment.applicable, judgment.parts]
        detail = None
        if judgment.rationale is not None or judgment.metadata:
            told = {"rationale": judgment.rationale, "metadata": dict(judgment.metadata)}
            detail = to_json(told, "the judgment")
        return cls(to_json(verdict, "the judgment"), storable(judgment.missing), detail)

    @property
    def complete(self) -> bool:
        """Whether nothing of it is missing, so that a resumed run can leave it alone."""
        return not self.missing and None not in self.read_verdict().parts

    def read_verdict(self) -> Verdict:
        return read_verdicts(self.verdict)[0]

    def read(self) -> Judgment:
        told = json.loads(self.detail or "{}")
        return Judgment(**self.read_verdict()._asdict(), **told, missing=self.missing)


class SuiteRow(NamedTuple):
    """A case of a dataset. `data` and `recorded` (its output and artifacts) are JSON text."""

    id: str
    group_id: str | None
    digest: str
    data: str
    recorded: str | None

    def read(self) -> CaseContext:
        return CaseContext(id=self.id, group_id=self.group_id, **_fields(self.data, self.recorded))


class StoredCase(NamedTuple):
    """One repeat of one case. `data` and `output` are JSON text; no output means not yet run."""

    position: int
    repeat: int
    id: str
    group_id: str | None
    digest: str
    data: str
    output: str | None
    error: str | None
    judgments: dict[str, StoredJudgment]

    @property
    def output_digest(self) -> str:
        """Names the case together with exactly what the system made of it."""
        return digest([self.digest, json.loads(self.output or "null")])

    def with_output(self, output: str | None, error: str | None) -> "StoredCase":
        """This case with a new output, which no evaluator has seen."""
        return self._replace(output=output, error=error, judgments={})

    def context(self) -> CaseContext:
        """What an evaluator sees. It is a fresh copy, so the evaluator may change it."""
        fields = _fields(self.data, self.output)
        return CaseContext(id=self.id, group_id=self.group_id, repeat=self.repeat, **fields)

    def read(self, criteria: list[str]) -> CaseResult:
        """The case with its judgments on these criteria."""
        judgments = {}
        for criterion in criteria:
            stored = self.judgments.get(criterion)
            judgments[criterion] = stored.read() if stored else Judgment(missing=NOT_RUN)
        return CaseResult(
            id=self.id,
            group_id=self.group_id,
            repeat=self.repeat,
            error=self.error,
            judgments=judgments,
            **_fields(self.data, self.output),
        )


def _fields(data: str, output: str | None) -> dict[str, Any]:
    fields: dict[str, Any] = json.loads(data)
    if output:
        fields.update(json.loads(output))
    return fields


class CaseVerdicts(NamedTuple):
    """A case's verdicts on one criterion, for `read_verdicts`, and its data if that was asked."""

    id: str
    group_id: str | None
    verdicts: str | None
    failed_to_run: bool
    data: str | None
