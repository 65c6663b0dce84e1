"""The list of runs, and the page of a run or a comparison.

A page comes at once, and then loads the parts for which a whole run has to be read.
"""

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from oloproof import ConfigError, Run
from oloproof_reports import parts
from oloproof_viewer.case_index import CaseIndex, Filters
from oloproof_viewer.results import ALONE, Results
from oloproof_viewer.web import data, get, page, query

RUNS_A_PAGE = 30
ROWS_A_PAGE = 200
MOST_INDEXES = 4


class _Listing(BaseModel):
    search: str = ""
    start: int = Field(0, ge=0)


class _Place(BaseModel):
    id: str
    repeat: int = Field(1, ge=1, le=2**53)


def matching_runs(results: Results, search: str) -> list[Run]:
    """The runs whose id, system, dataset or tags hold every word of a search."""
    words = search.casefold().split()
    runs = []
    for run in results.runs().values():
        tags = [f"{key}={value}" for key, value in run.tags.items()]
        text = " ".join([run.id, str(run.system), run.suite.source, *tags]).casefold()
        if all(word in text for word in words):
            runs.append(run)
    return runs


class RunPages:
    """The owner's pages for reading runs."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._indexes: dict[tuple[str, str], tuple[object, CaseIndex]] = {}

    def routes(self) -> list[Route]:
        """Those under a run take `?baseline=RUN`."""
        return [
            get("/", self._runs),
            get("/runs/{run}", self._run),
            get("/runs/{run}/verdict", self._verdict),
            get("/runs/{run}/summary", self._summary),
            get("/runs/{run}/figures", self._figures),
            get("/runs/{run}/progress", self._progress),
            get("/runs/{run}/read-more", self._read_more),
            get("/runs/{run}/cases", self._cases),
            get("/runs/{run}/position", self._position),
            get("/runs/{run}/case", self._case),
        ]

    def _runs(self, request: Request) -> Response:
        listing = query(request, _Listing)
        runs = matching_runs(self._results, listing.search)
        end = listing.start + RUNS_A_PAGE
        older = end if end < len(runs) else None
        shown = runs[listing.start : end]
        return page(request, "runs.html", runs=shown, search=listing.search, older=older)

    def _run(self, request: Request) -> Response:
        run_id, baseline = _subject(request)
        run = self._results.run(run_id)
        others = [other for other in self._results.runs().values() if other.id != run_id]
        return page(request, "run.html", run=run, baseline=baseline, others=others, alone=ALONE)

    def _verdict(self, request: Request) -> Response:
        run = self._results.run(request.path_params["run"])
        if run.status.value == "running":
            return page(request, "verdict.html", run=run, summary=None)
        with self._results.heavy_work:
            summary = self._results.summary(run.id)
            words = parts.PlainWords(summary)
            return page(request, "verdict.html", run=run, summary=summary, words=words)

    def _summary(self, request: Request) -> Response:
        with self._results.heavy_work:
            summary = self._results.summary(*_subject(request))
            if "same_cases" in request.query_params:
                index = self._index(request)
            else:
                index = self._index_of(request, summary)
            return page(
                request,
                "summary.html",
                summary=summary,
                all_read=index.census is not None,
                decision=parts.decision(summary, index.census),
                baseline=_subject(request)[1],
                case_browser=parts.case_browser(summary, index.census),
            )

    def _figures(self, request: Request) -> Response:
        with self._results.heavy_work:
            return HTMLResponse(parts.figures(self._results.summary(*_subject(request))))

    def _progress(self, request: Request) -> Response:
        run = self._results.run(request.path_params["run"])
        return data({"running": run.status.value == "running", "share": run.progress})

    def _read_more(self, request: Request) -> Response:
        with self._results.heavy_work:
            index = self._index(request)
            index.read_more()
            return data({"read": index.n_read, "done": index.census is not None})

    def _cases(self, request: Request) -> Response:
        start = query(request, _Listing).start
        with self._results.heavy_work:
            index = self._index(request)
            filters = _filters(request, index)
            matches = index.matches(filters)
            anywhere = matches
            if filters.search:
                anywhere = index.matches(filters.model_copy(update={"scope": "all"}))
            found = {
                "count": len(matches),
                "total": filters.among,
                "allRead": index.census is not None,
                "elsewhere": len(anywhere) - len(matches),
                "rows": [index.row(number) for number in matches[start : start + ROWS_A_PAGE]],
            }
            return data(found)

    def _position(self, request: Request) -> Response:
        place = query(request, _Place)
        with self._results.heavy_work:
            index = self._index(request)
            matches = index.matches(_filters(request, index))
            number, _ = index.find(place.id, place.repeat)
            if number is None or number not in matches:
                return data(-1)
            return data(matches.index(number))

    def _case(self, request: Request) -> Response:
        place = query(request, _Place)
        with self._results.heavy_work:
            index = self._index(request)
            _, case_id = index.find(place.id, place.repeat)
            try:
                reading = parts.Outcomes(index.summary).find(case_id, place.repeat)
            except ConfigError:
                return data(None)
            return data(parts.case_entry(reading, index.summary))

    def _index(self, request: Request) -> CaseIndex:
        """The index that the page was loaded with."""
        _, index = self._indexes.get(_subject(request), (None, None))
        if index is not None and not index.is_broken:
            return index
        return self._index_of(request, self._results.summary(*_subject(request)))

    def _index_of(self, request: Request, summary: parts.Summary) -> CaseIndex:
        """An index outlasts writes to the store, unless they change its cases or their order."""
        states = [(run.id, run.status, run.progress) for run in summary.runs.values()]
        basis = (states, [(decision.metric.name, decision.where) for decision in summary.unmet])
        old_basis, index = self._indexes.pop(_subject(request), (None, None))
        if index is None or index.is_broken or old_basis != basis:
            index = CaseIndex(summary)
            index.read_more()
        self._indexes[_subject(request)] = (basis, index)
        if len(self._indexes) > MOST_INDEXES:
            del self._indexes[next(iter(self._indexes))]
        return index


def _subject(request: Request) -> tuple[str, str]:
    return request.path_params["run"], request.query_params.get("baseline", "")


def _filters(request: Request, index: CaseIndex) -> Filters:
    filters = query(request, Filters)
    among = index.n_read if filters.among is None else min(filters.among, index.n_read)
    return filters.model_copy(update={"among": among})
