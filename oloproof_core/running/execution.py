"""Carrying out a planned run: storing its cases, doing the work, and recording how it ended."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from oloproof_core.contracts.data import printable
from oloproof_core.contracts.records import RunRecord, Status
from oloproof_core.contracts.secrets import hide_keys
from oloproof_core.errors import FatalError, StoreError, describe
from oloproof_core.gate.stopping import EarlyStop
from oloproof_core.running.pipeline import Decided, Pipeline
from oloproof_core.running.preflight import RunPlan
from oloproof_core.running.pricing import priced
from oloproof_core.running.producers import producer
from oloproof_core.running.progress import progress_bar
from oloproof_core.running.rivals import with_rivals
from oloproof_core.running.session import Session
from oloproof_core.running.threads import if_abandoned
from oloproof_core.store.locks import claim
from oloproof_core.store.store import Store
from oloproof_core.store.stored_run import StoredRun
from oloproof_core.store.writer import Writer

log = logging.getLogger("oloproof")


async def execute(
    plan: RunPlan,
    store: Store,
    baseline: StoredRun | None = None,
    used_before: Counter[str] | None = None,
    stop: FatalError | None = None,
) -> StoredRun:
    """Do whatever the plan's cases still lack. A run that has to stop is given as unfinished.

    In a comparison, `used_before` is what its earlier runs used. If one of them had to `stop`,
    this one is only stored, ready to be resumed.
    """
    record = plan.record
    run = StoredRun(store, record)
    watcher = EarlyStop(plan.policy, run) if plan.policy and plan.settings.early_stop else None
    session = Session(plan.settings, notes=dict.fromkeys(record.notes), stop=stop)
    session.used_before.update(used_before)
    logbook = _Logbook(record, session, plan.is_baseline)
    executor = None if stop else plan.executor

    # An executor that cannot start refuses the run, so it comes before anything is stored.
    async with session.active(), producer(session, plan.system, executor) as produce:
        with ExitStack() as stack:
            stack.enter_context(claim(store, record.id))
            if not plan.resuming:
                _store_cases(plan, store)
            session.writer = stack.enter_context(logbook.writing(store))
            total = record.suite.n_cases * record.repeats
            advance = stack.enter_context(progress_bar(record.system.name, total))
            if_abandoned(stack.close)

            pipeline = Pipeline(session, session.writer, plan.evaluators, advance, watcher)
            cases = run.cases()
            if baseline and any(info.pairwise for info in record.evaluators):
                cases = with_rivals(run, baseline, session.writer)
            await pipeline.run(cases, produce)

            if session.stop is None:
                logbook.finish(stopped_after=None)
            elif watcher and isinstance(session.stop, Decided):
                logbook.finish(stopped_after=watcher.seen)
            elif not isinstance(session.stop, FatalError):
                raise session.stop
            await session.close()  # Before the record is written, as closing may add a note.
    return store.run(record.id)


def _store_cases(plan: RunPlan, store: Store) -> None:
    keep_outputs = plan.system is None
    if isinstance(plan.source, StoredRun):
        store.copy_run(plan.record, plan.source.id, keep_outputs, plan.kept_criteria)
    else:
        rows = plan.source.rows(plan.record.early_stop_seed)
        if keep_outputs:
            rows = (row._replace(measurements=priced(row.measurements)) for row in rows)
        store.add_run(plan.record, rows, keep_outputs)


class _Logbook:
    """Keeps a run's record up to date: what it has used, and how it ended."""

    def __init__(self, record: RunRecord, session: Session, is_baseline: bool) -> None:
        self._record = record
        self._is_baseline = is_baseline
        self._session = session

    def current(self) -> RunRecord:
        # The writer's thread calls this, so the session's counters are copied in one step.
        usage = Counter(self._record.usage) + Counter(dict(self._session.usage))
        return self._record.changed(usage=dict(usage), notes=tuple(self._session.notes))

    def finish(self, stopped_after: int | None) -> None:
        self._record = self._record.changed(status=Status.FINISHED, stopped_after=stopped_after)

    def _break_off(self, reason: Exception | None) -> None:
        stop = reason if isinstance(reason, FatalError) else FatalError("it was interrupted.")
        self._session.stop = stop
        why = printable(hide_keys(describe(stop)))
        self._record = self._record.changed(status=Status.UNFINISHED, stop_reason=why)

    @contextmanager
    def writing(self, store: Store) -> Iterator[Writer]:
        """Stream results to the store. If the run ends unfinished, say why and how to go on."""
        try:
            with Writer(store, self.current) as writer:
                try:
                    yield writer
                except Exception as error:
                    self._session.stop = FatalError(describe(error))
                    raise
                finally:
                    if self._record.status is not Status.FINISHED:
                        self._break_off(self._session.stop)
        except StoreError:
            self._break_off(FatalError("its results could not be stored."))
            raise
        finally:
            if self._record.stop_reason and self._is_baseline:  # Its candidate says how to go on.
                why = self._record.stop_reason.rstrip(".")
                log.warning("the baseline %s did not finish: %s.", self._record.id, why)
            elif self._record.stop_reason:
                log.warning(
                    "%(id)s did not finish: %(why)s. Finished work is kept. Go on with "
                    '`--resume %(id)s`, or in Python evaluate(..., resume="%(id)s").',
                    {"id": self._record.id, "why": self._record.stop_reason.rstrip(".")},
                )
