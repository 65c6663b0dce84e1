"""What an HTML report costs to write, open and search: `python benchmarks/report.py`.

It needs Linux, and `chromium` on PATH. Each time in the browser is the median of five fresh pages,
up to the frame after the work.
"""

import random
import shutil
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from playwright.sync_api import Browser, sync_playwright

from oloproof import CONVERSATION, Run, evaluate, evaluator
from oloproof.evaluators import ConversationCompleted, PerTurn

SIZES = (100, 10_000)
TURNS = 4
TRIES = 5
WORDS = ("plan", "seat", "invoice", "refund", "team", "price", "include", "account", "the", "your")
RULES = [
    {"id": "floor", "metric": "helpful", "min": 0.9},
    {"id": "no-worse", "metric": "helpful", "kind": "non_inferiority", "margin": 0.02},
]
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def conversation(number: int, version: int) -> dict[str, Any]:
    """Questions of 12 words and answers of 50. About one turn in twenty fails.

    Every version is asked the same questions, and gives its own answers.
    """
    user = random.Random(number)
    system = random.Random(f"{number} {version}")
    turns: list[dict[str, Any]] = []
    for index in range(1, TURNS + 1):
        asked = " ".join(user.choices(WORDS, k=12))
        answer = " ".join(system.choices(WORDS, k=50))
        if system.random() < 0.05:
            answer += " sorry"
        turns.append({"index": index, "asked": asked, "answer": answer})
    return {
        "id": f"conv_{number}",
        "input": {"turns": [turn["asked"] for turn in turns]},
        "output": {"answer": turns[-1]["answer"]},
        "metadata": {"channel": user.choice(["web", "phone", "email"])},
        "measurements": {"turn_latency": [system.lognormvariate(0, 0.5) for _ in turns]},
        "artifacts": {CONVERSATION: {"turns": turns, "declared_turns": TURNS}},
    }


def judged(size: int, store: Path, version: int = 1) -> Run:
    """A stored run of this many conversations."""
    helpful = evaluator(lambda turn: "sorry" not in turn.output["answer"], criterion="helpful")
    return evaluate(
        dataset=[conversation(number, version) for number in range(size)],
        evaluators=[ConversationCompleted(), PerTurn(evaluator=helpful)],
        policy={"rules": RULES},
        store=store,
    )


def in_browser(browser: Browser, file: Path, size: int) -> tuple[float, float, int]:
    """Seconds to open the page, seconds for its first search, and the rows that it drew."""
    with browser.new_page(offline=True) as page:
        start = time.perf_counter()
        page.goto(file.as_uri())
        page.evaluate(PAINTED)
        opened = time.perf_counter() - start
        assert page.inner_text("#count") == f"{size:,} of {size:,} shown"
        rows = page.locator(".row").count()
        start = time.perf_counter()
        page.fill("#search", "sorry")
        page.evaluate(PAINTED)
        return opened, time.perf_counter() - start, rows


def print_times() -> None:
    """A table of a report's size and times."""
    chromium = shutil.which("chromium") or sys.exit("This needs chromium on PATH.")
    print("| Conversations | Size | Writing | Opening | First search | Rows drawn |")
    print("| --- | --- | --- | --- | --- | --- |")
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        judged(2, Path(folder)).report("html")  # So that no row pays for the imports.
        for size in SIZES:
            run = judged(size, Path(folder))
            file = Path(folder, f"{size}.html")
            start = time.perf_counter()
            run.report("html", out=file)
            written = time.perf_counter() - start
            tries = [in_browser(browser, file, size) for _ in range(TRIES)]
            opened, searched, rows = map(median, zip(*tries, strict=True))
            print(
                f"| {size:,} | {file.stat().st_size / 1e6:.1f} MB | {written:.2f} s "
                f"| {opened:.2f} s | {searched:.2f} s | {rows} |"
            )


if __name__ == "__main__":
    print_times()
