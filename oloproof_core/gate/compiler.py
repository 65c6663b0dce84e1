"""Compiling a policy's rules against a run's evaluators, and refusing those that cannot decide."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from oloproof_core.analysis.bad_side import BadSide
from oloproof_core.analysis.measures import CORRECTED, Measure, can_correct, measures
from oloproof_core.analysis.series import parse_statistic
from oloproof_core.contracts.measurements import USUAL_MEASUREMENTS
from oloproof_core.contracts.options import located
from oloproof_core.contracts.records import RunRecord
from oloproof_core.errors import ConfigError, closest, suggest
from oloproof_core.gate.comparability import check_judged_alike
from oloproof_core.gate.max_broken import MaxBroken
from oloproof_core.gate.metadata import as_where, selects
from oloproof_core.gate.policy import Policy
from oloproof_core.gate.rule_spec import RuleSpec
from oloproof_core.gate.rules import Difference, MaxFailures, MaxRegressions, MedianRatio, Rule

Metadata = Callable[[], Iterable[dict[str, Any]]]
"""Gives each case's metadata, of both runs in a comparison."""

_KINDS: dict[str, type[Rule]] = {
    "min": Rule,
    "max": Rule,
    "kind": Difference,
    "max_failures": MaxFailures,
    "max_regressions": MaxRegressions,
    "max_broken": MaxBroken,
    "max_median_ratio": MedianRatio,
}


def bad_sides(policy: Policy, record: RunRecord) -> dict[str, BadSide]:
    """For each criterion, as its rules imply."""
    low = {
        subject for subject, rules in _directions(policy, record).items() if set(rules) == {True}
    }
    return {
        name: BadSide(
            info.scale,
            high_is_bad=name in low,
            categories=frozenset(each for each in info.scale.categories if f"{name}.{each}" in low),
        )
        for name, info in record.criteria.items()
    }


def compile_rules(policy: Policy, record: RunRecord) -> list[Rule]:
    sides, directions = bad_sides(policy, record), _directions(policy, record)
    rules = []
    for spec in policy.rules:
        side = None if _is_on_a_measurement(spec, record) else sides.get(spec.criterion)
        stated = set(directions.get(_subject(spec, record), ()))
        implied = stated == {True} if stated else _is_a_failing_category(spec, side)
        wants_low = implied if spec.wants_low is None else spec.wants_low
        rules.append(_KINDS[spec.test](spec, side, wants_low))
    return rules


def _is_a_failing_category(spec: RuleSpec, side: BadSide | None) -> bool:
    if side is None or not side.scale.passing:
        return False
    return spec.metric.partition(".")[2] in set(side.scale.categories) - set(side.scale.passing)


def _subject(spec: RuleSpec, record: RunRecord) -> str:
    """What a rule's direction is about: its criterion, or one category of that."""
    info = record.criteria.get(spec.criterion)
    is_a_category = info is not None and spec.metric.partition(".")[2] in info.scale.categories
    return spec.metric if is_a_category else spec.criterion


def _directions(policy: Policy, record: RunRecord) -> dict[str, dict[bool, str]]:
    """For each subject, the id of a rule that wants it low, and of one that wants it high."""
    found: dict[str, dict[bool, str]] = defaultdict(dict)
    for spec in policy.rules:
        if spec.wants_low is not None:
            found[_subject(spec, record)].setdefault(spec.wants_low, spec.id)
    return found


def _is_on_a_measurement(spec: RuleSpec, record: RunRecord) -> bool:
    """A criterion of the same name comes first."""
    is_named_as_one = spec.max_median_ratio is not None or parse_statistic(spec.metric) is not None
    return is_named_as_one and spec.criterion not in record.criteria


def rules_that_fit(policy: Policy, record: RunRecord) -> Policy:
    """The policy without the rules on metrics that this run lacks, as a baseline may."""
    known = {*measures_by_name(record), *_corrected_names(record)}
    rules = [r for r in policy.rules if r.metric in known or _is_on_a_measurement(r, record)]
    return policy.model_copy(update={"rules": tuple(rules)})


