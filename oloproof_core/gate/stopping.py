"""Early stopping: watching cases in their shuffled order until the gate is decided."""

from collections import Counter
from dataclasses import replace
from typing import Any

from oloproof_core.analysis.measures import measures
from oloproof_core.contracts.statistics import Metric
from oloproof_core.errors import ConfigError
from oloproof_core.gate.assessment import analysis_for, untrusted_criteria
from oloproof_core.gate.decisions import decide
from oloproof_core.gate.policy import Policy, Rule, State
from oloproof_core.store.rows import StoredCase
from oloproof_core.store.stored_run import StoredRun


class EarlyStop:
    """Call it with each case in turn. It returns True once the gate can no longer change.

    It asks `decide` about the cases so far, with the very intervals that the run will have if it
    stops here.
    """

    def __init__(self, policy: Policy | None, run: StoredRun) -> None:
        record = run.record
        if policy is None or record.suite.grouped or record.repeats > 1:
            raise ConfigError("early_stop needs a policy, and independent cases without repeats.")
        self._rates = {}
        for info in record.evaluators:
            for measure in measures(info, 1):
                if measure.binary:
                    self._rates[measure.name] = measure
        self._rules = policy.rules_for(comparing=False)
        for rule in self._rules:
            if rule.metric not in self._rates:
                raise ConfigError(
                    f'early_stop works on pass rates, and rule "{rule.id}" is on {rule.metric}. '
                    "Turn it off, or use a policy without that rule."
                )
        self._policy = policy
        self._analysis = analysis_for(record.changed(stopped_after=1), policy)
        self._untrusted = untrusted_criteria(run, policy)
        self._tallies: dict[str, Counter[Any]] = {rule.id: Counter() for rule in self._rules}
        self.seen = 0

    def __call__(self, case: StoredCase) -> bool:
        self.seen += 1
        states = {self._state(rule, case) for rule in self._rules}
        if State.FAIL in states and State.FAIL in self._policy.block_on:
            return True
        return states <= {State.PASS, State.FAIL}

    def _state(self, rule: Rule, case: StoredCase) -> State:
        measure, tally = self._rates[rule.metric], self._tallies[rule.id]
        verdict = case.judgments[measure.criterion].read_verdict()
        tally[None, (verdict,), None] += 1

        def metric_at(level: float) -> Metric:
            return replace(self._analysis, level=level).estimate(measure, tally).metric

        trusted = measure.criterion not in self._untrusted
        level = self._analysis.level
        state, _ = decide(rule, metric_at, level, self._policy, trusted, len(self._rules))
        return state
