"""From the arguments of `evaluate` and its kin to planned work.

Each `start_` function raises ConfigError at once, or gives the coroutine that does the work.
"""

import os
from collections.abc import Coroutine, Mapping, Sequence
from dataclasses import replace
from typing import Any

from oloproof_core.api.comparison import Comparison
from oloproof_core.api.references import find_run, names_a_run
from oloproof_core.api.run import Run, assessment_of
from oloproof_core.api.variants import Variants, compare_all
from oloproof_core.contracts.evaluator import Evaluator
from oloproof_core.contracts.options import located
from oloproof_core.contracts.system import System
from oloproof_core.errors import ConfigError, closest, suggest
from oloproof_core.extensions.building import build_system
from oloproof_core.gate.checking import rules_that_fit
from oloproof_core.gate.policy import Policy, read_policy
from oloproof_core.inputs.exported import bring_into
from oloproof_core.inputs.loading import as_suite
from oloproof_core.running import comparing, preflight
from oloproof_core.running.execution import execute
from oloproof_core.running.preflight import CaseSource, RunPlan, Side
from oloproof_core.running.resume import resume_plan
from oloproof_core.running.settings import Settings
from oloproof_core.store.store import Store, StorePath, store_folder
from oloproof_core.store.stored_run import StoredRun


def start_run(
    system: Any,
    dataset: Any,
    evaluators: Any,
    policy: Any,
    resume: str | None,
    store: StorePath,
    **options: Any,
) -> Coroutine[Any, Any, Run]:
    settings = settings_from(options)
    ready_system = _system(system, "system")
    source = _source(dataset, store)
    ready = preflight.prepare_evaluators(evaluators, settings)
    if len(comparing.of_one_output(ready)) < len(ready):
        raise ConfigError(
            "a pairwise judge needs a baseline. Give --baseline, or use evaluate_comparison."
        )
    plan = preflight.plan_run(ready_system, source, ready, settings)
    plan = _finish_plan(plan, policy, None, resume, _folder_for([source], store))
    opened = Store(_folder_for([source], store), create=True)

    async def work() -> Run:
        return Run(await execute(plan, opened), plan.policy)

    return work()


def start_comparison(candidate: Any, **arguments: Any) -> Coroutine[Any, Any, Comparison]:
    started = start_variants({"candidate": candidate}, are_named=False, **arguments)

    async def work() -> Comparison:
        return (await started).comparisons["candidate"]

    return work()


def start_variants(
    candidates: Mapping[str, Any],
    baseline: Any,
    dataset: Any,
    evaluators: Any,
    policy: Any,
    store: StorePath,
    resume: str | None = None,
    are_named: bool = True,
    **options: Any,
) -> Coroutine[Any, Any, Variants]:
    settings = settings_from(options)
    if settings.early_stop:
        raise ConfigError("early_stop is for a single run. Leave it out of a comparison.")
    if not isinstance(candidates, Mapping):
        raise ConfigError('candidates: give each a name, as in {"short": short_bot}.')
    specs = {str(name): spec for name, spec in candidates.items()}
    baseline_tags = {}
    if are_named and isinstance(baseline, str) and baseline in specs:
        baseline_tags = {"variant": baseline}
        baseline = specs.pop(baseline)
    elif are_named and isinstance(baseline, str):
        _refuse_a_misspelt_name(baseline, list(specs))
    if not specs:
        raise ConfigError("candidates: give at least one beside the baseline.")

    old, sides = _plan_sides(specs, baseline, dataset, evaluators, settings, store)
    if isinstance(old, RunPlan):
        old = old.changed(tags=old.record.tags | baseline_tags)
    plans = [side for side in (old, *sides.values()) if isinstance(side, RunPlan)]
    folder = _folder_for([plan.source for plan in plans], store, near=[old, *sides.values()])
    for name, side in sides.items():
        if isinstance(side, RunPlan):
            tags = side.record.tags | ({"variant": name} if are_named else {})
            sharing = max(len(sides), side.record.n_candidates)
            side = side.changed(baseline_id=old.record.id, n_candidates=sharing, tags=tags)
        comparing.check_comparable(side, old, has_rules=policy is not None)
        if isinstance(side, RunPlan):
            side = _finish_plan(side, policy, old, resume, folder)
        elif policy is not None:
            preflight.policy_for(side, policy, old)
        sides[name] = side

    chosen = None if policy is None else read_policy(policy)
    if isinstance(old, RunPlan):
        old = preflight.with_policy(old, chosen and rules_that_fit(chosen, old.record), True)
    opened = Store(folder, create=True) if plans else None

    async def work() -> Variants:
        made_baseline, made = await comparing.execute_all(old, list(sides.values()), opened)
        return compare_all(dict(zip(sides, made, strict=True)), made_baseline, chosen)

    return work()


