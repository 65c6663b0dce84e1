"""The environments that speed.py measures in, and measuring one process."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile, mkdtemp
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
UV = os.environ.get("UV", "uv")
PEERS = {
    "pydantic-evals": ["pydantic-evals==2.82.0"],
    "inspect-ai": ["inspect-ai==0.3.298", "openai"],
}


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu:.2f} s CPU), {self.megabytes:.0f} MB"


def in_turns(rounds: int, *works: Callable[[], Cost]) -> list[Cost]:
    """The median cost of each. They take turns, so that a busy moment falls on all alike."""
    table = [[work() for work in works] for _ in range(rounds)]
    return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*table, strict=True)]


class Bench:
    """A scratch folder with the workloads, and environments that are made on first use."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        shutil.copytree(HERE / "workloads", folder, dirs_exist_ok=True)

    def program(self, environment: str, name: str) -> Path:
        home = self.folder / "environments" / environment
        if not home.exists():
            print(f"installing {environment}", file=sys.stderr)
            packages = PEERS.get(environment) or self._wheels()
            _uv("venv", "--python", sys.executable, home)
            _uv("pip", "install", "--compile-bytecode", "--python", home, *packages)
        return home / "bin" / name

    def _wheels(self) -> list[Path]:
        _uv("build", "--all-packages", "--wheel", "--out-dir", self.folder / "wheels")
        return sorted((self.folder / "wheels").glob("*.whl"))

    def measure(self, environment: str, name: str, *args: Any) -> tuple[Cost, str]:
        """The cost of a whole process, and what it printed."""
        command = [str(part) for part in (self.program(environment, name), *args)]
        with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
            start = time.perf_counter()
            process = subprocess.Popen(command, cwd=self.folder, stdout=output, stderr=errors)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            errors.seek(0)
            printed, complaints = output.read(), errors.read()
        if process.returncode:
            sys.exit(f"{printed}{complaints}{name} {args} exited with {process.returncode}")
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Cost(seconds, usage.ru_utime + usage.ru_stime, megabytes), printed

    def command(self, environment: str, name: str, *args: Any) -> Callable[[], Cost]:
        return lambda: self.measure(environment, name, *args)[0]

    def cases(self, n: int, turns: int = 0) -> Path:
        path = self.folder / f"cases-{n}-{turns}.jsonl"
        if not path.exists():
            with path.open("w") as file:
                for i in range(n):
                    text = f"What does plan number {i} include?"
                    given = {"turns": [text] * turns} if turns else text
                    print(json.dumps({"id": f"c{i}", "input": given, "expected": text}), file=file)
        return path

    def run(self, n: int, turns: int = 0, store: str | None = None, **config: Any) -> Cost:
        """`oloproof run` into an empty store. Every case has to pass."""
        defaults = {
            "dataset": str(self.cases(n, turns)),
            "system": {"callable": "systems:echo"},
            "evaluators": [{"type": "exact_match"}],
        }
        (self.folder / "oloproof.yaml").write_text(json.dumps(defaults | config))
        store = store or mkdtemp(dir=self.folder)
        cost, printed = self.measure("oloproof", "oloproof", "run", "--json", "--store", store)
        (metric,) = json.loads(printed)["metrics"].values()
        if (metric["estimate"], metric["n_observed"]) != (1, n):
            sys.exit(f"not every case passed:\n{printed}")
        return cost


def _uv(*args: Any) -> None:
    subprocess.run([UV, "--quiet", *map(str, args)], cwd=HERE.parent, check=True)
