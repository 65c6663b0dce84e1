"""What the viewer's pages cost on a large run: `python benchmarks/viewer.py [SIZE...]`.

It needs Linux. Each time is that of one HTTP request to a real `oloproof view`. A first load is the
first since the viewer started, and a later one is the median of five.
"""

import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
from report import TRIES, judged

SIZES = (10_000, 100_000)


def seconds(client: httpx.Client, address: str) -> float:
    """How long one request takes."""
    start = time.perf_counter()
    client.get(address).raise_for_status()
    return time.perf_counter() - start


def first_and_later(client: httpx.Client, address: str) -> str:
    """The times of a first load and of a later one."""
    first = seconds(client, address)
    later = median(seconds(client, address) for _ in range(TRIES))
    return f"{1000 * first:,.0f} ms, then {1000 * later:,.0f}"


def measure(client: httpx.Client, run_page: str, size: int) -> dict[str, str]:
    """What a browser asks for as someone opens a run, waits, scrolls and searches."""
    figures = {
        "The run's page": first_and_later(client, run_page),
        "Its decision": first_and_later(client, f"{run_page}/summary"),
        "Its rules and measurements": first_and_later(client, f"{run_page}/figures"),
        "The first rows": first_and_later(client, f"{run_page}/cases"),
    }
    start = time.perf_counter()
    while not client.get(f"{run_page}/read-more").json()["done"]:
        pass
    figures["Reading every case, once"] = f"{time.perf_counter() - start:.1f} s"
    for name, path in {
        "The last rows": f"cases?start={size - 200}",
        "One case": f"case?id=conv_{size - 1}",
        "A search": "cases?search=sorry",
    }.items():
        figures[name] = first_and_later(client, f"{run_page}/{path}")
    return figures


def view(size: int) -> dict[str, str]:
    """The figures for a stored run of this many conversations."""
    with TemporaryDirectory() as folder:
        run = judged(size, Path(folder))
        program = Path(sys.executable).with_name("oloproof")
        command = [str(program), "view", run.id, "--store", folder, "--port", "0", "--no-open"]
        with (
            subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
            httpx.Client(trust_env=False, timeout=600) as client,
        ):
            try:
                assert server.stdout is not None
                run_page = server.stdout.readline().strip()
                client.get(run_page.replace(f"runs/{run.id}", "static/run.js"))  # It is up.
                figures = measure(client, run_page, size)
                status = Path(f"/proc/{server.pid}/status").read_text()
            finally:
                server.terminate()
    kilobytes = int(re.findall(r"VmHWM:\s*(\d+)", status)[0])
    return figures | {"Peak memory": f"{kilobytes / 1024:.0f} MB"}


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[1:]] or SIZES
    columns = [view(size) for size in sizes]
    print("| Conversations |", " | ".join(f"{size:,}" for size in sizes), "|")
    print("| --- |" + " --- |" * len(sizes))
    for name in columns[0]:
        print(f"| {name} |", " | ".join(column[name] for column in columns), "|")
