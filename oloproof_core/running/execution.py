"""Carrying out a planned run: storing its cases, doing the work, and recording how it ended."""

import logging
import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache

from oloproof_core.contracts.data import printable
from oloproof_core.contracts.records import RunRecord, Status
from oloproof_core.contracts.secrets import hide_keys
from oloproof_core.errors import FatalError, StoreError, count, describe
from oloproof_core.gate.early_stop import EarlyStop
from oloproof_core.running.baselines import with_baseline_outputs
from oloproof_core.running.costs import priced
from oloproof_core.running.pipeline import Decided, Pipeline
from oloproof_core.running.producers import producer
from oloproof_core.running.progress import progress_bar
from oloproof_core.running.run_plan import RunPlan
from oloproof_core.running.session import Ledger, Session
from oloproof_core.running.suspects import try_suspects_again
from oloproof_core.running.threads import if_abandoned
from oloproof_core.store.locks import claim
from oloproof_core.store.store import Store
from oloproof_core.store.stored_run import StoredRun
from oloproof_core.store.writer import Writer

log = logging.getLogger("oloproof")


async def execute(
    plan: RunPlan,
    store: Store,
    baseline: StoredRun | None,
    before: Ledger,
    stop: FatalError | None,
) -> tuple[StoredRun, Session]:
    """Do whatever the plan's cases still lack. A run that has to stop is given as unfinished.

    In a comparison, `before` is what its earlier runs used. If one of them had to `stop`, this one
    is only stored, ready to be resumed.
    """
    record = plan.record
    run = StoredRun(store, record)
    session = Session(plan.options, before=before, filters=plan.filters, stop=stop)
    logbook = _Logbook(record, session, plan.is_baseline)
    executor = None if stop else plan.executor

    # An executor that cannot start refuses the run, so it comes before anything is stored.
    async with session.active(), producer(session, plan.system, executor) as produce:
        with ExitStack() as stack:
            stack.enter_context(claim(store, record.id))
            if not plan.resuming:
                _store_cases(plan, store)
            session.writer = stack.enter_context(logbook.writing(store))
            n_cases = record.suite.n_cases if plan.chosen is None else len(plan.chosen)
            bar = progress_bar(record.system.name, n_cases * record.repeats)
            advance = stack.enter_context(bar)
            if_abandoned(stack.close)

            watcher = EarlyStop(run) if plan.options["early_stop"] else None
            cases = run.cases()
            if baseline and any(info.pairwise for info in record.evaluators):
                cases = with_baseline_outputs(run, baseline, session.writer)
            if plan.chosen is not None:
                cases = (case for case in cases if case.id in plan.chosen)
            await Pipeline(session, session.writer, plan.evaluators, advance, watcher).run(
                cases, produce
            )
            if baseline and not session.stop:
                await try_suspects_again(run, plan.evaluators, session, produce)

            if session.stop is None:
                logbook.finish(why_not=_what_is_left(plan, run, session.writer))
            elif watcher and isinstance(session.stop, Decided):
                logbook.finish(stopped_after=watcher.seen)
            elif not isinstance(session.stop, FatalError):
                raise session.stop
            await session.close()  # Before the record is written, as closing may add a note.
    return store.run(record.id), session


def _what_is_left(plan: RunPlan, run: StoredRun, writer: Writer) -> str | None:
    if plan.chosen is not None:
        writer.flush()
        n_left = math.ceil(run.record.n_cases - run.count_judged() / run.record.repeats)
        return f"{count(n_left, 'case')} that were not chosen are still to run" if n_left else None
    source = plan.source if plan.system is None else None
    if isinstance(source, StoredRun) and source.record.status is not Status.FINISHED:
        unrun = {case.id for case in run.cases() if case.output is None and not case.error}
        if unrun:
            return f"{source.reference} has not run {count(len(unrun), 'case')}. Resume that one"
    return None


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
        self._began = time.monotonic()
        self._filtered = cache(session.filters.message)

    def current(self) -> RunRecord:
        # The writer's thread calls this, so each of the ledger's parts is copied in one step.
        record, ledger = self._record, self._session.ledger
        tokens = dict(record.model_tokens)
        for (model, side), number in dict(ledger.tokens).items():
            had = tokens.get(model, (0, 0))
            tokens[model] = (had[0], had[1] + number) if side else (had[0] + number, had[1])
        known = {(doubt.kind, doubt.criterion) for doubt in record.doubts}
        raised = [doubt for key, doubt in dict(ledger.doubts).items() if key not in known]
        spent = (math.nan if record.spent is None else record.spent) + ledger.cost
        return record.changed(
            spent=None if math.isnan(spent) else spent,
            usage=dict(Counter(record.usage) + Counter(dict(ledger.usage))),
            model_tokens=tokens,
            seconds=round(record.seconds + time.monotonic() - self._began, 3),
            notes=tuple(dict.fromkeys([*record.notes, *map(self._filtered, tuple(ledger.notes))])),
            doubts=(*record.doubts, *(replace(d, text=self._filtered(d.text)) for d in raised)),
        )

    def finish(self, stopped_after: int | None = None, why_not: str | None = None) -> None:
        status = Status.UNFINISHED if why_not else Status.FINISHED
        self._record = self._record.changed(
            status=status, stopped_after=stopped_after, stop_reason=why_not
        )

    def _break_off(self, reason: Exception | None) -> None:
        stop = reason if isinstance(reason, FatalError) else FatalError("it was interrupted.")
        self._session.stop = stop
        why = printable(self._filtered(hide_keys(describe(stop))))
        self._record = self._record.changed(status=Status.UNFINISHED, stop_reason=why)

    @contextmanager
    def writing(self, store: Store) -> Iterator[Writer]:
        """Stream results to the store. If the run ends unfinished, say why and how to go on."""
        try:
            with Writer(store, self._record.id, self.current) as writer:
                try:
                    yield writer
                except Exception as error:
                    self._session.stop = FatalError(describe(error))
                    raise
                finally:
                    if self._record.status is Status.RUNNING:
                        self._break_off(self._session.stop)
        except StoreError:
            self._break_off(FatalError("its results could not be stored."))
            raise
        finally:
            if isinstance(self._session.stop, FatalError):
                self._say_how_to_go_on()

    def _say_how_to_go_on(self) -> None:
        told = {"id": self._record.id, "why": str(self._record.stop_reason).rstrip(".")}
        if self._is_baseline:  # Its candidate says how to go on.
            log.warning("the baseline %(id)s did not finish: %(why)s.", told)
        else:
            log.warning(
                "%(id)s did not finish: %(why)s. Finished work is kept. To go on, repeat the "
                'command with `--resume %(id)s`, or in Python evaluate(..., resume="%(id)s").',
                told,
            )
