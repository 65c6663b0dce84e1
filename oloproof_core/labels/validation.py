"""Measuring a judge against the labels on the outputs that it judged."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from oloproof_core.contracts.case import Value
from oloproof_core.contracts.records import EvaluatorInfo, Validation
from oloproof_core.errors import ConfigError, listing, suggest
from oloproof_core.labels.agreement import class_of
from oloproof_core.labels.matching import Labelled, drawn_cases, first_repeats, labelled_cases
from oloproof_core.store.labels import load_validations
from oloproof_core.store.store import Store
from oloproof_core.store.stored_run import StoredRun

_Output = tuple[StoredRun, Labelled, Value | None]  # with the judge's verdict


class Disagreement(NamedTuple):
    run_id: str
    case_id: str
    label: str
    verdict: str


class Measured(NamedTuple):
    validation: Validation
    disagreements: list[Disagreement]
    notes: list[str]


def evaluators_of(runs: Sequence[StoredRun]) -> Iterator[tuple[StoredRun, EvaluatorInfo]]:
    return ((run, info) for run in runs for info in run.record.evaluators)


def find_evaluator(runs: Sequence[StoredRun], reference: str) -> tuple[StoredRun, EvaluatorInfo]:
    """By a criterion, an id or a prefix of one; with the newest run that used it."""
    known = list(evaluators_of(runs))
    named = [(run, info) for run, info in known if info.criterion == reference]
    found = named[:1] or [(run, info) for run, info in known if info.id.startswith(reference)]
    if len(ids := sorted({info.id for _, info in found})) > 1:
        raise ConfigError(f'"{reference}" fits {listing(ids)}. Give more of the id.')
    if not found:
        hint = suggest(reference, sorted({info.criterion for _, info in known}))
        raise ConfigError(f'no evaluator "{reference}" in the stored runs. {hint}')
    return found[0]


def _labelled_outputs(
    store: Store, runs: Sequence[StoredRun], judge: EvaluatorInfo
) -> tuple[list[_Output], int]:
    """Each once, with its verdict from the newest run that has it; and how many were skipped."""
    outputs: dict[str, _Output] = {}
    skipped = 0
    for run, info in evaluators_of(runs):
        if info.id == judge.id:
            labelled = labelled_cases(run, info, any_rubric=True)
            if any(label.run_id == run.id for x in labelled.values() for label in x.labels):
                drawn = drawn_cases(run, first_repeats(run, info.criterion), labelled)
                skipped += sum(not (case.id in labelled or case.failed_to_run) for case in drawn)
            for found in labelled.values():
                stored = found.case.judgments.get(info.criterion)
                if stored and (judgment := stored.read()).applicable:
                    outputs.setdefault(found.case.output_digest, (run, found, judgment.value))
    return list(outputs.values()), skipped


def measure(store: Store, runs: Sequence[StoredRun], judge: EvaluatorInfo, by: str) -> Measured:
    outputs, skipped = _labelled_outputs(store, runs, judge)
    usable = [each for each in outputs if judge.scale.holds(each[1].value)]
    if not usable:
        raise ConfigError(
            f"no output that {judge.id} judged has a label. Label some with "
            f"`oloproof review RUN --criterion {judge.criterion} --by NAME`."
        )
    table: dict[str, Counter[str]] = defaultdict(Counter)
    # Outputs of one case may well be judged alike, so together they are one piece of run.
    per_case = Counter(found.case.digest for _, found, _ in usable)
    by_case: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    disagreements = []
    for run, found, value in usable:
        label, verdict = class_of(judge.scale, found.value), class_of(judge.scale, value)
        table[label][verdict] += 1
        by_case[label][verdict] += 1 / per_case[found.case.digest]
        if label != verdict:
            disagreements.append(Disagreement(run.id, found.case.id, label, verdict))
    labels = [label for _, found, _ in usable for label in found.labels]
    validation = Validation(
        evaluator_id=judge.id,
        criterion=judge.criterion,
        by=by,
        labelled_by=tuple(sorted({label.by for label in labels})),
        systems=tuple(sorted({str(run.record.system) for run, _, _ in usable})),
        table={label: dict(row) for label, row in sorted(table.items())},
        by_case=by_case if len(per_case) < len(usable) else None,
    )
    units = {found.case.group_id or found.case.digest for _, found, _ in usable}
    reworded = sum(label.question != judge.question for label in labels)
    gap = _mean_gap(usable) if judge.scale.score_range else 0
    others = [v for v in load_validations(store) if v.criterion == judge.criterion]
    notes = {
        f"{skipped} cases were drawn but have no label. If they were the hard ones, this flatters "
        "the judge: label them": skipped > 0,
        f"{len(outputs) - len(usable)} labelled outputs are left out: their labellers are split "
        "evenly, or used another scale": len(outputs) > len(usable),
        f"the {len(usable)} labelled outputs are of {len(per_case)} cases, and agreement counts "
        "each case once": len(per_case) < len(usable),
        f"the labelled cases are in {len(units)} groups, but the interval takes all "
        f"{len(per_case)} as independent, so it may be too narrow": len(units) < len(per_case),
        f"{reworded} labels were given under another rubric. If this one asks something else, "
        "label again": reworded > 0,
        f"the judge's scores differ from the labels by {gap:+.3g} on average, and an interval on "
        "its mean does not allow for that": gap != 0,
        "another version of this judge was measured before. If you tuned this one on the same "
        "labels, they flatter it: label a run of other cases, and pass it as --run": any(
            other.evaluator_id != judge.id for other in others
        ),
    }
    return Measured(validation, disagreements, [note for note, holds in notes.items() if holds])


def _mean_gap(outputs: list[_Output]) -> float:
    pairs = [(verdict, found.value) for _, found, verdict in outputs]
    gaps = [float(a) - float(b) for a, b in pairs if a is not None and b is not None]
    return round(fmean(gaps or [0]), 9)
