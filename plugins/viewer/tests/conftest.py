import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from oloproof import CONVERSATION, evaluate
from oloproof.evaluators import RubricJudge
from oloproof_fake_provider import FakeProvider

expect.set_options(timeout=30_000)  # Generous, for a loaded machine.

# A viewer that reads the least it can in each step, so that a small run behaves like a large one.
IN_SMALL_STEPS = """
import runpy, sys
from oloproof_viewer import case_index
case_index.SECONDS_A_STEP = -1
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture
def visit(browser):
    """`visit(link)` is one person's browser. An error in its console fails the test."""
    pages, trouble = [], []

    def open_page(link, **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: trouble.append(dialog))
        page.on("console", lambda said: "Failed to load" in said.text or trouble.append(said.text))
        page.goto(link)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not trouble


@pytest.fixture
def view():
    """`view(ARGUMENT...)` is a real `oloproof view` process, with the `.link` that it printed."""
    processes = []

    def start(*arguments, port=0, in_small_steps=False):
        program = [Path(sys.executable).with_name("oloproof")]
        if in_small_steps:
            program = [sys.executable, "-c", IN_SMALL_STEPS, *program]
        command = [*program, "view", "--no-open", "--port", str(port), *arguments]
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        processes.append(process)
        process.link = process.stdout.readline().strip()
        assert process.link, process.stderr.read()
        process.port = httpx.URL(process.link).port
        return process

    yield start
    for process in processes:
        process.kill()
        _, errors = process.communicate()
        assert "Traceback" not in errors, errors


@pytest.fixture
def http():
    with httpx.Client(trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def invite(cli):
    """`invite("Ada")` gives her link to the latest run."""

    def link(name, *options, criterion="good", run="latest"):
        arguments = [run, "--criterion", criterion, "--to", name, *options]
        return cli("labels", "invite", *arguments).out.strip()

    return link


@pytest.fixture
def judged():
    """`judged(3)` is a run of so many conversations, all of which a model judge fails."""

    def run(size=3, text="Hello", more=()):
        rows = []
        for number in range(size):
            call = {"name": "look_up", "arguments": {}, "result": f"tool result {text}"}
            turns = [
                {"index": 1, "asked": text, "answer": f"Answer {number}", "tool_calls": [call]},
                {"index": 2, "asked": "And?", "answer": text},
            ]
            conversation = {"system": "The prompt", "turns": turns, "declared_turns": 2}
            row = {"id": f"secret_{number}", "input": number, "output": number, "expected": text}
            row |= {"metadata": {"hint": "secret"}, "artifacts": {CONVERSATION: conversation}}
            rows.append(row)
        provider = FakeProvider(lambda request: '{"rationale": "secret reason", "pass": false}')
        judge = RubricJudge(criterion="good", rubric_text=text, provider=provider, model="rule")
        return evaluate(dataset=rows, evaluators=[judge, *more])

    return run
