"""Taking over a stored run, if it is the very same work."""

from collections.abc import Iterable
from dataclasses import replace

from oloproof_core.contracts.records import RunRecord
from oloproof_core.errors import ConfigError
from oloproof_core.gate.comparable import what_differs
from oloproof_core.gate.policy import stored_policy
from oloproof_core.running.preflight import CaseSource, RunPlan
from oloproof_core.store.stored_run import StoredRun


def resume_plan(plan: RunPlan, stored: StoredRun) -> RunPlan:
    """A plan that goes on with `stored`. Raises ConfigError if that was other work."""
    earlier = stored.record
    problem = _obstacle(plan.record, earlier)
    # A suite's digest leaves out its recordings, so they are compared here.
    if not problem and plan.system is None and _outputs(plan.source) != _outputs(stored):
        problem = "the recorded outputs differ"
    if problem:
        raise ConfigError(f"cannot resume {earlier.id}: {problem}. Start a new run.")

    record = plan.record.changed(
        id=earlier.id,
        created=earlier.created,
        usage=earlier.usage,
        notes=earlier.notes,
        judged_from=earlier.judged_from,
        tags=earlier.tags | plan.settings.tags,
        baseline_id=plan.record.baseline_id or earlier.baseline_id,
        keeps_baseline=plan.record.keeps_baseline or earlier.keeps_baseline,
        n_candidates=earlier.n_candidates,
    )
    if earlier.concurrency not in (None, record.concurrency):
        note = f"its concurrency was {earlier.concurrency} before it was resumed"
        record = record.changed(notes=(*record.notes, note))
    policy = plan.policy
    if policy is None and earlier.policy:
        policy = stored_policy(earlier)
    return replace(plan, record=record, policy=policy, resuming=True)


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
    if earlier.measured_by not in (None, new.measured_by):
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