def _refuse_a_misspelt_name(baseline: str, names: list[str]) -> None:
    is_a_run = baseline.startswith(("latest", "run_", "tag:")) or os.path.isdir(baseline)  # noqa: PTH112
    if not is_a_run and ":" not in baseline and closest(baseline, names, 0.75):
        raise ConfigError(f'baseline: no system "{baseline}". {suggest(baseline, names)}')


def _plan_sides(
    specs: dict[str, Any],
    baseline: Any,
    dataset: Any,
    evaluators: Any,
    settings: Settings,
    store: StorePath,
) -> tuple[Side, dict[str, Side]]:
    """The baseline and each candidate, as a stored run or as a plan without its policy."""
    stored_baseline = _stored(baseline, store)
    stored = {name: _stored(spec, store) for name, spec in specs.items()}
    runs = [run for run in (*stored.values(), stored_baseline) if run]
    all_are_stored = len(runs) == len(specs) + 1
    if dataset is None and not runs:
        raise ConfigError("give a dataset, or a stored run as one side.")
    ready: Sequence[Evaluator] = ()
    if evaluators or not all_are_stored:
        ready = preflight.prepare_evaluators(evaluators, settings)
    if stored_baseline and (not all_are_stored or len(comparing.of_one_output(ready)) < len(ready)):
        stored_baseline = _in_a_store(stored_baseline, store)

    source: CaseSource
    if dataset is not None:
        source = _source(dataset, store)
    else:
        source = runs[0] if all_are_stored else _in_a_store(runs[0], store)
    if all_are_stored:
        _check_given_match(runs, source if dataset is not None else None, ready)

    old: Side
    if stored_baseline is None:
        own = comparing.of_one_output(ready)
        old = preflight.plan_run(_system(baseline, "baseline"), source, own, settings)
    else:
        old = comparing.judged_alike(stored_baseline, ready, settings)

    sides: dict[str, Side] = {}
    for name, run in stored.items():
        if run is None:
            sides[name] = preflight.plan_run(_system(specs[name], name), source, ready, settings)
        else:
            comparing.check_judged_by(run, ready)
            if len(comparing.of_one_output(ready)) < len(ready):
                run = _in_a_store(run, store)
            sides[name] = comparing.with_pairwise(run, ready, settings)
    return old, sides


def _check_given_match(
    runs: list[StoredRun], source: CaseSource | None, evaluators: Sequence[Evaluator]
) -> None:
    """With nothing to run, a dataset or evaluators that are not the runs' own would be ignored."""
    for run in runs:
        comparing.check_judged_by(run, evaluators)
    if source is None:
        return
    given = source.record.suite if isinstance(source, StoredRun) else source.info()
    if given.digest != runs[0].record.suite.digest:
        raise ConfigError(
            f"{runs[0].id} was not run on the `dataset` that is given ({runs[0].record.suite} "
            f"against {given}). Leave it out, or give a system to run on it."
        )


def _finish_plan(
    plan: RunPlan, policy_spec: Any, baseline: Side | None, resume: str | None, folder: StorePath
) -> RunPlan:
    policy: Policy | None = None
    if policy_spec is not None:
        policy = preflight.policy_for(plan, policy_spec, baseline)
    if resume is not None:
        plan = resume_plan(replace(plan, policy=policy), Store(folder, create=True).find(resume))
        policy = plan.policy
    elif policy is None:
        return preflight.with_inherited_policy(plan, baseline)
    return preflight.with_policy(plan, policy, comparing=baseline is not None)


def settings_from(options: Mapping[str, Any]) -> Settings:
    """None stands for an option's default, so that no signature needs a mutable one."""
    return Settings(**{key: value for key, value in options.items() if value is not None})


def _system(spec: Any, name: str) -> System | None:
    if spec is None:
        return None
    with located(name):
        return build_system(spec)


def _stored(spec: Any, store: StorePath) -> StoredRun | None:
    if isinstance(spec, Run):
        return assessment_of(spec).run
    return find_run(spec, store) if names_a_run(spec) else None


def _source(dataset: Any, store: StorePath) -> CaseSource:
    if isinstance(dataset, Run):
        return _in_a_store(assessment_of(dataset).run, store)
    return as_suite(dataset)


def _in_a_store(run: StoredRun, store: StorePath) -> StoredRun:
    """An exported run is kept in the store once another run rests on it."""
    return bring_into(Store(store, create=True), run) if run.store.is_temporary else run


def _folder_for(
    sources: Sequence[CaseSource], given: StorePath, near: Sequence[Side] = ()
) -> StorePath:
    """The store for new runs. One that is made from a stored run goes beside that."""
    for source in sources:
        if isinstance(source, StoredRun):
            if given is not None and store_folder(given) != source.store.folder:
                raise ConfigError(f"{source.id} is in another store. Leave out `store`.")
            given = source.store.folder
    for side in near:
        if given is None and isinstance(side, StoredRun) and not side.store.is_temporary:
            given = side.store.folder
    return given
