"""Two runs, compared pair by pair."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from typing import Any

from oloproof_core.api.result import Result, as_json, metrics_as_json, plugin_tables, summary
from oloproof_core.api.run import Run, assessment_of, load_run, under_policy
from oloproof_core.contracts.case import CaseResult
from oloproof_core.contracts.data import printable
from oloproof_core.contracts.reporter import Table
from oloproof_core.contracts.statistics import Metric
from oloproof_core.errors import ConfigError
from oloproof_core.gate.assessment import Assessment
from oloproof_core.gate.changes import changed_cases
from oloproof_core.gate.checking import rules_that_fit
from oloproof_core.gate.decisions import Gate
from oloproof_core.gate.metadata import check_slice, metadata_of
from oloproof_core.gate.notes import comparison_notes, recorded_notes, run_notes
from oloproof_core.gate.policy import read_policy
from oloproof_core.running.comparing import check_comparable
from oloproof_core.running.preflight import policy_for
from oloproof_core.store.stored_run import find_stored_run


class Comparison(Result):
    """A candidate held against a baseline. Differences are the candidate's value minus the other's.

    Args:
        candidate: The run that may ship.
        baseline: The run to hold it against. Its suite may differ, as long as some cases pair.
        policy: A path or a dict. By default, the candidate's.

    Attributes:
        added: The ids of the cases that only the candidate has.
        removed: The ids of those that only the baseline has.
        edited: The ids of those whose input, expected or group has changed.
        criteria: Those that both runs judged alike, and so are compared.

    Example:
        comparison = Comparison(load_run("latest"), load_run("baseline/"), "release.yaml")
        print(comparison.differences["polite"].lower, comparison.removed)
    """

    def __init__(self, candidate: Run, baseline: Run, policy: Any = None) -> None:
        new, old = assessment_of(candidate).run, assessment_of(baseline).run
        chosen = assessment_of(candidate).policy
        has_rules = policy is not None or bool(chosen.rules)
        check_comparable(new, old, has_rules)
        if has_rules:
            chosen = policy_for(new, chosen if policy is None else policy, old)
        if new.id == old.id and any(rule.compares for rule in chosen.rules):
            raise ConfigError(f"{old.id} is on both sides. Name two: see `oloproof runs`.")

        self.id = candidate.id
        self.candidate = Run(new, chosen)
        self.baseline = Run(old, rules_that_fit(chosen, old.record))
        # What either run reads from the store serves the comparison too.
        new_columns = assessment_of(self.candidate).evidence.new
        old_columns = assessment_of(self.baseline).evidence.new
        self._assessment = Assessment(new_columns, chosen, old_columns)
        self._baseline = old
        self._pairing = self._assessment.evidence.pairing
        self.added = self._pairing.added
        self.removed = self._pairing.removed
        self.edited = self._pairing.edited
        self.criteria = [info.criterion for info in self._assessment.metrics.compared]

    def __repr__(self) -> str:
        title = f"{self.candidate.id} minus {self.baseline.id}"
        return printable(summary(title, self.differences, self.gate, signed=True))

    @cached_property
    def differences(self) -> dict[str, Metric]:
        """By metric. They include pairwise judges, and the ratios that a rule names."""
        return self._assessment.metrics.differences()

    @cached_property
    def measurements(self) -> dict[str, Metric]:
        """For "latency" and the like, the median over cases of candidate divided by baseline."""
        return self._assessment.metrics.ratios()

    @property
    def gate(self) -> Gate | None:
        """The decision. None without a policy."""
        return self._assessment.gate

    @property
    def exit_code(self) -> int:
        """The gate's; without a policy, 0 if both runs finished."""
        if self.gate:
            return self.gate.exit_code
        return self.candidate.exit_code or self.baseline.exit_code

    @property
    def notes(self) -> list[str]:
        """What a reader of the results should also know."""
        notes = run_notes(assessment_of(self.candidate), self.candidate.metrics)
        notes += recorded_notes(self._baseline.record)
        notes += comparison_notes(self._assessment, self._baseline.record)
        return list(dict.fromkeys(notes))

    def slices(self, key: str) -> dict[str, dict[str, Metric]]:
        """Differences for each value of a metadata key. They describe; a rule needs `where`."""
        check_slice(key, metadata_of(self._assessment.run))
        return self._assessment.metrics.slices(key)

    def changes(self, criterion: str) -> dict[str, list[str]]:
        """The ids of the paired cases that "regressed" or "improved", or are "missing"."""
        if criterion not in self.criteria:
            raise ConfigError(f'"{criterion}" is not compared, as the runs did not judge it alike.')
        return changed_cases(self._assessment, criterion)

    def partner(self, case: CaseResult) -> CaseResult | None:
        """The baseline's result for one of the candidate's. None if it was added or edited."""
        partner_id = self._pairing.partner(case.id)
        if partner_id is None or case.repeat > self.baseline.repeats:
            return None
        return self.baseline.case(partner_id, case.repeat)

    def iter_pairs(self) -> Iterator[tuple[CaseResult, CaseResult]]:
        """The candidate's and the baseline's result for each paired case and repeat."""
        for case in self.candidate.iter_cases():
            partner = self.partner(case)
            if partner:
                yield case, partner

    def tables(self) -> list[Table]:
        """What plugins have to show of the comparison, such as which causes grew."""
        return plugin_tables(self) if self._assessment.run.has_attachments() else []

    def metric_rows(self) -> list[dict[str, Any]]:
        """A flat row for each difference, as for `pandas.DataFrame`."""
        return [asdict(metric) for metric in self.differences.values()]

    def rows(self) -> list[dict[str, Any]]:
        """A flat row for each pair, as for `pandas.DataFrame`."""
        rows = []
        for new, old in self.iter_pairs():
            row: dict[str, Any] = {"id": new.id, "repeat": new.repeat}
            for side, case in (("candidate", new), ("baseline", old)):
                for name, judgment in case.judgments.items():
                    row[f"{name}.{side}"] = judgment.value
            rows.append(row)
        return rows

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "id": self.id,
            "differences": metrics_as_json(self.differences),
            "measurements": metrics_as_json(self.measurements),
            "gate": self.gate and as_json(self.gate),
            "added": self.added,
            "removed": self.removed,
            "edited": self.edited,
            "notes": self.notes,
            "candidate": self.candidate.to_dict(),
            "baseline": self.baseline.to_dict(),
        }


