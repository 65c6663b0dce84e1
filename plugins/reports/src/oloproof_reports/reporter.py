"""The options that every format shares."""

from oloproof import Comparison, Run
from oloproof.plugin import OneOrMany, Reporter
from oloproof_reports.summary import Summary


class SummaryReporter(Reporter):
    """The base of this plugin's reporters."""

    slices: OneOrMany[str] = ()
    """Metadata keys to show metrics by, in place of the run's own."""

    def summary(self, result: Run | Comparison, guess_slices: bool = True) -> Summary:
        """The summary of a result under this reporter's options."""
        return Summary(
            result, include_text=self.include_text, slices=self.slices, guess_slices=guess_slices
        )
