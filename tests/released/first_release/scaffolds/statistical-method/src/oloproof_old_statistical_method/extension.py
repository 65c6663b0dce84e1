"""The statistical method."""

import math

from oloproof.plugin import Interval, Sample, StatisticalMethod


class OldStatisticalMethod(StatisticalMethod):
    """Hoeffding's bound on the mean of independent values in a declared range."""

    # The test measures coverage on every design named here, against what `exact` claims.
    handles = frozenset({"single", "paired", "independent", "binary", "bounded"})
    exact = True

    def interval(self, sample: Sample, level: float) -> Interval:
        error = (1 - level) / 2  # for each of the two limits
        reach = (sample.high - sample.low) * math.sqrt(-math.log(error) / (2 * sample.n))
        return Interval(max(sample.low, sample.mean - reach), min(sample.high, sample.mean + reach))
