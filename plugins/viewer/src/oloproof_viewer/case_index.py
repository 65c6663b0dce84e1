"""A result's cases in a temporary database, so that they can be searched in flat memory."""

import json
import sqlite3
import time
import unicodedata
import weakref
from array import array
from typing import Any

from pydantic import BaseModel, Field

from oloproof import StoreError
from oloproof.plugin import as_text, printable, render_case
from oloproof_reports import parts

SECONDS_A_STEP = 0.3
MOST_SEARCHES = 8

_TABLES = """
CREATE TABLE cases (
    n INTEGER PRIMARY KEY, id, repeat, outcome, gravity, urgency, merit, metadata, row, stored_id
);
CREATE INDEX cases_by_id ON cases (id, repeat);
CREATE TABLE findings (n, criterion, outcome, gravity, PRIMARY KEY (n, criterion)) WITHOUT ROWID;
CREATE TABLE said (n INTEGER PRIMARY KEY, text);
CREATE TABLE rest (n INTEGER PRIMARY KEY, text);
"""


class Filters(BaseModel, frozen=True):
    """What the case list asks for. They mean what they mean in the HTML report."""

    search: str = Field("", max_length=500)
    scope: str = ""
    criterion: str = ""
    outcome: str = ""
    key: str = ""
    value: str = ""
    among: int | None = Field(None, ge=0, le=2**53)
    """Only the first so many cases, so that a list keeps its order while more are being read."""


class CaseIndex:
    """It is filled a step at a time, so that no request waits for a large run to be read.

    Only one thread may use it at a time.

    Attributes:
        n_read: How many cases it holds so far.
        census: The counts of all the cases, once all have been read.
        is_broken: Whether reading failed, so that it must not be used again.
    """

    def __init__(self, summary: parts.Summary) -> None:
        self.summary = summary
        self.n_read = 0
        self.is_broken = False
        self.census: parts.Census | None = None
        self._census_so_far = parts.Census(summary, readings=())
        self._unread = iter(parts.Outcomes(summary))
        self._searches: dict[Filters, array[int]] = {}
        self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.executescript(_TABLES)

    def read_more(self) -> None:
        """Reads cases for a fraction of a second."""
        if self.census is not None:
            return
        deadline = time.monotonic() + SECONDS_A_STEP
        # A walk that raised has ended, and must not later pass for a whole one.
        self.is_broken = True
        try:
            has_ended = self._read_until(deadline)
        except sqlite3.OperationalError as error:
            raise StoreError(
                f"cannot keep this run's cases in a temporary file: {error}. "
                "Free some disk space, or set TMPDIR to a folder that has some."
            ) from None
        self.is_broken = False
        if has_ended:
            self.census = self._census_so_far

    def matches(self, filters: Filters) -> "array[int]":
        """The numbers of the cases that pass the filters, gravest first."""
        if filters not in self._searches:
            if len(self._searches) >= MOST_SEARCHES:
                self._searches.clear()
            found = self._db.execute(*_search_sql(filters))
            self._searches[filters] = array("I", (number for (number,) in found))
        return self._searches[filters]

    def row(self, number: int) -> Any:
        """What the list shows of a case."""
        (row,) = self._db.execute("SELECT row FROM cases WHERE n = ?", [number]).fetchone()
        return json.loads(row)

    def find(self, shown_id: str, repeat: int) -> tuple[int | None, str]:
        """A case's number, if it has been read, and its id as it is stored."""
        sql = "SELECT n, stored_id FROM cases WHERE id = ? AND repeat = ?"
        found = self._db.execute(sql, [shown_id, repeat]).fetchone()
        return (found[0], json.loads(found[1])) if found else (None, shown_id)

    def _read_until(self, deadline: float) -> bool:
        """Gives whether the cases have run out."""
        with self._db:
            for reading in self._unread:
                self._add(reading)
                if time.monotonic() > deadline:
                    return False
        return True

    def _add(self, reading: parts.Reading) -> None:
        self._census_so_far.add(reading)
        self.n_read += 1
        number = self.n_read
        row = parts.case_row(reading)
        metadata = parts.metadata_of(reading.case, self.summary)
        as_json = [json.dumps(value) for value in (metadata, row, reading.case.id)]
        case = [number, row["id"], row["repeat"], row["outcome"], *reading.rank, *as_json]
        self._db.execute("INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", case)
        for finding in row["findings"]:
            outcome = finding["outcome"]
            values = [number, finding["criterion"], outcome, parts.OUTCOMES.index(outcome)]
            self._db.execute("INSERT INTO findings VALUES (?, ?, ?, ?)", values)
        said, rest = _texts(reading, metadata)
        self._db.execute("INSERT INTO said VALUES (?, ?)", [number, _fold(said)])
        self._db.execute("INSERT INTO rest VALUES (?, ?)", [number, _fold(rest)])


def _texts(reading: parts.Reading, metadata: dict[str, str]) -> tuple[str, str]:
    """A case's id with what the user and the system said; and all its other text."""
    case = reading.case
    said = [case.id]
    rest = [case.group_id or "", *metadata, *metadata.values()]
    if case.expected is not None:
        rest.append(as_text(case.expected))
    for side in reading.sides:
        rest.append(side.error or "")
        for block in render_case(side):
            if block.style in ("input", "output"):
                said.append(block.text)
            else:
                rest += [block.label, block.text]
        for judgment in side.judgments.values():
            rest += [judgment.rationale or "", judgment.missing or ""]
    return printable("\n".join(said)), printable("\n".join(rest))


def _fold(text: str) -> str:
    """Text in the form in which the page's script compares it, to mark the matches."""
    return unicodedata.normalize("NFKC", text).lower().replace("ς", "σ")  # noqa: RUF001


def _search_sql(filters: Filters) -> tuple[str, dict[str, Any]]:
    values = filters.model_dump()
    tables = "cases c"
    conditions = ["c.n <= :among"]
    order = "c.gravity, c.urgency, c.merit, c.n"

    if filters.criterion:
        tables += " JOIN findings f ON f.n = c.n AND f.criterion = :criterion"
        conditions.append(":outcome IN ('', f.outcome)")
        order = f"f.gravity, {order}"
    elif filters.outcome == "passed":  # Of all criteria, it means that nothing else happened.
        conditions.append("c.outcome = :outcome")
    elif filters.outcome:
        conditions.append("EXISTS (SELECT 1 FROM findings WHERE n = c.n AND outcome = :outcome)")
    if filters.key:
        pairs = "json_each(c.metadata)"
        conditions.append(f"EXISTS (SELECT 1 FROM {pairs} WHERE key = :key AND value = :value)")

    searched = ("said", "rest") if filters.scope == "all" else ("said",)
    for number, term in enumerate(_fold(filters.search).split()):
        name = f"term{number}"
        values[name] = term
        tests = [f"(SELECT instr(text, :{name}) FROM {table} WHERE n = c.n)" for table in searched]
        conditions.append(f"({' OR '.join(tests)})")
    return f"SELECT c.n FROM {tables} WHERE {' AND '.join(conditions)} ORDER BY {order}", values
