"""Early stopping: watching cases in their shuffled order until the gate is decided."""

from collections import Counter
from collections.abc import Collection

from oloproof_core.analysis.measures import Measure, measures
from oloproof_core.analysis.sequential import STOPPING_SHARE, shows_above, spend
from oloproof_core.contracts.records import RunRecord
from oloproof_core.errors import ConfigError
from oloproof_core.gate.policy import Policy, Rule, State
from oloproof_core.store.rows import StoredCase, read_verdicts


class EarlyStop:
    """Call it with each case in turn. It returns True once every rule passes, or one fails.

    A rule on one of the `untrusted` criteria can do neither.
    """

    def __init__(
        self, policy: Policy | None, record: RunRecord, untrusted: Collection[str]
    ) -> None:
        if policy is None or record.suite.grouped or record.repeats > 1:
            raise ConfigError("early_stop needs a policy, and independent cases without repeats.")
        rates = {m.name: m for info in record.evaluators for m in measures(info, 1) if m.binary}
        self._rules: list[tuple[Rule, Measure, Counter[str]]] = []
        for rule in policy.rules_for(comparing=False):
            if rule.metric not in rates:
                raise ConfigError(
                    f'early_stop works on pass rates, and rule "{rule.id}" is on {rule.metric}. '
                    "Turn it off, or use a policy without that rule."
                )
            self._rules.append((rule, rates[rule.metric], Counter()))
        self._policy, self._untrusted = policy, untrusted
        self.seen = 0

    def __call__(self, case: StoredCase) -> bool:
        self.seen += 1
        states = [self._state(case, *watched) for watched in self._rules]
        blocked = State.FAIL in states and State.FAIL in self._policy.block_on
        return blocked or None not in states

    def _state(
        self, case: StoredCase, rule: Rule, measure: Measure, counts: Counter[str]
    ) -> State | None:
        (verdict,) = read_verdicts(case.judgments[measure.criterion].verdict)
        if verdict.applicable and (reading := measure.read([verdict], 1)):
            good = reading.value == (rule.min is not None)
            counts["missing" if reading.missing else "good" if good else "bad"] += 1
        if rule.requires_manual_review or measure.criterion in self._untrusted:
            return None
        bar = rule.min if rule.min is not None else 1 - (rule.max or 0.0)
        level = spend(self._policy.confidence_level, STOPPING_SHARE)
        if shows_above(counts["good"], counts["bad"] + counts["missing"], bar, level):
            return State.PASS
        if self._policy.family_wise_fail:
            level = spend(level, 1 / len(self._rules))
        if shows_above(counts["bad"], counts["good"] + counts["missing"], 1 - bar, level):
            return State.FAIL
        return None
