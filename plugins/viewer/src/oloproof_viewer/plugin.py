"""The extensions that this plugin registers."""

from collections.abc import Iterator

from oloproof.plugin import Extension, hookimpl


@hookimpl
def oloproof_commands() -> Iterator[Extension]:
    """The command that serves the app, and those that give and end labellers' links."""
    yield Extension("view", "oloproof_viewer.cli:view", "Read and label runs in a browser")
    yield Extension("labels invite", "oloproof_viewer.cli:invite", "Print a labeller's link")
    yield Extension("labels revoke", "oloproof_viewer.cli:revoke", "End a labeller's links")
