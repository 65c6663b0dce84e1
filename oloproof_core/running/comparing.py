"""Planning and carrying out the runs of a comparison: a baseline, and one candidate or more."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from oloproof_core.contracts.evaluator import Evaluator
from oloproof_core.contracts.records import EvaluatorInfo, Status
from oloproof_core.contracts.scale import PREFERENCE
from oloproof_core.errors import ConfigError, FatalError
from oloproof_core.gate.comparable import check_whole, how_evaluators_differ, shared_criteria
from oloproof_core.gate.pairing import CaseKey, pair_up
from oloproof_core.running.execution import execute
from oloproof_core.running.preflight import RunPlan, Side, plan_run, rows_in, source_of
from oloproof_core.running.settings import Settings
from oloproof_core.store.store import Store
from oloproof_core.store.stored_run import StoredRun


def of_one_output(evaluators: Sequence[Evaluator]) -> list[Evaluator]:
    """Those that are not pairwise, and so can judge a baseline."""
    return [evaluator for evaluator in evaluators if evaluator.scale != PREFERENCE]


def any_pairwise(evaluators: Sequence[Evaluator]) -> bool:
    return any(evaluator.scale == PREFERENCE for evaluator in evaluators)


def check_judged_by(run: StoredRun, evaluators: Sequence[Evaluator]) -> None:
    """Evaluators that are given beside a stored run must be its own, or they would be ignored."""
    given = {each.criterion: EvaluatorInfo.of(each) for each in of_one_output(evaluators)}
    own = {name: info for name, info in run.record.criteria.items() if name in given}
    problem = how_evaluators_differ(given, own)
    if problem:
        raise ConfigError(
            f"{run.id} was not judged by the `evaluators` that are given: {problem}. Leave them "
            f"out, or judge it again with `oloproof judge {run.id}`."
        )


def judged_alike(baseline: StoredRun, evaluators: Sequence[Evaluator], settings: Settings) -> Side:
    """A stored baseline or, if it lacks some of these evaluators, a plan to judge it again."""
    wanted = of_one_output(evaluators)
    own = {(info.criterion, info.id) for info in baseline.record.evaluators}
    kept = [each.criterion for each in wanted if (each.criterion, EvaluatorInfo.of(each).id) in own]
    if len(kept) == len(wanted) or not baseline.record.has_text:
        return baseline
    plan = plan_run(None, baseline, wanted, settings.model_copy(update={"tags": {}, "slices": ()}))
    return replace(plan, kept_criteria=kept)


def with_pairwise(
    candidate: StoredRun, evaluators: Sequence[Evaluator], settings: Settings
) -> Side:
    """A stored candidate or, if pairwise judges are given, a plan to add their verdicts to it."""
    pairwise = [evaluator for evaluator in evaluators if evaluator.scale == PREFERENCE]
    if not pairwise:
        return candidate
    plan = plan_run(None, candidate, pairwise, settings)
    kept = [info for info in candidate.record.evaluators if not info.pairwise]
    kept = [info for info in kept if info.criterion not in plan.record.criteria]
    plan = replace(plan, kept_criteria=[info.criterion for info in kept])
    return plan.changed(evaluators=(*kept, *plan.record.evaluators))


def check_comparable(candidate: Side, baseline: Side, has_rules: bool) -> None:
    """Refuse two runs of which nothing could be compared."""
    new, old = candidate.record, baseline.record
    check_whole(new)
    check_whole(old)
    cannot = f"cannot compare the candidate with {old.reference}"
    shared = shared_criteria(new, old)
    if not shared and not has_rules:
        raise ConfigError(
            f"{cannot}: {how_evaluators_differ(new.criteria, old.criteria)}. Give both the same "
            "evaluators with `oloproof judge`."
        )
    if not old.has_text and any(new.criteria[name].pairwise for name in shared):
        raise ConfigError(
            f"{cannot}: a pairwise judge needs its outputs. Export it again without --no-text."
        )
    if new.suite.digest != old.suite.digest and not _pairs(candidate, baseline):
        raise ConfigError(
            f"{cannot}: the suites differ in every case ({new.suite} against {old.suite}). Cases "
            "pair when their id, input, expected and group are equal. Run both on one dataset."
        )


def _pairs(candidate: Side, baseline: Side) -> dict[str, str] | None:
    def keys(side: Side) -> list[CaseKey]:
        rows = rows_in(source_of(side))
        return [CaseKey.of(row.id, row.group_id, row.data or "", set()) for row in rows]

    return pair_up(keys(candidate), keys(baseline)).partners


async def execute_all(
    baseline: Side, candidates: Sequence[Side], store: Store | None
) -> tuple[StoredRun, list[StoredRun]]:
    """The baseline first. They share the caps on judges, and none is run after one has stopped."""
    used: Counter[str] = Counter()
    stop: FatalError | None = None
    runs: list[StoredRun] = []
    for side in (baseline, *candidates):
        run = side
        if isinstance(run, RunPlan):
            assert store is not None
            used_earlier = Counter(run.record.usage)
            run = await execute(run, store, runs[0] if runs else None, Counter(used), stop)
            used += Counter(run.record.usage) - used_earlier
        if run.record.status is not Status.FINISHED and stop is None:
            stop = FatalError(f"it was not started, since {run.id} did not finish.")
        runs.append(run)
    return runs[0], runs[1:]
