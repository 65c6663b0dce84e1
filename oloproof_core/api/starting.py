"""From the arguments of `evaluate` and its kin to planned work.

Each `start_` function raises ConfigError at once, or gives the coroutine that does the work.
"""

from collections.abc import Coroutine
from typing import Any

from oloproof_core.api.comparison import Comparison
from oloproof_core.api.run import Run, assessment_of
from oloproof_core.contracts.options import located
from oloproof_core.contracts.system import System
from oloproof_core.errors import ConfigError
from oloproof_core.extensions.building import build_system
from oloproof_core.gate.comparable import check_comparable
from oloproof_core.gate.policy import load_policy
from oloproof_core.gate.slices import check_slice
from oloproof_core.inputs.loading import as_suite
from oloproof_core.running.execution import execute
from oloproof_core.running.preflight import (
    CaseSource,
    RunPlan,
    cases_of,
    plan_run,
    prepare_evaluators,
)
from oloproof_core.running.resume import resume_plan
from oloproof_core.running.settings import Settings
from oloproof_core.store.store import Store, StorePath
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
    ready = None if system is None else _system(system, "system")
    source = _source(dataset, settings)
    plan = plan_run(ready, source, prepare_evaluators(evaluators, settings), policy, settings)
    opened = _store_for(source, store)
    if resume is not None:
        plan = resume_plan(plan, opened.find(resume))

    async def work() -> Run:
        return Run(await execute(plan, opened), plan.policy)

    return work()


def start_comparison(
    candidate: Any,
    baseline: Any,
    dataset: Any,
    evaluators: Any,
    policy: Any,
    store: StorePath,
    **options: Any,
) -> Coroutine[Any, Any, Comparison]:
    settings = settings_from(options)
    if settings.early_stop:
        raise ConfigError("early_stop is for a single run. Leave it out of a comparison.")
    specs = {"candidate": candidate, "baseline": baseline}
    sides: dict[str, StoredRun | RunPlan] = {}
    for name, spec in specs.items():
        if isinstance(spec, Run):
            sides[name] = assessment_of(spec).run
        elif isinstance(spec, str) and ":" not in spec:
            sides[name] = Store(store).find(spec)
    stored = next((side for side in sides.values() if isinstance(side, StoredRun)), None)
    if len(sides) < 2:
        if dataset is None and stored is None:
            raise ConfigError("give a dataset, or a stored run as one side.")
        source = _source(stored if dataset is None else dataset, settings)
        ready = prepare_evaluators(evaluators, settings)
        for name in specs.keys() - sides.keys():
            system = _system(specs[name], name)
            sides[name] = plan_run(system, source, ready, policy, settings, comparing=True)
    new, old = sides["candidate"].record, sides["baseline"].record
    check_comparable(new, old)
    if policy is not None:
        policy = load_policy(policy, new.evaluators, min(new.repeats, old.repeats), comparing=True)
    folder = stored.store.folder if stored and store is None else store

    async def finish(side: StoredRun | RunPlan) -> Run:
        if isinstance(side, StoredRun):
            return Run(side)
        return Run(await execute(side, _store_for(side.source, folder)), side.policy)

    async def work() -> Comparison:
        finished_baseline = await finish(sides["baseline"])
        return Comparison(await finish(sides["candidate"]), finished_baseline, policy)

    return work()


def settings_from(options: dict[str, Any]) -> Settings:
    """None stands for an option's default, so that no signature needs a mutable one."""
    return Settings(**{key: value for key, value in options.items() if value is not None})


def _system(spec: Any, name: str) -> System:
    with located(name):
        return build_system(spec)


def _source(dataset: Any, settings: Settings) -> CaseSource:
    if isinstance(dataset, Run):
        dataset = assessment_of(dataset).run
    source = dataset if isinstance(dataset, StoredRun) else as_suite(dataset)
    for key in settings.slices:
        check_slice(key, cases_of(source))
    return source


def _store_for(source: CaseSource, folder: StorePath) -> Store:
    """A run that is made from another goes into the same store."""
    if not isinstance(source, StoredRun):
        return Store(folder, create=True)
    if folder is not None and Store(folder, create=True).folder != source.store.folder:
        raise ConfigError(f"{source.id} is in another store. Leave out `store`.")
    return Store(source.store.folder)
