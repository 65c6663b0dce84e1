"""A stored run, read through a policy."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from typing import Any

from oloproof_core.analysis.measures import CORRECTED, measures
from oloproof_core.api.reporting import Result
from oloproof_core.contracts.case import CaseResult
from oloproof_core.contracts.data import printable
from oloproof_core.contracts.records import RunRecord, Status
from oloproof_core.contracts.statistics import Metric
from oloproof_core.contracts.verdict import Verdict
from oloproof_core.errors import UNFINISHED, ConfigError
from oloproof_core.gate import assessment as assessing
from oloproof_core.gate.decisions import Gate
from oloproof_core.gate.policy import Policy, load_policy
from oloproof_core.gate.slices import check_slice
from oloproof_core.labels.agreement import Agreement
from oloproof_core.store.rows import read_verdicts
from oloproof_core.store.store import Store, StorePath
from oloproof_core.store.stored_run import StoredRun

MOST_POSITIONS = 100


class Run(Result):
    """Evidence in the store, and what follows from it. `evaluate` and `load_run` give one."""

    def __init__(self, stored: StoredRun, policy: Policy | None = None) -> None:
        record = stored.record
        self._stored, self._record = stored, record
        self._policy = policy or Policy(**(record.policy or {}))
        self._assessment = assessing.Assessment(stored, self._policy)
        self.id = record.id
        self.created = record.created
        self.status = record.status
        self.stop_reason = record.stop_reason
        self.system = record.system
        self.suite = record.suite
        self.evaluators = {info.criterion: info for info in record.evaluators}
        self.repeats = record.repeats
        self.n_cases = record.n_cases
        self.stopped_early = record.stopped_after is not None
        self.confidence_level = self._policy.confidence_level
        self.slice_keys = record.slices
        self.plugins = record.plugins
        self.usage = record.usage

    def __repr__(self) -> str:
        return printable(self._summary(f"run {self.id} of {self.system}, {self.status}", False))

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return {name: found.metric for name, found in self._assessment.estimates.items()}

    @property
    def _metrics(self) -> dict[str, Metric]:
        return self.metrics

    @cached_property
    def gate(self) -> Gate | None:
        return assessing.gate(self._assessment)

    @property
    def exit_code(self) -> int:
        """The gate's; without a policy, 0 if the run finished."""
        if self.gate:
            return self.gate.exit_code
        return 0 if self.status is Status.FINISHED else UNFINISHED

    @property
    def judges(self) -> dict[str, Agreement | None]:
        """For each model judge, its agreement with labels; None if that was never measured."""
        return self._assessment.judges

    @property
    def notes(self) -> list[str]:
        """What a reader of the results should also know."""
        record, notes = self._record, stored_notes(self._record)
        if record.stopped_after:
            total = record.suite.n_cases
            saved = total - record.usage.get("cases_run", total)
            notes.append(
                f"stopped early: the first {record.stopped_after} of {total} shuffled cases "
                f"decided the gate, which saved {saved} cases ({saved / total:.0%})"
            )
        elif record.early_stop_seed is not None:
            level = self._assessment.analysis.level
            notes.append(f"early stopping was on, so intervals are at {level:.4g} to pay for it")
        for name, metric in self.metrics.items():
            people = self.metrics.get(f"{name}.{CORRECTED}")
            if people and (people.upper < metric.lower or metric.upper < people.lower):
                notes.append(
                    f"this run's labels contradict the judge of {name}, whatever its validation "
                    f"says. Put the rule on {people.name}"
                )
        if self.gate and (skipped := [rule.id for rule in self._policy.rules if rule.kind]):
            notes.append(f"rules that only a comparison can decide: {', '.join(skipped)}")
        return notes

    @cached_property
    def errors(self) -> dict[str, int]:
        """Why judgments are missing: the number of cases for each cause."""
        kinds: dict[str, dict[str, int]] = defaultdict(dict)
        for cause, count in self._stored.causes().items():
            kinds[cause.partition(": ")[0]][cause] = count
        found: Counter[str] = Counter()
        for causes in kinds.values():  # Messages that name their case would each be a cause.
            merged = {f"{next(iter(causes))} (and others like it)": sum(causes.values())}
            found.update(merged if len(causes) > 3 else causes)
        return dict(found.most_common())

    def iter_cases(self) -> Iterator[CaseResult]:
        """As `cases`, without holding them all in memory."""
        criteria = list(self.evaluators)
        return (case.read(criteria) for case in self._stored.cases())

    def cases(self) -> list[CaseResult]:
        """Every case, once for each repeat."""
        return list(self.iter_cases())

    def failures(self) -> list[CaseResult]:
        return [case for case in self.iter_cases() if case.failed]

    def missing(self) -> list[CaseResult]:
        return [case for case in self.iter_cases() if case.missing]

    def case(self, id: str, repeat: int = 1) -> CaseResult:
        for found in self._stored.case(str(id)):
            if found.repeat == repeat:
                return found.read(list(self.evaluators))
        raise ConfigError(
            f'{self.id} has no case "{id}"{f", repeat {repeat}" if repeat != 1 else ""}. '
            f"`oloproof inspect {self.id} --all` lists them."
        )

    def flaky(self) -> dict[str, list[str]]:
        """For each criterion, the ids of cases that passed on some repeats and failed on others."""

        def mixed(text: str | None) -> bool:
            return {True, False} <= {verdict.passed for verdict in read_verdicts(text)}

        found = {
            criterion: [row.id for row in self._stored.verdicts(criterion) if mixed(row.verdicts)]
            for criterion in (self.evaluators if self.repeats > 1 else ())
        }
        return {criterion: ids for criterion, ids in found.items() if ids}

    def slices(self, key: str) -> dict[str, dict[str, Metric]]:
        """Metrics for each value of a metadata key. They describe; no rule can rest on them."""
        check_slice(key, self.iter_cases())
        return self._assessment.slices(key)

    def by_position(self, criterion: str) -> dict[int, Metric]:
        """For a per-turn criterion, the pass rate at each turn, among cases that have that turn."""
        info = self._stored.evaluator(criterion)
        tally = self._assessment.tally(criterion)
        longest = max(len(verdict.parts) for _, verdicts, _ in tally for verdict in verdicts)

        def at(position: int, verdict: Verdict) -> Verdict:
            if position <= len(verdict.parts):
                part = verdict.parts[position - 1]
                return Verdict(applicable=False) if part == "n/a" else Verdict(part, part is True)
            return Verdict(applicable=verdict.applicable and not verdict.parts)

        found = {}
        for position in range(1, min(longest, MOST_POSITIONS) + 1):
            there: Counter[Any] = Counter()
            for (group, verdicts, _), n in tally.items():
                there[group, tuple(at(position, verdict) for verdict in verdicts), None] += n
            rate = measures(info, self.repeats)[0]
            metric = self._assessment.analysis.estimate(rate, there).metric
            if metric.n_observed or metric.n_missing:
                found[position] = metric
        return found

    def rows(self) -> list[dict[str, Any]]:
        """A flat row for each case, as for `pandas.DataFrame`. A missing value is None."""
        plain = ("id", "repeat", "group_id", "input", "expected", "output", "error")
        return [
            {f"metadata.{key}": value for key, value in case.metadata.items()}
            | {name: judgment.value for name, judgment in case.judgments.items()}
            | {key: getattr(case, key) for key in plain}
            for case in self.iter_cases()
        ]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        stored = ("id", "created", "status", "stop_reason", "system", "suite", "evaluators")
        stored += ("repeats", "stopped_after", "judged_from", "plugins", "usage")  # type: ignore[assignment]
        return self._record.model_dump(mode="json", include=set(stored)) | {
            "metrics": {name: asdict(metric) for name, metric in self.metrics.items()},
            "gate": self.gate and asdict(self.gate),
            "errors": self.errors,
            "flaky": self.flaky(),
            "notes": self.notes,
        }


def load_run(run: str = "latest", policy: Any = None, store: StorePath = None) -> Run:
    """A stored run by its id, a unique prefix, `latest` or `latest~1`.

    It is read through `policy` or, by default, through the policy that it was run with.
    """
    stored = Store(store).find(run)
    record = stored.record
    if policy is not None:
        policy = load_policy(policy, record.evaluators, record.repeats, comparing=False)
    return Run(stored, policy)


def stored_notes(record: RunRecord) -> list[str]:
    notes = [*record.suite.notes, *record.notes]
    if rerun := record.usage.get("errors_rerun"):
        notes.append(
            f"resuming gave cases that had ended in an error another try, {rerun} in all. "
            "If the system was at fault, the results flatter it"
        )
    return notes


def assessment_of(run: Run) -> assessing.Assessment:
    """The evidence and the policy behind a run, for the rest of the core. It is not exported."""
    return run._assessment  # noqa: SLF001 - the class is this module's own
