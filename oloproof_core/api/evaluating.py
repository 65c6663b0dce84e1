"""`evaluate`, `evaluate_comparison` and their async forms."""

from collections.abc import Coroutine, Mapping, Sequence
from typing import Any, TypedDict, Unpack

from oloproof_core.api.comparison import Comparison, check_comparable
from oloproof_core.api.job import Job, prepare_evaluators
from oloproof_core.api.run import Run, load_run
from oloproof_core.api.slices import check_slice
from oloproof_core.contracts.options import located
from oloproof_core.contracts.system import System
from oloproof_core.errors import ConfigError
from oloproof_core.extensions.building import build_system
from oloproof_core.gate.policy import load_policy
from oloproof_core.inputs.dataset import Dataset
from oloproof_core.inputs.loading import as_dataset
from oloproof_core.running.settings import Settings
from oloproof_core.running.threads import run_blocking
from oloproof_core.store.store import StorePath


class RunOptions(TypedDict, total=False):
    """`Settings` describes each of these."""

    concurrency: int | Mapping[str, int]
    timeout: float | None
    repeats: int
    retries: int
    executor: Any
    judge_defaults: Mapping[str, Any]
    cache: bool
    max_judge_calls: int | None
    max_judge_tokens: int | None
    early_stop: bool
    seed: int
    slices: Sequence[str]


def _system(spec: Any, name: str = "system") -> System:
    with located(name):
        return build_system(spec)


def _source(dataset: Any, settings: Settings) -> Dataset | Run:
    source = dataset if isinstance(dataset, Run) else as_dataset(dataset)
    for key in settings.slices:
        check_slice(key, source.iter_cases() if isinstance(source, Run) else source)
    return source


def _start(
    system: Any,
    dataset: Any,
    evaluators: Any,
    policy: Any,
    resume: str | None,
    store: StorePath,
    options: RunOptions,
) -> Coroutine[Any, Any, Run]:
    """Check everything, in the caller's thread, and give the coroutine that does the work."""
    settings = Settings(**options)
    ready = None if system is None else _system(system)
    job = Job(
        ready,
        _source(dataset, settings),
        prepare_evaluators(evaluators, settings),
        policy,
        settings,
    )
    opened = job.open_store(store)
    if resume is not None:
        job.resume(opened.find(resume))
    return job.run(opened, resuming=resume is not None)


def evaluate(
    *,
    system: Any = None,
    dataset: Any,
    evaluators: Sequence[Any],
    policy: Any = None,
    resume: str | None = None,
    store: StorePath = None,
    **options: Unpack[RunOptions],
) -> Run:
    """Run a system on a dataset, judge each case, store it all, and gate it by `policy`.

    `dataset` is a path, a list of rows, the result of `load_dataset`, or a stored run. With no
    `system`, its recorded outputs are judged. If the run has to stop, as on a refused key, it
    is returned as unfinished, with exit code 5 and its `stop_reason`.
    """
    return run_blocking(_start(system, dataset, evaluators, policy, resume, store, options))


async def aevaluate(
    *,
    system: Any = None,
    dataset: Any,
    evaluators: Sequence[Any],
    policy: Any = None,
    resume: str | None = None,
    store: StorePath = None,
    **options: Unpack[RunOptions],
) -> Run:
    """As `evaluate`, on the caller's event loop."""
    return await _start(system, dataset, evaluators, policy, resume, store, options)


def _start_comparison(
    sides: dict[str, Any],
    dataset: Any,
    evaluators: Any,
    policy: Any,
    store: StorePath,
    options: RunOptions,
) -> Coroutine[Any, Any, Comparison]:
    settings = Settings(**options)
    if settings.early_stop:
        raise ConfigError("early_stop is for a single run. Leave it out of a comparison.")
    work: dict[str, Run | Job] = {}
    for name, side in sides.items():
        if isinstance(side, Run) or (isinstance(side, str) and ":" not in side):
            work[name] = side if isinstance(side, Run) else load_run(side, store=store)
    stored = next((run for run in work.values() if isinstance(run, Run)), None)
    if len(work) < 2:
        if dataset is None and stored is None:
            raise ConfigError("give a dataset, or a stored run as one side.")
        source = _source(stored if dataset is None else dataset, settings)
        ready = prepare_evaluators(evaluators, settings)
        for name in sides.keys() - work.keys():
            work[name] = Job(_system(sides[name], name), source, ready, policy, settings, True)
    new, old = (w._record if isinstance(w, Run) else w.record for w in map(work.__getitem__, sides))
    check_comparable(new, old)
    if policy is not None:
        policy = load_policy(policy, new.evaluators, min(new.repeats, old.repeats), comparing=True)
    folder = stored._store.folder if stored and store is None else store

    async def finish(side: Run | Job) -> Run:
        return side if isinstance(side, Run) else await side.run(side.open_store(folder))

    async def compare() -> Comparison:
        baseline = await finish(work["baseline"])
        return Comparison(await finish(work["candidate"]), baseline, policy)

    return compare()


def evaluate_comparison(
    *,
    candidate: Any,
    baseline: Any,
    dataset: Any = None,
    evaluators: Sequence[Any] = (),
    policy: Any = None,
    store: StorePath = None,
    **options: Unpack[RunOptions],
) -> Comparison:
    """Run two systems on the same cases, and gate the candidate against the baseline.

    Either side may be a stored run, or its id, in place of a system. Its cases then serve as
    the dataset if none is given.
    """
    sides = {"candidate": candidate, "baseline": baseline}
    return run_blocking(_start_comparison(sides, dataset, evaluators, policy, store, options))


async def aevaluate_comparison(
    *,
    candidate: Any,
    baseline: Any,
    dataset: Any = None,
    evaluators: Sequence[Any] = (),
    policy: Any = None,
    store: StorePath = None,
    **options: Unpack[RunOptions],
) -> Comparison:
    """As `evaluate_comparison`, on the caller's event loop."""
    sides = {"candidate": candidate, "baseline": baseline}
    return await _start_comparison(sides, dataset, evaluators, policy, store, options)
