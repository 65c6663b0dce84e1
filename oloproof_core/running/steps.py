"""The two fallible steps of a case. Whatever users' code does, each ends in a result or a stop."""

import asyncio
import json
import traceback
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from oloproof_core.contracts.case import CaseContext, Judgment
from oloproof_core.contracts.data import to_json
from oloproof_core.contracts.evaluator import Evaluator
from oloproof_core.contracts.system import System
from oloproof_core.errors import (
    CaseError,
    FatalError,
    StoreError,
    SystemContractError,
    describe,
)
from oloproof_core.running.current import CURRENT, Attempt, CurrentCase
from oloproof_core.running.retries import with_retries
from oloproof_core.running.session import session
from oloproof_core.running.threads import being_cancelled, call, within
from oloproof_core.store.rows import StoredCase, StoredJudgment

STOPS = (FatalError, SystemContractError, StoreError)
LONGEST_CAUSE = 500


class Outcome(NamedTuple):
    output: str | None
    error: str | None


async def run_system(system: System, case: StoredCase) -> Outcome:
    settings = session().settings
    recorded = Attempt()

    async def attempt() -> Any:
        nonlocal recorded
        data = json.loads(case.data)
        recorded = Attempt()
        CURRENT.set(CurrentCase(case.id, case.repeat, data["metadata"], recorded))
        try:
            return await within(settings.timeout, "the system", call(system.run, data["input"]))
        finally:
            if recorded.breach and not being_cancelled():  # The system may have caught it.
                raise recorded.breach

    output, error = "null", None
    try:
        output = to_json(await with_retries(attempt, settings.retries), "output")
    except BaseException as raised:
        error = "\n".join(filter(None, _explain(raised, "the system")))
    artifacts = json.dumps(dict(recorded.artifacts)) if recorded.artifacts else "{}"
    return Outcome(f'{{"output":{output},"artifacts":{artifacts}}}', error)


async def run_evaluator(evaluator: Evaluator, case: StoredCase) -> StoredJudgment:
    if case.error:
        return StoredJudgment.of(Judgment(missing=case.error.partition("\n")[0]))
    context = case.context()
    CURRENT.set(CurrentCase(case.id, case.repeat, context.metadata, Attempt()))
    judgment = await judge_case(evaluator, context)
    try:
        if any(part not in (True, False, None, "n/a") for part in judgment.parts):
            raise CaseError('the judgment\'s parts must each be True, False, None or "n/a"')
        return StoredJudgment.of(judgment)
    except Exception as error:  # Nothing has checked the types of a Judgment's fields.
        ours = isinstance(error, CaseError)
        cause = str(error) if ours else f"the judgment is malformed: {describe(error)}"
        return StoredJudgment.of(Judgment(missing=cause))


async def judge_case(evaluator: Evaluator, case: CaseContext) -> Judgment:
    """An evaluator's finding, checked against its scale. Its failure is a missing judgment."""
    timeout = None if evaluator.uses_model else session().settings.timeout
    try:
        for kind in evaluator.requires:
            if kind not in case.artifacts:
                raise CaseError(f"no {kind} was recorded for this case")
        found = await within(timeout, "the evaluator", call(evaluator.evaluate, case))
        judgment = found if isinstance(found, Judgment) else Judgment(found)
        if judgment.missing or not judgment.applicable:
            return replace(judgment, value=None, passed=None)
        if judgment.value is None:
            raise CaseError(f"the evaluator returned None, not {evaluator.scale}")
        scale = evaluator.scale
        value = scale.check(judgment.value)
        return replace(judgment, value=value, passed=scale.passes(value))
    except BaseException as raised:
        cause, trace = _explain(raised, "the evaluator")
        return Judgment(missing=cause, metadata={"traceback": trace} if trace else {})


def _explain(error: BaseException, who: str) -> tuple[str, str | None]:
    """A one-line cause and any traceback. Raises the error again if it ends the whole run."""
    cancelled = isinstance(error, asyncio.CancelledError) and being_cancelled()
    if cancelled or isinstance(error, (*STOPS, KeyboardInterrupt, GeneratorExit)):
        raise error
    cause = type(error).__name__
    with suppress(Exception):  # Its `__str__` is users' code too.
        cause = " ".join(describe(error)[:LONGEST_CAUSE].split())
    if isinstance(error, CaseError):
        return cause, None
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith(_PLUMBING):
        frames = frames.tb_next
    trace = "".join(traceback.format_exception(type(error), error, frames, limit=-30))
    name = "" if cause.startswith(type(error).__name__) else f"{type(error).__name__}: "
    return f"{who} raised {name}{cause}", trace[-20_000:]


_PLUMBING = ("oloproof_core.", "asyncio.", "concurrent.")