def check_policy(
    policy: Policy, record: RunRecord, metadata: Metadata, baseline: RunRecord | None = None
) -> None:
    """Raise ConfigError if a rule could never be decided on this run and baseline."""
    with located(policy.name):
        policy.methods.check()
        if not policy.rules:
            raise ConfigError("no rules. Add one, such as {id: floor, metric: NAME, min: 0.8}.")
    ids = set()
    for rule in compile_rules(policy, record):
        with located(f'{policy.name}, rule "{rule.id}"'):
            check_rule(rule, record, baseline)
            if baseline or not rule.compares:
                _check_cases(rule, [record, baseline or record], metadata)
            _check_direction(rule, policy, record)
            if rule.id in ids:
                raise ConfigError("two rules have this id. Give each its own.")
            ids.add(rule.id)


def measures_by_name(record: RunRecord, repeats: int | None = None) -> dict[str, Measure]:
    found = {}
    for info in record.evaluators:
        for measure in measures(info, repeats or record.repeats):
            found[measure.name] = measure
    return found


def _corrected_names(record: RunRecord) -> list[str]:
    return [f"{info.criterion}.{CORRECTED}" for info in record.evaluators if can_correct(info)]


def check_rule(rule: Rule, record: RunRecord, baseline: RunRecord | None = None) -> None:
    spec = rule.spec
    if _is_on_a_measurement(spec, record):
        _check_measurement_rule(rule)
        return
    if spec.max_median_ratio is not None:
        raise ConfigError('a ratio is for a measurement. Compare a criterion with "kind".')
    if spec.cap is not None:
        raise ConfigError('a "cap" goes only with the mean of a measurement, such as cost.mean.')

    is_paired = baseline is not None and rule.compares
    repeats = min(record.repeats, baseline.repeats) if baseline and is_paired else record.repeats
    known = measures_by_name(record, repeats)
    corrected = _corrected_names(record)
    if spec.metric in corrected:
        if rule.compares or rule.is_checklist:
            raise ConfigError(
                "a corrected rate has no paired form, and is no checklist. "
                'Give it a "min" or a "max".'
            )
        _check_bars(spec, 0.0, 1.0)
    elif spec.metric in known:
        _check_criterion_rule(rule, known[spec.metric], record)
    else:
        raise ConfigError(f'no metric "{spec.metric}". {_hint(spec.metric, [*known, *corrected])}')
    if baseline and (rule.compares or spec.criterion in baseline.criteria):
        check_judged_alike(spec.criterion, record, baseline)


def _hint(metric: str, known: list[str]) -> str:
    if "^" in metric and metric.partition("^")[0] in known:
        return "It needs that many `repeats`."
    if metric.partition(".")[0] in USUAL_MEASUREMENTS and not closest(metric, known, 0.8):
        name = metric.partition(".")[0]
        return f"Name a percentile or the mean, as in {name}.p95 or {name}.mean."
    return suggest(metric, known)


def _check_criterion_rule(rule: Rule, measure: Measure, record: RunRecord) -> None:
    if measure.kind == "preference" and not rule.spec.kind:
        raise ConfigError('a pairwise judge compares two runs. Give its rule a "kind".')
    if rule.counted:
        info = record.criteria[measure.criterion]
        if rule.spec.metric != info.criterion or not info.has_passes:
            raise ConfigError("a count needs the plain name of a criterion that passes or fails.")
    elif measure.kind == "preference":
        _check_bars(rule.spec, 0.0, 1.0)
    else:
        _check_bars(rule.spec, measure.low, measure.high)


