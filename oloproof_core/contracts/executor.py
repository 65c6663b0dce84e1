"""What an executor is: somewhere else to run a system."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Any

from oloproof_core.contracts.options import Options

Submit = Callable[[Any], Awaitable[Any]]


class Executor(Options):
    """Runs the system's side of each case elsewhere. Judging and the store stay with the caller.

    Example:
        class Threads(Executor):
            @asynccontextmanager
            async def open(self, work):
                yield lambda item: asyncio.to_thread(work, item)
    """

    @abstractmethod
    def open(self, work: Callable[[Any], Any]) -> AbstractAsyncContextManager[Submit]:
        """Start up, and give a `submit` for which `await submit(item)` is `work(item)`.

        `work` blocks, and holds the system. Items and results are plain picklable data. From
        `submit`, raise CaseError if that case is lost, and FatalError if all of them are.

        If items are cancelled, call `work.interrupt()` in each worker before closing it. That
        blocks while their cases clean up.
        """
