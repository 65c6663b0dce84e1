"""Running the system on one case. Whatever its code does, this ends in an outcome or a stop."""

import json
from typing import Any, NamedTuple

from oloproof_core.contracts.data import to_json
from oloproof_core.contracts.measurements import Measurement
from oloproof_core.contracts.secrets import hide_keys_in
from oloproof_core.contracts.system import System
from oloproof_core.running.current import ATTEMPT, Attempt
from oloproof_core.running.failures import explain_failure
from oloproof_core.running.meter import Meter
from oloproof_core.running.pricing import usage_totals
from oloproof_core.running.retries import with_retries
from oloproof_core.running.session import session
from oloproof_core.running.threads import being_cancelled, call, within
from oloproof_core.store.rows import StoredCase, measurements_text


class Outcome(NamedTuple):
    """What the system made of a case. `output` and `measurements` are JSON text."""

    output: str | None
    error: str | None
    measurements: str | None = None


async def run_system(system: System, case: StoredCase) -> Outcome:
    settings = session().settings
    meter = Meter()
    attempts: list[Attempt] = []

    async def try_once() -> Any:
        attempt = Attempt(case.unanswered(), meter)
        attempts.append(attempt)
        ATTEMPT.set(attempt)
        meter.start()
        try:
            work = call(system.run, attempt.case.input)
            return await within(settings.timeout, "the system", work)
        finally:
            meter.stop()
            if attempt.breach and not being_cancelled():  # The system may have caught it.
                raise attempt.breach

    output, error = "null", None
    try:
        output = to_json(await with_retries(try_once, settings.retries), "output")
    except BaseException as raised:
        cause, trace = explain_failure(raised, "the system")
        error = f"{cause}\n{trace}" if trace else cause

    # A thread that timed out may still be recording, so each dict is copied in one step.
    artifacts = dict(attempts[-1].artifacts) if attempts else {}
    if error:  # A transcript may repeat the exception's message.
        artifacts = hide_keys_in(artifacts)
    made = f'{{"output":{output},"artifacts":{json.dumps(artifacts) if artifacts else "{}"}}}'
    # What an earlier, failed try at this case took is not known.
    complete = not error and not case.error
    return Outcome(made, error, _measurements(meter, complete))


def _measurements(meter: Meter, complete: bool) -> str:
    totals = usage_totals(list(meter.calls))
    found: dict[str, Measurement] = {"latency": round(meter.seconds(), 6), **totals}
    found |= dict(meter.values)
    for name in totals.keys() & meter.values.keys():  # Such as a search's fee, beside a model's.
        total, own = totals[name], found[name]
        found[name] = total + own if total is not None and isinstance(own, int | float) else None
    return measurements_text(found if complete else dict.fromkeys(found))
