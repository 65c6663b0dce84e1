"""Planning a run, which refuses what can be known to be wrong before the first case.

Two things need more than the arguments. `resume` checks whether a stored run can be resumed, and
`execution` whether an executor starts. Both do so before anything is stored or spent.
"""

import secrets
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from pydantic import BaseModel

from oloproof_core.analysis.measures import CORRECTED, measures
from oloproof_core.contracts.case import CaseContext
from oloproof_core.contracts.data import digest, printable
from oloproof_core.contracts.evaluator import Evaluator
from oloproof_core.contracts.executor import Executor
from oloproof_core.contracts.options import located
from oloproof_core.contracts.records import RECORDING, EvaluatorInfo, RunRecord, SystemInfo
from oloproof_core.contracts.system import System
from oloproof_core.errors import ConfigError
from oloproof_core.extensions import registry
from oloproof_core.extensions.artifacts import artifact_kind
from oloproof_core.extensions.specs import build, build_evaluator
from oloproof_core.gate.compiler import check_policy
from oloproof_core.gate.early_stop import check_can_stop_early
from oloproof_core.gate.metadata import check_slice
from oloproof_core.gate.policy import Policy
from oloproof_core.inputs.dataset import Suite
from oloproof_core.inputs.reader import RowFilters
from oloproof_core.running.options import RunOptions, slots
from oloproof_core.running.system_options import system_code, system_options
from oloproof_core.running.tags import checked_tags, git_tags
from oloproof_core.store.rows import CaseColumn, SuiteRow, is_malformed, read_json
from oloproof_core.store.stored_run import StoredRun

CaseSource = Suite | StoredRun


@dataclass(frozen=True)
class RunPlan:
    """A run that is ready to start. With no system, the source's outputs are judged."""

    record: RunRecord
    source: CaseSource
    system: System | None
    evaluators: Sequence[Evaluator]
    executor: Executor | None
    options: RunOptions
    filters: RowFilters
    chosen: frozenset[str] | None = None
    """The ids of the only cases to run, if some were chosen."""
    resuming: bool = False
    is_baseline: bool = False
    kept_criteria: Sequence[str] = ()
    """Those whose judgments are taken over from the source, as they were made alike."""

    def changed(self, **fields: Any) -> "RunPlan":
        """With these fields of its record changed."""
        return replace(self, record=self.record.changed(**fields))

    def keeping(self, criteria: Collection[str]) -> "RunPlan":
        """With the source's judgments on those of these criteria that it does not judge anew."""
        if self.system or not isinstance(self.source, StoredRun):
            return self
        earlier = self.source.record
        names = set(criteria) - self.record.criteria.keys()
        kept = [info for info in earlier.evaluators if info.criterion in names]
        doubts = [doubt for doubt in earlier.doubts if doubt.criterion in names]
        plan = replace(
            self, kept_criteria=[*self.kept_criteria, *(info.criterion for info in kept)]
        )
        return plan.changed(
            evaluators=(*kept, *self.record.evaluators), doubts=(*self.record.doubts, *doubts)
        )


Side = RunPlan | StoredRun
"""A run that is planned, or one that has been made."""


def prepare_evaluators(specs: Any, options: RunOptions) -> list[Evaluator]:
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
            _check_properties(evaluator)
            if CORRECTED in evaluator.scale.categories:
                raise ConfigError(
                    f'"{CORRECTED}" names a metric. Call the category something else.'
                )
            ready[evaluator.criterion] = evaluator.prepare(options["judge_defaults"] or {})
    return list(ready.values())


def _check_properties(evaluator: Evaluator) -> None:
    """Python reads the base's property before a subclass's field of the same name."""
    for name in ("scale", "requires", "uses_model"):
        if name in type(evaluator).model_fields:
            raise ConfigError(f'"{name}" would be ignored as a field. Make it a @property.')


def plan_run(
    system: System | None, source: CaseSource, evaluators: Sequence[Evaluator], options: RunOptions
) -> RunPlan:
    """A plan that still lacks its policy. Raises ConfigError if its parts do not fit."""
    record = _describe(system, source, evaluators, options)
    executor = None
    if system is not None and options["executor"] not in (None, "local"):
        with located("executor"):
            executor = build("executors", Executor, options["executor"])
    for key in options["slices"]:
        check_slice(key, metadata_in(source))
    _check_artifacts(record.system, evaluators, live=system is not None)
    if system is not None:
        _check_inputs(system, source, record)
    for evaluator in evaluators:
        with located(f'evaluator "{evaluator.criterion}"'):
            evaluator.check_run(system, _contexts(source, with_outputs=system is None))
    return RunPlan(record, source, system, evaluators, executor, options, _filters(source, system))


def _contexts(source: CaseSource, with_outputs: bool) -> Iterator[CaseContext]:
    if isinstance(source, StoredRun):
        whole = (case for case in source.cases() if not case.malformed)
        yield from (case.context() if with_outputs else case.unanswered() for case in whole)
    else:
        yield from (c if with_outputs else replace(c, output=None, artifacts={}) for c in source)


def _filters(source: CaseSource, system: System | None) -> RowFilters:
    """What was taken out of cases that came filtered is not known."""
    if isinstance(source, Suite):
        names, own = source.filtered_earlier, source.filters
    else:
        names, own = source.record.suite.filters, RowFilters()
    lacking = [name for name in names if name not in own.by_name]
    if system and lacking:
        raise ConfigError(
            f"the cases were read with `{lacking[0]}`, which new answers need too. Give their "
            f"dataset again, or `load_dataset(cases, {lacking[0]}=...)`."
        )
    if system or not names:
        return own
    return RowFilters(
        {name: registry.load("row_filters", name).model_construct() for name in names}
    )


