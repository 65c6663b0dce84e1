"""Taking over a stored run, if it is the very same work."""

from collections.abc import Iterable
from dataclasses import replace

from oloproof_core.contracts.doubt import Doubt
from oloproof_core.contracts.records import RunRecord, Status
from oloproof_core.errors import ConfigError
from oloproof_core.gate.comparability import what_differs
from oloproof_core.running.run_plan import CaseSource, RunPlan
from oloproof_core.store.stored_run import StoredRun

_CODE_CHANGED = Doubt(
    "code_changed",
    "The system's code changed before the run was resumed, so no one version gave these outputs.",
    "Start a new run.",
)


def resume_plan(plan: RunPlan, stored: StoredRun) -> RunPlan:
    """A plan that goes on with `stored`. Raises ConfigError if that was other work."""
    earlier = stored.record
    problem = _obstacle(plan.record, earlier)
    # A suite's digest leaves out its recordings, so they are compared here.
    if not problem and plan.system is None and _outputs(plan.source) != _outputs(stored):
        problem = "the recorded outputs differ"
    if problem:
        raise ConfigError(
            f"cannot resume {earlier.id}: {problem}. Give the options that it began with, or start "
            "a new run."
        )

    doubts = earlier.doubts
    has_changed = earlier.system_code not in (None, plan.record.system_code)
    if has_changed and _CODE_CHANGED not in doubts and any(case.output for case in stored.cases()):
        doubts += (_CODE_CHANGED,)
    has_new_prices = earlier.spent is None and earlier.measured_by != plan.record.measured_by
    record = plan.record.changed(
        id=earlier.id,
        created=earlier.created,
        usage=earlier.usage,
        model_tokens=earlier.model_tokens,
        spent=0 if has_new_prices else earlier.spent,
        seconds=earlier.seconds,
        notes=earlier.notes,
        doubts=doubts,
        judged_from=earlier.judged_from,
        tags=earlier.tags | dict(plan.options["tags"] or {}),
        baseline_id=plan.record.baseline_id or earlier.baseline_id,
        n_candidates=earlier.n_candidates,
    )
    if earlier.concurrency not in (None, record.concurrency):
        note = f"its concurrency was {earlier.concurrency} before it was resumed"
        record = record.changed(notes=(*record.notes, note))
    return replace(plan, record=record, resuming=True)


def _obstacle(new: RunRecord, earlier: RunRecord) -> str | None:
    if earlier.stopped_after:
        return "it stopped early because its gate was decided"
    for name, now, then in (
        ("early_stop seed", new.early_stop_seed, earlier.early_stop_seed),
        ("number of repeats", new.repeats, earlier.repeats),
        ("system", str(new.system), str(earlier.system)),
    ):
        if now != then:
            return f"the {name} was {then}, and is now {now}"
    if new.system_options and earlier.system_options:
        for option, then in earlier.system_options.items():
            if new.system_options.get(option) != then:
                return f'the system is another one, or has another "{option}"'
    # Then `max_cost` stopped it, to be given one.
    lacked_a_price = earlier.spent is None and earlier.status is not Status.FINISHED
    only_adds_prices = lacked_a_price and set(earlier.priced) < set(new.priced)
    if earlier.measured_by not in (None, new.measured_by) and not only_adds_prices:
        return "its `prices` or its recorded measurements were others"
    if new.baseline_id != earlier.baseline_id and any(info.pairwise for info in new.evaluators):
        return f"it was judged against {earlier.baseline_id}, which is not the baseline now"
    return what_differs(new, earlier)


def _outputs(source: CaseSource) -> int:
    """A checksum of the recorded outputs, which does not depend on their order."""
    outputs: Iterable[tuple[str, str | None]]
    if isinstance(source, StoredRun):
        outputs = ((case.id, case.output) for case in source.cases())
    else:
        outputs = ((row.id, row.recorded) for row in source.rows())
    return sum(hash(output) for output in outputs)
