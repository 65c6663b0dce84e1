"""Scheduling: cases flow through system workers and then judge workers, with a bounded queue.

A new run, a resumed one and a judging of stored outputs are all the same walk over the stored
cases, doing whatever each still lacks.
"""

import asyncio
from collections.abc import Callable, Iterator, Sequence

from oloproof_core.contracts.evaluator import Evaluator
from oloproof_core.errors import OloproofError
from oloproof_core.running.producers import Produce
from oloproof_core.running.session import Session
from oloproof_core.running.steps import STOPS, run_evaluator
from oloproof_core.store.rows import StoredCase
from oloproof_core.store.writer import Writer


class Decided(OloproofError):
    """Stops a run that has all the evidence it needs."""


class Pipeline:
    """`on_done` is told of each finished case. `decides` is told of them in the suite's order,
    and ends the run by returning True."""

    def __init__(
        self,
        session: Session,
        writer: Writer,
        evaluators: Sequence[Evaluator],
        on_done: Callable[[], None],
        decides: Callable[[StoredCase], bool] | None = None,
    ) -> None:
        self._session, self._writer, self._evaluators = session, writer, evaluators
        self._on_done, self._decides = on_done, decides
        self._slots = session.settings.slots
        self._queue: asyncio.Queue[StoredCase | None] = asyncio.Queue(2 * self._slots.judge)
        self._waiting: dict[int, StoredCase] = {}
        self._in_order = 0
        self._advanced = asyncio.Event()

    async def run(self, cases: Iterator[StoredCase], produce: Produce | None) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                judges = [group.create_task(self._judge()) for _ in range(self._slots.judge)]
                count = self._slots.system
                await asyncio.wait(
                    [group.create_task(self._make(cases, produce)) for _ in range(count)]
                )
                for _ in judges:
                    await self._queue.put(None)
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _make(self, cases: Iterator[StoredCase], produce: Produce | None) -> None:
        # Work done past the case that decides the gate is wasted, so never run far ahead of it.
        window = self._slots.system + self._slots.judge
        for case in cases:
            while self._decides and case.position >= self._in_order + window:
                if self._session.stop:
                    return
                self._advanced.clear()
                await self._advanced.wait()
            if self._session.stop:
                return
            if self._decides and not case.judgments:
                self._session.usage["cases_run"] += 1
            try:
                if produce and (case.error or case.output is None):
                    self._session.usage["errors_rerun"] += bool(case.error)
                    output, error = await produce(case)
                    case = case.with_output(output, error)
                    self._writer.output(case)
            except STOPS as stop:
                self._stop(stop)
            else:
                await self._queue.put(case)

    async def _judge(self) -> None:
        while (case := await self._queue.get()) is not None:
            if isinstance(self._session.stop, Decided):
                continue
            if case.output is None and not case.error:
                case = case._replace(error="the run being judged has no output for this case")
            for evaluator in self._evaluators:
                earlier = case.judgments.get(evaluator.criterion)
                if earlier and earlier.complete:
                    continue
                try:
                    judgment = await run_evaluator(evaluator, case)
                    case.judgments[evaluator.criterion] = judgment
                    self._writer.judgment(case, evaluator.criterion, judgment)
                except STOPS as stop:
                    self._stop(stop)
            if len(case.judgments) == len(self._evaluators):
                self._finish(case)

    def _finish(self, case: StoredCase) -> None:
        self._on_done()
        if self._decides is None:
            return
        self._waiting[case.position] = case
        while self._in_order in self._waiting and not self._session.stop:
            self._in_order += 1
            if self._decides(self._waiting.pop(self._in_order - 1)):
                self._stop(Decided())
        self._advanced.set()

    def _stop(self, reason: OloproofError) -> None:
        self._session.stop = self._session.stop or reason
        self._advanced.set()
