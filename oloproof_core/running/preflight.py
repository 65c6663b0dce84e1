"""Planning a run, which refuses all that can be known to be wrong before the first case.

Three things can be checked only once the store is open, and `resume` and `execution` check those:
whether a stored run can be resumed, whether an executor starts, and whether the run can stop early.
"""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from oloproof_core.analysis.measures import CORRECTED, measures
from oloproof_core.contracts.case import CaseContext
from oloproof_core.contracts.data import printable
from oloproof_core.contracts.evaluator import Evaluator
from oloproof_core.contracts.executor import Executor
from oloproof_core.contracts.options import located
from oloproof_core.contracts.records import EvaluatorInfo, RunRecord, SystemInfo
from oloproof_core.contracts.system import System
from oloproof_core.errors import ConfigError
from oloproof_core.extensions import registry
from oloproof_core.extensions.artifacts import artifact_kind
from oloproof_core.extensions.building import build, build_evaluator
from oloproof_core.gate.assessment import analysis_for
from oloproof_core.gate.policy import Policy, load_policy
from oloproof_core.inputs.dataset import Suite
from oloproof_core.running.settings import Settings
from oloproof_core.running.system_options import system_options
from oloproof_core.store.stored_run import StoredRun

CaseSource = Suite | StoredRun


@dataclass(frozen=True)
class RunPlan:
    """A run that is ready to start. With no system, the source's outputs are judged."""

    record: RunRecord
    source: CaseSource
    system: System | None
    evaluators: Sequence[Evaluator]
    policy: Policy | None
    executor: Executor | None
    settings: Settings
    resuming: bool = False


def prepare_evaluators(specs: Any, settings: Settings) -> list[Evaluator]:
    """Build and prepare each evaluator, from a list or from a single one."""
    if not specs:
        raise ConfigError("evaluators: give at least one, such as {type: exact_match}.")
    ready: dict[str, Evaluator] = {}
    for number, spec in enumerate(specs if isinstance(specs, list | tuple) else [specs], 1):
        with located(f"evaluator {number}"):
            evaluator = build_evaluator(spec)
        with located(f'evaluator "{evaluator.criterion}"'):
            if evaluator.criterion in ready:
                raise ConfigError("two evaluators have this criterion. Give each its own.")
            if CORRECTED in evaluator.scale.categories:
                raise ConfigError(
                    f'"{CORRECTED}" names a metric. Call the category something else.'
                )
            ready[evaluator.criterion] = evaluator.prepare(settings.judge_defaults)
    return list(ready.values())


def plan_run(
    system: System | None,
    source: CaseSource,
    evaluators: Sequence[Evaluator],
    policy_spec: Any,
    settings: Settings,
    comparing: bool = False,
) -> RunPlan:
    """Raises ConfigError for anything that would go wrong and can be known now."""
    record = _describe(system, source, evaluators, settings)
    policy = None
    if policy_spec is not None:
        policy = load_policy(policy_spec, record.evaluators, record.repeats, comparing)
    elif system is None and isinstance(source, StoredRun) and source.record.policy:
        record, policy = _inherited_policy(record, source.record, comparing)
    if policy is not None:
        record = record.changed(policy=policy.model_dump(mode="json", exclude_unset=True))

    executor = None
    if settings.executor not in (None, "local"):
        with located("executor"):
            executor = build("executors", Executor, settings.executor)

    _check_artifacts(record.system, evaluators, live=system is not None)
    if system is not None:
        _check_inputs(system, source, record)

    methods = _find_methods(record, policy or Policy(), comparing)
    packages = _packages([system, executor, *evaluators], methods, system, source)
    record = record.changed(plugins=registry.versions_of(packages))
    return RunPlan(record, source, system, evaluators, policy, executor, settings)


def cases_of(source: CaseSource) -> Iterator[CaseContext]:
    """The cases that could be read."""
    if isinstance(source, Suite):
        return iter(source)
    return (case.context() for case in source.cases() if not case.malformed)


