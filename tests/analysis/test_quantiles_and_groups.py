"""Percentiles, means, ratios and equal groups, against figures that were computed apart."""

import csv
import json
import math

import pytest

from oloproof import ConfigError, evaluate, evaluate_comparison
from oloproof.evaluators import ExactMatch

UNSURE = "INSUFFICIENT_EVIDENCE"


@pytest.fixture
def reference(repo):
    def of(method):
        table = json.loads((repo / "tests/reference/measurements_and_rules.json").read_text())
        found = [row for row in table["cases"] if row["method"] == method]
        assert found
        for row in found:
            yield row["inputs"], row["expected"] and tuple(map(float, row["expected"]))

    return of


def policy(*rules, **keys):
    return keys | {"rules": [{"id": f"r{n}"} | rule for n, rule in enumerate(rules)]}


def measured(values, rule=None, groups=None, **keys):
    """A run of recordings whose measurement "wait" has these values."""
    rows = []
    for n, value in enumerate(values):
        row = {"id": f"c{n}", "input": n, "expected": 1, "output": 1}
        rows.append(row | {"measurements": {"wait": value}, "group_id": groups and groups[n]})
    return evaluate(dataset=rows, evaluators=[ExactMatch()], policy=rule and policy(rule, **keys))


def decided(*arguments, **keys):
    return measured(*arguments, **keys).gate.decisions[0]


def test_quantiles(reference, limits):
    for given, expected in reference("quantile"):
        rule = {"metric": f"wait.p{given['q'] * 100:.0f}", "max": 1}
        assert expected == limits(decided(given["values"], rule).metric), given


@pytest.mark.parametrize("held_as", ["turns", "groups"])
def test_clustered_quantiles(reference, limits, held_as):
    for given, expected in reference("clustered_quantile"):
        if "cap" in given:
            continue  # A percentile always counts groups equally.
        values, groups = given["groups"], None
        if held_as == "groups":
            groups = [f"g{n}" for n, group in enumerate(values) for _ in group]
            values = [value for group in values for value in group]
        rule = {"metric": f"wait.p{given['q'] * 100:.0f}", "max": 1}
        decision = decided(values, rule, groups)

        if expected is None:
            assert decision.reasons == ("insufficient_clusters",)
        else:
            assert expected == limits(decision.metric), given
            assert decision.metric.exact


def test_capped_groups(reference, limits, run_of, compare):
    checked = 0
    for given, expected in reference("capped_groups"):
        cap = given.get("cap", 1)
        if cap not in (1, max(given["sizes"])):
            continue  # No policy asks for a cap that some group exceeds.
        keys = {"group_weight": "equal"} if cap == 1 else {"max_group_size": cap}
        groups, signs = [], []
        for n, (total, size) in enumerate(zip(given["totals"], given["sizes"], strict=True)):
            groups += [f"g{n}"] * size
            signs += [math.copysign(at < abs(total), total) for at in range(size)]

        if "lo" in given:
            pairs = [(sign > 0, sign < 0) for sign in signs]
            result = compare(pairs, groups=groups, rules=[{"kind": "superiority"}], policy=keys)
        else:
            verdicts = [sign > 0 for sign in signs]
            result = run_of(verdicts, groups=groups, rules=[{"min": 0.5}], policy=keys)
        metric = result.gate.decisions[0].metric
        assert expected == limits(metric), given
        assert metric.exact
        checked += 1
    assert checked == 4


UNEQUAL = [(True,) * 3] * 10 + [(True, True, False), (False,) * 25]


def test_unequal_groups_are_offered_both_exact_ways(run_of, limits):
    rules = [{"metric": "ok.turns", "min": 0.55}]
    (by_size,) = run_of(UNEQUAL, turns=True, rules=rules).gate.decisions
    assert by_size.state == "MANUAL_REVIEW"
    assert "group_weight: equal" in by_size.next_step and "max_group_size" in by_size.next_step
    assert by_size.metric.estimate == pytest.approx(32 / 58)

    run = run_of(UNEQUAL, turns=True, rules=rules, policy={"group_weight": "equal"})
    (equal,) = run.gate.decisions
    assert (equal.state, equal.metric.estimate) == ("PASS", pytest.approx(32 / 36))
    assert limits(equal.metric) == (0.5935468, 0.987821)


def test_with_equal_weights_a_crashed_conversation_needs_no_guess_of_its_length(run_of):
    rules = [{"metric": "ok.turns", "min": 0.5}]
    run = run_of([*UNEQUAL, None], turns=True, rules=rules, policy={"group_weight": "equal"})
    assert run.metrics["ok.turns"].exact


