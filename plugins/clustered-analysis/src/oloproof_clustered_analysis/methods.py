"""Intervals whose independent units are groups of cases."""

from dataclasses import replace

import numpy as np

from oloproof.plugin import Interval, Sample, StatisticalMethod, dirichlet_bound

RESAMPLES = 9_999
SEED = 0
CELLS_AT_ONCE = 500_000
MOST_KINDS = 2_000  # Resampling more kinds of group is slow, and gains little.
HUGE_PIVOT = 1e9


class ClusteredDirichlet(StatisticalMethod):
    """The default interval for grouped cases: a Dirichlet bound over the groups' means.

    It allows for one more group, unseen, at the worst end of the range. It is exact when all
    groups have one size by design, or when the policy declares `max_group_size`.

    Example:
        In a policy: `methods: {clustered: clustered_dirichlet}`
    """

    handles = frozenset({"single", "paired", "clustered", "binary", "bounded"})
    exact = True
    min_units = 10  # With fewer, the interval is valid but too wide to be of use.

    def interval(self, sample: Sample, level: float) -> Interval:
        """The interval for the mean over cases, at a two-sided confidence `level`."""
        smallest = min(sample.sizes)
        largest = max(sample.sizes)
        if sample.max_size:
            found = dirichlet_bound(sample, level, max(sample.max_size, largest))
            if largest <= sample.max_size:
                return found
            note = f"a group has size {largest:g}, over the max_group_size of {sample.max_size}"
            return replace(found, approximate=True, note=note)
        found = dirichlet_bound(sample, level, _typical_size(sample))
        if smallest == largest:
            return replace(found, note=f"assumes that every group has size {largest:g} by design")
        return replace(found, approximate=True, note="the groups differ in size")


def _typical_size(sample: Sample) -> float:
    """The mean size of the group that a case drawn at random belongs to."""
    sizes = np.array(sample.sizes, float)
    counts = np.array(sample.counts)
    cases = counts @ sizes
    return float(counts @ sizes**2 / cases)


class BootstrapT(StatisticalMethod):
    """An approximate interval for grouped cases: a bootstrap-t that resamples whole groups.

    It is narrower than the default where a group's cases hardly correlate. The seed is fixed, so
    the same values always give the same interval.

    Example:
        In a policy: `methods: {clustered: bootstrap_t}`, with `allow_approximate_methods: true`
    """

    handles = ClusteredDirichlet.handles
    min_units = ClusteredDirichlet.min_units

    def interval(self, sample: Sample, level: float) -> Interval:
        """The interval for the mean over cases, at a two-sided confidence `level`."""
        if len(sample.counts) > MOST_KINDS:
            return _dirichlet(sample, level, f"over {MOST_KINDS} groups differ from each other")

        as_seen = np.array([sample.counts])
        (mean,), (error,) = _means_and_errors(sample, as_seen)
        negligible = 1e-12 * (sample.high - sample.low)

        means, errors = _resampled(sample)
        errors = np.where(errors > negligible, errors, 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            pivots = (means - mean) / errors
        # A resample that did not vary has a pivot of 0 if it is at the mean, and else a huge one.
        pivots = np.sort(np.nan_to_num(pivots))

        in_each_tail = (RESAMPLES + 1) * (1 - level) / 2
        rank = max(1, int(in_each_tail + 1e-9))  # The addition undoes rounding, as in 249.999...
        low = pivots[rank - 1]
        high = pivots[-rank]
        if error <= negligible or not -HUGE_PIVOT < low < high < HUGE_PIVOT:
            return _dirichlet(sample, level, "resampled groups did not vary")
        lower = float(mean - high * error)
        upper = float(mean - low * error)
        return Interval(max(sample.low, lower), min(sample.high, upper))


def _dirichlet(sample: Sample, level: float, why: str) -> Interval:
    """The default interval, with a note of why the bootstrap could not be used."""
    found = ClusteredDirichlet().interval(sample, level)
    return replace(found, note=f"{why}, so the Dirichlet bound was used")


def _resampled(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard error of each resample, drawn in batches to bound memory."""
    random = np.random.default_rng(SEED)
    shares = np.array(sample.counts) / sample.n
    batches = 1 + RESAMPLES * len(shares) // CELLS_AT_ONCE
    means = []
    errors = []
    for batch in np.array_split(range(RESAMPLES), batches):
        # Drawing how many groups there are of each kind makes their order irrelevant.
        draws = random.multinomial(sample.n, shares, len(batch))
        batch_means, batch_errors = _means_and_errors(sample, draws)
        means.append(batch_means)
        errors.append(batch_errors)
    return np.concatenate(means), np.concatenate(errors)


def _means_and_errors(sample: Sample, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean over cases and its standard error, for each row of `draws`.

    A row says how many groups there are of each kind. Groups of one kind share a mean and a size.
    """
    values = np.array(sample.values)
    sizes = np.array(sample.sizes, float)
    cases = draws @ sizes
    means = draws @ (sizes * values) / cases
    residuals = sizes * (values - means[:, None])
    squares = (draws * residuals**2).sum(axis=1)
    return means, np.sqrt(squares) / cases
