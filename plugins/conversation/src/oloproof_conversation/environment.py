"""Environments: a fresh world for each attempt at a case, closed however the attempt ends."""

import asyncio
import contextvars
import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    ExitStack,
    asynccontextmanager,
    contextmanager,
)
from functools import partial
from importlib.metadata import entry_points
from typing import Any

from oloproof import CaseError, ConfigError, FatalError, TransientError, current_case
from oloproof.plugin import add_doubt, add_note, call, import_reference, shared, tidy_up, untimed
from oloproof_conversation.dialogue import describe
from oloproof_conversation.world_thread import WorldThread

STATE = "state/v1"
ENVIRONMENTS = "oloproof.environments"
BUSY_SECONDS = 5.0  # how long closing waits for a `chat` that still holds the world's thread


def find_environment(option: Any) -> Callable[..., Any] | None:
    """The function that the option `environment` names. Raises ConfigError."""
    make = _from_a_plugin(option) if isinstance(option, Mapping) else import_reference(option)
    if make is None:
        return None
    try:
        inspect.signature(make).bind({})
    except (TypeError, ValueError):
        raise ConfigError("it must be a function, and must take the case's input.") from None
    checked: Callable[..., Any] = make
    return checked


def _from_a_plugin(option: Mapping[str, Any]) -> Any:
    """The environment `{NAME: options}`, which is an entry point in the group ENVIRONMENTS."""
    offered = entry_points(group=ENVIRONMENTS)
    name, options = next(iter(option.items()), (None, None))
    if len(option) != 1 or name not in offered.names or not isinstance(options, Mapping):
        installed = ", ".join(sorted(offered.names)) or "none (`http` is in the plugin http-system)"
        raise ConfigError(
            f'write "module:attribute", or {{NAME: options}}. Installed: {installed}.'
        )
    make = offered[name].load()(**options)
    return make.prepare() if hasattr(make, "prepare") else make


@asynccontextmanager
async def opened(
    make: Callable[..., Any] | None, input: Any
) -> AsyncIterator["Environment | None"]:
    """The environment that `make(input)` gives, or None without `make`.

    If the block ends well, the world's state is recorded before it is closed. None of this counts
    in the system's latency.
    """
    if make is None:
        yield None
        return
    environment = Environment(make, input)
    try:
        with untimed(), _blamed_on_environment("opened", is_crash=False):
            await environment.open()
        with _alone_in(environment.world):
            yield environment
            with untimed(), _blamed_on_environment("asked for its state"):
                await environment.record_state()
    except BaseException:
        with untimed():
            await tidy_up(_close_after_failure(environment))
        raise
    with untimed(), _blamed_on_environment("closed"):
        await tidy_up(environment.close())


@contextmanager
def _alone_in(world: Any) -> Iterator[None]:
    in_use: list[int] = shared(_alone_in, list)
    has_a_state = inspect.getattr_static(world, "state", None) is not None
    if has_a_state and id(world) in in_use:
        add_doubt(
            "shared_world",
            "Cases that ran at once were given the same world, so each saw the others' work.",
            "Have the environment make a new one for each case, or set `concurrency` to 1.",
        )
    in_use.append(id(world))
    try:
        yield
    finally:
        in_use.remove(id(world))


@contextmanager
def _blamed_on_environment(step: str, is_crash: bool = True) -> Iterator[None]:
    """Once the assistant has been in a world, it may be what broke it."""
    try:
        yield
    except (TransientError, FatalError):
        raise
    except Exception as error:
        raise CaseError(
            f"the environment failed when {step}: {describe(error)}", is_crash
        ) from error


async def _close_after_failure(environment: "Environment") -> None:
    """Close it without hiding the failure that came first."""
    try:
        await environment.close()
    except Exception as error:
        add_doubt(
            "environment_not_closed",
            f"An environment raised {type(error).__name__} when closed after an error or a "
            "timeout, so what it left behind may have helped a later case.",
            "Make it close however the case ends.",
        )


