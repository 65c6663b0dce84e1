"""Markdown for a pull request or a step summary.

GitHub makes mentions and links out of escaped text too, but never out of a code span. So all
text that is not ours goes in one.
"""

import re
from collections.abc import Iterator, Sequence

from oloproof import Comparison, Metric, Run
from oloproof.plugin import as_text, format_interval, printable
from oloproof_reports.census import Census
from oloproof_reports.exact import counts, requirement
from oloproof_reports.outcomes import TROUBLE, Outcomes, Reading
from oloproof_reports.plain_words import PlainWords
from oloproof_reports.summary import Summary, SummaryReporter

MOST_BYTES = 60_000  # A comment may have 65,536 characters, and a step summary 1 MiB.
LONGEST_TEXT = 300
MOST_CASES = 10

_MARKS = {"good": "✅", "bad": "❌", "unsure": "⚠️", "none": "⚪"}
_COMMAND_OR_WORD = re.compile(r"`(?P<command>[^`]+)`(?P<stop>[.,;:]?)(?!\S)|\S+")
_HARMLESS_WORD = re.compile(r'"?([A-Za-z]+(-[a-z]+)*|\d{1,6}(\.\d+)?%?)"?[.,;:]?')


class Markdown(SummaryReporter):
    """The decision, the metrics and the first cases to look at, short enough for a comment.

    Args:
        include_text: False leaves out all that users, systems and judges wrote.
        slices: Metadata keys to show metrics by, in place of the run's own.

    Example:
        >>> print(load_run("latest").report("markdown"))
        ## ⚠️ Do not release yet
        ...
    """

    def render(self, result: Run | Comparison) -> str:
        """The document, less its last lines if it would be too long for a comment."""
        summary = self.summary(result)
        lines = []
        for section in (_decision, _rules, _metrics, _notes, _cases, _positions, _slices):
            lines += [f"{line}\n" for line in section(summary)]

        size = 0
        for number, line in enumerate(lines):
            size += len(line.encode())
            if size > MOST_BYTES:
                left_out = len(lines) - number
                notice = f"\n{left_out:,} more lines are left out. The HTML report has them.\n"
                return "".join(lines[:number]) + notice
        return "".join(lines)


def _code(text: str) -> str:
    """Anyone's text as a code span, on one line."""
    text = " ".join(printable(text[: LONGEST_TEXT + 1]).split())
    if len(text) > LONGEST_TEXT:
        text = f"{text[:LONGEST_TEXT]}…"
    backtick_runs = re.findall("`+", text)
    if not backtick_runs:
        return f"`{text or ' '}`"
    fence = max(backtick_runs, key=len) + "`"
    return f"{fence} {text} {fence}"


def _prose(text: str) -> str:
    """One of the core's sentences, with any word that could be a user's put in a code span."""

    def protect(match: re.Match[str]) -> str:
        if match["command"]:
            return _code(match["command"]) + match["stop"]
        word = match[0]
        return word if _HARMLESS_WORD.fullmatch(word) else _code(word)

    return _COMMAND_OR_WORD.sub(protect, " ".join(text.split()))


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    if not rows:
        return
    yield ""
    rule = ["---"] * len(headers)
    for row in (headers, rule, *rows):
        cells = [cell.replace("|", "\\|") for cell in row]
        yield f"| {' | '.join(cells)} |"


def _figure_headers(summary: Summary) -> list[str]:
    return [f"Estimate [{summary.confidence} interval]", "Cases"]


def _figures(metric: Metric, signed: bool) -> list[str]:
    return [format_interval(metric, signed), counts(metric)]


def _decision(summary: Summary) -> Iterator[str]:
    verdict = summary.verdict
    yield f"## {_MARKS[verdict.tone]} {verdict.headline}"
    detail = verdict.detail
    if summary.gate is not None:
        detail += f" Gate {summary.gate.action} (exit {summary.gate.exit_code})."
    yield f"\n{detail}\n"
    for advice in summary.unfinished:
        yield f"- {_prose(advice)}"
    words = PlainWords(summary, quote=_code)
    for decision in summary.unmet:
        yield f"- **{decision.state}** {_code(decision.rule)}: {words.explain(decision)}"
        if decision.next_step:
            yield f"  - Next: {_prose(decision.next_step)}"


