"""Measurements, plugins' tables and tags, in every format."""

from pathlib import Path

from playwright.sync_api import expect

from oloproof import Comparison

PLUGIN = """
from oloproof.plugin import Extension, Table, TableSource, hookimpl

class Owners(TableSource):
    def tables(self, result):
        rows = getattr(result, "candidate", result).attachment("owners")
        teams = [[f"team{n}", "1"] for n in range(203)]
        return [
            Table(title="Quotes", headers=["who", "said"], rows=rows, note="From @octocat."),
            Table(title="Owners", headers=["team", "failures"], rows=teams, has_text=False),
        ]

@hookimpl
def oloproof_result_tables():
    yield Extension("owners", "owners:Owners", "Who owns what")
"""
REPORT_ALL = """
from oloproof import load_run
for format in ("html", "markdown", "junit", "notebook"):
    load_run().report(format, out=f"whole.{format}")
    load_run().report(format, out=f"bare.{format}", include_text=False)
"""


def test_a_run_has_a_table_of_its_measurements(all_formats_say, logged):
    run = logged([True] * 21, latencies=[n / 10 for n in range(1, 21)] + [None])
    all_formats_say(run, "1.9 s (1.7 s or more)", "1.05 s", "0.00012 USD", "20 observed, 1 missing")


def test_a_comparison_gives_the_tails_and_the_means_beside_the_ratio(all_formats_say, logged):
    baseline = logged([True] * 20, latencies=[1] * 20)
    candidate = logged([True] * 20, latencies=[1] * 18 + [30, 30])
    all_formats_say(
        Comparison(candidate, baseline), "1 times (1 to 1 times)", "1 s → 30 s", "1 s → 3.9 s"
    )


def test_an_open_case_has_its_measurements_even_without_text(logged, visit):
    run = logged([False, False], latencies=[[0.5, None, 1234.4], 1])
    page = visit(run.report("html", include_text=False))
    expect(page.locator("#case .measurements")).to_contain_text("0.5 s · missing · 1,234 s")


def test_a_rule_on_a_measurement_leads_to_the_case_with_the_most(logged, visit):
    rule = {"metric": "latency.p95", "max": 4, "scope": "suite"}
    page = visit(logged([True] * 4, rule, latencies=[1, None, 9, 5]).report("html"))
    expect(page.locator("#start")).to_have_text("Look at the highest latency: c2")
    page.click("#start")
    expect(page.locator("#case .measurements")).to_contain_text("9 s")


def test_tags_are_shown(all_formats_say, logged):
    all_formats_say(logged([True], tags={"prompt": "warm-v2"}), "prompt", "warm-v2")


def test_a_plugins_tables_are_shown_and_those_with_text_can_be_left_out(logged, spawn):
    Path("owners.py").write_text(PLUGIN)
    Path("owners-1.dist-info").mkdir()
    Path("owners-1.dist-info/METADATA").write_text("Name: owners\nVersion: 1\n")
    Path("owners-1.dist-info/entry_points.txt").write_text(
        "[oloproof.plugins.v1]\nowners = owners\n"
    )
    logged([True]).attach("owners", [["ann", "<b>SECRET | @octocat"]])
    spawn("python", "-c", REPORT_ALL, env={"PYTHONPATH": str(Path.cwd())})

    for format in ("html", "markdown", "junit", "notebook"):
        whole = Path(f"whole.{format}").read_text(encoding="utf-8")
        bare = Path(f"bare.{format}").read_text(encoding="utf-8")
        escaped = r"`<b>SECRET \| @octocat`" if format == "markdown" else "&lt;b&gt;SECRET"
        assert escaped in whole
        assert "SECRET" not in bare
        assert "team199" in bare
        assert "team200" not in bare
        assert "The last 3 rows did not fit." in bare
