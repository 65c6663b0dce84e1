"""The parts of the HTML report, for a plugin that shows results in pages of its own.

No part has an inline script, an inline style or a request to another host, so a page made of
them works under a strict Content-Security-Policy.
"""

from markupsafe import Markup

from oloproof_reports.census import Census
from oloproof_reports.entries import case_entry, case_row, metadata_of, shown_text, transcript
from oloproof_reports.outcomes import OUTCOMES, Outcomes, Reading
from oloproof_reports.plain_words import PlainWords
from oloproof_reports.summary import Summary
from oloproof_reports.templating import assets, templates

__all__ = [
    "OUTCOMES",
    "Census",
    "Outcomes",
    "PlainWords",
    "Reading",
    "Summary",
    "case_browser",
    "case_entry",
    "case_row",
    "decision",
    "figures",
    "metadata_of",
    "script",
    "shown_text",
    "stylesheet",
    "transcript",
]


def stylesheet() -> str:
    """The one stylesheet, light and dark.

    Example:
        >>> Path("parts.css").write_text(stylesheet(), encoding="utf-8")
    """
    return assets("page.css", "figures.css", "case_list.css", "transcript.css")


def script() -> str:
    """One JavaScript module, which exports `browseCases`, `drawCase`, `drawTranscript` and `el`.

    Example:
        >>> Path("parts.js").write_text(script(), encoding="utf-8")
    """
    return assets(
        "dom.js", "text.js", "search.js", "address.js", "transcript.js", "case.js", "case_list.js"
    )


def decision(summary: Summary, census: Census | None = None) -> Markup:
    """A `<header>` with the decision in plain words.

    Args:
        summary: The result.
        census: If given, the header also counts the cases and links to the first to look at.

    Example:
        >>> decision(Summary(load_run("latest")))
        Markup('<header class="card decision unsure">...')
    """
    return _render("decision.html", summary, census)


def figures(summary: Summary) -> Markup:
    """The `<section>`s of rules, metrics, notes, slices and exact figures.

    Args:
        summary: The result.

    Example:
        >>> figures(Summary(load_run("latest")))
        Markup('<section id="rules">...')
    """
    return _render("figures.html", summary, None)


def case_browser(summary: Summary, census: Census | None = None) -> Markup:
    """The filters, the list and the pane for the open case, which `browseCases` fills.

    Args:
        summary: The result.
        census: If given, the filters offer its metadata values, and only the outcomes that occur.

    Example:
        >>> case_browser(summary, Census(summary))
        Markup('<div class="filters" role="search">...')
    """
    return _render("case_browser.html", summary, census)


def _render(name: str, summary: Summary, census: Census | None) -> Markup:
    template = templates.get_template(name)
    words = PlainWords(summary)
    return Markup(template.render(summary=summary, words=words, census=census, outcomes=OUTCOMES))
