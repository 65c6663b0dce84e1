"""From the arguments of `evaluate` and its kin to planned work, which refuses before it spends."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from oloproof_core.api.references import find_baseline, find_run, names_a_run
from oloproof_core.api.run import Run, evidence_of
from oloproof_core.api.selection import chosen_cases
from oloproof_core.contracts.doubt import NO_BASELINE
from oloproof_core.contracts.evaluator import Evaluator
from oloproof_core.contracts.options import located
from oloproof_core.contracts.records import Status
from oloproof_core.contracts.system import System
from oloproof_core.errors import ConfigError, FatalError
from oloproof_core.extensions.specs import build_system
from oloproof_core.gate.compiler import rules_that_fit
from oloproof_core.gate.policy import Policy, read_policy, stored_policy
from oloproof_core.inputs.dataset_spec import as_suite
from oloproof_core.inputs.export_folder import bring_into
from oloproof_core.running import baselines, run_plan
from oloproof_core.running.execution import execute
from oloproof_core.running.options import checked
from oloproof_core.running.resume import resume_plan
from oloproof_core.running.run_plan import CaseSource, RunPlan, Side, plan_run
from oloproof_core.running.session import Ledger
from oloproof_core.store.store import Store, StorePath, store_folder
from oloproof_core.store.stored_run import StoredRun

ALONE: Any = object()
"""In place of a baseline. A run that is resumed or judged again still has the one that it had."""


@dataclass(frozen=True)
class Evaluation:
    """Each side is a stored run, or a plan for one."""

    baseline: Side | None
    candidates: dict[str, Side]
    policy: Policy | None
    """The one that was given, if any."""
    accept: Sequence[str]
    folder: StorePath

    async def run(self) -> tuple[StoredRun | None, dict[str, StoredRun]]:
        """The baseline first. They share the caps, and none is run after one has stopped."""
        used, stop = Ledger(), None

        async def made(side: Side, baseline: StoredRun | None) -> StoredRun:
            nonlocal stop
            has_stopped = side.record.status is not Status.FINISHED
            if isinstance(side, RunPlan):
                store = Store(self.folder, create=True)
                side, session = await execute(side, store, baseline, used, stop)
                used.add(session.ledger)
                has_stopped = isinstance(session.stop, FatalError)
            if has_stopped:
                stop = stop or FatalError(f"it was not started, since {side.id} did not finish.")
            return side

        old = await made(self.baseline, None) if self.baseline else None
        return old, {name: await made(side, old) for name, side in self.candidates.items()}


def plan_evaluation(
    candidates: Mapping[str, Any],
    baseline: Any,
    dataset: Any,
    evaluators: Any,
    given: Mapping[str, Any],
    variant_names: Mapping[str | None, str] | None = None,
    dry_run: bool = False,
) -> Evaluation:
    """`variant_names` has the tag "variant" of each candidate, and the baseline's under None."""
    options = checked(given)
    is_alone = baseline is ALONE
    if options["early_stop"] and not is_alone:
        raise ConfigError("early_stop is for a single run. Leave it out of a comparison.")
    store = options["store"]
    stored = {name: None if is_alone else _stored(spec, store) for name, spec in candidates.items()}
    stored_baseline = None if is_alone else _stored(baseline, store, is_baseline=True)
    systems = {name: _system(candidates[name], name) for name, run in stored.items() if not run}
    runs = [run for run in (*stored.values(), stored_baseline) if run]
    if dataset is None and not runs:
        raise ConfigError("give a dataset, or a stored run as one side.")
    source: CaseSource = runs[0] if dataset is None else _source(dataset)
    has_a_system = bool(systems) or stored_baseline is None
    ready = run_plan.prepare_evaluators(evaluators, options) if evaluators or has_a_system else []
    is_pairwise = len(baselines.of_one_output(ready)) < len(ready)

    # By default, new runs go beside the stored runs that they use.
    homes = [each for each in (source, *runs) if isinstance(each, StoredRun)]
    folder = store or next((run.store.folder for run in homes if not run.store.is_temporary), None)
    if (has_a_system or is_pairwise) and not dry_run:
        stored = {name: run and _in_store(run, folder) for name, run in stored.items()}
        stored_baseline = stored_baseline and _in_store(stored_baseline, folder)
        if isinstance(source, StoredRun):
            source = _in_store(source, folder, with_baseline=is_alone)
    if not has_a_system:
        _check_nothing_is_ignored(runs, source, ready)

    earlier = Store(folder).find(options["resume"]) if options["resume"] else None
    judged_again = source if isinstance(source, StoredRun) and None in systems.values() else None
    parent = earlier or judged_again
    if is_alone and parent:
        stored_baseline = parent.baseline()
    if is_alone and is_pairwise and not stored_baseline:
        raise ConfigError(
            "a pairwise judge needs a baseline. Give --baseline, or use evaluate_comparison."
        )
    policy = None if options["policy"] is None else read_policy(options["policy"])
    chosen = chosen_cases(source, options)

    old: Side | None = None
    if stored_baseline:
        old = baselines.judged_alike(stored_baseline, ready, options)
    elif not is_alone:
        old = plan_run(
            _system(baseline, "baseline"), source, baselines.of_one_output(ready), options
        )
        old = replace(old, chosen=chosen)
    if isinstance(old, RunPlan):
        old = _as_baseline(old, policy, earlier, (variant_names or {}).get(None))

    sides: dict[str, Side] = {}
    for name, run in stored.items():
        if run:
            baselines.check_judged_by(run, ready)
            side = baselines.with_pairwise(run, ready, options)
        else:
            side = plan_run(systems[name], source, ready, options)
        if isinstance(side, RunPlan):
            side = _tagged(replace(side, chosen=chosen), (variant_names or {}).get(name))
            side = side.changed(n_candidates=max(len(stored), side.record.n_candidates))
            side = _as_candidate(side, old, policy, earlier)
        elif old:
            baselines.check_comparable(side, old, has_rules=policy is not None)
        sides[name] = side
    return Evaluation(old, sides, policy, options["accept"], folder)


