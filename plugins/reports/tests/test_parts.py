"""What another plugin builds on: the parts, served as files, and the report in pieces."""

import json
import tracemalloc
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from oloproof import Comparison, evaluate, evaluator
from oloproof_reports import parts
from oloproof_reports.html import Html

APP = """
import { browseCases, drawTranscript } from "/parts.js";
const get = async (path) => (await fetch(path)).json();
browseCases({
  entry: (id) => get(`/entry?id=${id}`),
  find: () => ({
    count: 40, total: 40, elsewhere: 0, indexOf: () => -1,
    rows: (start, end) => get(`/rows?start=${start}&end=${end}`),
  }),
});
document.querySelector("aside").append(drawTranscript([await get("/transcript")]));
"""


def test_the_parts_make_a_paged_app_under_a_strict_content_policy(browser, serve, tutorial):
    summary = parts.Summary(tutorial.run)
    census, outcomes = parts.Census(summary, keep=40), parts.Outcomes(summary)
    body = parts.decision(summary) + parts.figures(summary) + parts.case_browser(summary)
    head = '<!doctype html><link rel="icon" href="/rows"><link rel="stylesheet" href="/parts.css">'
    html = f'{head}<main>{body}</main><aside></aside><script type="module" src="/app.js"></script>'
    rows = [parts.case_row(outcomes.find(*place)) for place in census.gravest]
    entries = {reading.case.id: parts.case_entry(reading, summary) for reading in outcomes}
    transcript = parts.transcript(tutorial.run.case("conv_00"))
    files = {
        "/": (html, "text/html"),
        "/parts.css": (parts.stylesheet(), "text/css"),
        "/parts.js": (parts.script(), "text/javascript"),
        "/app.js": (APP, "text/javascript"),
        "/transcript": (json.dumps(transcript), "application/json"),
    }

    def respond(request):
        address = urlsplit(request.path)
        query = {name: values[0] for name, values in parse_qs(address.query).items()}
        if address.path == "/entry":
            return entries[query["id"]]
        if address.path == "/rows":
            return rows[int(query.get("start", 0)) : int(query.get("end", 0))]
        text, kind = files[address.path]
        policy = "default-src 'self'; require-trusted-types-for 'script'"
        headers = {"Content-Type": f"{kind}; charset=utf-8", "Content-Security-Policy": policy}
        return 200, text.encode(), headers

    with browser.new_page() as page:
        trouble = []
        for event in ("console", "pageerror"):
            page.on(event, lambda what: trouble.append(what))
        page.goto(serve(respond).url)
        expect(page.locator("#case .fault")).to_contain_text("The starter plan")
        page.locator("#list").press("End")
        expect(page.locator("#case h3")).to_contain_text(rows[-1]["id"])
        expect(page.locator("aside .block.output")).to_have_count(2)
        expect(page.locator("aside").locator(".fault, .badge, blockquote")).to_have_count(0)
        assert not trouble
    assert "plan_coherent" not in json.dumps(transcript)


def test_the_report_in_pieces_never_holds_all_its_cases():
    rows = [{"id": n, "input": n, "output": "x" * 10_000} for n in range(400)]
    run = evaluate(dataset=rows, evaluators=[evaluator(lambda case: True, criterion="ok")])
    assert Html().render(run) == "".join(Html().pieces(run))
    tracemalloc.start()
    size = sum(len(piece) for piece in Html().pieces(Comparison(run, run)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < size / 3