def _rules(summary: Summary) -> Iterator[str]:
    rows = []
    for decision in summary.decisions:
        metric = decision.metric
        required = requirement(decision, _code)
        rule = [_code(decision.rule), decision.state, _code(metric.name), required]
        rows.append(rule + _figures(metric, decision.compares))
    yield from _table(["Rule", "Result", "Metric", "Must be", *_figure_headers(summary)], rows)


def _metrics(summary: Summary) -> Iterator[str]:
    rows = []
    for metric in summary.other_metrics:
        rows.append([_code(metric.name), *_figures(metric, summary.compares)])
    subject = "Candidate minus baseline" if summary.compares else "Metric"
    yield from _table([subject, *_figure_headers(summary)], rows)

    rows = []
    for metric in summary.uncompared_metrics:
        rows.append([_code(metric.name), *_figures(metric, signed=False)])
    yield from _table(["Candidate alone", *_figure_headers(summary)], rows)


def _notes(summary: Summary) -> Iterator[str]:
    yield ""
    for side, run in summary.runs.items():
        yield f"- {side.capitalize()}: {_code(run.id)}, {_code(str(run.system))}"
    for criterion, judge in summary.judges.items():
        status = "validated" if judge.validated else "not validated"
        yield f"- The judge {_code(criterion)} is {status}. {judge.basis}"
    for note in summary.notes:
        yield f"- {note.heading}: {_code(note.text)}"


def _cases(summary: Summary) -> Iterator[str]:
    census = Census(summary, keep=MOST_CASES)
    yield "\n### Cases\n"
    for criterion, tally in census.by_criterion.items():
        numbers = [f"{tally[outcome]:,} {outcome}" for outcome in census.worth_counting(criterion)]
        yield f"- {_code(criterion)}: {', '.join(numbers)}"

    outcomes = Outcomes(summary)
    readings = [outcomes.find(case_id, repeat) for case_id, repeat in census.gravest]
    rows = [_case_row(reading, summary) for reading in readings if reading.outcome in TROUBLE]
    in_trouble = sum(census.totals[outcome] for outcome in TROUBLE)
    if in_trouble > len(rows):
        yield f"\nThe first {len(rows)} of {in_trouble:,} to look at:"
    headers = ["Case", "Outcome", "Criterion", "Look at"]
    if summary.include_text:
        headers.append("Cause, or judge text (not verified)")
    yield from _table(headers, rows)


def _case_row(reading: Reading, summary: Summary) -> list[str]:
    name = _code(reading.case.id)
    if summary.run.repeats > 1:
        name += f", repeat {reading.case.repeat}"
    if reading.unpaired:
        name += f" ({reading.unpaired})"
    turn = reading.findings[reading.criterion].turn
    cells = [name, reading.outcome, _code(reading.criterion), f"turn {turn}" if turn else ""]
    if summary.include_text:
        judgment = reading.case.judgments[reading.criterion]
        why = judgment.missing or Outcomes(summary).rationale(reading.criterion, judgment)
        old_judgment = reading.sides[0].judgments.get(reading.criterion)
        if reading.outcome == "missing" and not judgment.missing and old_judgment:
            why = old_judgment.missing or why
        cells.append(_code(as_text(why)) if why else "")
    return cells


def _positions(summary: Summary) -> Iterator[str]:
    for criterion, sides in summary.positions.items():
        part = _prose(summary.part_name(criterion))
        yield f"\n### {_code(criterion)} by {part}"
        rows = []
        for side, rates in sides.items():
            for position, metric in rates.items():
                where = f"{position}, {side}" if summary.compares else str(position)
                rows.append([where, *_figures(metric, signed=False)])
        yield from _table([part.capitalize(), *_figure_headers(summary)], rows)


def _slices(summary: Summary) -> Iterator[str]:
    for key, by_name in summary.slices.items():
        yield f"\n### By {_code(key)}\n\nSlices only describe: no rule rests on them."
        rows = []
        for name, by_value in by_name.items():
            for value, metric in by_value.items():
                rows.append([_code(name), _code(value), *_figures(metric, summary.compares)])
        yield from _table(["Metric", "Value", *_figure_headers(summary)], rows)
