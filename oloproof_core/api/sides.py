"""From what users give as a system, a dataset or a run to the sides of an evaluation."""

from collections.abc import Mapping, Sequence
from typing import Any

from oloproof_core.api.references import find_run, names_a_run
from oloproof_core.api.run import Run, assessment_of
from oloproof_core.contracts.evaluator import Evaluator
from oloproof_core.contracts.options import located
from oloproof_core.contracts.system import System
from oloproof_core.errors import ConfigError
from oloproof_core.extensions.building import build_system
from oloproof_core.inputs.exported import bring_into
from oloproof_core.inputs.loading import as_suite
from oloproof_core.running import comparing
from oloproof_core.running.preflight import CaseSource, Side, plan_run, prepare_evaluators
from oloproof_core.running.settings import Settings
from oloproof_core.store.store import Store, StorePath, store_folder
from oloproof_core.store.stored_run import StoredRun


def ready_system(spec: Any, name: str) -> System | None:
    if spec is None:
        return None
    with located(name):
        return build_system(spec)


def case_source(dataset: Any, store: StorePath) -> CaseSource:
    if isinstance(dataset, Run):
        return _in_a_store(assessment_of(dataset).run, store)
    return as_suite(dataset)


def plan_sides(
    candidates: Mapping[str, Any],
    baseline: Any,
    dataset: Any,
    evaluators: Any,
    settings: Settings,
    store: StorePath,
) -> tuple[Side, dict[str, Side]]:
    """The baseline and each candidate, as a stored run or as a plan that lacks its policy."""
    stored_baseline = _stored(baseline, store)
    stored = {name: _stored(spec, store) for name, spec in candidates.items()}
    runs = [run for run in (*stored.values(), stored_baseline) if run]
    if dataset is None and not runs:
        raise ConfigError("give a dataset, or a stored run as one side.")
    has_a_system = len(runs) <= len(candidates)

    ready = prepare_evaluators(evaluators, settings) if evaluators or has_a_system else []
    if has_a_system or comparing.any_pairwise(ready):  # New runs will rest on the stored ones.
        stored_baseline = stored_baseline and _in_a_store(stored_baseline, store)
        stored = {name: run and _in_a_store(run, store) for name, run in stored.items()}
        runs = [run for run in (*stored.values(), stored_baseline) if run]
    source = runs[0] if dataset is None else case_source(dataset, store)
    if not has_a_system:
        _check_nothing_is_ignored(runs, source, ready)

    old: Side
    if stored_baseline is None:
        system = ready_system(baseline, "baseline")
        old = plan_run(system, source, comparing.of_one_output(ready), settings)
    else:
        old = comparing.judged_alike(stored_baseline, ready, settings)

    sides: dict[str, Side] = {}
    for name, run in stored.items():
        if run is None:
            sides[name] = plan_run(ready_system(candidates[name], name), source, ready, settings)
        else:
            comparing.check_judged_by(run, ready)
            sides[name] = comparing.with_pairwise(run, ready, settings)
    return old, sides


def folder_for(sides: Sequence[Side], given: StorePath) -> StorePath:
    """The store for new runs. By default, they go beside the stored runs that they use."""
    for side in sides:
        if isinstance(side, StoredRun):
            continue
        if isinstance(side.source, StoredRun):
            if given is not None and store_folder(given) != side.source.store.folder:
                raise ConfigError(f"{side.source.id} is in another store. Leave out `store`.")
            given = side.source.store.folder
    for side in sides:
        if given is None and isinstance(side, StoredRun) and not side.store.is_temporary:
            given = side.store.folder
    return given


def _stored(spec: Any, store: StorePath) -> StoredRun | None:
    if isinstance(spec, Run):
        return assessment_of(spec).run
    return find_run(spec, store) if names_a_run(spec) else None


def _in_a_store(run: StoredRun, store: StorePath) -> StoredRun:
    """An exported run is kept in the store once another run rests on it."""
    return bring_into(Store(store, create=True), run) if run.store.is_temporary else run


def _check_nothing_is_ignored(
    runs: list[StoredRun], source: CaseSource, evaluators: Sequence[Evaluator]
) -> None:
    """With nothing to run, the dataset and the evaluators have to be the runs' own."""
    for run in runs:
        comparing.check_judged_by(run, evaluators)
    own = runs[0].record.suite
    given = source.record.suite if isinstance(source, StoredRun) else source.info()
    if given.digest != own.digest:
        raise ConfigError(
            f"{runs[0].id} was not run on the `dataset` that is given ({own} against {given}). "
            "Leave it out, or give a system to run on it."
        )
