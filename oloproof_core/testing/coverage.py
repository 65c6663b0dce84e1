"""Measuring how often a statistical method's limits miss the truth."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import scipy

from oloproof_core.analysis.bounds import Array, side_error
from oloproof_core.contracts.statistics import Sample, StatisticalMethod
from oloproof_core.extensions.building import build
from oloproof_core.testing.checks import require, require_documented

LEVEL = 0.95
SHARES = np.arange(1, 100) / 100
DESIGNS = ("single", "paired"), ("independent", "clustered"), ("binary", "bounded")
# What "approximate" may cost, as a multiple of the error that the level allows.
AT_WORST, ON_AVERAGE = 6, 1.5

Unit = tuple[float, int]  # its mean and its size


def check_statistical_method(method: Any) -> dict[str, float]:
    """The worst chance that one 95% limit misses the truth, for each design that it handles.

    `method` is an instance or a registered name. An exact one may err 2.5% of the time. Any
    other may err 15% of the time at worst, and 3.75% on average.
    """
    ready = build("statistical_methods", StatisticalMethod, method)
    require_documented(type(ready))
    handles, allowed = set(getattr(ready, "handles", ())), side_error(LEVEL)
    designs = [design for design in product(*DESIGNS) if handles >= set(design)]
    require(designs, f"`handles` needs one or both of each pair: {DESIGNS}.")
    worst = {}
    for design in designs:
        name, errors = " ".join(design), []
        for samples, truths, about in _experiments(design, ready.min_units):
            error, unflagged = _errors(ready, samples, truths)
            for claim, chances, most in (
                ("an exact", unflagged * ready.exact, allowed),
                ("even an approximate", error, allowed * AT_WORST),
            ):
                side, at = np.unravel_index(chances.argmax(), chances.shape)
                require(
                    chances[side, at] <= most + 1e-6,
                    f"{name}: with {about} and a true mean of {truths[at]:.3g}, the "
                    f"{('lower', 'upper')[side]} limit is wrong {chances[side, at]:.1%} of the "
                    f"time. At {LEVEL:.0%}, {claim} method may err {most:.1%} a side.",
                )
            errors.append(error)
        average = np.mean(errors, axis=(0, 2)).max()
        require(
            average <= allowed * ON_AVERAGE,
            f"{name}: a limit is wrong {average:.1%} of the time on average, not {allowed:.1%}.",
        )
        worst[name] = float(np.max(errors))
    return worst


def _experiments(design: tuple[str, ...], fewest: int) -> Iterator[tuple[list[Sample], Array, str]]:
    """Populations of two kinds of unit, where rare events hurt most and all samples can be listed.

    Each gives the samples with 0 to n units of the second kind, and the truth at each of SHARES.
    """
    low, high = (0, 1) if "binary" in design else (1, 5)
    low, high = (low - high, high - low) if "paired" in design else (low, high)
    middle = (low + high) / 2
    small, large = (2, 6) if "clustered" in design else (1, 1)
    # No method can allow for an unseen group of any size, so the largest is declared.
    sample = partial(Sample, low=low, high=high, max_size=large if large > 1 else None)
    kinds: list[tuple[int, Unit, Unit]] = [
        (30, (low, large), (middle, large)),
        (20, (low, small), (high, large)),
        (10, (middle, small), (high, small)),
    ]
    for n, *units in kinds:
        n = max(n, fewest)
        if design == ("single", "independent", "binary"):
            units = [(low, 1), (high, 1)]
        samples = []
        for k in range(n + 1):
            drawn = [(*unit, count) for unit, count in zip(units, (n - k, k), strict=True) if count]
            values, sizes, counts = zip(*drawn, strict=True)
            samples.append(sample(values=values, counts=counts, sizes=sizes))
        (first, first_size), (second, second_size) = units
        weight = SHARES * second_size / (SHARES * second_size + (1 - SHARES) * first_size)
        yield samples, first + (second - first) * weight, f"{n} units of {first:g} or {second:g}"


def _errors(method: StatisticalMethod, samples: list[Sample], truths: Array) -> tuple[Array, Array]:
    """Each limit's chance of error at each truth: in all, and where not marked `approximate`."""
    found = [method.interval(sample, LEVEL) for sample in samples]
    for sample, interval in zip(samples, found, strict=True):
        require(interval.lower <= interval.upper, f"{interval} is no interval, for {sample}.")
    n = len(samples) - 1
    usual, sample = found[n // 2], samples[n // 2]
    require(method.interval(sample, LEVEL) == usual, "it gives one sample two intervals. Seed it.")
    require(method.interval(sample, 0.5) != usual, "it ignores `level`.")
    k = np.arange(n + 1)[:, None]
    chances = scipy.special.binom(n, k) * SHARES**k * (1 - SHARES) ** (n - k)
    lower, upper, flagged = np.array([(i.lower, i.upper, i.approximate) for i in found]).T[
        ..., None
    ]
    wrong = chances * np.array([lower > truths + 1e-9, upper < truths - 1e-9])
    return wrong.sum(axis=1), (wrong * (1 - flagged)).sum(axis=1)
