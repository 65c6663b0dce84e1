"""From stored evidence and a policy to metrics and a gate. Nothing here calls a system."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property

from oloproof_core.analysis.estimates import Analysis, Estimate, Tally
from oloproof_core.analysis.measures import CORRECTED, Measure, can_correct, measures
from oloproof_core.analysis.sequential import STOPPING_SHARE, spend
from oloproof_core.contracts.records import EvaluatorInfo, RunRecord, Status, Validation
from oloproof_core.contracts.statistics import Metric
from oloproof_core.gate.advice import Runs, next_step
from oloproof_core.gate.decisions import Decision, Gate, decide, gate_of
from oloproof_core.gate.evidence import tallies
from oloproof_core.gate.policy import Policy, Rule
from oloproof_core.labels.agreement import Agreement, Table, agreement
from oloproof_core.labels.correction import corrected_estimate
from oloproof_core.store.database import Database
from oloproof_core.store.labels import load_validations
from oloproof_core.store.stored_run import StoredRun


def analysis_for(record: RunRecord, policy: Policy) -> Analysis:
    level, methods = policy.confidence_level, policy.methods
    if record.stopped_after:
        level = spend(level, STOPPING_SHARE)
        methods = methods.model_copy(update={"rate": "anytime", "score": "betting"})
    elif record.early_stop_seed is not None:
        level = spend(level, 1 - STOPPING_SHARE)
    stopped = bool(record.stopped_after)
    return Analysis(level, methods, record.suite.grouped, policy.max_group_size, stopped)


def latest_validations(store: Database, policy: Policy) -> dict[str, Validation]:
    """By evaluator id. The newest counts, whether it is in the store or in the policy's files."""
    known = sorted([*load_validations(store), *policy.validations], key=lambda each: each.created)
    return {validation.evaluator_id: validation for validation in known}


def agreement_under(policy: Policy, validation: Validation) -> Agreement:
    tables: list[Table] = [validation.table, validation.by_case or validation.table]
    labels, cases = (round(sum(sum(row.values()) for row in table.values())) for table in tables)
    return agreement(tables[1], policy.min_judge_agreement, policy.confidence_level, labels - cases)


def untrusted_criteria(run: StoredRun, policy: Policy) -> set[str]:
    """The criteria whose judges need validating and lack it."""
    if not policy.require_validated_evaluators:
        return set()
    judges = judge_agreements(run, policy)
    return {name for name, found in judges.items() if not (found and found.validated)}


def judge_agreements(run: StoredRun, policy: Policy) -> dict[str, Agreement | None]:
    latest = latest_validations(run.store, policy)
    return {
        info.criterion: agreement_under(policy, latest[info.id]) if info.id in latest else None
        for info in run.record.evaluators
        if info.uses_model
    }


class Assessment:
    """One run's metrics or, given a baseline, the differences from it."""

    def __init__(self, run: StoredRun, policy: Policy, baseline: StoredRun | None = None) -> None:
        self.run, self.policy, self.baseline = run, policy, baseline
        self.analysis = analysis_for(run.record, policy)
        self.tally: Callable[[str], Tally] = cache(
            lambda criterion: tallies(run, criterion, baseline)[""]
        )
        self._at_level: Callable[[float], dict[str, Estimate]] = cache(self._estimates)

    def measures(self, info: EvaluatorInfo) -> list[Measure]:
        own = measures(info, self.run.record.repeats)
        if self.baseline is None:
            return own
        others = {other.name: other for other in measures(info, self.baseline.record.repeats)}
        shared = [measure for measure in own if measure.name in others]
        return [replace(m, binary=m.binary and others[m.name].binary) for m in shared]

    @property
    def estimates(self) -> dict[str, Estimate]:
        return self._at_level(self.analysis.level)

    def _estimates(self, level: float) -> dict[str, Estimate]:
        analysis = replace(self.analysis, level=level)
        found: list[Estimate | None] = []
        paired = self.baseline is not None
        for info in self.run.record.evaluators:
            tally = self.tally(info.criterion)
            found += [analysis.estimate(measure, tally, paired) for measure in self.measures(info)]
            if can_correct(info) and not paired:
                use_judge = self.policy.allow_approximate_methods or not self.policy.rules
                found.append(corrected_estimate(self.run, info, analysis, use_judge))
        return {estimate.metric.name: estimate for estimate in found if estimate}

    def slices(self, key: str) -> dict[str, dict[str, Metric]]:
        found: dict[str, dict[str, Metric]] = {}
        for info in self.run.record.evaluators:
            by_value = tallies(self.run, info.criterion, self.baseline, key)
            for value, tally in sorted(by_value.items()):
                for measure in self.measures(info):
                    estimate = self.analysis.estimate(measure, tally, self.baseline is not None)
                    found.setdefault(value, {})[measure.name] = estimate.metric
        return found

    @cached_property
    def judges(self) -> dict[str, Agreement | None]:
        return judge_agreements(self.run, self.policy)

    @cached_property
    def _measured_criteria(self) -> set[str]:
        validations = latest_validations(self.run.store, self.policy).values()
        return {validation.criterion for validation in validations}

    def decision(self, rule: Rule, n_rules: int) -> Decision:
        estimate = self.estimates.get(rule.metric) or _unlabelled(rule.metric)
        metric = estimate.metric
        judge = self.judges.get(metric.criterion)
        by_people = metric.name == f"{metric.criterion}.{CORRECTED}"
        trusted = by_people or metric.criterion not in untrusted_criteria(self.run, self.policy)

        def metric_at(level: float) -> Metric:
            return self._at_level(level).get(rule.metric, estimate).metric

        state, reasons = decide(rule, metric_at, self.analysis.level, self.policy, trusted, n_rules)
        baseline_id = self.baseline.record.id if self.baseline else None
        runs = Runs(
            self.run.record.id,
            baseline_id,
            self.analysis.stopped_early,
            labelled=f"{metric.criterion}.{CORRECTED}" in self.estimates,
            judge_changed=metric.criterion in self._measured_criteria,
        )
        # With no verdict at all, labelling the judge can wait.
        reason = "no_observations" if "no_observations" in reasons else reasons[0]
        return Decision(
            rule=rule.id,
            state=state,
            reasons=reasons,
            blocks=state in self.policy.block_on,
            metric=metric,
            requirement=str(rule),
            accepts=rule.accepts,
            compares=rule.kind is not None,
            next_step=next_step(rule, state, reason, estimate, judge, runs, self.analysis.level),
        )


def gate(single: Assessment, paired: Assessment | None = None) -> Gate | None:
    """In a comparison, rules with a `min` or a `max` are held against the candidate."""
    rules = single.policy.rules_for(comparing=paired is not None)
    decisions = [
        (paired if paired and rule.kind else single).decision(rule, len(rules)) for rule in rules
    ]
    sides = [single.run, *([paired.baseline] if paired and paired.baseline else [])]
    finished = all(side.record.status is Status.FINISHED for side in sides)
    return gate_of(decisions, finished) if rules else None


def _unlabelled(name: str) -> Estimate:
    """The corrected rate of a run that has no labels."""
    return Estimate(
        Metric(
            name=name,
            criterion=name.removesuffix(f".{CORRECTED}"),
            estimate=None,
            lower=0.0,
            upper=1.0,
            n_observed=0,
            n_missing=0,
            method="none",
            exact=True,
            value_range=(0.0, 1.0),
        )
    )
