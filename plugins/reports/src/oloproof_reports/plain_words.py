"""Metrics and decisions as sentences for a reader who knows no statistics."""

import math
from collections.abc import Callable, Iterable

from oloproof import Decision, Metric, State
from oloproof_reports.summary import Summary

MOST_DECIMALS = 6

# Why a rule was not decided, for the reasons that say nothing about its interval.
_OBSTACLES = {
    "policy_requires_review": "The policy leaves this rule to a person.",
    "approximate_method_not_permitted": (
        "The margin of error here is only approximate, so a person has to decide."
    ),
    "insufficient_clusters": "The results come from too few separate groups to tell.",
}


def _in_quotes(name: str) -> str:
    return f"“{name.replace('_', ' ')}”"


class PlainWords:
    """Writes the sentences and the short figures for one result.

    Args:
        summary: The result to describe.
        quote: Sets off a name that a user chose. It is the only way that their text gets in.

    Example:
        >>> PlainWords(summary).finding(summary.unmet[0])
        '16 of 40 conversations (40%) passed “plan coherent”, and 80% is required.'
    """

    def __init__(self, summary: Summary, quote: Callable[[str], str] = _in_quotes) -> None:
        self._summary = summary
        self._quote = quote

    def explain(self, decision: Decision) -> str:
        """All that there is to say of a rule: its finding, and then its caveats."""
        return f"{self.finding(decision)} {self.caveats(decision)}".strip()

    def finding(self, decision: Decision) -> str:
        """What was found, and what the rule asks for."""
        bars = _bars(decision)
        if decision.compares:
            change = self._change(decision.metric, bars)
            return f"{change}. {self._required_change(decision)}."
        level = self._level(decision.metric, bars)
        return f"{level}, and {self._required_level(decision)}."

    def caveats(self, decision: Decision) -> str:
        """What is missing, and whether the finding settles the rule."""
        metric = decision.metric
        sentences = []
        if metric.n_missing:
            missing = self._count(metric.n_missing, metric)
            verb = "has" if metric.n_missing == 1 else "have"
            sentences.append(f"{missing} {verb} no result, which could have gone either way.")
        sentences += self._obstacles(decision)
        if self._rests_on_interval(decision):
            sentences.append(self._conclusion(decision))
        if decision.state is not State.PASS and not decision.blocks:
            sentences.append("This does not block the release.")
        return " ".join(sentences)

    def describe(self, metric: Metric, compares: bool) -> str:
        """What was found, for a metric that has no rule."""
        return f"{self._change(metric) if compares else self._level(metric)}."

    def figure(
        self, metric: Metric, value: float, compares: bool = False, bars: Iterable[float] = ()
    ) -> str:
        """A value of a metric, such as "40%", "+12 points" or "3.25".

        It is rounded, but never so far that it reads as one of `bars` or as an end of the range.
        """
        is_rate = self._is_rate(metric)
        scale = 100 if is_rate else 1
        landmarks = [scale * mark for mark in (*bars, *metric.value_range, 0)]
        number = _rounded(scale * value, 0 if is_rate else 2, landmarks)
        return self._with_unit(metric, number, compares)

    def exactly(self, metric: Metric, value: float, compares: bool = False) -> str:
        """As `figure`, but not rounded: for a rule's bar, or the end of an axis."""
        scale = 100 if self._is_rate(metric) else 1
        return self._with_unit(metric, f"{scale * value:zg}", compares)

    def span(self, metric: Metric, compares: bool = False, bars: Iterable[float] = ()) -> str:
        """A metric's interval, such as "25% to 57%"."""
        lower = self.figure(metric, metric.lower, compares, bars)
        upper = self.figure(metric, metric.upper, compares, bars)
        return f"{lower.removesuffix(' points').removesuffix(' point')} to {upper}"

    def _is_rate(self, metric: Metric) -> bool:
        return self._summary.run.evaluators[metric.criterion].scale.score_range is None

    def _with_unit(self, metric: Metric, number: str, compares: bool) -> str:
        if compares and number != "0" and not number.startswith("-"):
            number = f"+{number}"
        if not self._is_rate(metric):
            return number
        if not compares:
            return f"{number}%"
        return f"{number} point" if number in ("+1", "-1") else f"{number} points"

    def _count(self, number: int, metric: Metric) -> str:
        """A number of what the metric counts, such as "40 conversations" or "1 turn"."""
        unit = self._summary.unit
        parts = self._summary.run.evaluators[metric.criterion].parts
        if parts and metric.name == f"{metric.criterion}.{parts}":
            unit = self._summary.part_name(metric.criterion) if parts.isalpha() else "part"
        return f"{number:,} {unit}" if number == 1 else f"{number:,} {unit}s"

    def _predicate(self, metric: Metric) -> str:
        """What a rate is the share of, such as "passed “plan coherent”"."""
        name = self._quote(metric.criterion)
        suffix = metric.name.removeprefix(metric.criterion)
        categories = self._summary.run.evaluators[metric.criterion].scale.categories
        if suffix.startswith(".") and suffix[1:] in categories:
            return f"came out as {self._quote(suffix[1:])} on {name}"
        # Under a ceiling, as on a rate of leaks, "passed" would sound like good news.
        verb = "counted as" if metric.criterion in self._summary.capped_criteria else "passed"
        if suffix.startswith("^"):
            return f"{verb} {name} {suffix[1:]} times in a row"
        if not suffix and self._summary.run.evaluators[metric.criterion].parts == "turns":
            return f"{verb} {name} on every turn"
        return f"{verb} {name}"

    def _level(self, metric: Metric, bars: Iterable[float] = ()) -> str:
        """One run's metric, as a clause."""
        name = self._quote(metric.criterion)
        if metric.estimate is None:
            return f"There is no result for {name}"
        figure = self.figure(metric, metric.estimate, bars=bars)
        observed = self._count(metric.n_observed, metric)
        if not self._is_rate(metric):
            return f"The average score for {name} was {figure} over {observed}"
        predicate = self._predicate(metric)
        if metric.name == f"{metric.criterion}.corrected":
            return f"Going by people's labels, about {figure} {predicate}"
        if self._summary.run.repeats > 1 or metric.n_groups:  # Then it is no simple count.
            return f"Over {observed}, {figure} {predicate}"
        hits = round(metric.estimate * metric.n_observed)
        return f"{hits:,} of {observed} ({figure}) {predicate}"

    def _change(self, metric: Metric, bars: Iterable[float] = ()) -> str:
        """The difference between two runs, as a clause."""
        name = self._quote(metric.criterion)
        if metric.estimate is None:
            return f"There is no result for {name} that both versions have"
        subject = f"the average score for {name}"
        if self._is_rate(metric):
            subject = f"the share that {self._predicate(metric)}"
        opening = f"Over {self._count(metric.n_observed, metric)}, {subject}"

        before = self._summary.runs["baseline"].metrics[metric.name]
        after = self._summary.runs["candidate"].metrics[metric.name]
        direction = "rose" if metric.estimate > 0 else "fell"
        # Where some cases have no pair, the runs' own figures do not give the difference.
        if before.estimate is not None and after.estimate is not None:
            gap = after.estimate - before.estimate
            if math.isclose(gap, metric.estimate, abs_tol=1e-9):
                old = self.figure(before, before.estimate, bars=[after.estimate])
                new = self.figure(after, after.estimate, bars=[before.estimate])
                if old == new:
                    return f"{opening} stayed at {new}"
                return f"{opening} {direction} from {old} to {new}"
        if metric.estimate == 0:
            return f"{opening} did not change"
        size = self.figure(metric, metric.estimate, True, bars).lstrip("+-")
        return f"{opening} {direction} by {size}"

    def _required_level(self, decision: Decision) -> str:
        floor, ceiling = decision.accepts
        if floor is not None:
            bar = self.exactly(decision.metric, floor)
            if self._is_rate(decision.metric):
                return f"{bar} is required"
            return f"at least {bar} is required"
        assert ceiling is not None
        return f"at most {self.exactly(decision.metric, ceiling)} is allowed"

    def _required_change(self, decision: Decision) -> str:
        floor, ceiling = decision.accepts
        margin = max(abs(bar) for bar in _bars(decision))
        allowed = self.exactly(decision.metric, margin, compares=True).removeprefix("+")
        if floor is not None and ceiling is not None:
            return f"The rule allows a change of {allowed} at most"
        better, worse = ("rise", "fall") if ceiling is None else ("fall", "rise")
        if margin == 0:
            return f"The rule asks for a {better}"
        return f"The rule allows a {worse} of {allowed} at most"

    def _obstacles(self, decision: Decision) -> list[str]:
        sentences = [_OBSTACLES[reason] for reason in decision.reasons if reason in _OBSTACLES]
        if "evaluator_not_validated" in decision.reasons:
            problem = "has not been checked against people"
            if self._summary.run.judges.get(decision.metric.criterion) is not None:
                problem = "has not been shown to agree with people well enough"
            sentences.append(f"The judge {problem}, so this is not final.")
        return sentences

    def _rests_on_interval(self, decision: Decision) -> bool:
        if decision.state in (State.PASS, State.FAIL):
            return True
        return any(reason.startswith("interval_overlaps") for reason in decision.reasons)

    def _conclusion(self, decision: Decision) -> str:
        span = self.span(decision.metric, decision.compares, _bars(decision))
        subject = "change" if decision.compares else "figure"
        opening = f"Allowing for chance, the true {subject} could be anywhere from {span}"
        if decision.state is State.PASS:
            return f"{opening}, and all of that is good enough."
        if decision.state is State.FAIL:
            return f"{opening}, and none of that is good enough."
        return f"{opening}, so it is too early to tell."


def _bars(decision: Decision) -> list[float]:
    return [bar for bar in decision.accepts if bar is not None]


def _rounded(value: float, decimals: int, landmarks: list[float]) -> str:
    """A number with at least these decimals, and more if it would be taken for a landmark."""
    others = [mark for mark in landmarks if not math.isclose(mark, value, abs_tol=1e-9)]

    def misleads(shown: float) -> bool:
        # It must stay on its own side of each: 79.96 may not read as 80, nor 79.6 as above 79.8.
        return any((shown - mark) * (value - mark) <= 1e-18 for mark in others)

    while decimals < MOST_DECIMALS and misleads(round(value, decimals)):
        decimals += 1
    text = f"{value:z,.{decimals}f}"
    return text.rstrip("0").removesuffix(".") if "." in text else text
