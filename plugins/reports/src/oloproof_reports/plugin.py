"""The extensions that this plugin registers."""

from collections.abc import Iterator

from oloproof.plugin import Extension, hookimpl


@hookimpl
def oloproof_reporters() -> Iterator[Extension]:
    """The four formats that `result.report` and `oloproof report` can write."""
    yield Extension("html", "oloproof_reports.html:Html", "One page, with every case")
    yield Extension("markdown", "oloproof_reports.markdown:Markdown", "For a pull request")
    yield Extension("junit", "oloproof_reports.junit:JUnit", "JUnit XML, with a test a rule")
    yield Extension("notebook", "oloproof_reports.notebook:Notebook", "A table for a notebook")
