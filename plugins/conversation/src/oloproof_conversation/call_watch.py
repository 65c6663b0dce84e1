"""A note for a run in which a check on tools had no call to look at."""

from contextlib import suppress
from functools import partial

from oloproof import OloproofError
from oloproof.plugin import add_note, shared


def note_if_no_case_has_calls(criterion: str, has_calls: bool) -> None:
    """Take in one case. If none has a call by the end of the run, the run gets a note."""
    with suppress(OloproofError):  # An evaluator can be called outside a run.
        watch = shared((_CallWatch, criterion), partial(_CallWatch, criterion))
        watch.has_seen_calls |= has_calls


class _CallWatch:
    def __init__(self, criterion: str) -> None:
        self.has_seen_calls = False
        self._criterion = criterion

    async def aclose(self) -> None:
        if not self.has_seen_calls:
            add_note(
                f"{self._criterion} saw no call of any tool. If the assistant has tools, check "
                "that `chat` returns its calls, or that the log holds them"
            )
