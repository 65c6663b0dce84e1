"""The template engine behind every kind of HTML, and the files that go with the templates."""

from pathlib import PurePath
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from oloproof import Decision, Metric, Run
from oloproof.plugin import Table, count, format_interval, printable
from oloproof_reports.amounts import MEASUREMENT_KINDS
from oloproof_reports.axis import axis_for
from oloproof_reports.case_data import RULE, shown_text
from oloproof_reports.exact_figures import counts, requirement
from oloproof_reports.first_cases import first_cases
from oloproof_reports.plain_words import PlainWords
from oloproof_reports.summary import row_as_filter
from oloproof_reports.tables import measurement_table, plugin_tables, suite_changes


def _spelled_out(value: Any) -> Any:
    """Every value on its way into a template: no text may hold a control character."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value)
    return value


def _name_of(run: Run) -> str:
    """Its system. Every recording has the same one, so that is called after its file."""
    if run.system.is_recording:
        return f"recording ({PurePath(run.suite.source).name})"
    return str(run.system)


def _link_to_cases(**parameters: Any) -> str:
    """The address of a view of the case list. address.js says what the parameters are."""
    given = {name: shown_text(value) for name, value in parameters.items() if value is not None}
    return f"#{urlencode(given)}"


def _link_to_cases_of(metric: Metric, decision: Decision | None) -> str:
    """The address of a metric's cases, or of those that its rule selects."""
    criterion = None if metric.kind in MEASUREMENT_KINDS else metric.criterion
    if decision and decision.where:
        return _link_to_cases(criterion=criterion, key=RULE, value=decision.rule)
    return _link_to_cases(criterion=criterion) if criterion else "#measurements"


def _link_to_cases_in(table: Table, number: int) -> str | None:
    """The address of the cases that a table's row is about, if it names any."""
    case_ids = table.case_ids[number] if number < len(table.case_ids) else ()
    if len(case_ids) > 1:
        key, value = row_as_filter(table, number)
        return _link_to_cases(key=key, value=value)
    return _link_to_cases(case=case_ids[0]) if case_ids else None


def environment(loader: PackageLoader) -> Environment:
    """An engine that escapes every value, for our templates or the viewer's."""
    engine = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_spelled_out,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    engine.filters |= {"name": _name_of, "plural": count, "thousands": "{:,}".format}
    return engine


_loader = PackageLoader("oloproof_reports")
templates = environment(_loader)
templates.globals["link_to_cases"] = _link_to_cases
templates.globals["link_to_cases_of"] = _link_to_cases_of
templates.globals["link_to_cases_in"] = _link_to_cases_in
templates.filters |= {
    "axis": axis_for,
    "counts": counts,
    "first_cases": first_cases,
    "measurement_table": measurement_table,
    "plugin_tables": plugin_tables,
    "suite_changes": suite_changes,
    "words": PlainWords,
    "interval": format_interval,
    "requirement": requirement,
}


def assets(*names: str) -> str:
    """The text of these stylesheets or scripts, one after another."""
    texts = []
    for name in names:
        text, _, _ = _loader.get_source(templates, name)
        texts.append(text)
    return "\n".join(texts)
