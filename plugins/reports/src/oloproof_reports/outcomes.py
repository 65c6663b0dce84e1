"""How each case came out on each criterion, and which turns are at fault."""

from collections.abc import Iterator
from typing import NamedTuple

from oloproof import CaseResult, Comparison, Judgment
from oloproof_reports.summary import Summary

OUTCOMES = ("regressed", "failed", "missing", "improved", "passed", "scored", "not applicable")
"""From the gravest down. A case as a whole takes the gravest of its criteria's."""
TROUBLE = ("regressed", "failed", "missing")


class Finding(NamedTuple):
    """How one case came out on one criterion."""

    outcome: str
    turn: int | None
    """The first turn that this criterion blames."""
    merit: float
    """Higher is better. It orders the cases that have the same outcome."""


class Reading(NamedTuple):
    """One case, or one pair of cases, with its findings."""

    sides: tuple[CaseResult, ...]
    """The case; or in a comparison the baseline's result, and then the candidate's."""
    findings: dict[str, Finding]
    """By criterion, with those of unmet rules first."""
    criterion: str
    """The criterion to look at: the first of those with the gravest outcome."""

    @property
    def case(self) -> CaseResult:
        """The case; in a comparison, the candidate's."""
        return self.sides[-1]

    @property
    def outcome(self) -> str:
        """The gravest of the case's outcomes."""
        return self.findings[self.criterion].outcome

    @property
    def rank(self) -> tuple[int, int, float]:
        """A sort key that puts first the cases that a reader should see first."""
        finding = self.findings[self.criterion]
        urgency = list(self.findings).index(self.criterion)
        return OUTCOMES.index(finding.outcome), urgency, finding.merit


class Outcomes:
    """Reads the cases of a result in the light of its policy. Iterate it for every reading.

    Args:
        summary: The result. Its rules say whether a true or a false counts against a case.

    Example:
        >>> [reading.case.id for reading in Outcomes(summary) if reading.outcome == "failed"]
        ['conv_00', 'conv_01']
    """

    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        urgent = [decision.metric.criterion for decision in summary.unmet]
        self.criteria = list(dict.fromkeys([*urgent, *summary.run.evaluators]))

    def __iter__(self) -> Iterator[Reading]:
        result = self._summary.result
        if isinstance(result, Comparison):
            for candidate, baseline in result.iter_pairs():
                yield self._read((baseline, candidate))
        else:
            for case in result.iter_cases():
                yield self._read((case,))

    def find(self, case_id: str, repeat: int = 1) -> Reading:
        """The reading of one case. It raises ConfigError if there is no such case."""
        runs = self._summary.runs.values()
        return self._read(tuple(run.case(case_id, repeat) for run in runs))

    def of(self, criterion: str, judgment: Judgment) -> str:
        """The outcome of one judgment, without regard to any baseline."""
        if not judgment.applicable:
            return "not applicable"
        if self._each_part_is_capped(criterion) and judgment.parts:
            # The case's own value is true only if every turn's is, but here one is too many.
            if any(part is True for part in judgment.parts):
                return "failed"
            if None in judgment.parts or judgment.errored_parts:
                return "missing"
        if judgment.missing:
            return "missing"
        if judgment.errored and not self._wanted(criterion):  # An error never helps a case.
            return "missing"
        if f"{criterion}.{judgment.value}" in self._summary.capped_metrics:
            return "failed"
        if judgment.passed is None:
            return "scored"
        return "passed" if judgment.passed == self._wanted(criterion) else "failed"

    def turns_at_fault(self, criterion: str, judgment: Judgment) -> list[int]:
        """The turns that count against a case on this criterion, in order."""
        if self.of(criterion, judgment) in ("passed", "not applicable"):
            return []
        unwanted = not self._wanted(criterion)
        turns = {number for number, part in enumerate(judgment.parts, 1) if part is unwanted}
        named = judgment.metadata.get("turn")
        # An evaluator names the turn that made it say false. Under a ceiling that turn is clean.
        names_a_clean_turn = unwanted and judgment.passed is False
        if type(named) is int and named > 0 and not names_a_clean_turn:
            turns.add(named)
        return sorted(turns)

    def rationale(self, criterion: str, judgment: Judgment) -> str | None:
        """A judgment's rationale, unless it is about the turns that this policy finds clean."""
        explains_false_turns = judgment.parts and judgment.passed is False and not judgment.errored
        if explains_false_turns and not self._wanted(criterion):
            return None
        return judgment.rationale

    def _wanted(self, criterion: str) -> bool:
        return criterion not in self._summary.capped_criteria

    def _each_part_is_capped(self, criterion: str) -> bool:
        parts = self._summary.run.evaluators[criterion].parts
        return f"{criterion}.{parts}" in self._summary.capped_metrics

    def _merit(self, criterion: str, judgment: Judgment) -> float | None:
        """A number that is higher for a better judgment, or None if it has no value."""
        outcome = self.of(criterion, judgment)
        if outcome in ("missing", "not applicable"):
            return None
        if outcome == "failed":
            return 0
        if outcome == "scored" and isinstance(judgment.value, int | float):
            return judgment.value if self._wanted(criterion) else -judgment.value
        return 1  # A pass, or a category that no rule holds against the case.

    def _finding(self, criterion: str, sides: tuple[CaseResult, ...]) -> Finding:
        judgment = sides[-1].judgments[criterion]
        outcome = self.of(criterion, judgment)
        turns = self.turns_at_fault(criterion, judgment)
        turn = turns[0] if turns else None
        merit = self._merit(criterion, judgment)
        if len(sides) == 1:
            return Finding(outcome, turn, merit or 0)

        old_judgment = sides[0].judgments[criterion]
        old_merit = self._merit(criterion, old_judgment)
        if merit is None or old_merit is None:
            # Half a pair shows no change, so the differences count it as missing too.
            applies = old_judgment.applicable or judgment.applicable
            if applies and outcome != "failed":
                outcome = "missing"
            return Finding(outcome, turn, 0)
        if merit > old_merit:
            old_turns = self.turns_at_fault(criterion, old_judgment)
            mended_turn = old_turns[0] if old_turns else None
            return Finding("improved", mended_turn, merit - old_merit)
        if merit < old_merit:
            return Finding("regressed", turn, merit - old_merit)
        return Finding(outcome, turn, merit)

    def _read(self, sides: tuple[CaseResult, ...]) -> Reading:
        findings = {criterion: self._finding(criterion, sides) for criterion in self.criteria}
        gravest = min(findings, key=lambda criterion: OUTCOMES.index(findings[criterion].outcome))
        return Reading(sides, findings, gravest)
