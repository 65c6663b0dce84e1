"""From stored evidence and a policy to a gate. Nothing here calls a system."""

from functools import cache, cached_property, partial

from oloproof_core.analysis.estimates import Estimate
from oloproof_core.analysis.measures import CORRECTED
from oloproof_core.contracts.case import Judgment
from oloproof_core.contracts.records import EvaluatorInfo, Status
from oloproof_core.contracts.verdict import Verdict
from oloproof_core.gate.advice import Situation, next_step
from oloproof_core.gate.checking import criterion_of, is_measurement
from oloproof_core.gate.decisions import Decision, Gate, decide, gate_of
from oloproof_core.gate.evidence import Columns, Evidence
from oloproof_core.gate.metrics import Metrics
from oloproof_core.gate.policy import Policy, State
from oloproof_core.gate.rules import Rule
from oloproof_core.labels.agreement import Agreement
from oloproof_core.labels.matching import sampled_cases
from oloproof_core.labels.status import current_agreement, latest_validations


class Assessment:
    """A run, and any baseline, read through a policy."""

    def __init__(self, run: Columns, policy: Policy, baseline: Columns | None = None) -> None:
        self.evidence = Evidence(run, baseline, policy.allows_removing)
        self.run = self.evidence.run
        self.policy = policy
        self.baseline = self.evidence.baseline
        self.metrics = Metrics(self.evidence, policy)
        self.rules = policy.rules_for(comparing=baseline is not None)

    @cached_property
    def gate(self) -> Gate | None:
        """None if there is no rule to decide."""
        if not self.rules:
            return None
        sides = [self.run, self.baseline or self.run]
        finished = all(side.record.status is Status.FINISHED for side in sides)
        return gate_of([self._decision(rule) for rule in self.rules], finished)

    @cached_property
    def judges(self) -> dict[str, Agreement | None]:
        """For each model judge, its agreement with labels. None if that was never measured."""
        validations = latest_validations(self.run.store, self.policy.validations)
        found: dict[str, Agreement | None] = {}
        for info in self.run.record.evaluators:
            if info.uses_model and info.id in validations:
                validation, bars = validations[info.id], self.policy.bars
                found[info.criterion] = current_agreement(self.run.store, info, validation, bars)
            elif info.uses_model:
                found[info.criterion] = None
        return found

    def trusts(self, rule: Rule) -> bool:
        """Whether the rule's evidence needs no validated judge, or has one."""
        criterion = criterion_of(rule)
        if criterion not in self.judges or not self.policy.require_validated_evaluators:
            return True
        if rule.metric == f"{criterion}.{CORRECTED}":
            return True
        agreement = self.judges[criterion]
        return agreement is not None and agreement.validated

    def estimate(self, rule: Rule) -> Estimate:
        return self.metrics.for_rule(rule, self.metrics.level)

    def standing(self, criterion: str, verdict: Verdict | Judgment) -> str | None:
        """How the policy sees it: "pass", "fail", "missing" or "n/a". None for a mere score.

        Under a `max` rule, as on leaks, it is a True that fails, and an error that is missing.
        """
        info = self.run.record.criteria[criterion]
        parts_are_capped = f"{criterion}.{info.parts}" in self.only_capped
        if parts_are_capped and any(part is True for part in verdict.parts):
            return "fail"
        if verdict.value is None:
            return "missing" if verdict.applicable else "n/a"
        if f"{criterion}.{verdict.value}" in self.only_capped:
            return "fail"
        if verdict.passed is None:
            return None
        if not parts_are_capped and not self.only_capped & self._rates_of(criterion):
            return "pass" if verdict.passed else "fail"
        if verdict.errored or (parts_are_capped and verdict.errored_parts):
            return "missing"
        return "fail" if verdict.passed else "pass"

    @cached_property
    def only_capped(self) -> set[str]:
        """The metrics that rules want low, and that none wants high."""
        record = self.run.record
        rules = [r for r in self.policy.rules if not r.counts and not is_measurement(r, record)]
        capped = {rule.metric for rule in rules if rule.accepts[0] is None}
        wanted_high = {r.metric for r in self.policy.rules if r.counts or r.accepts[0] is not None}
        return capped - wanted_high

    def _rates_of(self, criterion: str) -> set[str]:
        powers = [f"{criterion}^{k}" for k in range(2, self.run.record.repeats + 1)]
        return {criterion, f"{criterion}.{CORRECTED}", *powers}

    def _decision(self, rule: Rule) -> Decision:
        estimate_at = cache(partial(self.metrics.for_rule, rule))
        level = self.metrics.level
        trusted = self.trusts(rule)
        state, reasons = decide(rule, estimate_at, level, self.policy, trusted, len(self.rules))
        estimate = estimate_at(level)
        advice = None
        if state is not State.PASS:
            advice = next_step(rule, state, reasons, estimate, self._situation(rule, trusted))
        return Decision(
            rule=rule.id,
            state=state,
            reasons=reasons,
            blocks=state in self.policy.block_on,
            metric=estimate.metric,
            requirement=str(rule),
            accepts=rule.accepts,
            compares=rule.compares,
            next_step=advice,
            scope="suite" if rule.is_checklist else "traffic",
            where=rule.where,
        )

    def _situation(self, rule: Rule, trusted: bool) -> Situation:
        criterion = criterion_of(rule)
        info = self.run.record.criteria.get(criterion)
        validations = latest_validations(self.run.store, self.policy.validations).values()
        pairing = self.evidence.pairing
        lost = [*pairing.removed, *pairing.edited] if rule.compares or rule.is_checklist else []
        return Situation(
            run=self.run.record,
            baseline=self.baseline.record.reference if self.baseline and rule.compares else None,
            baseline_has_gaps=info is not None and rule.compares and self._baseline_has_gaps(info),
            level=self.metrics.level,
            judge=self.judges.get(criterion),
            labelled=info is not None and not trusted and bool(sampled_cases(self.run, info)),
            judge_changed=any(validation.criterion == criterion for validation in validations),
            lost_cases=[case_id for case_id in lost if not self.policy.allows_removing(case_id)],
        )

    def _baseline_has_gaps(self, info: EvaluatorInfo) -> bool:
        for case in self.metrics.tally(info.criterion, "paired", ()):
            for verdict in case.baseline or ():
                if verdict.with_errors_missing().missing or None in verdict.parts:
                    return True
        return False
