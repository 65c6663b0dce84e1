"""Two runs of one suite, compared pair by pair."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from typing import Any

from oloproof_core.api.reporting import Result
from oloproof_core.api.run import Run, assessment_of, load_run, stored_notes
from oloproof_core.contracts.case import CaseResult
from oloproof_core.contracts.data import printable
from oloproof_core.contracts.statistics import Metric
from oloproof_core.errors import ConfigError
from oloproof_core.gate import assessment as assessing
from oloproof_core.gate.comparable import check_comparable
from oloproof_core.gate.decisions import Gate
from oloproof_core.gate.policy import load_policy
from oloproof_core.gate.slices import check_slice


class Comparison(Result):
    """Differences are the candidate's value minus the baseline's."""

    def __init__(self, candidate: Run, baseline: Run, policy: Any = None) -> None:
        new, old = assessment_of(candidate).run, assessment_of(baseline).run
        check_comparable(new.record, old.record)
        rules = assessment_of(candidate).policy
        if policy is not None or rules.rules:
            repeats = min(candidate.repeats, baseline.repeats)
            given = rules if policy is None else policy
            rules = load_policy(given, new.record.evaluators, repeats, comparing=True)
        if candidate.id == baseline.id and any(rule.kind for rule in rules.rules):
            raise ConfigError(f"{baseline.id} is on both sides. Name two: see `oloproof runs`.")
        self.candidate = Run(new, rules)
        self.baseline = Run(old, rules)
        self.id = candidate.id
        self._records = new.record, old.record
        self._assessment = assessing.Assessment(new, rules, old)

    def __repr__(self) -> str:
        return printable(self._summary(f"{self.candidate.id} minus {self.baseline.id}", True))

    @cached_property
    def differences(self) -> dict[str, Metric]:
        return {name: found.metric for name, found in self._assessment.estimates.items()}

    @property
    def _metrics(self) -> dict[str, Metric]:
        return self.differences

    @cached_property
    def gate(self) -> Gate | None:
        return assessing.gate(assessment_of(self.candidate), self._assessment)

    @property
    def exit_code(self) -> int:
        """The gate's; without a policy, 0 if both runs finished."""
        if self.gate:
            return self.gate.exit_code
        return self.candidate.exit_code or self.baseline.exit_code

    @property
    def notes(self) -> list[str]:
        """What a reader of the results should also know."""
        return list(dict.fromkeys(note for r in self._records for note in stored_notes(r)))

    def slices(self, key: str) -> dict[str, dict[str, Metric]]:
        """Differences for each value of a metadata key. They only describe."""
        check_slice(key, self.candidate.iter_cases())
        return self._assessment.slices(key)

    def iter_pairs(self) -> Iterator[tuple[CaseResult, CaseResult]]:
        """The candidate's and the baseline's result for each case, and each repeat they share."""
        for case in self.candidate.iter_cases():
            if case.repeat <= self.baseline.repeats:
                yield case, self.baseline.case(case.id, case.repeat)

    def rows(self) -> list[dict[str, Any]]:
        """A flat row for each pair, as for `pandas.DataFrame`."""
        return [
            {"id": new.id, "repeat": new.repeat}
            | {f"{name}.candidate": judgment.value for name, judgment in new.judgments.items()}
            | {f"{name}.baseline": judgment.value for name, judgment in old.judgments.items()}
            for new, old in self.iter_pairs()
        ]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "id": self.id,
            "differences": {name: asdict(metric) for name, metric in self.differences.items()},
            "gate": self.gate and asdict(self.gate),
            "candidate": self.candidate.to_dict(),
            "baseline": self.baseline.to_dict(),
        }


def load_result(
    run: str, baseline: str | None, policy: str | None, store: str | None
) -> Run | Comparison:
    """A stored run or, given a baseline, their comparison."""
    if baseline is None:
        return load_run(run, policy, store)
    return Comparison(load_run(run, store=store), load_run(baseline, store=store), policy)
