"""Runs and their cases."""

import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from oloproof_core.contracts.records import RunRecord, Status
from oloproof_core.errors import ConfigError, listing
from oloproof_core.store.database import Database
from oloproof_core.store.rows import CaseVerdicts, StoredCase, StoredJudgment, storable

StorePath = str | os.PathLike[str] | None
SAVE_RUN = "UPDATE runs SET record = ? WHERE id = ?"


class Store(Database):
    """`.oloproof/`. Long reads go a page at a time, so that they never hold up a writer."""

    def __init__(self, folder: StorePath = None, *, create: bool = False) -> None:
        self.folder = Path(os.path.expanduser(folder or ".oloproof")).resolve()  # noqa: PTH111
        path = self.folder / "store.sqlite3"
        if not create and not os.path.exists(path):  # noqa: PTH110 - this one never raises
            raise NoStore(
                f"no runs are stored in {self.folder}. Start one with `oloproof run`, or go to "
                "the folder where you ran it."
            )
        super().__init__(path)

    def runs(self) -> list[RunRecord]:
        """Newest first."""
        return [self.run(run_id) for run_id in self._ids()]

    def _ids(self) -> list[str]:
        return [run_id for (run_id,) in self.query("SELECT id FROM runs ORDER BY rowid DESC")]

    def find(self, reference: str) -> RunRecord:
        """By an id, a unique prefix of one, `latest` or `latest~N`."""
        ids = self._ids()
        if latest := re.fullmatch(r"latest(?:~(\d{1,9}))?", reference):
            found = ids[int(latest[1] or 0) :][:1]
        else:
            found = [
                id for id in ids if reference and id.startswith((reference, f"run_{reference}"))
            ]
        if len(found) > 1:
            raise ConfigError(f'"{reference}" fits {listing(found)}. Give more of the id.')
        if not found:
            raise ConfigError(
                f'no run "{reference}" among the {len(ids)} in {self.folder}. See `oloproof runs`.'
            )
        return self.run(found[0])

    def run(self, run_id: str) -> RunRecord:
        record = self._record(run_id)
        if record.status is Status.RUNNING and not self.is_live(run_id):
            record = self._record(run_id)  # It may have ended between the two looks.
            if record.status is Status.RUNNING:
                died = {"status": Status.UNFINISHED, "stop_reason": "its process ended"}
                return record.model_copy(update=died)
        return record

    def _record(self, run_id: str) -> RunRecord:
        for (text,) in self.query("SELECT record FROM runs WHERE id = ?", run_id):
            return RunRecord.model_validate_json(text)
        raise ConfigError(f"{run_id} has been deleted. See `oloproof runs`.")

    def add_run(self, record: RunRecord, rows: Iterable[tuple[Any, ...]], outputs: bool) -> None:
        """Store a run with all its cases and, if `outputs`, their recordings."""
        with self.transaction() as db:
            db.execute("INSERT INTO runs VALUES (?, ?)", (record.id, record.model_dump_json()))
            for position, (*case, recorded) in enumerate(rows):
                place = (record.id, position)
                db.execute("INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?)", (*place, *case))
                if outputs:
                    error = None if recorded else "the dataset has no recorded output for this case"
                    db.execute(
                        "INSERT INTO outputs VALUES (?, ?, 1, ?, ?)", (*place, recorded, error)
                    )

    def copy_run(self, record: RunRecord, source_id: str, outputs: bool) -> None:
        """Store a run with another run's cases and, if `outputs`, its outputs."""
        ids = (record.id, source_id)
        with self.transaction() as db:
            db.execute("INSERT INTO runs VALUES (?, ?)", (record.id, record.model_dump_json()))
            columns = "position, id, group_id, digest, data"
            db.execute(f"INSERT INTO cases SELECT ?, {columns} FROM cases WHERE run = ?", ids)
            if outputs:
                columns = "position, repeat, data, error"
                db.execute(
                    f"INSERT INTO outputs SELECT ?, {columns} FROM outputs WHERE run = ?", ids
                )

    def delete_run(self, run_id: str) -> None:
        with self.claim(run_id), self.transaction() as db:
            db.execute("DELETE FROM runs WHERE id = ?", [run_id])
            for table in ("cases", "outputs", "judgments"):
                db.execute(f"DELETE FROM {table} WHERE run = ?", [run_id])

    @contextmanager
    def claim(self, run_id: str) -> Iterator[None]:
        """Mark a run as live. The lock is the operating system's, so it dies with the process."""
        path = self.folder / f"{run_id}.lock"
        with self.explained():
            lock = sqlite3.connect(path, timeout=0.5, isolation_level=None, check_same_thread=False)
        with closing(lock):
            with self.explained():
                if not _acquire(lock, "BEGIN EXCLUSIVE"):
                    raise ConfigError(f"{run_id} is still running. Wait for it, or stop it.")
            try:
                yield
            finally:
                lock.close()
                with suppress(OSError):
                    path.unlink()

    def is_live(self, run_id: str) -> bool:
        uri = f"{(self.folder / f'{run_id}.lock').as_uri()}?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(uri, timeout=0, uri=True)) as lock:
            return not _acquire(lock, "PRAGMA user_version")
        return False

    def cases(self, run: RunRecord) -> Iterator[StoredCase]:
        """Every repeat of every case that counts, in the order that they are run."""
        step = max(1, 100 // run.repeats)
        for start in range(0, run.n_cases, step):
            yield from self._page(run, start, min(start + step, run.n_cases))

    def case(self, run: RunRecord, case_id: str) -> list[StoredCase]:
        """The repeats of one case: none if the run has no such case."""
        sql = "SELECT position FROM cases WHERE run = ? AND id = ?"
        found = self.query(sql, run.id, storable(case_id))
        return [case for (at,) in found for case in self.case_at(run, at)]

    def case_at(self, run: RunRecord, position: int) -> list[StoredCase]:
        return self._page(run, position, min(position + 1, run.n_cases))

    def _page(self, run: RunRecord, start: int, end: int) -> list[StoredCase]:
        def select(columns: str, table: str) -> list[Any]:
            where = "run = ? AND position >= ? AND position < ? ORDER BY position"
            return self.query(f"SELECT {columns} FROM {table} WHERE {where}", run.id, start, end)

        judged: dict[tuple[int, int], dict[str, StoredJudgment]] = defaultdict(dict)
        for row in select("position, repeat, criterion, verdict, missing, detail", "judgments"):
            judged[row[:2]][row[2]] = StoredJudgment(*row[3:])
        outputs = {row[:2]: row[2:] for row in select("position, repeat, data, error", "outputs")}
        return [
            StoredCase._make((at, n, *case, *outputs.get((at, n), (None, None)), judged[at, n]))
            for at, *case in select("position, id, group_id, digest, data", "cases")
            for n in range(1, run.repeats + 1)
        ]

    def verdicts(
        self, run: RunRecord, criterion: str, *, repeats: int | None = None, data: bool = False
    ) -> Iterator[CaseVerdicts]:
        """By case id, so that two runs of one suite line up. `repeats` keeps the first few."""
        sql = """
            SELECT id, group_id,
                (SELECT group_concat(verdict) FROM judgments j WHERE j.run = c.run
                    AND j.position = c.position AND repeat <= ? AND criterion = ?),
                NOT EXISTS (SELECT 1 FROM outputs o WHERE o.run = c.run
                    AND o.position = c.position AND repeat = 1 AND error IS NULL),
                CASE WHEN ? THEN data END
            FROM cases c WHERE run = ? AND id > ? AND +position < ? ORDER BY id LIMIT ?"""
        last, size = "", 100 if data else 2000
        wanted = (repeats or run.repeats, criterion, data, run.id)
        while page := self.query(sql, *wanted, last, run.n_cases, size):
            yield from map(CaseVerdicts._make, page)
            last = page[-1][0]

    def causes(self, run: RunRecord) -> dict[str, int]:
        """Why judgments are missing, with the number of cases for each cause."""
        sql = """SELECT missing, count(DISTINCT position) FROM judgments
            WHERE run = ? AND position < ? AND missing IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1"""
        return dict(self.query(sql, run.id, run.n_cases))


class NoStore(ConfigError):
    """Nothing has been run in this folder."""


def _acquire(lock: sqlite3.Connection, statement: str) -> bool:
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute(statement)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True
