"""What all the cases of a run share: counters, caps, the cache, and open connections."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from oloproof_core.errors import FatalError, OloproofError
from oloproof_core.running.settings import Settings
from oloproof_core.running.threads import TIDY_SECONDS, outlasting_ctrl_c
from oloproof_core.store.writer import Writer

T = TypeVar("T")


@dataclass
class Session:
    """The state of a run while it is under way."""

    settings: Settings
    writer: Writer | None = None
    usage: Counter[str] = field(default_factory=Counter)
    used_before: Counter[str] = field(default_factory=Counter)
    """What the earlier runs of one comparison used, since they share its caps."""
    notes: dict[str, None] = field(default_factory=dict)
    """Its keys are the notes: a set that keeps its order."""
    stop: OloproofError | None = None
    """Once set, nothing new starts. Calls in flight are paid for, so they finish and are kept."""
    resources: dict[Hashable, Any] = field(default_factory=dict)
    tidying: set[asyncio.Future[Any]] = field(default_factory=set)

    def raise_if_stopped(self) -> None:
        if self.stop:
            raise FatalError(str(self.stop))

    @asynccontextmanager
    async def active(self) -> AsyncIterator[None]:
        """Make this the session that `session()` gives, and close what it opened afterwards."""
        token = _SESSION.set(self)
        try:
            yield
        finally:
            _SESSION.reset(token)
            await self.close()

    async def close(self) -> None:
        """Wait for clean-up, and close what the run shared. Calling it again does nothing."""
        tidying, self.tidying = self.tidying, set()
        if tidying:
            await asyncio.wait(tidying, timeout=TIDY_SECONDS)
        resources, self.resources = self.resources, {}
        for resource in resources.values():
            if hasattr(resource, "aclose"):
                await resource.aclose()


_SESSION: ContextVar[Session] = ContextVar("session")


def session() -> Session:
    try:
        return _SESSION.get()
    except LookupError:
        raise OloproofError("this works only inside a run. Pass it to evaluate().") from None


def shared(key: Hashable, create: Callable[[], T]) -> T:
    """The run's one object under a key, such as a connection pool.

    Args:
        key: Tells this object from the run's others.
        create: Makes it, on first use. If it has an `aclose`, that is awaited when the run ends.

    Example:
        client = shared(("acme", self.base_url), httpx.AsyncClient)
    """
    resources = session().resources
    if key not in resources:
        resources[key] = create()
    found: T = resources[key]
    return found


def add_note(text: str) -> None:
    """Tell whoever reads the run's results something. Outside a run it does nothing.

    Args:
        text: The note. The run keeps each text once.

    Example:
        add_note("the server ignores `temperature`")
    """
    run = _SESSION.get(None)
    if run:
        run.notes[text] = None


async def tidy_up(work: Awaitable[T]) -> T:
    """Await clean-up that must finish even if the case times out or the run is interrupted.

    The run waits for it before it ends, for at most 30 seconds.

    Args:
        work: The clean-up.

    Example:
        try:
            return await talk_to(sandbox)
        finally:
            await tidy_up(sandbox.destroy())
    """
    task = outlasting_ctrl_c(work)
    tidying = session().tidying
    tidying.add(task)
    task.add_done_callback(tidying.discard)
    return await asyncio.shield(task)
