"""Whether two runs can be held against each other."""

from oloproof_core.contracts.records import EvaluatorInfo, RunRecord
from oloproof_core.errors import ConfigError, listing


def check_comparable(candidate: RunRecord, baseline: RunRecord) -> None:
    for record in (candidate, baseline):
        if record.early_stop_seed is not None:
            raise ConfigError(
                f"{record.id} used early_stop, so it cannot be paired. Run it in full."
            )
    problem = what_differs(candidate, baseline)
    if problem:
        raise ConfigError(
            f"cannot compare the candidate with {baseline.id}: {problem}. Run both on one "
            "dataset, or give both the same evaluators with `oloproof judge`."
        )


def what_differs(new: RunRecord, old: RunRecord) -> str | None:
    """How the suites or the evaluators differ, if they do."""
    if new.suite.digest != old.suite.digest:
        return f"the suites differ ({new.suite} against {old.suite})"
    return how_evaluators_differ(new.criteria, old.criteria)


def how_evaluators_differ(
    new: dict[str, EvaluatorInfo], old: dict[str, EvaluatorInfo]
) -> str | None:
    on_one_side = sorted(new.keys() ^ old.keys())
    if on_one_side:
        return f"the evaluators differ (only one has {listing(on_one_side)})"
    changes = [_change(new[name], old[name]) for name in new if new[name].id != old[name].id]
    return f"the evaluators differ ({'; '.join(changes)})" if changes else None


def _change(new: EvaluatorInfo, old: EvaluatorInfo) -> str:
    keys = sorted({*new.identity, *old.identity})
    changed = [key for key in keys if new.identity.get(key) != old.identity.get(key)]
    return f'"{new.criterion}" in its {listing(changed)}'