def _check_direction(rule: Rule, policy: Policy, record: RunRecord) -> None:
    """A score has no failures, so it may be kept within a band. A comparison then has to choose."""
    subject = _subject(rule.spec, record)
    wanting_low = _directions(policy, record).get(subject, {})
    if rule.side is None or len(wanting_low) < 2:
        return
    needs_one = rule.spec.wants_low is None and rule.spec.kind != "equivalence"
    if needs_one or not rule.side.scale.score_range:
        raise ConfigError(
            f'rule "{wanting_low[True]}" wants {subject} low and rule "{wanting_low[False]}" wants '
            "it high, so no case could be called a failure. Give each direction an evaluator with "
            "a criterion of its own."
        )


def _check_bars(rule: RuleSpec, low: float, high: float) -> None:
    is_share = (low, high) == (0, 1)
    if rule.in_percent and not is_share:
        raise ConfigError(
            f"{rule.metric} is a score from {low:g} to {high:g}. Leave out the % sign."
        )
    hint = " For a percentage, add the % sign." if is_share else ""
    for key, bar in (("min", rule.min), ("max", rule.max)):
        if bar is not None and not low <= bar <= high:
            raise ConfigError(
                f"{key} is {bar:g}, but {rule.metric} lies from {low:g} to {high:g}.{hint}"
            )
    if rule.margin is not None and not 0 < rule.margin < high - low:
        raise ConfigError(f"margin must be above 0 and below {high - low:g}.{hint}")


def _check_measurement_rule(compiled: Rule) -> None:
    rule, name = compiled.spec, compiled.spec.criterion
    # Any name may turn out to be recorded, so only a plain slip of the finger is refused.
    likely = closest(name, USUAL_MEASUREMENTS, 0.85)
    if likely and likely != name and abs(len(likely) - len(name)) <= 1:
        raise ConfigError(f'no measurement "{name}". Did you mean "{likely}"?')
    if rule.kind or compiled.counted or (compiled.compares and rule.metric != name):
        raise ConfigError(
            f'give {name}.p95 or the like a "min" or a "max". To compare two runs, write '
            f"{{metric: {name}, max_median_ratio: 1.1}}."
        )
    bar = max(limit for limit in compiled.accepts if limit is not None)
    if rule.in_percent or bar < 0:
        raise ConfigError(
            f"{name} is a number of 0 or more. Give its bar as one, without a % sign."
        )

    is_mean = rule.metric.endswith(".mean")
    if rule.cap is not None and not is_mean:
        raise ConfigError('a "cap" goes only with a mean.')
    if is_mean and rule.cap is None and not compiled.is_checklist:
        raise ConfigError(
            "one unseen case could make a mean as large as any bar. Give the most that a case "
            "can have as `cap`, speak of these cases alone with `scope: suite`, or use a "
            f"percentile such as {name}.p95."
        )
    if rule.cap is not None and bar >= rule.cap:
        raise ConfigError(f"the bar of {bar:g} must be under the cap of {rule.cap:g}.")


def _check_cases(rule: Rule, records: list[RunRecord], metadata: Metadata) -> None:
    for record in records if rule.is_checklist else ():
        if record.early_stop_seed is not None:
            raise ConfigError("a checklist needs every case. Run it without `early_stop`.")
        if record.suite.sampled:
            raise ConfigError("a checklist needs every case. Read the log without `sample`.")
    written = rule.spec.where
    if not written or records[0].suite.is_part:
        return
    for record in records:
        for key in written:
            if record.metadata_keys is not None and key not in record.metadata_keys:
                raise ConfigError(
                    f'{record.imported_from} was exported without the metadata key "{key}", so a '
                    "case that had it could go unnoticed. Run its system again, and export that "
                    "run with this --policy."
                )
    where = as_where(written)
    keys: set[str] = set()
    for each in metadata():
        if selects(where, each):
            return
        keys.update(each)
    unknown = [key for key in written if key.partition(".")[0] not in keys and key not in keys]
    hint = "Check its values against the cases' metadata."
    if unknown:
        hint = f'No case has the metadata key "{unknown[0]}". {suggest(unknown[0], sorted(keys))}'
    raise ConfigError(f'its "where" matches no case. {hint}')
