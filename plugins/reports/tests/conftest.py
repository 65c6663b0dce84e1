import json
import runpy
import sys
from html import unescape
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from oloproof import (
    CONVERSATION,
    current_case,
    evaluate,
    evaluate_comparison,
    evaluator,
    load_dataset,
    system,
)
from oloproof.evaluators import ConversationCompleted, ConversationJudge, PerTurn
from oloproof_fake_provider import FakeProvider

expect.set_options(timeout=30_000)  # Generous, for a loaded machine.


@pytest.fixture
def visit(browser):
    """`visit(html)` opens a report. Any console message, dialog or request fails the test."""
    pages, trouble = [], []

    def open_page(html, fragment="", **options):
        file = Path(f"report{len(pages)}.html").resolve()
        file.write_text(html, encoding="utf-8")
        pages.append(page := browser.new_page(offline=True, **options))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda sent: sent.url.startswith(file.as_uri()) or trouble.append(sent))
        page.goto(file.as_uri() + fragment)
        page.wait_for_selector("#count:not(:empty)")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not trouble


@pytest.fixture(scope="session")
def tutorial(repo, tmp_path_factory):
    """The tutorial's run and comparison, with a per-turn check, and the comparison reversed."""
    folder = repo / "examples/conversation"
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        systems = runpy.run_path(folder / "systems.py")
        del sys.modules["assistant"]  # Other examples have a module of this name.
    judge = ConversationJudge(
        criterion="plan_coherent",
        rubric_file=folder / "rubric.txt",
        provider=runpy.run_path(folder / "judge_offline.py")["provider"],
        model="offline-rule",
    )
    check = evaluator(lambda turn: turn.expected["plan"] in turn.output["answer"], criterion="plan")
    options = {
        "dataset": folder / "data/conversations.jsonl",
        "evaluators": [ConversationCompleted(), judge, PerTurn(check)],
        "store": tmp_path_factory.mktemp("store"),
    }
    run = evaluate(system=systems["baseline"], policy=folder / "release.yaml", **options)
    policy = folder / "comparison.yaml"
    fix = evaluate_comparison(
        candidate=systems["candidate"], baseline=run, policy=policy, **options
    )
    undone = evaluate_comparison(candidate=run, baseline=fix.candidate, policy=policy)
    return SimpleNamespace(run=run, fix=fix, undone=undone, store=options["store"])


@pytest.fixture(scope="session")
def airline(shared, tmp_path_factory):
    """The report of tau-bench's airline logs, with a model's stored verdicts as the judge."""
    lines = (shared / "data/tau_airline_verdicts.jsonl").read_text(encoding="utf-8").splitlines()
    verdicts = iter(lines)
    judge = ConversationJudge(
        criterion="task_success",
        rubric_text="The customer was handled correctly.",
        provider=FakeProvider(lambda request: next(verdicts)),
        model="replayed",
    )
    logs = load_dataset(shared / "data/tau_airline_openai_messages.jsonl", format="chat")
    store = tmp_path_factory.mktemp("store")
    return evaluate(dataset=logs, evaluators=[judge], concurrency=1, store=store).report("html")


@pytest.fixture
def chats():
    """`chats([TURN, ...], ...)` is a run of those conversations. A turn may be just its answer."""

    def run(*conversations, evaluators=None, rules=None):
        rows = []
        for number, given in enumerate(conversations):
            turns = []
            for index, turn in enumerate(given, 1):
                fields = turn if isinstance(turn, dict) else {"answer": turn}
                turns.append({"index": index, "asked": "Well?"} | fields)
            artifacts = {CONVERSATION: {"turns": turns, "declared_turns": len(turns)}}
            rows.append({"id": f"c{number}", "input": number, "output": 0, "artifacts": artifacts})
        return evaluate(
            dataset=rows,
            evaluators=evaluators or [ConversationCompleted()],
            policy={"rules": rules} if rules else None,
        )

    return run


@pytest.fixture
def scored():
    """`scored([True, False, None], RULE...)` is a run with those values of `ok`."""

    def run(values, *rules, scale=None, **policy):
        return evaluate(
            dataset=[
                {"id": f"c{n}", "input": n, "output": {"value": value}}
                for n, value in enumerate(values)
            ],
            evaluators=[evaluator(lambda c: c.output["value"], criterion="ok", **(scale or {}))],
            policy={
                "rules": [{"id": f"r{n}", "metric": "ok"} | rule for n, rule in enumerate(rules)],
                **policy,
            }
            if rules
            else None,
        )

    return run


@pytest.fixture
def saying():
    """`saying(text)` is a run in which users, the system and the judge put `text` everywhere."""

    def run(text, name="plain", **options):
        @system(name=name, records=(CONVERSATION,))
        def bot(case):
            call = {"name": text, "arguments": {text: text}, "result": text}
            turn = {"index": 1, "asked": text, "answer": text, "tool_calls": [call]}
            conversation = {"system": text, "turns": [turn], "declared_turns": 1}
            current_case().artifact(CONVERSATION, conversation | {"stop_reason": text})
            if case["n"] == 1:
                raise ValueError(text)
            return {text: text}

        def judge(request):
            unreadable = "garble" in request.messages[-1]["content"]
            return text if unreadable else json.dumps({"rationale": text, "pass": False, "turn": 1})

        def crash(case):
            raise KeyError(text)

        rows = [
            {
                "id": f"{name}{n}",
                "input": {"n": n, "said": text},
                "expected": "garble" if n == 2 else text,
                "metadata": {"note": f"{text}{n % 2}", text: "x", "tier": f"tier{n % 2}"},
                "group_id": f"{text}{n}",
            }
            for n in range(4)
        ]
        evaluators = [
            ConversationJudge(
                criterion="judged", rubric_text="Be good.", provider=FakeProvider(judge), model="m"
            ),
            evaluator(crash),
            evaluator(lambda _: f"is {name}", criterion="kind", categories=[f"is {name}", "other"]),
        ]
        rules = [
            {"id": name, "metric": "judged", "min": 0.5},
            {"id": "share", "metric": f"kind.is {name}", "max": 0.01},
        ]
        policy = {"rules": rules}
        return evaluate(system=bot, dataset=rows, evaluators=evaluators, policy=policy, **options)

    return run


@pytest.fixture
def logged():
    """`logged([True, False], RULE...)` is as `scored`, with tiers, latencies and costs."""

    def run(values, *rules, latencies=None, **options):
        rows = []
        for n, value in enumerate(values):
            latency = latencies[n] if latencies else (n + 1) / 10
            row = {"id": f"c{n}", "input": f"SECRET {n}", "output": {"value": value}}
            row["metadata"] = {"tier": "odd" if n % 2 else "even"}
            row["measurements"] = {"latency": latency, "cost": 0.00012}
            rows.append(row)
        named = [{"id": f"r{n}"} | rule for n, rule in enumerate(rules)]
        return evaluate(
            dataset=rows,
            evaluators=[evaluator(lambda case: case.output["value"], criterion="ok")],
            policy={"rules": named} if named else None,
            **options,
        )

    return run


@pytest.fixture
def all_formats_say():
    """`all_formats_say(result, TEXT...)` asserts so. Markdown has backticks for the “quotes”."""

    def check(result, *texts, **options):
        for format in ("html", "markdown", "junit", "notebook"):
            report = unescape(result.report(format, **options).replace("</b>", ""))
            for text in texts:
                if format == "markdown":
                    text = text.replace("“", "`").replace("”", "`")
                assert text in report, format

    return check
