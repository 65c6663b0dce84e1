"""From the arguments of `evaluate` and its kin to planned work.

Each `start_` function raises ConfigError at once, or gives the coroutine that does the work.
"""

import os
from collections.abc import Coroutine, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from oloproof_core.api.comparison import Comparison
from oloproof_core.api.run import Run
from oloproof_core.api.sides import case_source, folder_for, plan_sides, ready_system
from oloproof_core.api.variants import Variants, compare_all
from oloproof_core.errors import ConfigError, closest, suggest
from oloproof_core.gate.checking import rules_that_fit
from oloproof_core.gate.policy import Policy, read_policy
from oloproof_core.running import comparing, preflight
from oloproof_core.running.execution import execute
from oloproof_core.running.preflight import RunPlan, Side
from oloproof_core.running.resume import resume_plan
from oloproof_core.running.settings import settings_from
from oloproof_core.store.store import Store, StorePath
from oloproof_core.store.stored_run import StoredRun, find_stored_run


def start_run(
    system: Any,
    dataset: Any,
    evaluators: Any,
    policy: Any,
    resume: str | None,
    store: StorePath,
    **options: Any,
) -> Coroutine[Any, Any, Run]:
    settings = settings_from(options)
    ready = ready_system(system, "system")
    source = case_source(dataset, store)
    judges = preflight.prepare_evaluators(evaluators, settings)
    if comparing.any_pairwise(judges):
        raise ConfigError(
            "a pairwise judge needs a baseline. Give --baseline, or use evaluate_comparison."
        )
    draft = preflight.plan_run(ready, source, judges, settings)
    folder = folder_for([draft], store)
    plan = _finish_plan(draft, policy, None, resume, folder)
    opened = Store(folder, create=True)

    async def work() -> Run:
        return Run(await execute(plan, opened), plan.policy)

    return work()


def start_comparison(
    candidate: Any, baseline: Any, keep_baseline: bool = False, **arguments: Any
) -> Coroutine[Any, Any, Comparison]:
    started = _start_all({"candidate": candidate}, baseline, {}, keep_baseline, **arguments)

    async def work() -> Comparison:
        return (await started).comparisons["candidate"]

    return work()


def start_variants(
    candidates: Mapping[str, Any], baseline: Any, **arguments: Any
) -> Coroutine[Any, Any, Variants]:
    if not isinstance(candidates, Mapping):
        raise ConfigError('candidates: give each a name, as in {"short": short_bot}.')
    specs = {str(name): spec for name, spec in candidates.items()}
    names: dict[str | None, str] = {name: name for name in specs}
    if isinstance(baseline, str) and baseline in specs:
        names[None] = baseline
        baseline = specs.pop(baseline)
    elif isinstance(baseline, str) and _is_misspelt(baseline, list(specs)):
        raise ConfigError(f'baseline: no system "{baseline}". {suggest(baseline, specs)}')
    if not specs:
        raise ConfigError("candidates: give at least one beside the baseline.")
    return _start_all(specs, baseline, names, keep_baseline=True, resume=None, **arguments)


def _is_misspelt(baseline: str, names: list[str]) -> bool:
    is_a_run = baseline.startswith(("latest", "run_")) or os.path.isdir(baseline)  # noqa: PTH112
    return not is_a_run and ":" not in baseline and closest(baseline, names, 0.75) is not None


def _start_all(
    candidates: Mapping[str, Any],
    baseline: Any,
    variant_names: Mapping[str | None, str],
    keep_baseline: bool,
    dataset: Any,
    evaluators: Any,
    policy: Any,
    resume: str | None,
    store: StorePath,
    **options: Any,
) -> Coroutine[Any, Any, Variants]:
    """`variant_names` has the tag "variant" of each candidate, and the baseline's under None."""
    settings = settings_from(options)
    if settings.early_stop:
        raise ConfigError("early_stop is for a single run. Leave it out of a comparison.")
    old, sides = plan_sides(candidates, baseline, dataset, evaluators, settings, store)
    folder = folder_for([old, *sides.values()], store)
    chosen = None if policy is None else read_policy(policy)
    keep_baseline = keep_baseline or _leans_on_its_baseline(chosen)
    if isinstance(old, RunPlan) and resume is not None:
        old = _with_earlier_baseline(old, Store(folder, create=True).find(resume))

    for name, side in sides.items():
        if isinstance(side, RunPlan):
            sharing = max(len(sides), side.record.n_candidates)
            side = _tagged(side, variant_names.get(name))
            side = side.changed(
                baseline_id=old.record.id, keeps_baseline=keep_baseline, n_candidates=sharing
            )
        comparing.check_comparable(side, old, has_rules=policy is not None)
        if isinstance(side, RunPlan):
            sides[name] = _finish_plan(side, chosen, old, resume, folder)
        elif policy is not None:
            preflight.policy_for(side, chosen, old)

    if isinstance(old, RunPlan):
        own_rules = rules_that_fit(chosen, old.record) if chosen else None
        old = _tagged(replace(old, is_baseline=True), variant_names.get(None))
        old = old.changed(baseline_id=None, keeps_baseline=False)
        old = preflight.with_policy(old, own_rules, comparing=True)
    has_work = any(isinstance(side, RunPlan) for side in (old, *sides.values()))
    opened = Store(folder, create=True) if has_work else None

    async def work() -> Variants:
        made_baseline, made = await comparing.execute_all(old, list(sides.values()), opened)
        return compare_all(dict(zip(sides, made, strict=True)), made_baseline, chosen)

    return work()


def _leans_on_its_baseline(policy: Policy | None) -> bool:
    """With only `min`, `max` and `kind` rules, programs rely on `gate` deciding a run alone."""
    rules = policy.rules if policy else ()
    return any(rule.is_checklist or rule.max_median_ratio is not None for rule in rules)


def _with_earlier_baseline(plan: RunPlan, candidate: StoredRun) -> RunPlan:
    """A comparison that is resumed goes on with its baseline too, if that is the same work."""
    earlier = find_stored_run(candidate.store, candidate.record.baseline_id or "")
    if earlier:
        with suppress(ConfigError):
            return resume_plan(plan, earlier)
    return plan


def _tagged(plan: RunPlan, variant: str | None) -> RunPlan:
    return plan if variant is None else plan.changed(tags=plan.record.tags | {"variant": variant})


def _finish_plan(
    plan: RunPlan, policy_spec: Any, baseline: Side | None, resume: str | None, folder: StorePath
) -> RunPlan:
    """With its policy, and taking over a stored run if that is asked."""
    policy = None if policy_spec is None else preflight.policy_for(plan, policy_spec, baseline)
    if resume is not None:
        plan = resume_plan(replace(plan, policy=policy), Store(folder, create=True).find(resume))
        policy = plan.policy
    elif policy is None:
        return preflight.with_inherited_policy(plan, baseline)
    return preflight.with_policy(plan, policy, comparing=baseline is not None)