def _describe(
    system: System | None, source: CaseSource, evaluators: Sequence[Evaluator], settings: Settings
) -> RunRecord:
    if isinstance(source, StoredRun) and (settings.early_stop or source.record.stopped_after):
        raise ConfigError(
            f"the cases of {source.id} cannot be used again where either run stops early. "
            "Start a new run on the dataset."
        )
    record = RunRecord(
        id=f"run_{secrets.token_hex(6)}",
        system=_describe_system(system, source, settings),
        suite=source.record.suite if isinstance(source, StoredRun) else source.info(),
        evaluators=tuple(EvaluatorInfo.of(evaluator) for evaluator in evaluators),
        repeats=settings.repeats,
        slices=settings.slices,
        early_stop_seed=settings.seed if settings.early_stop else None,
    )
    if system is not None:
        options = system_options(system)
        return record.changed(system_options=options, concurrency=settings.slots.system)
    if isinstance(source, StoredRun):
        return _judging_again(record, source.record)
    return record


def _judging_again(record: RunRecord, earlier: RunRecord) -> RunRecord:
    """The same outputs, so whatever cast doubt on them still does."""
    rerun = earlier.usage.get("errors_rerun")
    return record.changed(
        judged_from=earlier.id,
        repeats=earlier.repeats,
        concurrency=earlier.concurrency,
        early_stop_seed=earlier.early_stop_seed,
        usage={"errors_rerun": rerun} if rerun else {},
    )


def _inherited_policy(
    record: RunRecord, earlier: RunRecord, comparing: bool
) -> tuple[RunRecord, Policy | None]:
    """Outputs that are judged again keep their policy, if it can still decide on them."""
    try:
        return record, load_policy(earlier.policy, record.evaluators, record.repeats, comparing)
    except ConfigError as error:
        note = f"nothing is decided, as the policy of {earlier.id} does not fit: {error}"
        return record.changed(notes=(note,)), None


def _describe_system(system: System | None, source: CaseSource, settings: Settings) -> SystemInfo:
    if system is not None:
        name, version = printable(system.name), printable(system.version)
        return SystemInfo(name=name, version=version, records=system.records)
    if isinstance(source, StoredRun):
        return source.record.system
    if not source.has_recordings:
        raise ConfigError(f'{source.source} has no recorded "output" to judge. Give a system.')
    if settings.repeats > 1:
        raise ConfigError("repeats needs a system: a recording is the same every time.")
    records = tuple(sorted(source.artifact_kinds))
    return SystemInfo(name="recording", version="as read", records=records)


def _check_artifacts(system: SystemInfo, evaluators: Sequence[Evaluator], live: bool) -> None:
    """Every kind that the system records is known, and every kind that is read is recorded."""
    if live:
        for kind in system.records:
            with located(f'system "{system.name}", records'):
                artifact_kind(kind)
    for evaluator in evaluators:
        for kind in evaluator.requires:
            if kind in system.records:
                continue
            advice = "Read a log with a `format` that gives one, such as chat."
            if live:
                advice = (
                    f'Have it record one, and say so with records=("{kind}",); or use a system '
                    'that does, such as {scripted: "app:chat"} for a conversation.'
                )
            raise ConfigError(
                f'evaluator "{evaluator.criterion}" reads {kind}, which "{system.name}" '
                f"does not record. {advice}"
            )


def _check_inputs(system: System, source: CaseSource, record: RunRecord) -> None:
    if type(system).check_input is System.check_input:  # Spare a pass over every case.
        return
    for case in cases_of(source):
        with located(f'{record.suite.source}, case "{case.id}"'):
            system.check_input(case.input)


def _find_methods(record: RunRecord, policy: Policy, comparing: bool) -> list[object]:
    """The statistical methods that the run will need. One that is absent or unfit is refused."""
    analysis = analysis_for(record, policy)
    methods: list[object] = []
    for info in record.evaluators:
        for measure in measures(info, record.repeats):
            methods.append(analysis.method(measure, paired=False).method)
            if comparing:
                methods.append(analysis.method(measure, paired=True).method)
    return methods


def _packages(
    extensions: list[Any], methods: list[object], system: System | None, source: CaseSource
) -> set[str]:
    """The top-level packages of all that the run uses, to record which plugins those are."""
    classes = [type(method) for method in methods]
    waiting = [extension for extension in extensions if extension is not None]
    while waiting:
        extension = waiting.pop()
        classes.append(type(extension))
        # An extension may hold others, as a judge holds its provider.
        waiting += [value for value in vars(extension).values() if isinstance(value, BaseModel)]
    if system is not None:
        classes += [artifact_kind(kind) for kind in system.records]
    packages = {cls.__module__.partition(".")[0] for cls in classes}
    if isinstance(source, Suite):
        packages.add(source.reader_package)
    return packages
