"""How well labellers agree with each other."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from oloproof_core.analysis.bounds import dirichlet_bound
from oloproof_core.contracts.statistics import Sample


@dataclass(frozen=True)
class LabellerAgreement:
    """Over the `n` cases with two labels or more, the share of pairs of labellers who agree.

    `alpha` is Krippendorff's, as a description. It is None where every label is the same.
    """

    n: int
    estimate: float
    lower: float
    upper: float
    alpha: float | None

    def __str__(self) -> str:
        alpha = "undefined" if self.alpha is None else f"{self.alpha:.3f}"
        interval = f"{self.estimate:.3f} [{self.lower:.3f}, {self.upper:.3f}]"
        return f"labellers agree {interval} on {self.n} cases, alpha {alpha}"


def labeller_agreement(cases: Iterable[Sequence[str]], level: float) -> LabellerAgreement | None:
    """From the classes of each case's labels. None if no case has two."""
    shares: Counter[float] = Counter()
    classes: Counter[str] = Counter()
    disagreement = 0.0
    for labels in cases:
        if len(labels) > 1:
            share = _agreeing_pairs(Counter(labels))
            shares[share] += 1
            classes.update(labels)
            disagreement += len(labels) * (1 - share)
    if not shares:
        return None

    values = tuple(sorted(shares))
    counts = tuple(shares[value] for value in values)
    sample = Sample(values=values, counts=counts, sizes=(1,) * len(values))
    limits = dirichlet_bound(sample, level)
    by_chance = 1 - _agreeing_pairs(classes)
    alpha = 1 - disagreement / classes.total() / by_chance if by_chance else None
    return LabellerAgreement(sample.n, sample.mean, limits.lower, limits.upper, alpha)


def _agreeing_pairs(labels: Counter[str]) -> float:
    n = labels.total()
    return sum(same * (same - 1) for same in labels.values()) / (n * (n - 1))
