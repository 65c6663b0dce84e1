"""Putting an exception from users' code into words."""

import asyncio
import traceback
from contextlib import suppress

from oloproof_core.contracts.secrets import hide_keys
from oloproof_core.errors import CaseError, FatalError, StoreError, SystemContractError, describe
from oloproof_core.running.threads import being_cancelled

STOPS = (FatalError, SystemContractError, StoreError)
"""The errors that stop the whole run."""

LONGEST_CAUSE = 500
LONGEST_TRACE = 20_000
_PLUMBING = ("oloproof_core.", "asyncio.", "concurrent.")


def explain_failure(error: BaseException, who: str) -> tuple[str, str | None]:
    """A one-line cause and any traceback. Raises the error again if it ends the whole run."""
    cancelled = isinstance(error, asyncio.CancelledError) and being_cancelled()
    if cancelled or isinstance(error, (*STOPS, KeyboardInterrupt, GeneratorExit)):
        raise error

    kind = type(error).__name__
    cause = kind
    with suppress(Exception):  # Its `__str__` is users' code too.
        message = hide_keys(describe(error)[:LONGEST_TRACE])
        cause = " ".join(message[:LONGEST_CAUSE].split())
    if isinstance(error, CaseError):
        return cause, None
    if not cause.startswith(kind):
        cause = f"{kind}: {cause}"
    return f"{who} raised {cause}", _trace(error)


def _trace(error: BaseException) -> str:
    """The traceback, from the first frame that is users' own."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith(_PLUMBING):
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames, limit=-30)
    return hide_keys("".join(lines)[-2 * LONGEST_TRACE :])[-LONGEST_TRACE:]
