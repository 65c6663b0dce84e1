"""Several candidates against one baseline, sharing the chance of a false PASS."""

import json
from pathlib import Path

import pytest

from oloproof import ConfigError, FatalError, evaluate_variants
from oloproof.evaluators import ExactMatch
from oloproof.testing import assert_gate

REFERENCE = json.loads(
    (Path(__file__).parents[1] / "reference/measurements_and_rules.json").read_text()
)
BETTER = {"id": "better", "metric": "same", "kind": "superiority"}
APP = """
def current(n): return n if n < 20 else -1
def good(n): return n
def alike(n): return n if n < 21 else -1
def bad(n): return -1
"""


def right_below(limit):
    return lambda n: n if n < limit else -1


def choose(candidates, baseline, *rules, n=40, **keys):
    return evaluate_variants(
        candidates=candidates,
        baseline=baseline,
        dataset=[{"id": f"c{i}", "input": i, "expected": i} for i in range(n)],
        evaluators=[ExactMatch(criterion="same")],
        policy={"rules": list(rules)} | keys if rules else None,
    )


@pytest.mark.parametrize("case", [c for c in REFERENCE["cases"] if c["method"] == "variants"])
def test_the_reference_intervals_are_met(case, limits):
    counts = case["inputs"]["counts"]
    n = sum(counts[0])
    half = n // 2 if n > 40 else 10

    def candidate(gains, losses):
        return lambda i: i if losses <= i < half + gains else -1

    candidates = {f"v{k}": candidate(gains, losses) for k, (gains, losses, _) in enumerate(counts)}
    variants = choose(candidates, right_below(half), n=n)
    for comparison, expected in zip(variants.comparisons.values(), case["expected"], strict=True):
        assert limits(comparison.differences["same"]) == tuple(expected)


def test_the_baseline_runs_once_and_the_better_candidates_may_ship():
    calls = []

    def current(n):
        calls.append(n)
        return right_below(20)(n)

    candidates = {"good": right_below(40), "alike": right_below(21), "bad": right_below(0)}
    variants = choose(candidates, current, BETTER)
    assert sorted(calls) == list(range(40))
    assert {name: each.exit_code for name, each in variants.comparisons.items()} == {
        "good": 0,
        "alike": 3,
        "bad": 1,
    }
    assert (variants.allowed, variants.exit_code) == (["good"], 0)
    assert [row["candidate"] for row in variants.metric_rows()] == list(candidates)
    assert "may ship: good" in repr(variants)
    assert_gate(variants.comparisons["good"])


@pytest.mark.parametrize(
    ("rights", "rule", "keys", "code", "allowed"),
    [
        ((21, 0), {}, {}, 3, []),
        ((1, 0), {}, {}, 1, []),
        ((40, 0), {"requires_manual_review": True}, {}, 4, []),
        ((21, 0), {}, {"block_on": ["FAIL"]}, 0, ["a"]),
    ],
)
def test_the_exit_code_is_that_of_the_best_candidate(rights, rule, keys, code, allowed):
    candidates = dict(zip("ab", map(right_below, rights), strict=True))
    variants = choose(candidates, right_below(20), BETTER | rule, **keys)
    assert (variants.exit_code, variants.allowed) == (code, allowed)


def test_a_run_that_did_not_finish_gives_5_though_another_passed():
    def refused(n):
        raise FatalError("the key was refused")

    variants = choose({"good": right_below(40), "stopped": refused}, right_below(20), BETTER)
    assert variants.exit_code == 5
    assert "stopped" not in variants.allowed


def test_the_shared_error_covers_a_candidates_own_bar_also_when_gated_again(cli):
    floor = {"id": "floor", "metric": "same", "min": 0.9}
    assert choose({"a": right_below(40)}, right_below(20), floor).allowed == ["a"]

    variants = choose(dict.fromkeys("abc", right_below(40)), right_below(20), floor)
    assert variants.allowed == []
    chosen = variants.comparisons["a"]
    assert chosen.gate.decisions[0].metric.lower == pytest.approx((0.025 / 3) ** (1 / 40))
    cli("gate", chosen.candidate.id, code=3)
    cli("compare", chosen.candidate.id, variants.baseline.id, code=3)