class Environment:
    """One world, from its opening to its closing.

    Each kind of world is opened and closed in one place, since many insist on that. A sync one,
    such as an SQLite connection, has a thread of its own, where sync functions that use it are
    called too. An async one, such as an MCP client, has a task of its own.

    As with a pytest fixture, the context manager is never told of an error. So the lines after its
    `yield` always run, and it cannot swallow a failure.

    Example:
        agent = await environment.call(make_agent, environment.world)
    """

    def __init__(self, make: Callable[..., Any], input: Any) -> None:
        self.world: Any = None
        """What the user's context manager yielded."""
        self._make = _as_manager(make)
        self._input = input
        self._context = contextvars.copy_context()  # Opening and closing share one.
        self._thread = WorldThread()
        self._sync_exits = ExitStack()
        self._holder: asyncio.Task[None] | None = None
        self._opening_ended = asyncio.Event()
        self._released = asyncio.Event()

    async def open(self) -> None:
        """Make the world, or raise what making it raised."""
        inherited = self._context.copy()
        manager = await self.call(self._context.run, self._open_unless_async)
        if manager is None:
            self._opening_ended.set()
        else:
            await self._open_async(manager)
        # As inside a `with` block, the conversation sees the context variables that were set.
        for variable, value in self._context.items():
            if variable not in inherited or inherited[variable] is not value:
                variable.set(value)

    async def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Await an async function, or run a plain one in the world's own thread."""
        if inspect.iscoroutinefunction(function):
            return await function(*args, **kwargs)
        result = await asyncio.wrap_future(self._thread.submit(function, *args, **kwargs))
        if inspect.iscoroutine(result):
            return await result
        return result

    async def record_state(self) -> None:
        """Record what the world's `state()` returns, if it has that method."""
        # Reading a property would run it here, and not in the world's thread.
        is_property = isinstance(inspect.getattr_static(self.world, "state", None), property)
        state = None if is_property else getattr(self.world, "state", None)
        if callable(state):
            current_case().artifact(STATE, await self.call(state))
        elif is_property or state is not None:
            add_note("the environment's `state` is not recorded. Make it a method: def state(self)")

    async def close(self) -> None:
        """Close the world, however far its opening got."""
        try:
            if self._holder is None:
                await self._close_sync()
            else:
                await self._close_async(self._holder)
        finally:
            self._thread.stop()

    def _open_unless_async(self) -> AbstractAsyncContextManager[Any] | None:
        """Make and enter the world in one step, so that no timeout falls between the two."""
        made = self._make(self._input)
        if isinstance(made, AbstractAsyncContextManager):
            return made
        if isinstance(made, AbstractContextManager):
            made = self._sync_exits.enter_context(made)
        self.world = made
        return None

    async def _close_sync(self) -> None:
        queued = self._thread.submit(self._context.run, self._sync_exits.close)
        closed = asyncio.wrap_future(queued)
        await asyncio.wait([closed], timeout=BUSY_SECONDS)
        if self._opening_ended.is_set() and queued.cancel():
            # A `chat` that timed out still holds the thread, and may never give it back.
            await call(self._context.run, self._sync_exits.close)
        else:
            await closed

    async def _open_async(self, manager: AbstractAsyncContextManager[Any]) -> None:
        holder = asyncio.create_task(self._hold(manager), context=self._context)
        self._holder = holder
        await self._opening_ended.wait()
        if holder.done():
            self._holder = None  # It failed to open, so there is nothing to close.
            holder.result()

    async def _hold(self, manager: AbstractAsyncContextManager[Any]) -> None:
        async with AsyncExitStack() as exits:
            try:
                self.world = await exits.enter_async_context(manager)
            finally:
                self._opening_ended.set()
            await self._released.wait()

    async def _close_async(self, holder: asyncio.Task[None]) -> None:
        self._released.set()
        if not self._opening_ended.is_set():
            holder.cancel()
        await asyncio.wait([holder])
        if not holder.cancelled():
            holder.result()


def _as_manager(make: Callable[..., Any]) -> Callable[..., Any]:
    """`make` as a maker of context managers, if it is a generator or a coroutine function."""
    if inspect.isgeneratorfunction(make):
        return contextmanager(make)
    if inspect.isasyncgenfunction(make):
        return asynccontextmanager(make)
    if inspect.iscoroutinefunction(make):
        return partial(_awaited, make)
    return make


@asynccontextmanager
async def _awaited(make: Callable[..., Any], input: Any) -> AsyncIterator[Any]:
    yield await make(input)
