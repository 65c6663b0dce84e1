"""Cases and judgments as the store holds them."""

import json
from functools import lru_cache
from typing import NamedTuple

from oloproof_core.contracts.case import CaseResult, Judgment, Part, Value
from oloproof_core.contracts.data import digest, to_case, to_json

NOT_RUN = "the run stopped before this case was judged"


class Verdict(NamedTuple):
    """The part of a judgment that analysis reads. One that applies but has no value is missing."""

    value: Value | None = None
    passed: bool | None = None
    applicable: bool = True
    parts: tuple[Part, ...] = ()


@lru_cache(maxsize=1024)
def read_verdicts(text: str | None, repeats: int = 1) -> tuple[Verdict, ...]:
    """From stored verdicts joined by commas. A repeat that has none is missing."""
    found = [Verdict(*row[:3], tuple(row[3])) for row in json.loads(f"[{text or ''}]")]  # type: ignore[call-arg]
    return (*found, *[Verdict()] * (repeats - len(found)))


def storable(text: str | None) -> str | None:
    return text and text.encode(errors="backslashreplace").decode()


class StoredJudgment(NamedTuple):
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
        return not self.missing and None not in read_verdicts(self.verdict)[0].parts

    def read(self) -> Judgment:
        verdict = read_verdicts(self.verdict)[0]._asdict()
        return Judgment(**verdict, **json.loads(self.detail or "{}"), missing=self.missing)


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

    def read(self, criteria: list[str]) -> CaseResult:
        judgments = {
            name: self.judgments[name].read()
            if name in self.judgments
            else Judgment(missing=NOT_RUN)
            for name in criteria
        }
        fields = to_case(self.id, self.group_id, self.data, self.output)
        return CaseResult(**fields, repeat=self.repeat, error=self.error, judgments=judgments)


class CaseVerdicts(NamedTuple):
    """A case's verdicts on one criterion, for `read_verdicts`, and its data if that was asked."""

    id: str
    group_id: str | None
    verdicts: str | None
    failed_to_run: bool
    data: str | None
