"""What a statistical method takes and gives, and the metric made from that."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

from oloproof_core.contracts.options import Options

MetricKind = Literal["rate", "score", "preference", "quantile", "mean", "ratio", "count"]
Design = Literal["single", "paired", "independent", "clustered", "binary", "bounded"]


@dataclass(frozen=True, kw_only=True)
class Sample:
    """The independent units that a statistical method bounds the mean of.

    There are `counts[i]` units that each have `sizes[i]` cases whose mean is `values[i]`.

    Args:
        values: In ascending order. For pairs, they are differences.
        counts: How many units there are of each kind.
        sizes: All 1, unless cases are clustered.
        low: The lowest value that a case can have.
        high: The highest.
        max_size: The largest group that the policy declares, if it declares one.

    Example:
        nine_of_ten = Sample(values=(0, 1), counts=(1, 9), sizes=(1, 1))
    """

    values: tuple[float, ...]
    counts: tuple[int, ...]
    sizes: tuple[float, ...]
    low: float = 0.0
    high: float = 1.0
    max_size: int | None = None

    @property
    def n(self) -> int:
        """The number of units."""
        return sum(self.counts)

    @property
    def mean(self) -> float:
        """The mean over cases, in which a larger unit weighs more."""
        weights = [count * size for count, size in zip(self.counts, self.sizes, strict=True)]
        return sum(w * v for w, v in zip(weights, self.values, strict=True)) / sum(weights)


@dataclass(frozen=True)
class Interval:
    """The limits that a statistical method gives.

    Args:
        lower: The lower limit.
        upper: The upper limit.
        approximate: Marks a sample on which an otherwise exact method loses its guarantee.
        note: Something to tell the reader, such as why.

    Example:
        return Interval(sample.mean - margin, sample.mean + margin)
    """

    lower: float
    upper: float
    approximate: bool = False
    note: str | None = None


class StatisticalMethod(Options):
    """Bounds a mean. It never sees missing cases: the core asks for the worst and the best case.

    Example:
        class Hoeffding(StatisticalMethod):
            handles = frozenset({"single", "independent", "binary"})
            exact = True

            def interval(self, sample: Sample, level: float) -> Interval:
                margin = math.sqrt(math.log(2 / (1 - level)) / (2 * sample.n))
                return Interval(sample.mean - margin, sample.mean + margin)
    """

    handles: ClassVar[frozenset[Design]]
    """One or both of each pair: single or paired, independent or clustered, binary or bounded."""
    exact: ClassVar[bool] = False
    """Whether each limit errs at most (1 - level) / 2 of the time, at every sample size."""
    min_units: ClassVar[int] = 1
    """With fewer units the method is not asked, and rules get `insufficient_clusters`."""

    @abstractmethod
    def interval(self, sample: Sample, level: float) -> Interval:
        """Limits on the true mean, each of which may be wrong (1 - level) / 2 of the time."""


@dataclass(frozen=True, kw_only=True)
class Metric:
    """An estimate with its interval: a rate, a mean score, a percentile, a count or a difference.

    Args:
        name: Such as "polite", "polite.turns" or "latency.p95".
        criterion: The criterion or the measurement that it comes from.
        estimate: None if nothing was observed.
        lower: The lower limit, with every missing case at its worst.
        upper: The upper limit, with every missing case at its best. It may be infinite.
        n_observed: The cases, or parts of cases, that have a value.
        n_missing: Those that lack one.
        method: The statistical method, or "suite" if it is about these cases alone.
        exact: Whether the method's guarantee holds here.
        value_range: The lowest and the highest value that it could have.
        n_not_applicable: The cases that its criterion does not concern.
        n_groups: The number of independent groups, where cases are clustered.
        too_few_groups: Whether those are too few for an interval, which is then the whole range.
        note: Something that a reader should know.
        kind: "rate", "score", "preference", "quantile", "mean", "ratio" or "count".

    Example:
        metric = run.metrics["polite"]
        print(f"at least {metric.lower:.0%}, with {metric.n_missing} missing")
    """

    name: str
    criterion: str
    estimate: float | None
    lower: float
    upper: float
    n_observed: int
    n_missing: int
    method: str
    exact: bool
    value_range: tuple[float, float]
    n_not_applicable: int = 0
    n_groups: int | None = None
    too_few_groups: bool = False
    note: str | None = None
    kind: MetricKind = "rate"
