"""What the viewer's pages cost on large runs and comparisons: `python benchmarks/viewer.py`.

It needs Linux. Each time is a wait for a real `oloproof view` over HTTP, the first of its kind
since that started. It prints a Markdown table, and exits with 1 if a target is missed.
"""

import re
import subprocess
import sys
import time
from operator import gt
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
from report import judged

SMALL, LARGE = 10_000, 100_000
MOST_SECONDS = (1, 2)
"""For a run, and for a comparison, which reads two."""
MOST_GROWTH = 1.5
SEARCH = "A search's first reply"
WHOLE_SEARCH = "Until it has found the one match, the last case"
ALL_FAILURES = "Until every failure is listed"
WHOLE_RUN = "Until every case has been read"
NO_TARGET = (WHOLE_SEARCH, ALL_FAILURES, WHOLE_RUN)
"""These take many replies, each of which says that it is partial."""
MEMORY = "Peak memory"


class Visit:
    """One person on one page, and the seconds that they wait for each thing."""

    def __init__(self, client: httpx.Client, page: str, baseline: str) -> None:
        self._client = client
        self._page = page
        self._baseline = baseline
        self.seconds: dict[str, float] = {}

    def get(self, path: str, **query: Any) -> httpx.Response:
        """One request, as the page's script would make it."""
        query["baseline"] = self._baseline
        return self._client.get(self._page + path, params=query).raise_for_status()

    def wait_for(self, what: str, path: str, **query: Any) -> httpx.Response:
        """One request, timed."""
        start = time.perf_counter()
        reply = self.get(path, **query)
        self.seconds[what] = time.perf_counter() - start
        return reply

    def wait_for_rows(self, what: str, **filters: Any) -> None:
        """The time until the list has a row for these filters, however many requests that takes."""
        start = time.perf_counter()
        while not (found := self.get("/cases", **filters).json())["rows"]:
            assert found["isPartial"], f"nothing matches {filters}"
            self.get("/read-more", **filters)
        self.seconds[what] = time.perf_counter() - start


def browse(visit: Visit, size: int) -> None:
    """Opens a run, filters and searches it at once, and does so again when it has all been read."""
    visit.wait_for("The page", "")
    visit.wait_for("Its decision", "/summary")
    visit.wait_for("Its rules", "/figures")
    visit.wait_for_rows("The first rows")
    visit.wait_for("Its measurements", "/measurements")
    visit.wait_for_rows("The first failures", outcome="failed")
    visit.wait_for_rows("Their second page", outcome="failed", start=200)
    visit.wait_for(SEARCH, "/cases", search=f"conv_{size - 1}")
    visit.wait_for_rows(WHOLE_SEARCH, search=f"conv_{size - 1}")
    visit.seconds[WHOLE_SEARCH] += visit.seconds[SEARCH]
    visit.wait_for("One case", "/case", id=f"conv_{size - 1}")

    start = time.perf_counter()
    while visit.get("/cases", outcome="failed").json()["isPartial"]:
        visit.get("/read-more", outcome="failed")
    visit.seconds[ALL_FAILURES] = time.perf_counter() - start
    while not visit.get("/read-more").json()["done"]:
        pass
    visit.seconds[WHOLE_RUN] = time.perf_counter() - start
    visit.wait_for_rows("Then the last rows", start=size - 200)
    visit.wait_for_rows("Then the cases that failed", outcome="failed")
    visit.wait_for_rows("Then every match of a common word", search="sorry")


def measure(store: str, run_id: str, baseline_id: str, size: int) -> dict[str, float]:
    """The seconds that a new viewer takes for each thing, and its peak memory in megabytes."""
    program = Path(sys.executable).with_name("oloproof")
    command = [str(program), "view", run_id, "--store", store, "--port", "0", "--no-open"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        httpx.Client(trust_env=False, timeout=600) as client,
    ):
        try:
            assert server.stdout is not None
            visit = Visit(client, server.stdout.readline().strip(), baseline_id)
            browse(visit, size)
            status = Path(f"/proc/{server.pid}/status").read_text()
        finally:
            server.terminate()
    kilobytes = int(re.findall(r"VmHWM:\s*(\d+)", status)[0])
    return visit.seconds | {MEMORY: kilobytes / 1024}


def run_and_comparison(size: int) -> tuple[dict[str, float], dict[str, float]]:
    """The figures for a stored run of this many conversations, alone and against another."""
    with TemporaryDirectory() as store:
        baseline = judged(size, Path(store), version=1)
        run = judged(size, Path(store), version=2)
        return measure(store, run.id, "", size), measure(store, run.id, baseline.id, size)


def row(what: str, small: list[float], large: list[float]) -> tuple[str, bool]:
    """A line of the table, and whether it misses its target. A list is a run and a comparison."""
    if what == MEMORY:
        cells = [f"{megabytes:.0f} MB" for megabytes in small + large]
        target = f"grows at most {MOST_GROWTH} times"
        missed = any(more > MOST_GROWTH * less for less, more in zip(small, large, strict=True))
    else:
        cells = [f"{seconds:.2f} s" for seconds in small + large]
        target = "" if what in NO_TARGET else "at most {} s, compared {} s".format(*MOST_SECONDS)
        slowest = map(max, small, large)
        missed = bool(target) and any(map(gt, slowest, MOST_SECONDS))
    if missed:
        target += ": MISSED"
    return f"| {what} | {' | '.join(cells)} | {target} |", missed


def main() -> int:
    small, large = run_and_comparison(SMALL), run_and_comparison(LARGE)
    print(f"| | {SMALL:,} | {SMALL:,} compared | {LARGE:,} | {LARGE:,} compared | Target |")
    print("| --- | ---: | ---: | ---: | ---: | --- |")
    misses = []
    for what in small[0]:
        line, missed = row(what, [each[what] for each in small], [each[what] for each in large])
        print(line)
        misses.append(missed)
    return any(misses)


if __name__ == "__main__":
    sys.exit(main())
