"""Where numbers fall on a plot."""

import math
from typing import NamedTuple

from oloproof import Metric

CLOSE_UP_BELOW = 1 / 5
"""A plot zooms in when all that it shows would take up less than this share of it."""


class Axis(NamedTuple):
    """The values at the two ends of a plot."""

    low: float
    high: float

    def share(self, value: float) -> float:
        """A value's place, from 0 at the low end to 100 at the high end."""
        fraction = (value - self.low) / (self.high - self.low)
        within_plot = min(1, max(0, fraction))
        return round(100 * within_plot, 2)


def axis_for(metric: Metric, accepts: tuple[float | None, float | None] | None) -> Axis:
    """The metric's whole range, unless an interval and its bar would be hard to tell apart."""
    low, high = metric.value_range
    candidates = (metric.lower, metric.upper, metric.estimate, *(accepts or ()))
    marks = [mark for mark in candidates if mark is not None and math.isfinite(mark)]
    if math.isinf(high):
        high = _round_number_above(max(marks, default=0))
    if accepts is None or math.isinf(metric.upper):
        return Axis(low, high)
    span = max(marks) - min(marks)
    if span == 0 or span >= (high - low) * CLOSE_UP_BELOW:
        return Axis(low, high)

    # Leave half the span on each side, and end on round numbers.
    step = 10 ** math.floor(math.log10(span))
    start = step * math.floor((min(marks) - span / 2) / step)
    end = step * math.ceil((max(marks) + span / 2) / step)
    return Axis(max(low, start), min(high, end))


def _round_number_above(value: float) -> float:
    """An end for a range that has none, with room to show an interval running on."""
    if value <= 0:
        return 1
    step: float = 10 ** math.floor(math.log10(value))
    return step * math.ceil(1.25 * value / step)
