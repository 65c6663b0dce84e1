"""One run from start to end: first everything that can be refused, then the work."""

import logging
import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from oloproof_core.analysis.measures import CORRECTED, measures
from oloproof_core.api.assessing import analysis_for, judge_agreements
from oloproof_core.api.comparison import what_differs
from oloproof_core.api.progress import progress_bar
from oloproof_core.api.run import Run
from oloproof_core.contracts.data import printable
from oloproof_core.contracts.evaluator import Evaluator
from oloproof_core.contracts.executor import Executor
from oloproof_core.contracts.options import located
from oloproof_core.contracts.records import EvaluatorInfo, RunRecord, Status, SystemInfo
from oloproof_core.contracts.system import System
from oloproof_core.errors import ConfigError, FatalError, OloproofError, StoreError, describe
from oloproof_core.extensions import registry
from oloproof_core.extensions.artifacts import artifact_kind
from oloproof_core.extensions.building import build, build_evaluator
from oloproof_core.gate.policy import Policy, load_policy
from oloproof_core.gate.stopping import EarlyStop
from oloproof_core.inputs.dataset import Dataset
from oloproof_core.running.pipeline import Decided, Pipeline
from oloproof_core.running.producers import producer
from oloproof_core.running.session import Session
from oloproof_core.running.settings import Settings
from oloproof_core.running.threads import if_abandoned
from oloproof_core.store.store import Store, StorePath
from oloproof_core.store.writer import Writer

log = logging.getLogger("oloproof")
INTERRUPTED = "it was interrupted."


def prepare_evaluators(specs: Any, settings: Settings) -> list[Evaluator]:
    specs = specs if isinstance(specs, list | tuple) else [specs] if specs else []
    if not specs:
        raise ConfigError("evaluators: give at least one, such as {type: exact_match}.")
    ready: dict[str, Evaluator] = {}
    for number, spec in enumerate(specs, 1):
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


