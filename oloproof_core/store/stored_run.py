"""Reading one run's evidence."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from oloproof_core.contracts.case import CaseResult
from oloproof_core.contracts.records import EvaluatorInfo, RunRecord
from oloproof_core.errors import ConfigError, suggest
from oloproof_core.store.database import Database
from oloproof_core.store.rows import (
    CaseVerdicts,
    StoredCase,
    StoredJudgment,
    is_malformed,
    malformed_cause,
    storable,
)

PAGE = 100  # rows with their text
SMALL_ROWS_PAGE = 2000


@dataclass(frozen=True)
class StoredRun:
    """A run's record, and the way to its cases.

    Long reads go a page at a time, so that memory stays flat and no writer is held up.
    """

    store: Database
    record: RunRecord

    @property
    def id(self) -> str:
        return self.record.id

    def evaluator(self, criterion: str) -> EvaluatorInfo:
        criteria = self.record.criteria
        if criterion not in criteria:
            hint = suggest(criterion, criteria)
            raise ConfigError(f'{self.id} has no criterion "{criterion}". {hint}')
        return criteria[criterion]

    def cases(self) -> Iterator[StoredCase]:
        """Every repeat of every case that counts, in the order that they are run."""
        step = max(1, PAGE // self.record.repeats)
        for start in range(0, self.record.n_cases, step):
            yield from self._page(start, start + step)

    def results(self) -> Iterator[CaseResult]:
        """The same cases, as users see them."""
        criteria = list(self.record.criteria)
        for case in self.cases():
            yield case.read(criteria)

    def case(self, case_id: str) -> list[StoredCase]:
        """The repeats of one case: none if the run has no such case."""
        sql = "SELECT position FROM cases WHERE run = ? AND id = ?"
        found = self.store.query(sql, self.id, storable(case_id))
        return self.case_at(found[0][0]) if found else []

    def case_at(self, position: int) -> list[StoredCase]:
        return self._page(position, position + 1)

    def _page(self, start: int, end: int) -> list[StoredCase]:
        def select(columns: str, table: str) -> list[Any]:
            where = "run = ? AND position >= ? AND position < ? ORDER BY position"
            sql = f"SELECT {columns} FROM {table} WHERE {where}"
            return self.store.query(sql, self.id, start, min(end, self.record.n_cases))

        judgments: dict[tuple[int, int], dict[str, StoredJudgment]] = defaultdict(dict)
        columns = "position, repeat, criterion, verdict, missing, detail"
        for position, repeat, criterion, *judgment in select(columns, "judgments"):
            judgments[position, repeat][criterion] = StoredJudgment(*judgment)

        outputs = {}
        for position, repeat, *output in select("position, repeat, data, error", "outputs"):
            outputs[position, repeat] = output

        measurements = {}
        for position, repeat, text in select("position, repeat, data", "measurements"):
            measurements[position, repeat] = text

        cases = []
        for position, case_id, group_id, digest, data in select(_CASE_COLUMNS, "cases"):
            for repeat in range(1, self.record.repeats + 1):
                output, error = outputs.get((position, repeat), (None, None))
                case = StoredCase(
                    position=position,
                    repeat=repeat,
                    id=case_id,
                    group_id=group_id,
                    digest=digest,
                    data=data,
                    output=output,
                    error=malformed_cause(data) if is_malformed(data) else error,
                    measurements=measurements.get((position, repeat)),
                    judgments=judgments[position, repeat],
                )
                cases.append(case)
        return cases

    def verdicts(
        self, criterion: str, *, repeats: int | None = None, data: bool = False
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
        wanted = (repeats or self.record.repeats, criterion, data, self.id)
        size = PAGE if data else SMALL_ROWS_PAGE
        last_id = ""
        while page := self.store.query(sql, *wanted, last_id, self.record.n_cases, size):
            for row in page:
                yield CaseVerdicts(*row)
            last_id = page[-1][0]

    def causes(self) -> dict[str, int]:
        """Why judgments are missing, with the number of cases for each cause."""
        sql = """SELECT missing, count(DISTINCT position) FROM judgments
            WHERE run = ? AND position < ? AND missing IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1"""
        return dict(self.store.query(sql, self.id, self.record.n_cases))


_CASE_COLUMNS = "position, id, group_id, digest, data"
