"""Where a system runs: in this process, or on an executor's workers."""

from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from oloproof_core.contracts.executor import Executor
from oloproof_core.contracts.system import System
from oloproof_core.errors import CaseError, OloproofError
from oloproof_core.running.failures import STOPS
from oloproof_core.running.session import Session
from oloproof_core.running.settings import Settings
from oloproof_core.running.system_step import Outcome, run_system
from oloproof_core.running.threads import run_blocking
from oloproof_core.store.rows import StoredCase

Produce = Callable[[StoredCase], Awaitable[Outcome]]


@asynccontextmanager
async def producer(
    session: Session, system: System | None, executor: Executor | None
) -> AsyncIterator[Produce | None]:
    """What runs the system on a case. None where there is no system, but only outputs to judge."""
    if system is None:
        yield None
        return
    if executor is None:
        yield partial(run_system, system)
        return
    settings = session.settings.model_copy(update={"executor": None, "judge_defaults": {}})
    async with executor.open(RemoteWork(system, settings)) as submit:

        async def produce(case: StoredCase) -> Outcome:
            try:
                outcome, usage, notes = await submit(case)
            except CaseError as error:
                return Outcome(None, str(error))
            session.usage.update(usage)
            session.notes.update(notes)
            if not isinstance(outcome, Outcome):
                raise outcome
            return outcome

        yield produce


@dataclass(frozen=True)
class RemoteWork:
    """`run_system` for an executor's worker: it blocks, and hands back what the case used."""

    system: System
    settings: Settings

    def __call__(
        self, case: StoredCase
    ) -> tuple[Outcome | OloproofError, Counter[str], dict[str, None]]:
        local = Session(self.settings)

        async def work() -> Outcome | OloproofError:
            async with local.active():
                try:
                    return await run_system(self.system, case)
                except STOPS as error:
                    return error

        return run_blocking(work()), local.usage, local.notes
