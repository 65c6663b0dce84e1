"""The store's runs and their decisions, kept until the store changes."""

import re
import threading
from collections.abc import Iterator, Mapping
from itertools import chain, count, islice, takewhile
from pathlib import Path
from typing import NamedTuple

from starlette.exceptions import HTTPException
from starlette.requests import Request

from oloproof import Comparison, ConfigError, Run, list_runs, load_run
from oloproof.plugin import Labelling
from oloproof_reports.summary import Summary

MOST_KEPT = 100
RUNS_A_READ = 200


class ResultId(NamedTuple):
    """What a page shows: a run against a baseline, by default the one that it was gated against."""

    run_id: str
    baseline_id: str = ""

    @classmethod
    def of(cls, request: Request) -> "ResultId":
        """The one that an address such as `/runs/RUN?baseline=RUN` names."""
        return cls(request.path_params["run"], request.query_params.get("baseline", ""))


class Results:
    """A run works out its gate and metrics once, so keeping the run keeps those.

    Any write drops all of them: a label or a validation can change the decision of an old run.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.heavy_work = threading.Lock()
        """Held while whole runs are read. Threads that do so at once only slow each other."""
        self._lock = threading.Lock()
        self._version: tuple[int, int] | None = None
        self._runs: dict[str, Run] = {}
        self._labellings: dict[tuple[str, str], Labelling] = {}
        self._summaries: dict[tuple[Run, Run | None], Summary] = {}

    def find(self, run_id: str) -> Run | None:
        """One run by its whole id."""
        with self._lock:
            self._drop_stale()
            run = self._runs.get(run_id)
            # A run whose process is killed stops running without a write.
            if (run is None or run.status.value == "running") and re.fullmatch(r"run_\w+", run_id):
                try:
                    run = self._runs[run_id] = load_run(run_id, store=self.folder)
                except ConfigError:
                    return None
            return run if run and run.id == run_id else None

    def run(self, run_id: str) -> Run:
        """The same, or a 404."""
        run = self.find(run_id)
        if run is None:
            raise HTTPException(404, f'There is no run "{run_id}". It may have been deleted.')
        return run

    def matching(self, search: str, start: int = 0, *, stop: int) -> list[Run]:
        """A stretch of the runs whose id, system, dataset or tags hold every word, newest first."""
        words = search.casefold().split()
        if not words:
            with self._lock:
                self._drop_stale()
                listed = list_runs(store=self.folder, start=start, stop=stop)
                return [self._runs.setdefault(run.id, run) for run in listed]
        found = (run for run in self.each_run() if all(word in _text_of(run) for word in words))
        return list(islice(found, start, stop))

    def each_run(self, tags: Mapping[str, str] | None = None) -> Iterator[Run]:
        """The runs with these tags, newest first, read from the store only as they are needed."""
        starts = count(0, RUNS_A_READ)
        pages = (list_runs(tags, self.folder, start=at, stop=at + RUNS_A_READ) for at in starts)
        return chain.from_iterable(takewhile(bool, pages))

    def summary(self, subject: ResultId) -> Summary:
        """The decision and the figures of a run or a comparison."""
        run = self.run(subject.run_id)
        baseline = self.run(subject.baseline_id) if subject.baseline_id else None
        summary = self._summaries.get((run, baseline))
        if summary is None:
            summary = Summary(Comparison(run, baseline) if baseline else run, guess_slices=True)
            if len(self._summaries) >= MOST_KEPT:
                self._summaries = {}
            self._summaries[run, baseline] = summary
        return summary

    def labelling(self, run_id: str, criterion: str) -> Labelling:
        """Drawing a sample reads the whole run, so that of a finished run is kept."""
        run, key = self.run(run_id), (run_id, criterion)
        if run.status.value != "finished":
            self._labellings.pop(key, None)  # It may have been resumed since.
            return Labelling(run, criterion)
        if key not in self._labellings:
            self._labellings[key] = Labelling(run, criterion)
        return self._labellings[key]

    def forget(self) -> None:
        """Call it after a write, which a file's coarse time of change may not show."""
        with self._lock:
            self._version = None

    def _drop_stale(self) -> None:
        version = self._store_version()
        if version is None or version != self._version or len(self._runs) > MOST_KEPT:
            self._runs, self._summaries, self._version = {}, {}, version

    def _store_version(self) -> tuple[int, int] | None:
        try:
            status = (self.folder / "store.sqlite3").stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size


def _text_of(run: Run) -> str:
    tags = [f"{key}={value}" for key, value in run.tags.items()]
    return " ".join([run.id, str(run.system), run.suite.source, *tags]).casefold()
