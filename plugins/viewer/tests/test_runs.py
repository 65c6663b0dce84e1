"""Reading runs, comparisons and history."""

import threading

import pytest
from playwright.sync_api import expect

from oloproof import evaluate, evaluate_comparison, evaluator, list_runs

POLICY = {"rules": [{"id": "floor", "metric": "ok", "min": 0.5}]}
OK = evaluator(lambda case: "sorry" not in case.output, criterion="ok")


def rows(size):
    return [{"id": f"c{n}", "input": n, "metadata": {"tier": f"t{n % 2}"}} for n in range(size)]


def old(number):
    return "sorry, no" if number % 10 == 9 else f"Ｆine {number}"  # noqa: RUF001


def new(number):
    return "sorry, no" if number == 0 else "Fine"


def test_a_run_too_large_for_one_step_is_listed_searched_and_filtered_whole(view, visit):
    recorded = [row | {"output": old(row["input"])} for row in rows(5_000)]
    evaluate(dataset=recorded, evaluators=[OK], policy=POLICY)
    page = visit(view("latest").link)
    expect(page.locator(".decision h1")).to_have_text("May be released")
    expect(page.locator("#count")).to_have_text("5,000 of 5,000 shown")
    expect(page.locator("#rules")).to_contain_text("floor")
    expect(page.locator("#reading")).to_have_count(0)
    page.locator("#list").press("End")
    expect(page.locator("#case h3")).to_contain_text("c4998")

    page.get_by_role("link", name="500 failed").click()
    expect(page.locator("#count")).to_have_text("500 of 5,000 shown")
    page.select_option("#metadata", label="tier: t0")
    expect(page.locator("#count")).to_have_text("0 of 5,000 shown")
    page.select_option("#outcome", "")
    page.fill("#search", "FINE 4440")
    expect(page.locator("#count")).to_have_text("1 of 5,000 shown")
    page.fill("#search", "t0")
    expect(page.locator("#elsewhere")).to_contain_text("2,500 more")


def test_comparisons_and_history_follow_the_store(view, visit, cli):
    both = evaluate_comparison(candidate=new, baseline=old, dataset=rows(20), evaluators=[OK])
    home = view().link
    page = visit(f"{home}runs/{both.id}")
    expect(page.locator("#counts")).to_contain_text("1 regressed")
    expect(page.locator("#case .block.output")).to_contain_text(["ine 0", "sorry, no"])
    page.get_by_label("Compare with").select_option("none")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("#counts")).to_contain_text("1 failed")

    evaluate(system=new, dataset=rows(10), evaluators=[OK])
    page.get_by_role("link", name="History").click()
    plot = page.locator("figure").first
    expect(plot.locator("a > title")).to_contain_text([": 90%", ": 95%", ": 90%"])
    expect(plot.locator("line.zero")).to_have_count(1)
    expect(page.locator("figure h2", has_text="latency.p95")).to_be_visible()

    page.get_by_role("link", name="Runs").click()
    expect(page.locator(".runs > li")).to_have_count(3)
    page.get_by_label("Find runs").fill(both.baseline.id)
    page.keyboard.press("Enter")
    expect(page.locator(".runs > li")).to_have_count(1)
    cli("runs", "delete", both.id)
    page.goto(f"{home}runs/{both.id}")
    expect(page.locator(".lead")).to_contain_text("It may have been deleted")


@pytest.fixture
def half_done(judged):
    """A run that waits at its sixth case until the event is set, after a finished one."""
    judged()
    waiting, go_on = threading.Event(), threading.Event()

    def slow(number):
        if number == 5:
            waiting.set()
            go_on.wait(200)
        return "Fine"

    options = {"system": slow, "dataset": rows(10), "evaluators": [OK], "policy": POLICY}
    thread = threading.Thread(target=evaluate, kwargs=options | {"concurrency": 1})
    thread.start()
    assert waiting.wait(60)
    yield go_on
    go_on.set()
    thread.join()


def test_a_run_under_way_shows_its_progress_and_then_its_decision(half_done, view, visit, invite):
    home = view().link
    runs = visit(home)
    run = visit(f"{home}runs/{list_runs()[0].id}")
    expect(runs.locator("[data-again]")).to_contain_text("50% done")
    expect(run.locator("#under-way")).to_contain_text("50% done")
    labeller = visit(invite("Ada", run="latest~1"))
    labeller.get_by_role("button", name="pass").click()
    expect(labeller.locator("#tally")).to_have_text("1 of 3 answered")

    half_done.set()
    expect(runs.locator(".badge").first).to_have_text("May be released")
    expect(run.locator(".decision h1")).to_have_text("May be released")
    expect(run.locator("#counts")).to_contain_text("10 passed")
