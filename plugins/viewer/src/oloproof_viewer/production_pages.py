"""The plots of each rule that `oloproof watch` follows, from what it attaches to its runs."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from oloproof_viewer.responses import get, page, query
from oloproof_viewer.results import Results

WATCHED = {"watch": "batch"}
DAY = 86400
RANGES = (1, 7, 30)
"""In days, up to the newest conversation."""
N_COLUMNS = 60
MOST_ALARMS = 50


class _Range(BaseModel):
    days: int = Field(7, ge=1, le=36500)


class _Span(BaseModel):
    rule: str
    since: float = Field(ge=0, lt=1e11)
    until: float = Field(ge=0, lt=1e11)


class Watched(NamedTuple):
    """A rule as it was written. If it is edited, it gets another plot."""

    rule: str
    subject: str
    is_judge: bool
    is_low_good: bool
    bar: float


class Period(NamedTuple):
    """Some conversations of one run. `short` names the first of those that fell short."""

    run_id: str
    time: float
    n: int
    value: float
    n_short: int
    short: list[str]


class Point(NamedTuple):
    """The periods in one column of a plot."""

    since: float
    until: float
    n: int
    value: float


class RulePlot:
    """Places are percentages, so text keeps its size."""

    def __init__(
        self,
        watched: Watched,
        periods: list[Period],
        alarms: list[float],
        span: tuple[float, float],
    ) -> None:
        self.watched = watched
        self.start, self.end = span
        columns = defaultdict(list)
        for period in periods:
            columns[self._column(period.time)].append(period)
        self.points = [_point(columns[number]) for number in sorted(columns)]
        self.alarms = list({self._column(time): time for time in reversed(alarms)}.values())
        values = [watched.bar, *(point.value for point in self.points)]
        self.low, self.high = min(values), max(values)
        if self.low == self.high:
            self.low, self.high = min(self.low, 0), max(self.high, 1)

    def _share(self, time: float) -> float:
        return (time - self.start) / (self.end - self.start) if self.end > self.start else 0.5

    def _column(self, time: float) -> int:
        return int(N_COLUMNS * self._share(time))

    def x(self, time: float) -> str:
        return f"{2 + 96 * min(1, max(0, self._share(time))):.2f}%"

    def y(self, value: float) -> str:
        return f"{95 - 85 * (value - self.low) / (self.high - self.low):.2f}%"

    def misses(self, value: float) -> bool:
        bar = self.watched.bar
        return value > bar if self.watched.is_low_good else value < bar


def _point(periods: list[Period]) -> Point:
    times, n = [period.time for period in periods], sum(period.n for period in periods)
    mean = sum(period.value * period.n for period in periods) / n
    return Point(min(times), max(times), n, round(mean, 9))


def _in_words(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M} UTC"


class ProductionPages:
    """The owner's page of watched rules, and the page that one of its points leads to."""

    def __init__(self, results: Results) -> None:
        self._results = results

    def routes(self) -> list[Route]:
        """The first takes `?days=N`."""
        return [get("/production", self._plots), get("/production/period", self._period)]

    def _read(
        self, seconds: float, until: float = 0
    ) -> tuple[dict[Watched, list[Period]], list[dict[str, Any]]]:
        """Rules and alarms, the newest first, for so long before `until` or else the newest."""
        periods: dict[Watched, list[Period]] = defaultdict(list)
        alarms = []
        # A run that is stored meanwhile pushes another onto the next page too.
        read = set()
        for run in self._results.each_run(WATCHED):
            attached = run.attachment("watch")
            if not attached or run.id in read:
                continue
            read.add(run.id)
            times = [each["time"] for rule in attached["rules"] for each in rule["periods"]]
            until = until or max(times, default=0)
            if times and max(times) < until - seconds:
                break
            for rule in attached["rules"]:
                watched = Watched(*(rule[key] for key in Watched._fields))
                periods[watched] += [Period(run.id, **each) for each in rule["periods"]]
            for alarm in reversed(attached["alarms"]):
                time = datetime.fromisoformat(alarm["time"]).timestamp()
                alarms.append(alarm | {"time": time, "run_id": run.id})
        return periods, alarms

    def _plots(self, request: Request) -> Response:
        days = query(request, _Range).days
        periods, alarms = self._read(days * DAY)
        times = [period.time for each in periods.values() for period in each]
        end = max(times, default=0)
        since = end - days * DAY
        span = min((time for time in times if time >= since), default=0), end
        alarms = [alarm for alarm in alarms if alarm["time"] >= since]
        plots = [
            RulePlot(
                watched,
                [period for period in periods[watched] if period.time >= since],
                [alarm["time"] for alarm in alarms if alarm["rule"] == watched.rule],
                span,
            )
            for watched in periods
        ]
        shown: dict[str, Any] = {
            "plots": plots,
            "alarms": alarms[:MOST_ALARMS],
            "n_alarms": len(alarms),
        }
        return page(request, "production.html", days=days, ranges=RANGES, at=_in_words, **shown)

    def _period(self, request: Request) -> Response:
        span = query(request, _Span)
        periods = [
            period
            for watched, each in self._read(DAY, until=span.since)[0].items()
            for period in each
            if watched.rule == span.rule and span.since <= period.time <= span.until
        ]
        periods.sort(key=lambda period: period.time)
        return page(request, "period.html", rule=span.rule, periods=periods, at=_in_words)