def load_result(
    run: str, baseline: str | None, policy: str | None, store: str | None
) -> Run | Comparison:
    """A stored run with the baseline that is given or, failing that, with any that it keeps."""
    found = load_run(run, store=store)
    if baseline is None:
        return with_kept_baseline(found, policy)
    return Comparison(found, load_run(baseline, store=store), policy)


def with_kept_baseline(run: Run, policy: Any = None) -> Run | Comparison:
    """A run that a baseline has blocked must not pass by being looked at again without it."""
    stored = assessment_of(run).run
    policy = None if policy is None else read_policy(policy)
    rules = (policy or assessment_of(run).policy).rules
    baseline_counts = any(rule.compares or rule.is_checklist for rule in rules)
    baseline_id = stored.record.kept_baseline_id
    if baseline_id is None or not baseline_counts:
        return run if policy is None else under_policy(stored, policy)
    baseline = find_stored_run(stored.store, baseline_id)
    if baseline is None:
        raise ConfigError(
            f"{run.id} is decided with its baseline {baseline_id}, which has been "
            f"deleted. Name another: `oloproof compare {run.id} BASELINE`."
        )
    return Comparison(run, Run(baseline), policy)


def behind(result: Run | Comparison) -> Assessment:
    """The evidence and the policy behind a result, for the rest of the core. It is not exported."""
    if isinstance(result, Run):
        return assessment_of(result)
    return result._assessment  # noqa: SLF001 - the class is this module's own
