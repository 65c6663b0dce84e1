"""Rules on measurements, counts, some cases, the suite alone and preferences, in every format."""

import json

import pytest
from playwright.sync_api import expect

from oloproof import Comparison, evaluate_comparison
from oloproof.evaluators import PairwiseJudge
from oloproof_fake_provider import FakeProvider

ALONE = "This is about these cases alone, and not about traffic like them."


@pytest.mark.parametrize(
    ("rule", "sentences"),
    [
        (
            {"metric": "latency.p95", "max": 4},
            [
                "In 95% of 20 cases, “latency” was 1.9 s or less, and at most 4 s is allowed.",
                "for traffic like this could be 1.7 s or more, with no upper limit, so it is too",
            ],
        ),
        (
            {"metric": "latency.p95", "max": 1, "scope": "suite"},
            [f"was 1.9 s or less, and at most 1 s is allowed. {ALONE}"],
        ),
        (
            {"metric": "cost.mean", "max": 0.00005, "cap": 0.5},
            ["The average “cost” was 0.00012 USD over 20 cases, and at most 0.00005 USD is"],
        ),
        (
            {"metric": "cost.mean", "max": 0.00005, "cap": 0.0001},
            ["The average “cost” was 0.00012 USD over 20 cases"],
        ),
        (
            {"metric": "ok", "max_failures": 0},
            [f"2 of 20 cases failed “ok”, and none may. {ALONE}"],
        ),
        (
            {"metric": "ok", "max_failures": 0, "where": {"tier": "odd"}},
            ["Where “tier” is “odd”, 1 of 10 cases failed “ok”, and none may."],
        ),
        (
            {"metric": "ok", "min": 0.95, "where": {"tier": ["odd", "even"]}},
            [
                "Where “tier” is “odd” or “even”, 18 of 20 cases (90%) passed “ok”",
                "traffic like this",
            ],
        ),
        ({"metric": "ok", "min": 1, "scope": "suite"}, [f"and 100% is required. {ALONE}"]),
    ],
)
def test_a_rule_on_a_run_is_explained(all_formats_say, logged, rule, sentences):
    all_formats_say(logged([False] * 2 + [True] * 18, rule), *sentences)


def test_missing_values_leave_a_checklist_open(all_formats_say, logged):
    counted = logged([True, True, None], {"metric": "ok", "max_failures": 0})
    all_formats_say(counted, "0 of 2 cases failed", "the limit would be broken.")
    unjudged = logged([None], {"metric": "ok", "max_failures": 0})
    all_formats_say(unjudged, "There is no result for “ok”, and the rule needs one.")
    rule = {"metric": "latency.p95", "max": 4, "scope": "suite"}
    timed = logged([True] * 3, rule, latencies=[1, 2, None])
    all_formats_say(timed, "could have been of any size", "2 s or more, with no upper")


@pytest.mark.parametrize("format", ["html", "markdown", "junit", "notebook"])
def test_a_checklist_that_passes_is_not_taken_for_a_promise_about_traffic(logged, format):
    run = logged([True] * 12, {"metric": "ok", "max_failures": 0})
    assert run.exit_code == 0
    text = run.report(format)
    assert "at most 0 failing, on these cases alone" in text or ALONE in text
    assert format == "junit" or "do not show that traffic like them would pass" in text
    assert "1.000 [0.735, 1.000]" in text  # What the same cases say of traffic.


@pytest.mark.parametrize(
    ("rule", "before", "sentence"),
    [
        ({"max_regressions": 0}, 1, "1 of 20 cases went from passing “ok” to failing it, and none"),
        (
            {"metric": "latency", "max_median_ratio": 1.1},
            1,
            "Over 20 cases, “latency” was typically 1.5 times the baseline's. The rule allows 1.1",
        ),
        ({"metric": "latency", "max_median_ratio": 1.1}, 0, "“latency” typically rose from zero."),
    ],
)
def test_a_rule_on_a_comparison_is_explained(all_formats_say, logged, rule, before, sentence):
    baseline = logged([True] * 19 + [False], latencies=[before] * 20)
    candidate = logged([False] + [True] * 19, latencies=[1.5] * 20)
    policy = {"rules": [{"id": "r", "metric": "ok"} | rule]}
    all_formats_say(Comparison(candidate, baseline, policy), sentence)


def test_a_pairwise_judges_losses_are_regressions(all_formats_say, visit):
    def prefers_longer(request):
        shown = request.messages[-1]["content"]
        first_is_longer = shown.index("at length") < shown.index("briefly")
        return json.dumps({"rationale": "Fuller.", "value": "A" if first_is_longer else "B"})

    judge = PairwiseJudge(
        criterion="better", rubric_text="Which?", provider=FakeProvider(prefers_longer), model="m"
    )
    comparison = evaluate_comparison(
        candidate=lambda n: "at length" if n < 7 else "briefly",
        baseline=lambda n: "briefly" if n < 7 else "at length",
        dataset=[{"id": f"c{n}", "input": n} for n in range(10)],
        evaluators=[judge],
        policy={"rules": [{"id": "r", "metric": "better", "kind": "superiority"}]},
    )
    sentence = "won on “better” more often than it lost, by 40 points. The rule asks for a lead."
    all_formats_say(comparison, sentence)
    assert "contradicted itself on 0 of 10" in comparison.report("markdown")
    assert "Fuller." in comparison.candidate.report("html")
    page = visit(comparison.report("html"))
    expect(page.locator("#counts")).to_contain_text("3 regressed 7 improved")
    expect(page.locator("#case h3")).to_contain_text("c7")
    expect(page.locator("#case .fault")).to_have_count(0)


def test_the_cases_that_break_a_rule_with_where_come_first(logged, visit):
    rule = {"metric": "ok", "max_failures": 0, "where": {"tier": "odd"}}
    page = visit(logged([False, True, False, False], rule).report("html"))
    expect(page.locator("#start")).to_contain_text("c3")
    expect(page.locator(".row b").first).to_have_text("c3")
    expect(page.locator("#rules .scope")).to_have_text("these cases alone")
    page.click("#rules a")
    expect(page.locator(".row b")).to_have_text(["c3", "c1"])
