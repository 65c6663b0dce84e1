"""What a rule means for one conversation: a value of at most 1, of which higher is better."""

from statistics import fmean
from typing import Any

from oloproof import CaseResult, Decision, Run


def why_not_watched(decision: Decision, spec: Any) -> str | None:
    if decision.compares:
        return "it compares with a baseline"
    if spec.max_failures:
        return "a count of failures above 0 is about one suite. Give it a `min`"
    if decision.metric.kind == "mean" and spec.cap is None:
        return "a mean has no limit. Give it a `cap`"
    return None


class WatchedRule:
    """One rule, on the cases of one run."""

    def __init__(self, decision: Decision, spec: Any, run: Run) -> None:
        self.id: str = spec.id
        self.criterion: str = spec.criterion
        self.selects = decision.selects
        self._info = run.evaluators.get(spec.criterion)
        self.is_measured = self._info is None
        self.is_judge = bool(self._info and self._info.uses_model)
        self.is_count = decision.counted is not None
        # Labels come too late for an alarm, so a corrected rate is watched as the judge's own.
        self._metric: str = spec.metric.removesuffix(".corrected")
        self._detail = self._metric.partition(".")[2]
        self._is_percentile = decision.metric.kind == "quantile"
        self._limit: float = spec.max if spec.min is None else spec.min
        self._is_max = spec.max is not None
        self._is_of_parts = bool(self._info and self._detail and self._detail == self._info.parts)
        self._range = (0.0, 1.0)
        if spec.cap is not None:
            self._range = (0.0, spec.cap)
        elif self._info and self._info.scale.score_range and not self._detail:
            self._range = self._info.scale.score_range
        self.has_failures = bool(self._info and self._info.has_passes)
        self.key = f"{spec.model_dump_json()} {self._info and self._info.id}"
        """Whatever would make earlier values beside the point."""
        missing = (
            () if self.is_measured else run.find_cases(criterion=self.criterion, outcome="missing")
        )
        self._missing = {case.id for _, case in missing}

    @property
    def bar(self) -> float:
        if self.is_count:
            return 1.0
        if self._is_percentile:
            share = round(float(self._detail.removeprefix("p")) / 100, 6)
            return share if self._is_max else 1 - share
        return self._as_value(self._limit)

    @property
    def is_low_good(self) -> bool:
        """Of what `as_shown` gives."""
        return self.is_count or (self._is_max and not self._is_percentile)

    @property
    def subject(self) -> str:
        """What `as_shown` gives, in words."""
        if self._is_percentile:
            side = "most" if self._is_max else "least"
            return f"the share with {self.criterion} at {side} {self._limit:g}"
        return f"the share that fails {self._metric}" if self.is_count else self._metric

    def applies_to(self, case: CaseResult) -> bool:
        is_judged = self.is_measured or case.judgments[self.criterion].applicable
        return is_judged and self.selects(case.metadata)

    def value(self, case: CaseResult) -> float | None:
        """None if it is missing. Turns make one value, since they are not independent."""
        if self.is_measured:
            return self._measured(case.measurements.get(self.criterion))
        assert self._info is not None
        judgment, scale = case.judgments[self.criterion], self._info.scale
        if self._is_of_parts:
            seen = [
                self._as_value(part)
                for number, part in enumerate(judgment.parts, 1)
                if isinstance(part, bool | int | float)
                and not (self._is_max and number in judgment.errored_parts)
            ]
            return fmean(seen) if seen else None
        if case.id in self._missing:
            return None
        if self.is_count or scale.pass_fail:
            return float(self.criterion not in case.failed_on)
        if self._detail:
            return self._as_value(judgment.value == self._detail)
        return self._as_value(
            float(judgment.value or 0) if scale.score_range else bool(judgment.passed)
        )

    def _measured(self, measured: Any) -> float | None:
        amounts = measured if isinstance(measured, list) else [measured]
        seen = [amount for amount in amounts if amount is not None]
        if not seen:
            return None
        if not self._is_percentile:
            return self._as_value(fmean(seen))
        return fmean(each <= self._limit if self._is_max else each >= self._limit for each in seen)

    def _as_value(self, amount: float) -> float:
        low, high = self._range
        share = (amount - low) / (high - low)
        # The detector needs a limit only on the good side, so a cost above its cap counts in full.
        return 1 - share if self._is_max else min(1.0, share)

    def as_shown(self, value: float) -> float:
        """A value, or a mean of values, in the terms in which the rule is written."""
        low, high = self._range
        return round(low + (high - low) * (1 - value if self.is_low_good else value), 9)
