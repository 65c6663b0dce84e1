"""The metrics of a run or of a comparison, and the one that each rule is held against."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from itertools import compress

from oloproof_core.analysis import quantities
from oloproof_core.analysis.counts import count_failures, count_regressions
from oloproof_core.analysis.estimates import Analysis, Estimate
from oloproof_core.analysis.measures import CORRECTED, Measure, can_correct, measures
from oloproof_core.analysis.series import parse_statistic
from oloproof_core.analysis.tally import (
    Tally,
    all_verdicts,
    with_errors_missing,
    with_lapses_missing,
)
from oloproof_core.contracts.measurements import USUAL_MEASUREMENTS
from oloproof_core.contracts.records import EvaluatorInfo
from oloproof_core.contracts.scale import INCONSISTENT
from oloproof_core.contracts.statistics import Metric
from oloproof_core.gate.checking import criterion_of, is_measurement
from oloproof_core.gate.comparable import shared_criteria
from oloproof_core.gate.evidence import Evidence, View
from oloproof_core.gate.metadata import Where
from oloproof_core.gate.policy import Policy
from oloproof_core.gate.rules import Rule
from oloproof_core.labels.correction import corrected_estimate, unlabelled
from oloproof_core.store import columns

NO_PATTERN_MATCHED = "no_pattern_matched"
LOG_INCOMPLETE = "log_incomplete"


class Metrics:
    """Everything is worked out on first use, and then kept."""

    def __init__(self, evidence: Evidence, policy: Policy) -> None:
        self._evidence = evidence
        self._policy = policy
        self._record = evidence.run.record
        self.analysis = policy.analysis(self._record)
        if evidence.baseline and evidence.baseline.record.suite.grouped:
            self.analysis = replace(self.analysis, grouped=True)
        self.tally: Callable[[str, View, Where], Tally] = cache(evidence.tally)
        self._estimate = cache(self._criterion_estimate)
        self._corrected = cache(self._corrected_estimate)

    @cached_property
    def compared(self) -> list[EvaluatorInfo]:
        """The criteria that have differences."""
        baseline = self._evidence.baseline
        names = shared_criteria(self._record, baseline.record) if baseline else []
        return [self._record.criteria[name] for name in names]

    def of_run(self) -> dict[str, Metric]:
        """The run's own metrics, and the measurements that its rules name."""
        found = {}
        for info in self._record.evaluators:
            if info.pairwise:
                continue
            for name in self._measures(info, "own"):
                found[name] = self._estimate(info.criterion, name, "own", (), self.level).metric
            corrected = self._corrected(info.criterion, (), self.level)
            if corrected:
                found[corrected.metric.name] = corrected.metric
        return found | self._named_measurements(comparing=False)

    def differences(self) -> dict[str, Metric]:
        found = {}
        for info in self.compared:
            for name in self._measures(info, "paired"):
                found[name] = self._estimate(info.criterion, name, "paired", (), self.level).metric
        return found | self._named_measurements(comparing=True)

    def slices(self, key: str) -> dict[str, dict[str, Metric]]:
        """For each value of a metadata key, the metrics or the differences."""
        view: View = "paired" if self._evidence.baseline else "own"
        own = [info for info in self._record.evaluators if not info.pairwise]
        found: dict[str, dict[str, Metric]] = {}
        for info in self.compared if view == "paired" else own:
            tallies = self._evidence.tallies(info.criterion, view, (), key)
            for value, tally in sorted(tallies.items()):
                for name, measure in self._measures(info, view).items():
                    paired = view == "paired" and not info.pairwise
                    metric = self.analysis.estimate(measure, tally, paired).metric
                    found.setdefault(value, {})[name] = metric
        return found

    def measurements(self) -> dict[str, Metric]:
        """The median, the 95th percentile and the mean of every measurement that a case has."""
        found = {}
        for name in _in_usual_order(self._evidence.new.measured.names):
            series = self._evidence.series(name, "own")
            for statistic, share in ((f"{name}.p50", 0.5), (f"{name}.p95", 0.95)):
                found[statistic] = quantities.percentile(statistic, series, share, self.analysis)
            found[f"{name}.mean"] = quantities.mean(f"{name}.mean", series, None, self.analysis)
        plain = {name: estimate.metric for name, estimate in found.items()}
        return plain | self._named_measurements(comparing=False, plain_only=True)

    def ratios(self) -> dict[str, Metric]:
        """The median ratio of every measurement that both runs have."""
        new, old = self._evidence.new, self._evidence.old
        found = {}
        for name in _in_usual_order(new.measured.names):
            if old and name in old.measured.names:
                ratios = self._evidence.series(name, "paired")
                found[name] = quantities.median_ratio(name, ratios, self.analysis).metric
        return found

    @property
    def level(self) -> float:
        return self.analysis.level

    def unmatched_patterns(self, info: EvaluatorInfo) -> list[str]:
        if not info.patterns:
            return []
        return unmatched_patterns(info, self.tally(info.criterion, "own", ()))

    def for_rule(self, rule: Rule, level: float) -> Estimate:
        """What a rule is held against: its own cases, read so that no doubt helps it."""
        found = self._rule_estimate(rule, level)
        baseline = self._evidence.baseline if rule.compares else None
        if self._record.suite.incomplete or (baseline and baseline.record.suite.incomplete):
            return found._replace(doubt=LOG_INCOMPLETE)
        return found

    def _rule_estimate(self, rule: Rule, level: float) -> Estimate:
        view: View = "paired" if rule.compares else "checklist" if rule.is_checklist else "own"
        if is_measurement(rule, self._record):
            return self._measurement_estimate(rule, view, level)
        criterion = criterion_of(rule)
        if rule.metric == f"{criterion}.{CORRECTED}":
            return self._corrected(criterion, rule.selects, level) or unlabelled(criterion)

        info = self._record.criteria[criterion]
        plain = self.tally(criterion, view, rule.selects)
        measure = self._measures(info, view)[rule.metric]
        if rule.is_checklist:
            bad = _bad_result(rule) if rule.counts or measure.of_passes else None
            plain = with_lapses_missing(plain, bad, keep_baseline=rule.compares)
        tally = as_the_rule_reads_it(rule, plain)
        if rule.max_failures is not None:
            found = count_failures(criterion, tally)
        elif rule.max_regressions is not None:
            found = count_regressions(criterion, tally)
        elif tally == plain and not rule.is_checklist:
            found = self._estimate(criterion, rule.metric, view, rule.selects, level)
        else:
            analysis = replace(self.analysis, level=level, on_suite=rule.is_checklist)
            found = _estimate(analysis, measure, tally, view)
        whole = self.tally(criterion, "own", ())
        return found._replace(doubt=doubt_about(info, whole, plain))

    def _measures(self, info: EvaluatorInfo, view: View) -> dict[str, Measure]:
        own = {each.name: each for each in measures(info, self._record.repeats)}
        baseline = self._evidence.baseline
        if view != "paired" or baseline is None or info.pairwise:
            return own
        shared = {}
        for other in measures(info, baseline.record.repeats):
            if other.name in own:
                binary = own[other.name].binary and other.binary
                shared[other.name] = replace(own[other.name], binary=binary)
        return shared

    def _criterion_estimate(
        self, criterion: str, name: str, view: View, where: Where, level: float
    ) -> Estimate:
        measure = self._measures(self._record.criteria[criterion], view)[name]
        analysis = replace(self.analysis, level=level)
        return _estimate(analysis, measure, self.tally(criterion, view, where), view)

    def _corrected_estimate(self, criterion: str, where: Where, level: float) -> Estimate | None:
        info = self._record.criteria[criterion]
        if not can_correct(info):
            return None
        among = None
        if where:
            ids = columns.ids(self._evidence.run)
            among = set(compress(ids, self._evidence.new.selected(where)))
        use_judge = self._policy.allow_approximate_methods or not self._policy.rules
        analysis = replace(self.analysis, level=level)
        return corrected_estimate(self._evidence.run, info, analysis, use_judge, among)

    def _measurement_estimate(self, rule: Rule, view: View, level: float) -> Estimate:
        analysis = replace(self.analysis, level=level, on_suite=rule.is_checklist)
        series = self._evidence.series(criterion_of(rule), view, rule.selects)
        statistic = parse_statistic(rule.metric)
        if statistic is None:
            return quantities.median_ratio(rule.metric, series, analysis)
        if statistic.share is None:
            return quantities.mean(rule.metric, series, rule.cap, analysis)
        return quantities.percentile(rule.metric, series, statistic.share, analysis)

    def _named_measurements(self, comparing: bool, plain_only: bool = False) -> dict[str, Metric]:
        """Those that rules name. They are of all cases, and of traffic like them."""
        found = {}
        for rule in self._policy.rules:
            if is_measurement(rule, self._record) and rule.compares == comparing:
                if plain_only and rule.metric.endswith(".mean") and rule.cap is None:
                    continue
                view: View = "paired" if comparing else "own"
                on_all = rule.model_copy(update={"where": {}, "scope": "traffic"})
                found[rule.metric] = self._measurement_estimate(on_all, view, self.level).metric
        return found


