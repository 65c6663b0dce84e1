"""Matching people's labels to a run's outputs."""

from collections import Counter, defaultdict
from typing import NamedTuple

from oloproof_core.contracts.case import Value
from oloproof_core.contracts.data import sample_rank
from oloproof_core.contracts.records import EvaluatorInfo, Label
from oloproof_core.store.labels import load_labels
from oloproof_core.store.rows import CaseVerdicts, StoredCase, read_verdicts
from oloproof_core.store.stored_run import StoredRun


class Labelled(NamedTuple):
    case: StoredCase
    labels: list[Label]

    @property
    def value(self) -> Value | None:
        """The labellers' majority, or None where they are split evenly."""
        (first, votes), *rest = Counter(label.value for label in self.labels).most_common(2)
        return None if rest and rest[0][1] == votes else first


def labelled_cases(
    run: StoredRun, info: EvaluatorInfo, any_rubric: bool = False
) -> dict[str, Labelled]:
    """By case id: the run's cases whose very output has a label. Only first repeats are drawn.

    With `any_rubric`, an output with no label under this rubric has those under its latest other.
    """
    question, stored = info.question, load_labels(run.store, info.criterion)
    by_case: dict[str, list[Label]] = defaultdict(list)
    for label in sorted(stored, key=lambda label: (label.question == question, label.created)):
        if any_rubric or label.question == question:
            by_case[label.case_id].append(label)
    found = {}
    for case_id, labels in by_case.items():
        for case in run.case(case_id)[:1]:
            seen = case.output_digest
            if matching := [label for label in labels if label.output_digest == seen]:
                asked = matching[-1].question
                found[case_id] = Labelled(case, [x for x in matching if x.question == asked])
    return found


def first_repeats(run: StoredRun, criterion: str) -> list[CaseVerdicts]:
    """Of the cases that the criterion applies to."""
    cases = run.verdicts(criterion, repeats=1)
    return [case for case in cases if read_verdicts(case.verdicts)[0].applicable]


def sample_order(cases: list[CaseVerdicts], seed: int) -> list[CaseVerdicts]:
    """A sample of any size is a prefix of this, so that a review can be extended."""
    return sorted(cases, key=lambda case: sample_rank(seed, case.id))


def sample_of(order: list[CaseVerdicts], size: int) -> list[CaseVerdicts]:
    """The cases that people are shown: the first that have an output."""
    return [case for case in order if not case.failed_to_run][:size]


def drawn_cases(
    run: StoredRun, cases: list[CaseVerdicts], labelled: dict[str, Labelled]
) -> list[CaseVerdicts]:
    """Each seed's sample up to its last label, with the cases that were passed over on the way.

    Labels given on another run cover only the outputs that have not changed since, which is no
    random choice. They fill a sample in, but do not lengthen one that was drawn from this run.
    """
    own_runs = run.record.id, run.record.judged_from
    labels = [label for found in labelled.values() for label in found.labels]
    own = [label for label in labels if label.run_id in own_runs] or labels
    drawn: dict[str, CaseVerdicts] = {}
    for seed in {label.seed for label in own}:
        order, size = sample_order(cases, seed), max(x.sample for x in own if x.seed == seed)
        ids = {label.case_id for label in labels if label.seed == seed}
        ids &= {case.id for case in sample_of(order, size)}
        end = max((at for at, case in enumerate(order, 1) if case.id in ids), default=0)
        drawn |= {case.id: case for case in order[:end]}
    return list(drawn.values())
