"""The runs of a store, and one metric over them."""

from collections.abc import Mapping
from dataclasses import dataclass

from oloproof_core.analysis.series import parse_statistic
from oloproof_core.api.comparison import Comparison
from oloproof_core.api.run import Run, assessment_of
from oloproof_core.contracts.records import Status
from oloproof_core.contracts.statistics import Metric
from oloproof_core.gate.rules import Rule
from oloproof_core.store.store import NoStore, Store, StorePath
from oloproof_core.store.stored_run import find_stored_run


def list_runs(tags: Mapping[str, str] | None = None, store: StorePath = None) -> list[Run]:
    """The stored runs, newest first. Nothing is worked out until a run is asked for it.

    Args:
        tags: Only the runs that have all of these.
        store: The store's folder. By default, `.oloproof`.

    Example:
        on_main = list_runs(tags={"branch": "main"})
    """
    try:
        runs = Store(store).runs()
    except NoStore:
        return []
    wanted = dict(tags or {}).items()
    return [Run(run) for run in runs if wanted <= run.record.tags.items()]


def with_baseline(run: Run) -> Run | Comparison:
    """A run as it was gated: compared with its baseline, if it had one that is still stored.

    Args:
        run: Any run.

    Example:
        decisions = {run.id: with_baseline(run).gate for run in list_runs()}
    """
    stored = assessment_of(run).run
    baseline_id = stored.record.baseline_id
    baseline = find_stored_run(stored.store, baseline_id) if baseline_id else None
    return Comparison(run, Run(baseline)) if baseline else run


@dataclass(frozen=True)
class HistoryPoint:
    """A metric in one run. Where the suite or the evaluator changed, a step is not the system's."""

    run: Run
    metric: Metric
    suite_changed: bool
    evaluator_changed: bool


def metric_history(runs: list[Run], metric: str | None = None) -> dict[str, list[HistoryPoint]]:
    """For each metric, its value in each finished run that has it, oldest first.

    Args:
        runs: Such as those of `list_runs`.
        metric: Only this one, which may be a measurement such as "latency.p95".

    Example:
        for point in metric_history(list_runs(), "polite")["polite"]:
            print(point.run.created, point.metric.estimate, point.suite_changed)
    """
    history: dict[str, list[HistoryPoint]] = {}
    originals = {run.created for run in runs if not run.imported_from}
    for run in sorted(runs, key=lambda run: run.created):
        is_a_copy = run.imported_from is not None and run.created in originals
        if run.status is not Status.FINISHED or is_a_copy:
            continue
        for name, found in _metrics_of(run, metric).items():
            points = history.setdefault(name, [])
            before = points[-1].run if points else run
            suite_changed = before.suite.digest != run.suite.digest
            evaluator_changed = _evaluator_id(before, found) != _evaluator_id(run, found)
            points.append(HistoryPoint(run, found, suite_changed, evaluator_changed))
    return history


def _metrics_of(run: Run, name: str | None) -> dict[str, Metric]:
    if name is None:
        return _own_and_pairwise(run)
    statistic = parse_statistic(name)
    if statistic and statistic.measurement not in run.evaluators:
        metrics = assessment_of(run).metrics
        found = metrics.for_rule(Rule(id=name, metric=name, min=0), metrics.level).metric
        return {name: found} if found.n_observed else {}
    known = _own_and_pairwise(run)
    return {name: known[name]} if name in known else {}


def _own_and_pairwise(run: Run) -> dict[str, Metric]:
    """A pairwise judge's metric is against whichever baseline that run had."""
    pairwise = [name for name, info in run.evaluators.items() if info.pairwise]
    result = with_baseline(run) if pairwise else run
    if isinstance(result, Run):
        return run.metrics
    return run.metrics | {name: result.differences[name] for name in pairwise}


def _evaluator_id(run: Run, metric: Metric) -> str | None:
    info = run.evaluators.get(metric.criterion)
    return info.id if info else None
