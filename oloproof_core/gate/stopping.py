"""Early stopping: watching cases in their shuffled order until the gate is decided."""

from collections import Counter
from dataclasses import replace

from oloproof_core.analysis.estimates import Estimate
from oloproof_core.analysis.tally import Judged, Tally
from oloproof_core.contracts.records import RunRecord
from oloproof_core.errors import ConfigError
from oloproof_core.gate.assessment import Assessment
from oloproof_core.gate.checking import measures_by_name
from oloproof_core.gate.decisions import decide
from oloproof_core.gate.evidence import Columns
from oloproof_core.gate.metadata import selects
from oloproof_core.gate.metrics import as_the_rule_reads_it, doubt_about
from oloproof_core.gate.policy import Policy, State
from oloproof_core.gate.rules import Rule
from oloproof_core.store.rows import StoredCase, read_json
from oloproof_core.store.stored_run import StoredRun


def check_can_stop_early(policy: Policy | None, record: RunRecord) -> None:
    if policy is None or record.suite.grouped or record.repeats > 1:
        raise ConfigError("early_stop needs a policy, and independent cases without repeats.")
    measures = measures_by_name(record)
    for rule in policy.rules_for(comparing=False):
        if rule.metric not in measures or not measures[rule.metric].binary:
            raise ConfigError(
                f'early_stop works on pass rates, and rule "{rule.id}" is on {rule.metric}. '
                "Turn it off, or use a policy without that rule."
            )


class EarlyStop:
    """Call it with each case in turn. It returns True once the gate can no longer change.

    It asks `decide` about the cases so far, with the very intervals that the run will have if it
    stops here.
    """

    def __init__(self, policy: Policy, run: StoredRun) -> None:
        assessment = Assessment(Columns(run), policy)
        self._policy = policy
        self._rules = assessment.rules
        self._trusted = {rule.id: assessment.trusts(rule) for rule in self._rules}
        self._criteria = run.record.criteria
        self._measures = measures_by_name(run.record)
        self._analysis = policy.analysis(run.record.changed(stopped_after=1))
        self._tallies: dict[str, Tally] = {rule.id: Counter() for rule in self._rules}
        self.seen = 0

    def __call__(self, case: StoredCase) -> bool:
        self.seen += 1
        states = {self._state(rule, case) for rule in self._rules}
        if State.FAIL in states and State.FAIL in self._policy.block_on:
            return True
        return states <= {State.PASS, State.FAIL}

    def _state(self, rule: Rule, case: StoredCase) -> State:
        measure, tally = self._measures[rule.metric], self._tallies[rule.id]
        if case.malformed or selects(rule.selects, read_json(case.data)["metadata"]):
            verdict = case.judgments[measure.criterion].read_verdict()
            # Its parts do not bear on a pass rate, and would make every case a kind of its own.
            tally[Judged(None, (verdict._replace(parts=(), errored_parts=()),))] += 1

        def estimate_at(level: float) -> Estimate:
            analysis = replace(self._analysis, level=level)
            found = analysis.estimate(measure, as_the_rule_reads_it(rule, tally))
            return found._replace(doubt=doubt_about(self._criteria[measure.criterion], tally))

        level, trusted = self._analysis.level, self._trusted[rule.id]
        state, _ = decide(rule, estimate_at, level, self._policy, trusted, len(self._rules))
        return state
