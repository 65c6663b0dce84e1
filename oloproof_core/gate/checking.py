"""Checking that a policy can decide on a run, or on a run and its baseline."""

from collections.abc import Callable, Iterable
from typing import Any

from oloproof_core.analysis.measures import CORRECTED, Measure, can_correct, measures
from oloproof_core.analysis.series import parse_statistic
from oloproof_core.contracts.measurements import USUAL_MEASUREMENTS
from oloproof_core.contracts.options import located
from oloproof_core.contracts.records import RunRecord
from oloproof_core.errors import ConfigError, closest, suggest
from oloproof_core.gate.comparable import check_judged_alike
from oloproof_core.gate.metadata import selects
from oloproof_core.gate.policy import Policy, read_policy
from oloproof_core.gate.rules import Rule

Metadata = Callable[[], Iterable[dict[str, Any]]]
"""Gives each case's metadata, of both runs in a comparison."""


def load_policy(
    spec: Any,
    record: RunRecord,
    metadata: Metadata,
    baseline: RunRecord | None = None,
    may_compare: bool = False,
) -> Policy:
    """Read a policy, and raise ConfigError if a rule of it could not be decided.

    With `may_compare`, it need not decide anything now, so all its rules may be comparisons.
    """
    policy = read_policy(spec)
    name = policy.name
    with located(name):
        policy.methods.check()

    ids = set()
    for rule in policy.rules:
        with located(f'{name}, rule "{rule.id}"'):
            _check_rule(rule, record, baseline)
            if baseline or not rule.compares:
                _check_cases(rule, [record, baseline or record], metadata)
            _check_direction(rule, policy)
            if rule.id in ids:
                raise ConfigError("two rules have this id. Give each its own.")
            ids.add(rule.id)

    if not policy.rules:
        raise ConfigError(
            f"{name}: no rules. Add one, such as {{id: floor, metric: NAME, min: 0.8}}."
        )
    if not policy.rules_for(comparing=may_compare or baseline is not None):
        raise ConfigError(
            f"{name}: every rule compares two runs, so it decides nothing on one. "
            "Use `oloproof compare` or `--baseline`. To make a first baseline, add a rule with "
            '"min", "max" or "max_failures", or run without the policy.'
        )
    return policy


def check_stored_policy(record: RunRecord) -> None:
    """For a run from a folder, whose policy anyone may have edited."""
    for rule in read_policy(record.policy).rules:
        with located(f'rule "{rule.id}"'):
            _check_rule(rule, record, None)


def measures_by_name(record: RunRecord, repeats: int | None = None) -> dict[str, Measure]:
    found = {}
    for info in record.evaluators:
        for measure in measures(info, repeats or record.repeats):
            found[measure.name] = measure
    return found


def is_measurement(rule: Rule, record: RunRecord) -> bool:
    """Whether a rule is on a measurement. A criterion of the same name comes first."""
    if rule.max_median_ratio is not None:
        return rule.metric not in record.criteria
    statistic = parse_statistic(rule.metric)
    return statistic is not None and statistic.measurement not in record.criteria


def criterion_of(rule: Rule) -> str:
    """The criterion, or the measurement, that a rule is on."""
    return rule.metric.partition(".")[0].partition("^")[0]


def rules_that_fit(policy: Policy, record: RunRecord) -> Policy:
    """The policy without the rules on metrics that this run lacks, as a baseline may."""
    known = {*measures_by_name(record), *_corrected_names(record)}
    rules = [r for r in policy.rules if r.metric in known or is_measurement(r, record)]
    return policy.model_copy(update={"rules": tuple(rules)})


def _corrected_names(record: RunRecord) -> list[str]:
    return [f"{info.criterion}.{CORRECTED}" for info in record.evaluators if can_correct(info)]


