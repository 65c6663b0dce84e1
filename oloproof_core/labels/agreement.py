"""How well a judge agrees with people, and whether that is well enough."""

from collections.abc import Mapping
from dataclasses import dataclass

from oloproof_core.analysis.bounds import rate_floor
from oloproof_core.contracts.case import Value
from oloproof_core.contracts.scale import Scale

Table = Mapping[str, Mapping[str, float]]
NO_VERDICT = "(missing)"
MOST_LABELS = 20_000


def class_of(scale: Scale, value: Value | None) -> str:
    """What must match for a verdict and a label to agree. For scores, the third of the range."""
    if value is None:
        return NO_VERDICT
    if scale.score_range:
        low, high = scale.score_range
        return ("low", "middle", "high")[min(2, int(3 * (float(value) - low) / (high - low)))]
    return value if isinstance(value, str) else "pass" if value else "fail"


@dataclass(frozen=True)
class Agreement:
    """`labels_needed` is the total at which the same rates would validate, if any would."""

    n: int
    estimate: float
    lower: float
    upper: float
    kappa: float | None
    bar: float
    validated: bool
    labels_needed: int | None
    advice: str | None


def agreement(table: Table, bar: float, level: float, repeated: int = 0) -> Agreement:
    """`table` counts cases by label and then by verdict. A missing verdict is a disagreement.

    `repeated` is the number of labels beyond one a case.
    """
    totals = {label: sum(row.values()) for label, row in table.items() if any(row.values())}
    n, agreed = round(sum(totals.values())), sum(table[label].get(label, 0) for label in totals)
    chance = sum(total * _given(table, label) for label, total in totals.items()) / n**2

    def floor(hits: float, misses: float, times: float = 1) -> float:
        return rate_floor(max(0, hits) * times, max(0, misses) * times, level)

    def beats_chance(label: str, times: float) -> bool:
        hits = table[label].get(label, 0)
        others = {other: table[other] for other in totals if other != label}
        slips = _given(others, label) + _given(others, NO_VERDICT)
        found = floor(hits, totals[label] - hits, times)
        return found + floor(n - totals[label] - slips, slips, times) > 1

    def meets_bar(times: float) -> bool:
        return floor(agreed, n - agreed, times) >= bar

    size = n
    while not (meets_bar(size / n) and all(beats_chance(label, size / n) for label in totals)):
        if (size := size + max(1, size // 50)) > max(MOST_LABELS, n):
            break
    needed = size if size <= max(MOST_LABELS, n) else None
    if needed == n:
        advice = None
    elif needed:
        why = "the lower limit of agreement is under the bar"
        why = "it is not yet clearly better than chance on each label" if meets_bar(1) else why
        enough = f"about {needed + repeated} labels in all would do"
        advice = f"{why}. If it goes on agreeing like this, {enough}."
        advice += " Put the new ones on other cases." if repeated else ""
    elif len(totals) < 2:
        advice = (
            f'every label is "{next(iter(totals))}", so nothing shows that it can tell the '
            "difference. Label more cases, or a run that has both good and bad ones."
        )
    else:
        why = (
            "it is no better than chance" if meets_bar(MOST_LABELS / n) else "it agrees too seldom"
        )
        advice = (
            f"{why}. If it goes on like this, more labels will not change that. "
            "Improve the rubric or the model."
        )
    return Agreement(
        n=n + repeated,
        estimate=agreed / n,
        lower=floor(agreed, n - agreed),
        upper=1 - floor(n - agreed, agreed),
        kappa=(agreed / n - chance) / (1 - chance) if chance < 1 else None,
        bar=bar,
        validated=needed == n,
        labels_needed=needed and needed + repeated,
        advice=advice,
    )


def _given(table: Table, verdict: str) -> float:
    return sum(row.get(verdict, 0) for row in table.values())
