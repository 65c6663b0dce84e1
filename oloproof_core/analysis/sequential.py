"""Evidence about a rate that stays valid whenever one stops looking."""

import math
from functools import partial

import scipy

from oloproof_core.analysis.bounds import bisect, side_error
from oloproof_core.contracts.statistics import Interval, Sample, StatisticalMethod

STOPPING_SHARE = 0.2  # of the error allowed; the rest is kept for a run that reaches its end


def log_evidence_above(passes: float, fails: float, threshold: float) -> float:
    """The log of an e-value against "the rate is at most `threshold`"."""
    tail = float(scipy.special.betainc(fails + 1, passes + 1, 1 - threshold))
    if not 0 < threshold < 1 or tail == 0:
        return math.inf if passes and threshold <= 0 else -math.inf
    mixture = float(scipy.special.betaln(passes + 1, fails + 1)) + math.log(tail)
    return mixture - passes * math.log(threshold) - (fails + 1) * math.log1p(-threshold)


def shows_above(passes: float, fails: float, threshold: float, level: float) -> bool:
    return log_evidence_above(passes, fails, threshold) >= -math.log(side_error(level))


def spend(level: float, share: float) -> float:
    """The level at which only this share of the error is spent."""
    return 1 - (1 - level) * share


class AnytimeRate(StatisticalMethod):
    """Limits on a pass rate that hold at any stopping time. A run that stops early uses them."""

    handles = frozenset({"single", "independent", "binary"})
    exact = True

    def interval(self, sample: Sample, level: float) -> Interval:
        passes = round(sample.mean * sample.n)
        fails = sample.n - passes

        def floor(passes: int, fails: int) -> float:
            is_shown = partial(shows_above, passes, fails, level=level)
            return bisect(is_shown, 0, passes / sample.n, steps=50)

        return Interval(floor(passes, fails), 1 - floor(fails, passes))
