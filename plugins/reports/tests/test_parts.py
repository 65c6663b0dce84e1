"""What another plugin builds on: the parts, served as files, and the report in pieces."""

import json
import tracemalloc

from playwright.sync_api import expect

from oloproof import Comparison, evaluate, evaluator
from oloproof_reports import parts
from oloproof_reports.html import Html

APP = """
import { drawTranscript } from "/parts.js";
document.body.append(drawTranscript([await (await fetch("/transcript")).json()]));
"""


def test_the_parts_draw_a_transcript_under_a_strict_content_policy(browser, serve, tutorial):
    head = '<!doctype html><link rel="icon" href="/"><link rel="stylesheet" href="/parts.css">'
    html = f'{head}<body><script type="module" src="/app.js"></script>'
    transcript = parts.transcript(tutorial.run.case("conv_00"))
    files = {
        "/": (html, "text/html"),
        "/parts.css": (parts.stylesheet(), "text/css"),
        "/parts.js": (parts.script(), "text/javascript"),
        "/app.js": (APP, "text/javascript"),
        "/transcript": (json.dumps(transcript), "application/json"),
    }

    def respond(request):
        text, kind = files[request.path]
        policy = "default-src 'self'; require-trusted-types-for 'script'"
        headers = {"Content-Type": f"{kind}; charset=utf-8", "Content-Security-Policy": policy}
        return 200, text.encode(), headers

    with browser.new_page() as page:
        trouble = []
        for event in ("console", "pageerror"):
            page.on(event, lambda what: trouble.append(what))
        page.goto(serve(respond).url)
        expect(page.get_by_text("The starter plan").first).to_be_visible()
        expect(page.locator(".block.output")).to_have_count(2)
        expect(page.locator(".fault, .badge, blockquote")).to_have_count(0)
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