def as_the_rule_reads_it(rule: Rule, tally: Tally) -> Tally:
    """A fail that came from an error stays a fail where that is bad, and is missing where not."""
    floor, ceiling = rule.accepts
    if rule.counts:
        return with_errors_missing(tally, candidate=False, baseline=True)
    return with_errors_missing(tally, candidate=ceiling is not None, baseline=floor is not None)


def _bad_result(rule: Rule) -> bool | None:
    """The value of `passed` that counts against a rule: True where it wants a rate low."""
    floor, ceiling = rule.accepts
    if rule.counts or ceiling is None:
        return False
    return True if floor is None else None


def doubt_about(info: EvaluatorInfo, whole: Tally, *others: Tally) -> str | None:
    """Why no rule on a criterion can pass, if there is a reason. `whole` is the whole run's."""
    for tally in (whole, *others):
        if any(verdict.out_of_range for verdict in all_verdicts(tally)):
            return quantities.OUT_OF_RANGE
    if info.patterns and len(unmatched_patterns(info, whole)) == len(info.patterns):
        return NO_PATTERN_MATCHED
    return None


def unmatched_patterns(info: EvaluatorInfo, tally: Tally) -> list[str]:
    matched: set[str] = set()
    for verdict in all_verdicts(tally):
        matched.update(verdict.matched)
    return [pattern for pattern in info.patterns if pattern not in matched]


def _estimate(analysis: Analysis, measure: Measure, tally: Tally, view: View) -> Estimate:
    if measure.kind != "preference":
        return analysis.estimate(measure, tally, paired=view == "paired")
    found = analysis.estimate(measure, tally)
    inconsistent = judged = 0
    for case, number in tally.items():
        judged += number * sum(verdict.value is not None for verdict in case.verdicts)
        inconsistent += number * sum(verdict.value == INCONSISTENT for verdict in case.verdicts)
    if not judged:
        return found
    note = (
        f"the judge contradicted itself on {inconsistent} of {judged} ({inconsistent / judged:.0%})"
    )
    note = f"{note}, {found.metric.note}" if found.metric.note else note
    return found._replace(metric=replace(found.metric, note=note))


def _in_usual_order(names: list[str]) -> list[str]:
    usual = [name for name in USUAL_MEASUREMENTS if name in names]
    return usual + sorted(set(names) - set(usual))