def test_the_baseline_may_be_one_of_the_names_or_a_stored_run(limits):
    candidates = {"current": right_below(20), "good": right_below(40)}
    named = choose(candidates, "current", BETTER)
    assert list(named.comparisons) == ["good"]
    stored = choose({"good": right_below(40)}, named.baseline, BETTER)
    assert stored.baseline.id == named.baseline.id
    assert stored.metric_rows() == named.metric_rows()


def test_without_a_policy_nothing_is_allowed():
    variants = choose({"good": right_below(40)}, right_below(20))
    assert (variants.allowed, variants.exit_code) == ([], 0)


@pytest.mark.parametrize("candidates", [{}, [right_below(1)], {"current": right_below(1)}])
def test_there_must_be_a_named_candidate_beside_the_baseline(candidates):
    with pytest.raises(ConfigError, match="candidates"):
        choose(candidates, "current")


@pytest.fixture
def systems(project):
    def write(*names, **keys):
        Path("release.yaml").write_text(json.dumps({"rules": [BETTER]}))
        named = {name: f"app:{name}" for name in ("current", *names)}
        config = {"system": None, "systems": named, "baseline": "current"}
        project(APP, n=40, policy="release.yaml", **config | keys)

    return write


@pytest.mark.parametrize(
    ("names", "code", "may_ship"),
    [(("good", "bad"), 0, "good"), (("alike", "bad"), 3, "none"), (("bad",), 1, "none")],
)
def test_yaml_names_the_systems_and_the_command_says_which_may_ship(
    cli, systems, names, code, may_ship
):
    systems(*names)
    assert f"may ship: {may_ship}" in cli("run", code=code).out
    printed = cli("run", "--json", code=code).json()
    assert (tuple(printed["comparisons"]), printed["exit_code"]) == (names, code)


def test_one_report_holds_every_candidate(cli, systems):
    systems("good", "alike")
    reports = ["all.html", "all.md", "all.xml"]
    cli("run", *(f"--report={report}" for report in reports))
    for report in reports:
        text = Path(report).read_text(encoding="utf-8")
        assert "good" in text
        assert "alike" in text


def test_each_system_is_found_again_by_its_name_and_the_runs_tags(cli, systems):
    systems("good", "bad")
    cli("run", "--tag", "trial=7")
    names = [f"tag:variant={name}" for name in ("good", "bad", "current")]
    assert "may ship: good" in cli("compare", *names).out
    assert len(cli("history", "--tag", "trial=7", "--json").json()["same"]) == 3


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"baseline": None}, '"systems" needs a "baseline"'),
        ({"baseline": "curent"}, '"current"'),
        ({"system": "app:good"}, "not both"),
        ({"early_stop": True}, "early_stop"),
        ({"systems": {"current": "app:current", "new": "app:nothing"}}, "new"),
    ],
)
def test_a_mistake_in_systems_is_refused_before_anything_runs(cli, systems, keys, message):
    systems("good", **keys)
    assert message in cli("run", code=2).err
    assert cli("runs", "--json").json() == []


def test_compare_shares_the_error_among_runs_that_were_made_apart(cli, run):
    Path("release.yaml").write_text(json.dumps({"rules": [BETTER]}))
    old, first, second = (run(right_below(limit), n=40).id for limit in (30, 40, 30))
    printed = cli("compare", first, second, old, "--policy", "release.yaml", "--json").json()
    gained, tied = (each["differences"]["same"] for each in printed["comparisons"].values())
    assert (gained["lower"], tied["upper"]) == pytest.approx((0.0659339, 0.1037632), abs=1e-6)
    assert len(printed["allowed"]) == 1
    assert "both sides" in cli("compare", first, old, old, "--policy", "release.yaml", code=2).err


def test_stored_candidates_with_different_policies_need_one_for_all(run_of, cli):
    baseline = run_of([True] * 3)
    blocked = run_of([False] * 3, rules=[{"max_failures": 0}])
    ungated = run_of([False] * 3)
    said = cli("compare", blocked.id, ungated.id, baseline.id, code=2).err
    assert "different policies" in said