def _check_rule(rule: Rule, record: RunRecord, baseline: RunRecord | None) -> None:
    if is_measurement(rule, record):
        _check_measurement_rule(rule)
        return
    if rule.max_median_ratio is not None:
        raise ConfigError('a ratio is for a measurement. Compare a criterion with "kind".')
    if rule.cap is not None:
        raise ConfigError('a "cap" goes only with the mean of a measurement, such as cost.mean.')

    repeats = min(record.repeats, baseline.repeats) if baseline else record.repeats
    known = measures_by_name(record, repeats)
    corrected = _corrected_names(record)
    if rule.metric in corrected:
        if rule.compares or rule.is_checklist:
            raise ConfigError(
                "a corrected rate has no paired form, and is no checklist. "
                'Give it a "min" or a "max".'
            )
        _check_bars(rule, 0.0, 1.0)
    elif rule.metric in known:
        _check_criterion_rule(rule, known[rule.metric], record)
    else:
        raise ConfigError(f'no metric "{rule.metric}". {_hint(rule.metric, [*known, *corrected])}')

    criterion = criterion_of(rule)
    if baseline and (rule.compares or criterion in baseline.criteria):
        check_judged_alike(criterion, record, baseline)


def _hint(metric: str, known: list[str]) -> str:
    if "^" in metric and metric.partition("^")[0] in known:
        return "It needs that many `repeats`."
    if metric.partition(".")[0] in USUAL_MEASUREMENTS and not closest(metric, known, 0.8):
        name = metric.partition(".")[0]
        return f"Name a percentile or the mean, as in {name}.p95 or {name}.mean."
    return suggest(metric, known)


def _check_criterion_rule(rule: Rule, measure: Measure, record: RunRecord) -> None:
    if measure.kind == "preference" and not rule.kind:
        raise ConfigError('a pairwise judge compares two runs. Give its rule a "kind".')
    if rule.counts:
        info = record.criteria[measure.criterion]
        if rule.metric != info.criterion or not info.has_passes:
            raise ConfigError("a count needs the plain name of a criterion that passes or fails.")
    elif measure.kind == "preference":
        _check_bars(rule, 0.0, 1.0)
    else:
        _check_bars(rule, measure.low, measure.high)


def _check_direction(rule: Rule, policy: Policy) -> None:
    """A regression is from True to False. Where True is to be rare, a new leak would pass."""
    if rule.max_regressions is None:
        return
    rates = [other for other in policy.rules if other.metric == rule.metric and not other.counts]
    if rates and all(other.accepts[0] is None for other in rates):
        raise ConfigError(
            f'it counts cases where {rule.metric} became false, but rule "{rates[0].id}" wants '
            "it to be false. To allow no case where it is true, write {max: 0, scope: suite}."
        )


def _check_bars(rule: Rule, low: float, high: float) -> None:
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


def _check_measurement_rule(rule: Rule) -> None:
    name = criterion_of(rule)
    # Any name may turn out to be recorded, so only a plain slip of the finger is refused.
    likely = closest(name, USUAL_MEASUREMENTS, 0.85)
    if likely and likely != name and abs(len(likely) - len(name)) <= 1:
        raise ConfigError(f'no measurement "{name}". Did you mean "{likely}"?')
    if rule.kind or rule.counts or (rule.max_median_ratio is not None and rule.metric != name):
        raise ConfigError(
            f'give {name}.p95 or the like a "min" or a "max". To compare two runs, write '
            f"{{metric: {name}, max_median_ratio: 1.1}}."
        )
    bar = max(limit for limit in rule.accepts if limit is not None)
    if rule.in_percent or bar < 0:
        raise ConfigError(
            f"{name} is a number of 0 or more. Give its bar as one, without a % sign."
        )

    is_mean = rule.metric.endswith(".mean")
    if rule.cap is not None and not is_mean:
        raise ConfigError('a "cap" goes only with a mean.')
    if is_mean and rule.cap is None and not rule.is_checklist:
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
    if not rule.where:
        return
    for record in records:
        for key in rule.where:
            if record.metadata_keys is not None and key not in record.metadata_keys:
                raise ConfigError(
                    f'{record.imported_from} was exported without the metadata key "{key}", so a '
                    "case that had it could go unnoticed. Export it again with this --policy."
                )
    where = rule.selects
    keys: set[str] = set()
    for each in metadata():
        if selects(where, each):
            return
        keys.update(each)
    unknown = [key for key in rule.where if key.partition(".")[0] not in keys and key not in keys]
    hint = "Check its values against the cases' metadata."
    if unknown:
        hint = f'No case has the metadata key "{unknown[0]}". {suggest(unknown[0], sorted(keys))}'
    raise ConfigError(f'its "where" matches no case. {hint}')