def check_policy_for(side: Side, policy: Policy, baseline: Side | None) -> None:
    """Raise ConfigError unless the policy can decide on this run and baseline."""
    sources = [source_of(each) for each in (side, baseline) if each is not None]

    def metadata() -> Iterator[dict[str, Any]]:
        return chain.from_iterable(map(metadata_in, sources))

    check_policy(policy, side.record, metadata, baseline.record if baseline else None)


def with_policy(plan: RunPlan, policy: Policy | None, comparing: bool) -> RunPlan:
    """The finished plan. It refuses a statistical method that is absent or unfit."""
    if plan.options["early_stop"]:
        check_can_stop_early(policy, plan.record)
    analysis = (policy or Policy()).analysis(plan.record)
    methods: list[object] = []
    for info in plan.record.evaluators:
        for measure in measures(info, plan.record.repeats):
            methods.append(analysis.method(measure, paired=False).method)
            methods.append(analysis.method(measure, paired=comparing).method)
    plugins = registry.versions_of(_modules(plan, methods))
    stored = policy.as_stored() if policy else None
    return plan.changed(policy=stored, plugins=plugins)


def source_of(side: Side) -> CaseSource:
    return side.source if isinstance(side, RunPlan) else side


def rows_in(source: CaseSource) -> Iterator[SuiteRow | CaseColumn]:
    """Each case, with its id, its group and its data."""
    return source.rows() if isinstance(source, Suite) else source.case_data()


def metadata_in(source: CaseSource) -> Iterator[dict[str, Any]]:
    for row in rows_in(source):
        yield read_json(row.data or "")["metadata"]


def _describe(
    system: System | None, source: CaseSource, evaluators: Sequence[Evaluator], options: RunOptions
) -> RunRecord:
    if isinstance(source, StoredRun):
        _check_reusable(source.record, options)
    record = RunRecord(
        id=f"run_{secrets.token_hex(6)}",
        system=_describe_system(system, source, options),
        suite=source.record.suite if isinstance(source, StoredRun) else source.info(),
        evaluators=tuple(EvaluatorInfo.of(evaluator) for evaluator in evaluators),
        repeats=options["repeats"],
        slices=tuple(options["slices"]),
        early_stop_seed=options["seed"] if options["early_stop"] else None,
        tags=checked_tags(options["tags"] or {}),
    )
    if system is None and isinstance(source, StoredRun):
        return _judging_again(record, source.record)
    recorded = source.measurements_checksum if isinstance(source, Suite) and not system else 0
    prices = {model: price.model_dump() for model, price in (options["prices"] or {}).items()}
    # Traffic is of no commit, and `tag:branch=main` must not find it.
    tags = record.tags if record.suite.is_part else git_tags() | record.tags
    priced = tuple(map(digest, prices.items()))
    record = record.changed(tags=tags, measured_by=digest([recorded, prices]), priced=priced)
    if system is None:
        return record
    return record.changed(
        system_options=system_options(system),
        system_code=system_code(system),
        concurrency=slots(options).system,
    )


def _check_reusable(source: RunRecord, options: RunOptions) -> None:
    if options["early_stop"] or source.stopped_after:
        raise ConfigError(
            f"the cases of {source.id} cannot be used again where either run stops early. "
            "Start a new run on the dataset."
        )
    if not source.has_text:
        raise ConfigError(
            f"{source.imported_from} was exported without its text, so its cases cannot be run or "
            "judged again. Give the dataset."
        )


def _judging_again(record: RunRecord, earlier: RunRecord) -> RunRecord:
    """The outputs are the same, so whatever cast doubt on them still does."""
    rerun = earlier.usage.get("errors_rerun")
    return record.changed(
        judged_from=earlier.id,
        answered=earlier.answered or earlier.created,
        baseline_id=earlier.baseline_id,
        doubts=tuple(doubt for doubt in earlier.doubts if doubt.criterion is None),
        repeats=earlier.repeats,
        concurrency=earlier.concurrency,
        early_stop_seed=earlier.early_stop_seed,
        n_candidates=earlier.n_candidates,
        usage={"errors_rerun": rerun} if rerun else {},
        tags=earlier.tags | record.tags,
    )


def _describe_system(system: System | None, source: CaseSource, options: RunOptions) -> SystemInfo:
    if system is not None:
        name, version = printable(system.name), printable(system.version)
        return SystemInfo(name=name, version=version, records=system.records)
    if isinstance(source, StoredRun):
        return source.record.system
    if not source.has_recordings and not source.is_part:
        raise ConfigError(f'{source.source} has no recorded "output" to judge. Give a system.')
    if options["repeats"] > 1:
        raise ConfigError("repeats needs a system: a recording is the same every time.")
    records = tuple(sorted(source.artifact_kinds))
    return SystemInfo(name=RECORDING[0], version=RECORDING[1], records=records)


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
    for row in rows_in(source):
        if row.data and not is_malformed(row.data):
            with located(f'{record.suite.source}, case "{row.id}"'):
                system.check_input(read_json(row.data)["input"])


def _modules(plan: RunPlan, methods: list[object]) -> set[str]:
    """The modules of all that the run uses, to record which plugins those are."""
    classes = [type(method) for method in methods]
    waiting: list[Any] = [each for each in (plan.system, plan.executor, *plan.evaluators) if each]
    while waiting:
        extension = waiting.pop()
        classes.append(type(extension))
        # An extension may hold others, as a judge holds its provider.
        waiting += [value for value in vars(extension).values() if isinstance(value, BaseModel)]
    if plan.system is not None:
        classes += [artifact_kind(kind) for kind in plan.system.records]
    packages = {cls.__module__ for cls in classes}
    if isinstance(plan.source, Suite):
        packages.add(plan.source.reader_module)
    return packages
