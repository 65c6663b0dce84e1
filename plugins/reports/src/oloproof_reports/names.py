"""What a page calls a run."""

from pathlib import PurePath

from oloproof import Run


def name_of(run: Run) -> str:
    """Its system. Every recording has the same one, so that is called after its file."""
    if (run.system.name, run.system.version) == ("recording", "as read"):
        return f"recording ({PurePath(run.suite.source).name})"
    return str(run.system)
