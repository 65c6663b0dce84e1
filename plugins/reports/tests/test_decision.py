"""Every format says what the gate says: its doubts, its remarks, and rules that lack a baseline."""

import json
import re

import pytest
from playwright.sync_api import expect

from oloproof import (
    Comparison,
    FatalError,
    current_case,
    evaluate,
    evaluate_comparison,
    evaluate_variants,
    evaluator,
    load_run,
)
from oloproof.evaluators import RubricJudge
from oloproof.plugin import Labelling, add_doubt, delete_run
from oloproof_fake_provider import FakeProvider

FORMATS = ["html", "markdown", "junit", "notebook"]
ROWS = [{"id": f"c{n}", "input": n} for n in range(40)]
OK = evaluator(lambda case: case.output == "yes", criterion="ok")


def policy(**rule):
    return {"rules": [{"id": "r", "metric": "ok"} | rule]}


def answering(*wrong, **options):
    options = {"dataset": ROWS, "evaluators": [OK]} | options

    def bot(n):
        return "no" if n in wrong else "yes"

    if "baseline" in options:
        return evaluate_comparison(candidate=bot, **options)
    return evaluate(system=bot, **options)


def doubted(n):
    add_doubt("stale_index", "It said SECRET here.", "Unsay SECRET now.")
    return "yes"


@pytest.mark.parametrize("accept", [[], ["stale_index"]])
def test_a_doubt_is_shown_even_if_accepted_and_its_text_can_be_left_out(all_formats_say, accept):
    options = {"dataset": ROWS, "evaluators": [OK], "policy": policy(min=0.5) | {"accept": accept}}
    run = evaluate(system=doubted, **options)
    variants = evaluate_variants(candidates={"a": doubted}, baseline=answering(), **options)
    for result in (run, variants):
        step = "ccepted" if accept else "Unsay SECRET now."
        all_formats_say(result, "stale_index", "It said SECRET here.", step)
        all_formats_say(result, "stale_index", include_text=False)
        for format in FORMATS:
            assert "SECRET" not in result.report(format, include_text=False)
    assert run.report("markdown").count("It said SECRET here.") == 1


@pytest.mark.parametrize("include_text", [True, False])
def test_every_format_says_that_crashes_were_tried_again(all_formats_say, include_text):
    mishaps = [ValueError("a crash"), FatalError("the key was refused")]

    def bot(n):
        if mishaps:
            raise mishaps.pop(0)
        return "yes"

    options = {"system": bot, "dataset": ROWS, "evaluators": [OK], "concurrency": 1}
    resumed = evaluate(resume=evaluate(**options).id, **options)
    all_formats_say(resumed, "errors_rerun", "The system crashed on", include_text=include_text)


@pytest.mark.parametrize(
    "rule",
    [
        {"max_regressions": 0},
        {"max_broken": 0},
        {"kind": "non_inferiority", "margin": 0.2},
        {"metric": "latency", "max_median_ratio": 2},
    ],
)
def test_a_rule_without_its_baseline_blocks_and_says_why(all_formats_say, rule):
    run = answering(policy=policy(**rule))
    all_formats_say(run, "needs a baseline to compare with, and there is none.", "no_baseline")
    assert "<h1>Do not release yet</h1>" in run.report("html")
    first = load_run(accept=["no_baseline"])
    assert "<h1>May be released, with warnings</h1>" in first.report("html")


def test_a_run_is_shown_with_its_baseline_and_stays_blocked_once_that_is_deleted(
    all_formats_say, visit
):
    baseline = answering()
    answering(3, baseline=baseline, policy=policy(max_regressions=0))
    all_formats_say(load_run(), "1 of 40 cases went from passing “ok” to failing it")
    delete_run(baseline.id)
    page = visit(load_run().report("html"))
    expect(page.locator("h1")).to_have_text("Do not release yet")
    expect(page.locator(".doubt")).to_contain_text(f"{baseline.id} has been deleted")


def test_max_broken_names_the_cases_and_how_many_it_guards(all_formats_say):
    options = {"baseline": answering(repeats=5), "policy": policy(max_broken=0)}
    broken = ["1 of 40 cases broke on “ok”, and none may.", "broke: it passed 5 of 5 before"]
    all_formats_say(answering(7, **options), *broken, "It guards 40 of 40", include_text=False)
    all_formats_say(answering(**options), "It guards 40 of 40 cases.")


def test_intervals_are_called_by_the_level_that_they_have():
    variants = evaluate_variants(
        candidates=dict.fromkeys("abc", lambda n: "yes"),
        baseline=answering(),
        dataset=ROWS,
        evaluators=[OK],
        policy=policy(min=0.5),
    )
    for format in ("html", "markdown", "notebook"):
        for result in (variants, variants.comparisons["a"]):
            assert "98.33%" in result.report(format)
            assert "95% interval" not in result.report(format)
            assert "95% confidence" not in result.report(format)


def test_a_label_stands_over_the_judge_whose_own_rate_is_beside_the_limits(all_formats_say, visit):
    def judge(request):
        return json.dumps({"rationale": "So.", "pass": "NO" not in request.messages[-1]["content"]})

    judged = RubricJudge(
        criterion="ok", rubric_text="Yes?", provider=FakeProvider(judge), model="m"
    )
    rows = [{"id": f"c{n}", "input": n, "output": "yes" if n % 3 else "NO"} for n in range(90)]
    run = evaluate(dataset=rows, evaluators=[judged], policy=policy(min=0.2))
    labelling = Labelling(run, "ok")
    sample = labelling.draw(60)
    missed = next(id for id in sample if run.case(id).output == "yes")
    for id in sample:
        is_good = run.case(id).output == "yes" and id != missed
        labelling.save(id, by="Ada", answer=str(is_good), size=60)
    labelling.validate(by="Ada")

    run = load_run()
    [remark] = run.gate.decisions[0].remarks
    assert "its errors" in remark
    all_formats_say(run, remark)
    page = visit(run.report("html"), f"#case={missed}")
    expect(page.locator("#case h3 .badge")).to_have_text("failed")
    expect(page.locator(".judgment")).to_contain_text("People said fail, which stands.")
    expect(page.locator("#counts")).to_contain_text(f"{len(run.failures())} failed")


def test_a_rule_leads_to_the_cases_that_it_selects_however_they_are_spelt(visit):
    tiers = ["Gold ", "gold", "silver", ["gold", "new"], "tin"]
    rows = [row | {"metadata": {"tier": tier}} for row, tier in zip(ROWS, tiers, strict=False)]
    run = answering(dataset=rows)
    rule = policy(max_failures=0, where={"tier": ["gold", "tin"]})
    page = visit(Comparison(run, run, rule).report("html", include_text=False))
    page.click("#rules a")
    expect(page.locator(".row b")).to_have_text(["c0", "c1", "c3", "c4"])


def test_the_case_that_broke_is_a_regression_and_one_that_failed_by_chance_is_none():
    def bot(n):
        return "no" if n == 7 or (n, current_case().repeat) == (2, 1) else "yes"

    options = {"dataset": ROWS, "evaluators": [OK], "policy": policy(max_broken=0)}
    result = evaluate_comparison(candidate=bot, baseline=answering(repeats=5), **options)
    assert re.findall(r"`(c\d)` \| regressed", result.report("markdown")) == ["c7"]
    assert "Look at a regression: <bdi>c7</bdi>" in result.report("html")