class Job:
    """Making one checks it. The cases come from a dataset, or from a stored run."""

    def __init__(
        self,
        system: System | None,
        source: Dataset | Run,
        evaluators: Sequence[Evaluator],
        policy: Any,
        settings: Settings,
        comparing: bool = False,
    ) -> None:
        self.system, self.source, self.evaluators = system, source, evaluators
        self.settings = settings
        self.record = self._describe()
        self.policy = None
        if policy is not None:
            self.policy = load_policy(
                policy, self.record.evaluators, self.record.repeats, comparing
            )
        self.executor = None
        if settings.executor not in (None, "local"):
            with located("executor"):
                self.executor = build("executors", Executor, settings.executor)
        self._check_artifacts()
        self._check_inputs()
        self._update(
            policy=self.policy and self.policy.model_dump(mode="json", exclude_unset=True),
            plugins=registry.versions_of(self._packages(comparing)),
        )

    def _update(self, **fields: Any) -> None:
        self.record = self.record.model_copy(update=fields)

    def _describe(self) -> RunRecord:
        system, source, settings = self.system, self.source, self.settings
        fields: dict[str, Any] = {
            "id": f"run_{secrets.token_hex(6)}",
            "suite": source.suite if isinstance(source, Run) else source._info(),
            "evaluators": [EvaluatorInfo.of(evaluator) for evaluator in self.evaluators],
            "repeats": settings.repeats,
            "slices": settings.slices,
            "early_stop_seed": settings.seed if settings.early_stop else None,
        }
        if isinstance(source, Run) and (settings.early_stop or source.stopped_early):
            raise ConfigError(
                f"the cases of {source.id} cannot be used again where either run stops early. "
                "Start a new run on the dataset."
            )
        if system:
            about = SystemInfo(
                name=printable(system.name),
                version=printable(system.version),
                records=system.records,
            )
            return RunRecord(**fields, system=about)
        if isinstance(source, Run):
            same = {"system": source.system, "repeats": source.repeats, "judged_from": source.id}
            return RunRecord(**fields | same)
        if not source._has_recordings:
            raise ConfigError(f'{source.source} has no recorded "output" to judge. Give a system.')
        if settings.repeats > 1:
            raise ConfigError("repeats needs a system: a recording is the same every time.")
        records = tuple(sorted(source._kinds))
        return RunRecord(
            **fields, system=SystemInfo(name="recording", version="as read", records=records)
        )

    def _check_artifacts(self) -> None:
        about = self.record.system
        for kind in about.records if self.system else ():
            with located(f'system "{about.name}", records'):
                artifact_kind(kind)
        for evaluator in self.evaluators:
            for kind in set(evaluator.requires) - set(about.records):
                fix = (
                    f'Have it record one, and say so with records=("{kind}",); or use a system '
                    'that does, such as {scripted: "app:chat"} for a conversation.'
                )
                if not self.system:
                    fix = "Read a log with a `format` that gives one, such as chat."
                raise ConfigError(
                    f'evaluator "{evaluator.criterion}" reads {kind}, which "{about.name}" '
                    f"does not record. {fix}"
                )

    def _check_inputs(self) -> None:
        system, source = self.system, self.source
        if system is None or type(system).check_input is System.check_input:
            return
        for case in source.iter_cases() if isinstance(source, Run) else source:
            with located(f'{self.record.suite.source}, case "{case.id}"'):
                system.check_input(case.input)

    def _packages(self, comparing: bool) -> Iterator[str]:
        """The packages of all that the run uses. Finding its methods also checks them."""
        used: list[Any] = [self.system, self.executor, *self.evaluators]
        for part in used:
            used += (
                [x for x in vars(part).values() if hasattr(x, "model_fields_set")] if part else []
            )
        policy = self.policy or Policy()
        analysis = analysis_for(self.record, policy)
        for info in self.record.evaluators:
            for measure in measures(info, self.record.repeats):
                used += [analysis.method(measure, paired).method for paired in {False, comparing}]
        yield from (type(part).__module__.partition(".")[0] for part in used)
        if self.system:
            kinds = map(artifact_kind, self.system.records)
            yield from (kind.__module__.partition(".")[0] for kind in kinds)
        if isinstance(self.source, Dataset):
            yield self.source._package

    def open_store(self, folder: StorePath) -> Store:
        if not isinstance(self.source, Run):
            return Store(folder, create=True)
        if folder is not None and Store(folder, create=True).folder != self.source._store.folder:
            raise ConfigError(f"{self.source.id} is in another store. Leave out `store`.")
        return self.source._store

    def resume(self, stored: RunRecord) -> None:
        """Take over a stored run, if it is the same work."""
        new = self.record
        problem = what_differs(new, stored)
        for name, now, then in (
            ("system", new.system, stored.system),
            ("number of repeats", new.repeats, stored.repeats),
            ("early_stop seed", new.early_stop_seed, stored.early_stop_seed),
        ):
            if str(now) != str(then):
                problem = f"the {name} was {then}, and is now {now}"
        if stored.stopped_after:
            problem = "it stopped early because its gate was decided"
        if problem:
            raise ConfigError(f"cannot resume {stored.id}: {problem}. Start a new run.")
        kept = ("id", "created", "usage", "notes", "judged_from")
        self._update(**{name: getattr(stored, name) for name in kept})
        if self.policy is None and stored.policy:
            self.policy = Policy(**stored.policy)
            self._update(policy=stored.policy)

    async def run(self, store: Store, resuming: bool = False) -> Run:
        watcher = self._watcher(store) if self.settings.early_stop else None
        session = Session(self.settings, notes=dict.fromkeys(self.record.notes))
        # An executor that cannot start refuses the run, so it comes before anything is stored.
        async with session.active(), producer(session, self.system, self.executor) as produce:
            with ExitStack() as stack:
                stack.enter_context(store.claim(self.record.id))
                if not resuming:
                    self._store_cases(store)
                elif not self.system:
                    self._check_recordings(store)
                session.writer = stack.enter_context(self._recording(store, session))
                total = self.record.suite.n_cases * self.record.repeats
                advance = stack.enter_context(progress_bar(self.record.system.name, total))
                if_abandoned(stack.close)
                pipeline = Pipeline(session, session.writer, self.evaluators, advance, watcher)
                await pipeline.run(store.cases(self.record), produce)
                if isinstance(session.stop, Decided | None):
                    decided = watcher.seen if watcher and session.stop else None
                    self._update(status=Status.FINISHED, stopped_after=decided)
                elif not isinstance(session.stop, FatalError):
                    raise session.stop
        return Run(store, store.run(self.record.id), self.policy)

    def _watcher(self, store: Store) -> EarlyStop:
        policy = self.policy or Policy()
        judges = judge_agreements(store, self.record, policy).items()
        untrusted = [name for name, found in judges if not (found and found.validated)]
        return EarlyStop(self.policy, self.record, untrusted * policy.require_validated_evaluators)

    def _store_cases(self, store: Store) -> None:
        if isinstance(self.source, Run):
            store.copy_run(self.record, self.source.id, outputs=not self.system)
        else:
            rows = self.source._rows(self.record.early_stop_seed)
            store.add_run(self.record, rows, outputs=not self.system)

    def _check_recordings(self, store: Store) -> None:
        """A suite's digest leaves out its outputs, so `resume` could not see them change."""

        def outputs(record: RunRecord) -> Iterator[tuple[str, str | None]]:
            return ((case.id, case.output) for case in store.cases(record))

        if isinstance(self.source, Run):
            given = outputs(self.source._record)
        else:
            given = ((row.id, row.recorded) for row in self.source._rows())
        if sum(map(hash, given)) != sum(map(hash, outputs(self.record))):
            raise ConfigError(
                f"cannot resume {self.record.id}: the recorded outputs differ. Start a new run."
            )

    @contextmanager
    def _recording(self, store: Store, session: Session) -> Iterator[Writer]:
        """Stream results to the store. If the run ends unfinished, say why and how to go on."""
        earlier = Counter(self.record.usage)

        def current() -> RunRecord:
            usage = earlier + Counter(dict(session.usage))
            return self.record.model_copy(
                update={"usage": dict(usage), "notes": tuple(session.notes)}
            )

        def unfinished(reason: OloproofError | None) -> None:
            session.stop = reason if isinstance(reason, FatalError) else FatalError(INTERRUPTED)
            self._update(status=Status.UNFINISHED, stop_reason=printable(describe(session.stop)))

        try:
            with Writer(store, current) as writer:
                try:
                    yield writer
                except Exception as error:
                    session.stop = FatalError(describe(error))
                    raise
                finally:
                    if self.record.status is not Status.FINISHED:
                        unfinished(session.stop)
        except StoreError:
            unfinished(FatalError("its results could not be stored."))
            raise
        finally:
            if reason := self.record.stop_reason:
                log.warning(
                    "%(id)s did not finish: %(why)s. Finished work is kept. Go on with "
                    '`--resume %(id)s`, or in Python evaluate(..., resume="%(id)s").',
                    {"id": self.record.id, "why": reason.rstrip(".")},
                )
