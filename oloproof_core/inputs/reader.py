"""What a dataset reader is, and the source that it reads."""

import os
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from oloproof_core.contracts.options import Options
from oloproof_core.contracts.references import resolve_path
from oloproof_core.errors import ConfigError
from oloproof_core.inputs.records import Record, csv_records, json_records
from oloproof_core.inputs.text import open_text


class Source:
    """A file (`path`) or Python objects (`objects`), with the user's options for reading it."""

    def __init__(
        self, source: Any, fields: Mapping[str, Any], encoding: str, skip_malformed: bool
    ) -> None:
        self.path: Path | None = None
        self.objects: Any = None
        if isinstance(source, str | os.PathLike):
            self.path = resolve_path(Path(source))
        elif isinstance(source, Iterable) and not isinstance(source, Mapping | bytes):
            self.objects = source
        else:
            raise ConfigError(f"dataset: give a path or a list of rows, not {source!r:.40}.")
        self.name = str(self.path or "dataset")
        self.fields = fields
        self.encoding = encoding
        self.is_csv = self.path is not None and self.path.suffix.lower() in (".csv", ".tsv")
        self.counts: Counter[str] = Counter()
        """Things worth telling the user, by what they are: "traces without a session"."""
        self.first_skipped: str | None = None
        self._skip_malformed = skip_malformed
        self._taken = False  # whether the reader got past a record, and so fits the format

    def records(self) -> Iterator[Record]:
        """Each row of a JSONL, JSON or CSV file, or each object. A CSV row omits blank cells."""
        for record in self._records():
            yield record
            self._taken = True

    def _records(self) -> Iterator[Record]:
        if self.path is None:
            rows = self.objects
            if hasattr(rows, "to_dict"):  # a DataFrame, whose blank cells are NaN
                rows = ({k: v for k, v in r.items() if v == v} for r in rows.to_dict("records"))
            yield from (Record(f"row {number}", row) for number, row in enumerate(rows, 1))
            return
        with open_text(self.path, self.encoding) as file:
            yield from (csv_records if self.is_csv else json_records)(file, self.name, self.reject)

    def reject(self, where: str, problem: str) -> None:
        """Refuse the dataset over a malformed row or, if the user asked, count it and return."""
        if not self._skip_malformed:
            raise MalformedRow(f"{self.name}, {where}: {problem}", first=not self._taken)
        self.counts["malformed rows skipped"] += 1
        self.first_skipped = self.first_skipped or f"{where}: {problem}"


class MalformedRow(ConfigError):
    """One row is at fault, and `skip_malformed` would pass over it."""

    def __init__(self, message: str, first: bool = False) -> None:
        super().__init__(message)
        self.first = first


class DatasetReader(Options):
    """Turns a source into rows. Its fields are further arguments of `load_dataset`."""

    @abstractmethod
    def read(self, source: Source) -> Iterator[Record]:
        """Yield `Record(where, row)` for each case, and call `source.reject` for a bad one.

        A row has "input", and may have "id", "expected", "metadata", "group_id", and a
        recording's "output" and "artifacts".
        """
