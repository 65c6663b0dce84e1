"""Matching people's labels to a run's outputs."""

from collections import Counter, defaultdict
from statistics import fmean
from typing import NamedTuple

from oloproof_core.contracts.case import Value
from oloproof_core.contracts.records import EvaluatorInfo, Label
from oloproof_core.contracts.scale import Scale
from oloproof_core.contracts.verdict import SPLIT
from oloproof_core.labels.answers import class_of
from oloproof_core.store.labels import load_labels
from oloproof_core.store.rows import StoredCase
from oloproof_core.store.stored_run import StoredRun


class Labelled(NamedTuple):
    """A case with the labels on its output."""

    case: StoredCase
    labels: list[Label]

    @property
    def votes(self) -> list[Label]:
        """The labels that were given independently, which a settlement is not."""
        return [label for label in self.labels if label.origin != "settled"]

    def classes(self, scale: Scale) -> list[str]:
        """The class of each person's vote. If one has given several, their newest counts."""
        newest = {label.by: label.value for label in self.votes}
        return [class_of(scale, value) for value in newest.values()]

    @property
    def settlement(self) -> Label | None:
        settled = [label for label in self.labels if label.origin == "settled"]
        return max(settled, key=lambda label: label.created, default=None)

    @property
    def leading(self) -> list[Value]:
        """The settled value, or else those with the most votes. Several mean an even split."""
        if self.settlement:
            return [self.settlement.value]
        votes = Counter({label.by: label.value for label in self.labels}.values())
        most = max(votes.values())
        return [value for value, number in votes.items() if number == most]

    @property
    def value(self) -> Value | None:
        """What people say, or None where they are split evenly."""
        leading = self.leading
        return leading[0] if len(leading) == 1 else None


def labelled_cases(
    run: StoredRun, info: EvaluatorInfo, any_rubric: bool = False
) -> dict[str, Labelled]:
    """By case id: the run's cases whose very output has a label. Only first repeats are labelled.

    With `any_rubric`, an output with no label under this rubric has those under its latest other.
    """
    question = info.question
    by_case: dict[str, list[Label]] = defaultdict(list)
    for label in load_labels(run.store, info.criterion):
        if any_rubric or label.question == question:
            by_case[label.case_id].append(label)

    found = {}
    for case_id, labels in by_case.items():
        for case in run.case(case_id)[:1]:
            seen = case.label_digest(info.pairwise)
            matching = [label for label in labels if label.output_digest == seen]
            if matching:
                best = max(matching, key=lambda label: (label.question == question, label.created))
                same_rubric = [label for label in matching if label.question == best.question]
                found[case_id] = Labelled(case, same_rubric)
    return found


def sampled_cases(
    run: StoredRun, info: EvaluatorInfo, any_rubric: bool = False
) -> dict[str, Labelled]:
    """The labelled cases that are evidence: drawn at random, and never shown to the judge."""
    spent = info.spent
    found = {}
    for case_id, (case, labels) in labelled_cases(run, info, any_rubric).items():
        counting = Labelled(case, [label for label in labels if label.origin != "given"])
        if counting.votes and case.input_digest not in spent:
            found[case_id] = counting
    return found


def standing_labels(run: StoredRun, info: EvaluatorInfo) -> dict[int, dict[int, Value]]:
    """By position and repeat, what people said of each output that they have seen."""
    found = {}
    all_labelled = labelled_cases(run, info)
    extra_tries = list(run.extra_tries()) if all_labelled else []
    for case_id, labelled in all_labelled.items():
        value = labelled.value
        if value is None and len({class_of(info.scale, each) for each in labelled.leading}) == 1:
            value = fmean(map(float, labelled.leading))  # Scores that are near each other.
        seen = labelled.case.label_digest(info.pairwise)
        repeats = run.case_at(labelled.case.position)
        repeats += [case for case in extra_tries if case.id == case_id]
        alike = [case.repeat for case in repeats if case.label_digest(info.pairwise) == seen]
        found[labelled.case.position] = dict.fromkeys(alike, SPLIT if value is None else value)
    return found
