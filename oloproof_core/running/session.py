"""What all the cases of a run share: counters, caps, the cache, and open connections."""

import asyncio
import math
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from oloproof_core.contracts.data import printable
from oloproof_core.contracts.doubt import Doubt
from oloproof_core.contracts.secrets import hide_keys
from oloproof_core.errors import FatalError, OloproofError
from oloproof_core.inputs.reader import RowFilters
from oloproof_core.running.current import ATTEMPT
from oloproof_core.running.options import RunOptions
from oloproof_core.running.threads import TIDY_SECONDS, outlasting_ctrl_c
from oloproof_core.store.writer import Writer

T = TypeVar("T")


@dataclass
class Ledger:
    """What a run has used and found out, beside its cases."""

    usage: Counter[str] = field(default_factory=Counter)
    tokens: Counter[tuple[str, int]] = field(default_factory=Counter)
    """Of judges and simulated users, by model and then 0 for input or 1 for output."""
    cost: float = 0
    """In US dollars, kept only under `max_cost`. It is NaN once a price is not known."""
    notes: dict[str, None] = field(default_factory=dict)
    """Its keys are the notes: a set that keeps its order."""
    doubts: dict[tuple[str, str | None], Doubt] = field(default_factory=dict)

    def add(self, other: "Ledger") -> None:
        self.usage.update(other.usage)
        self.tokens.update(other.tokens)
        self.cost += other.cost
        self.notes |= other.notes
        self.doubts = other.doubts | self.doubts


@dataclass
class Session:
    """The state of a run while it is under way."""

    options: RunOptions
    writer: Writer | None = None
    ledger: Ledger = field(default_factory=Ledger)
    before: Ledger = field(default_factory=Ledger)
    """What the earlier runs of one comparison used, since they share its caps."""
    filters: RowFilters = field(default_factory=RowFilters)
    stop: OloproofError | None = None
    """Once set, nothing new starts. Calls in flight are paid for, so they finish and are kept."""
    resources: dict[Hashable, Any] = field(default_factory=dict)
    tidying: set[asyncio.Future[Any]] = field(default_factory=set)

    def check_cost(self) -> None:
        """Before anything more is spent."""
        cap, cost = self.options["max_cost"], self.ledger.cost + self.before.cost
        if cap and math.isnan(cost):
            raise FatalError("a call's cost is not known, so max_cost cannot hold. See `prices`.")
        if cap and cost >= cap:
            raise FatalError(f"it reached max_cost = {cap:g}.")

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

    What could hide a wrong PASS is no note: see `add_doubt`.

    Args:
        text: The note. The run keeps each text once.

    Example:
        add_note("the server ignores `temperature`")
    """
    run = _SESSION.get(None)
    if run:
        run.ledger.notes[text] = None


def add_doubt(kind: str, text: str, next_step: str) -> None:
    """Keep rules from passing: from an evaluator those on its criterion, and otherwise all.

    Prefer to refuse the run beforehand, or to make just the affected case missing.

    Args:
        kind: A name in snake_case, by which a policy can accept it. The first of a kind is kept.
        text: What is in doubt, as a sentence.
        next_step: What would remove the doubt.

    Example:
        add_doubt("stale_index", "The search index is a month old.", "Build it again.")
    """
    run, attempt = _SESSION.get(None), ATTEMPT.get(None)
    criterion = attempt.criterion if attempt else None
    if run:
        doubt = Doubt(kind, printable(hide_keys(text)), printable(next_step), criterion)
        run.ledger.doubts.setdefault((kind, criterion), doubt)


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