def _as_candidate(
    plan: RunPlan, baseline: Side | None, given: Policy | None, earlier: StoredRun | None
) -> RunPlan:
    """A run that is resumed or judged again keeps its policy, and the verdicts that it needs."""
    parent = earlier or (plan.source if plan.system is None else None)
    policy = given
    if policy is None and isinstance(parent, StoredRun) and parent.record.policy:
        policy = stored_policy(parent.record)
    if baseline:
        plan = plan.changed(baseline_id=baseline.record.id)
    if policy:
        policy = policy.accepting(plan.options["accept"])
        if baseline and NO_BASELINE in policy.accept:  # Or deleting it would lift a block.
            others = tuple(kind for kind in policy.accept if kind != NO_BASELINE)
            policy = policy.model_copy(update={"accept": others})
        plan = plan.keeping([rule.criterion for rule in policy.rules])
    if earlier:
        plan = resume_plan(plan, earlier)
    if baseline:
        baselines.check_comparable(plan, baseline, has_rules=policy is not None)
    if policy:
        run_plan.check_policy_for(plan, policy, baseline)
    return run_plan.with_policy(plan, policy, comparing=baseline is not None)


def _as_baseline(
    plan: RunPlan, policy: Policy | None, candidate: StoredRun | None, name: str | None
) -> RunPlan:
    """A comparison that is resumed goes on with its baseline too, if that is the same work."""
    earlier = candidate.baseline() if candidate else None
    if earlier:
        with suppress(ConfigError):
            plan = resume_plan(plan, earlier)
    plan = _tagged(replace(plan, is_baseline=True), name).changed(baseline_id=None)
    own_rules = policy and rules_that_fit(policy, plan.record).accepting([NO_BASELINE])
    return run_plan.with_policy(plan, own_rules, comparing=True)


def _tagged(plan: RunPlan, variant: str | None) -> RunPlan:
    return plan if variant is None else plan.changed(tags=plan.record.tags | {"variant": variant})


def _system(spec: Any, name: str) -> System | None:
    with located(name):
        return None if spec is None else build_system(spec)


def _source(dataset: Any) -> CaseSource:
    return evidence_of(dataset).run if isinstance(dataset, Run) else as_suite(dataset)


def _stored(spec: Any, store: StorePath, is_baseline: bool = False) -> StoredRun | None:
    if isinstance(spec, Run):
        return evidence_of(spec).run
    find = find_baseline if is_baseline else find_run
    return find(spec, store) if names_a_run(spec) else None


def _in_store(run: StoredRun, folder: StorePath, with_baseline: bool = False) -> StoredRun:
    """A run from a folder or from another store is copied, once a new run rests on it."""
    if run.store.folder == store_folder(folder):
        return run
    return bring_into(Store(folder, create=True), run, with_baseline)


def _check_nothing_is_ignored(
    runs: list[StoredRun], source: CaseSource, evaluators: Sequence[Evaluator]
) -> None:
    """With nothing to run, the dataset and the evaluators have to be the runs' own."""
    for run in runs:
        baselines.check_judged_by(run, evaluators)
    own = runs[0].record.suite
    given = source.record.suite if isinstance(source, StoredRun) else source.info()
    if given.digest != own.digest:
        raise ConfigError(
            f"{runs[0].id} was not run on the `dataset` that is given ({own} against {given}). "
            "Leave it out, or give a system to run on it."
        )
