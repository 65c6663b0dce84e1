"""Setting the baseline's output beside each of the candidate's cases, for a pairwise judge."""

from collections.abc import Iterator

from oloproof_core.gate.pairing import pair_runs
from oloproof_core.store.rows import StoredCase
from oloproof_core.store.stored_run import StoredRun
from oloproof_core.store.writer import Writer


def with_rivals(run: StoredRun, baseline: StoredRun, writer: Writer) -> Iterator[StoredCase]:
    """The run's cases. Each that has a partner gets its output, which is stored with the run."""
    pairing = pair_runs(run, baseline)
    for case in run.cases():
        partner = pairing.partner(case.id)
        if partner is not None:
            repeats = baseline.case(partner)
            rival = repeats[(case.repeat - 1) % len(repeats)]
            case = case._replace(has_rival=True, rival_output=None if rival.error else rival.output)
            writer.rival(case)
        yield case
