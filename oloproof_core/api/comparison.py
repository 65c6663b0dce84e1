"""Two runs of one suite, compared pair by pair."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from typing import Any

from oloproof_core.api import assessing
from oloproof_core.api.reporting import Result
from oloproof_core.api.run import Run, load_run
from oloproof_core.api.slices import check_slice
from oloproof_core.contracts.case import CaseResult
from oloproof_core.contracts.data import printable
from oloproof_core.contracts.records import EvaluatorInfo, RunRecord
from oloproof_core.contracts.statistics import Metric
from oloproof_core.errors import ConfigError, listing
from oloproof_core.gate.decisions import Gate
from oloproof_core.gate.policy import Policy, load_policy


class Comparison(Result):
    """Differences are the candidate's value minus the baseline's."""

    def __init__(self, candidate: Run, baseline: Run, policy: Any = None) -> None:
        check_comparable(candidate._record, baseline._record)
        self._policy: Policy = candidate._policy
        if policy is not None or self._policy.rules:
            repeats = min(candidate.repeats, baseline.repeats)
            given = self._policy if policy is None else policy
            self._policy = load_policy(given, candidate._record.evaluators, repeats, comparing=True)
        if candidate.id == baseline.id and any(rule.kind for rule in self._policy.rules):
            raise ConfigError(f"{baseline.id} is on both sides. Name two: see `oloproof runs`.")
        self.candidate = Run(candidate._store, candidate._record, self._policy)
        self.baseline = Run(baseline._store, baseline._record, self._policy)
        self.id = candidate.id
        self._assessment = assessing.Assessment(
            candidate._evidence, self._policy, baseline._evidence
        )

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
        return assessing.gate(self.candidate._assessment, self._assessment)

    @property
    def exit_code(self) -> int:
        """The gate's; without a policy, 0 if both runs finished."""
        if self.gate:
            return self.gate.exit_code
        return self.candidate.exit_code or self.baseline.exit_code

    @property
    def notes(self) -> list[str]:
        """What a reader of the results should also know."""
        return list(dict.fromkeys(self.candidate._stored_notes + self.baseline._stored_notes))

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


def check_comparable(candidate: RunRecord, baseline: RunRecord) -> None:
    for record in (candidate, baseline):
        if record.early_stop_seed is not None:
            raise ConfigError(
                f"{record.id} used early_stop, so it cannot be paired. Run it in full."
            )
    if problem := what_differs(candidate, baseline):
        raise ConfigError(
            f"cannot compare the candidate with {baseline.id}: {problem}. Run both on one "
            "dataset, or give both the same evaluators with `oloproof judge`."
        )


def what_differs(new: RunRecord, old: RunRecord) -> str | None:
    """How the suites or the evaluators differ, if they do."""
    if new.suite.digest != old.suite.digest:
        sides = (
            f"{r.suite.source}, {r.suite.n_cases} cases, {r.suite.digest[:8]}" for r in (new, old)
        )
        return "the suites differ ({} against {})".format(*sides)
    ours, theirs = ({info.criterion: info for info in r.evaluators} for r in (new, old))
    if lone := sorted(ours.keys() ^ theirs.keys()):
        return f"the evaluators differ (only one has {listing(lone)})"
    changes = [
        _change(info, theirs[name]) for name, info in ours.items() if info.id != theirs[name].id
    ]
    return f"the evaluators differ ({'; '.join(changes)})" if changes else None


def _change(new: EvaluatorInfo, old: EvaluatorInfo) -> str:
    keys = sorted(
        k for k in {*new.identity, *old.identity} if new.identity.get(k) != old.identity.get(k)
    )
    return f'"{new.criterion}" in its {listing(keys)}'
