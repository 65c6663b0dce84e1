"""The runs in a store: finding, adding and deleting them."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from oloproof_core.contracts.records import RunRecord, Status
from oloproof_core.errors import ConfigError, listing
from oloproof_core.store.database import Database
from oloproof_core.store.locks import claim, is_live
from oloproof_core.store.rows import SuiteRow
from oloproof_core.store.schema import RUN_TABLES
from oloproof_core.store.stored_run import StoredRun

StorePath = str | os.PathLike[str] | None


class NoStore(ConfigError):
    """Nothing has been run in this folder."""


class Store(Database):
    """The folder `.oloproof/`."""

    def __init__(self, folder: StorePath = None, *, create: bool = False) -> None:
        # Unlike Path's, these two functions of os.path never raise.
        resolved = Path(os.path.expanduser(folder or ".oloproof")).resolve()  # noqa: PTH111
        path = resolved / "store.sqlite3"
        if not create and not os.path.exists(path):  # noqa: PTH110
            raise NoStore(
                f"no runs are stored in {resolved}. Start one with `oloproof run`, or go to "
                "the folder where you ran it."
            )
        super().__init__(path)

    def runs(self) -> list[StoredRun]:
        """Newest first."""
        return [self.run(run_id) for run_id in self._ids()]

    def _ids(self) -> list[str]:
        return [run_id for (run_id,) in self.query("SELECT id FROM runs ORDER BY rowid DESC")]

    def find(self, reference: str) -> StoredRun:
        """A run by its id, a unique prefix of one, `latest` or `latest~N`."""
        return self.run(self.find_id(reference))

    def find_id(self, reference: str) -> str:
        ids = self._ids()
        latest = re.fullmatch(r"latest(?:~(\d{1,9}))?", reference)
        if latest:
            back = int(latest[1] or 0)
            found = ids[back : back + 1]
        elif reference:
            found = [each for each in ids if each.startswith((reference, f"run_{reference}"))]
        else:
            found = []
        if len(found) > 1:
            raise ConfigError(f'"{reference}" fits {listing(found)}. Give more of the id.')
        if not found:
            raise ConfigError(
                f'no run "{reference}" among the {len(ids)} in {self.folder}. See `oloproof runs`.'
            )
        return found[0]

    def run(self, run_id: str) -> StoredRun:
        """A run by its whole id. One whose process died is given as unfinished."""
        record = self._record(run_id)
        if record.status is Status.RUNNING and not is_live(self, run_id):
            record = self._record(run_id)  # It may have ended between the two looks.
            if record.status is Status.RUNNING:
                record = record.changed(status=Status.UNFINISHED, stop_reason="its process ended")
        return StoredRun(self, record)

    def _record(self, run_id: str) -> RunRecord:
        found = self.query("SELECT record FROM runs WHERE id = ?", run_id)
        if not found:
            raise ConfigError(f"{run_id} has been deleted. See `oloproof runs`.")
        return self.parse(RunRecord, found[0][0], run_id)

    def add_run(self, record: RunRecord, rows: Iterable[SuiteRow], outputs: bool) -> None:
        """Store a run with all its cases and, if `outputs`, their recordings."""
        with self.transaction() as db:
            db.execute("INSERT INTO runs VALUES (?, ?)", (record.id, record.model_dump_json()))
            for position, row in enumerate(rows):
                case = (record.id, position, row.id, row.group_id, row.digest, row.data)
                db.execute("INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?)", case)
                if outputs:
                    error = None if row.recorded else _NO_RECORDING
                    output = (record.id, position, row.recorded, error)
                    db.execute("INSERT INTO outputs VALUES (?, ?, 1, ?, ?)", output)
                if outputs and row.measurements:
                    measured = (record.id, position, row.measurements)
                    db.execute("INSERT INTO measurements VALUES (?, ?, 1, ?)", measured)

    def copy_run(self, record: RunRecord, source_id: str, outputs: bool) -> None:
        """Store a run with another run's cases and, if `outputs`, its outputs."""
        tables = {"cases": "position, id, group_id, digest, data"}
        if outputs:
            tables["outputs"] = "position, repeat, data, error"
            tables["measurements"] = "position, repeat, data"
        with self.transaction() as db:
            db.execute("INSERT INTO runs VALUES (?, ?)", (record.id, record.model_dump_json()))
            for table, columns in tables.items():
                copy = f"INSERT INTO {table} SELECT ?, {columns} FROM {table} WHERE run = ?"
                db.execute(copy, (record.id, source_id))

    def delete_run(self, run_id: str) -> None:
        with claim(self, run_id), self.transaction() as db:
            db.execute("DELETE FROM runs WHERE id = ?", [run_id])
            for table in RUN_TABLES:
                db.execute(f"DELETE FROM {table} WHERE run = ?", [run_id])


_NO_RECORDING = "the dataset has no recorded output for this case"