@pytest.mark.parametrize(("percentile", "needed"), [(50, 6), (90, 36), (95, 72), (99, 368)])
def test_a_percentile_can_fail_but_not_pass_until_it_has_an_upper_limit(percentile, needed):
    rule = {"metric": f"wait.p{percentile}", "max": 2}
    too_few = decided([1] * (needed - 1), rule)

    assert (too_few.state, too_few.metric.upper) == (UNSURE, math.inf)
    assert str(needed) in too_few.next_step
    assert decided([1] * needed, rule).state == "PASS"
    assert decided([3] * max(6, needed - 1), rule).state == "FAIL"


def test_a_mean_needs_a_cap_that_holds_or_a_checklist():
    rule = {"metric": "wait.mean", "max": 3}
    assert measured([1] * 50).measurements["wait.mean"].upper == math.inf
    with pytest.raises(ConfigError, match="cap"):
        measured([1] * 50, rule)

    assert decided([1] * 50, rule | {"cap": 5}).state == "PASS"
    disproved = decided([1] * 50 + [6], rule | {"cap": 5})
    assert disproved.state == UNSURE and "cap" in disproved.next_step

    assert decided([1, 4], rule | {"scope": "suite"}).state == "PASS"
    assert decided([1] * 50 + [None], rule | {"scope": "suite"}).state == UNSURE


@pytest.mark.parametrize(
    ("new", "old", "lower", "upper"),
    [
        (3, 2, 1.5, 1.5),
        (0, 0, 1, 1),
        (1, 0, math.inf, math.inf),
        (None, 1, 0, math.inf),
        (1, None, 0, math.inf),
    ],
)
def test_a_ratio_of_zeros_and_of_missing_values(new, old, lower, upper):
    comparison = evaluate_comparison(
        candidate=measured([new] * 9 + [1]),
        baseline=measured([old] * 9 + [1]),
        policy=policy({"metric": "wait", "max_median_ratio": 1.1}),
    )
    ratio = comparison.measurements["wait"]
    assert (ratio.lower, ratio.upper) == (lower, upper)
    assert (comparison.exit_code == 0) == (upper <= 1.1)
    json.dumps(comparison.to_dict(), allow_nan=False)


def test_the_tau2_trials_give_their_published_figures(shared):
    with (shared / "data/tau2_cost_latency.csv").open(encoding="utf-8") as file:
        trials = list(csv.DictReader(file))

    def run_of_model(model, **options):
        rows = []
        for trial in trials:
            if trial["model"] == model:
                task = f"{trial['domain']}-{trial['task_id']}"
                spent = {"latency": trial["duration_s"], "cost": trial["agent_cost_usd"]}
                row = {"id": task, "input": task, "expected": "1", "output": trial["reward"]}
                rows.append(row | {"measurements": spent})
        return evaluate(dataset=rows, evaluators=[ExactMatch()], **options)

    def figures(metric, places=3):
        return [round(value, places) for value in (metric.estimate, metric.lower, metric.upper)]

    cheap = policy({"metric": "cost.mean", "max": 0.08, "cap": 0.5})
    base, tuned = run_of_model("gpt-4.1", policy=cheap), run_of_model("gpt-4.1-sft")
    ratio = evaluate_comparison(candidate=tuned, baseline=base).measurements["latency"]

    assert figures(base.measurements["latency.p50"]) == [28.439, 25.536, 33.798]
    assert figures(base.measurements["latency.p95"]) == [70.548, 62.187, 81.084]
    assert figures(tuned.measurements["latency.p95"]) == [139.574, 86.398, 180.397]
    assert figures(ratio) == [1.294, 1.197, 1.441]
    assert figures(base.metrics["cost.mean"], 4) == [0.0578, 0.0524, 0.0746]
    assert base.exit_code == 0


MARGIN = """
from oloproof.plugin import Interval, StatisticalMethod

class Margin(StatisticalMethod):
    handles = frozenset({"single", "independent", "binary"})
    exact = True
    width: float = 0.1

    def interval(self, sample, level):
        return Interval(sample.mean - self.width, sample.mean + self.width)

@hookimpl
def oloproof_statistical_methods():
    yield Extension("margin", "margin_plugin:Margin", "A fixed margin")
"""


def test_a_methods_options_are_set_in_the_policy(install, project, cli, tmp_path):
    install("margin", MARGIN)
    project("def bot(n): return n % 5", policy="release.yaml")

    def write(method):
        rules = "rules: [{id: floor, metric: same, min: 0.3}]"
        (tmp_path / "release.yaml").write_text(f"methods: {{rate: {method}}}\n{rules}")

    write("margin")
    assert cli("run", "--json").json()["metrics"]["same"]["lower"] == pytest.approx(0.4)
    write("{type: margin, width: 0.25}")
    metric = cli("run", "--json", code=3).json()["metrics"]["same"]
    assert (metric["lower"], metric["method"]) == (0.25, "margin")
    cli("gate", "latest", code=3)
    write("{type: margin, widht: 0.25}")
    assert 'Did you mean "width"' in cli("run", code=2).err
