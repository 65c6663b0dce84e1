"""Measuring a judge against the labels on the outputs that it judged."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from oloproof_core.contracts.case import Value
from oloproof_core.contracts.data import digest
from oloproof_core.contracts.records import EvaluatorInfo, RunRecord, Validation
from oloproof_core.contracts.scale import NOT_ASKED, Scale
from oloproof_core.contracts.verdict import NOT_APPLICABLE, SPLIT
from oloproof_core.errors import ConfigError, count, listing
from oloproof_core.labels.agreement import BLANK
from oloproof_core.labels.answers import class_of
from oloproof_core.labels.labelled import Labelled, labelled_cases, sampled_cases
from oloproof_core.labels.samples import Draw, draws_of, in_drawn_order, population, sample_of
from oloproof_core.store.labels import load_validations
from oloproof_core.store.rows import StoredCase
from oloproof_core.store.stored_run import StoredRun, find_stored_run

Counts = dict[str, dict[str, float]]


class Output(NamedTuple):
    """An output that was drawn, with the judge's verdict. A blank one has no labels."""

    run: StoredRun
    labelled: Labelled
    verdict: Value | None
    left_in: Draw | None = None
    """For a blank one, the sample that it was drawn in."""

    @property
    def case(self) -> StoredCase:
        return self.labelled.case

    def label_classes(self, scale: Scale) -> list[str]:
        """One class, or several that share the output equally where its labellers are split."""
        values = self.labelled.leading if self.labelled.labels else []
        classes = [class_of(scale, value) for value in values if scale.holds(value)]
        return classes or [BLANK]


class Disagreement(NamedTuple):
    run_id: str
    case_id: str
    label: str
    verdict: str
    comments: list[str]


class Measured(NamedTuple):
    validation: Validation
    outputs: list[Output]
    disagreements: list[Disagreement]
    notes: list[str]


def evaluators_of(runs: Sequence[StoredRun]) -> Iterator[tuple[StoredRun, EvaluatorInfo]]:
    for run in runs:
        for info in run.record.evaluators:
            yield run, info


def dataset_names(record: RunRecord) -> set[str]:
    """A dataset stays the same one while its cases do, or while its file has the same name."""
    source = record.suite.source
    return {record.suite.digest, *([digest(source)] if source != "dataset" else [])}


def labelled_outputs(
    runs: Sequence[StoredRun], judge: EvaluatorInfo, any_rubric: bool
) -> list[Output]:
    """Each once, with its verdict from the newest run that has it."""
    outputs: dict[str, Output] = {}
    for run, info in evaluators_of(runs):
        if info.id != judge.id:
            continue
        for labelled in sampled_cases(run, info, any_rubric).values():
            stored = labelled.case.judgments.get(info.criterion)
            verdict = stored.read_verdict() if stored else NOT_APPLICABLE
            if verdict.applicable and not (info.pairwise and verdict.parts == NOT_ASKED):
                output = Output(run, labelled, verdict.value)
                outputs.setdefault(labelled.case.label_digest(info.pairwise), output)
    return list(outputs.values())


def blank_outputs(outputs: list[Output], judge: EvaluatorInfo) -> list[Output]:
    """Those that were drawn in the same samples, and that no one labelled."""
    samples = defaultdict(list)
    for output in outputs:
        for label in output.labelled.labels:
            samples[label.run_id, label.criterion].append((output.run, label))

    blanks: dict[str, Output] = {}
    for (run_id, criterion), found in samples.items():
        judged_run = found[0][0]
        drawn_from = find_stored_run(judged_run.store, run_id) or judged_run
        info = drawn_from.evaluator(criterion)
        cases = population(drawn_from, info)
        labelled = sampled_cases(drawn_from, info, any_rubric=True)
        for draw in draws_of(label for _, label in found):
            for drawn in sample_of(in_drawn_order(cases, draw), draw.size):
                if drawn.id in labelled:
                    continue
                case = drawn_from.case(drawn.id)[0]
                if case.input_digest in judge.spent or (info.pairwise and not case.rival()):
                    continue
                stored = case.judgments.get(criterion) if info.id == judge.id else None
                verdict = stored.read_verdict().value if stored else None
                blanks[case.label_digest(info.pairwise)] = Output(
                    drawn_from, Labelled(case, []), verdict, draw
                )
    return list(blanks.values())


def tabulate(outputs: list[Output], judge: EvaluatorInfo, by: str) -> Validation:
    """Count labels against verdicts. No drawn case leaves the denominator."""
    # Outputs of one case may well be judged alike, so together they are one piece of evidence.
    per_case = Counter(output.case.digest for output in outputs)
    table: dict[str, Counter[str]] = defaultdict(Counter)
    by_case: Counts = {}
    by_group: dict[str, Counts] = defaultdict(dict)
    n_split = 0
    for output in outputs:
        classes = output.label_classes(judge.scale)
        verdict = class_of(judge.scale, output.verdict)
        is_split = len(set(classes)) > 1
        n_split += is_split
        table[SPLIT if is_split else classes[0]][verdict] += 1
        group = by_group[output.case.group_id or output.case.digest]
        for label in classes:
            weight = 1 / len(classes) / per_case[output.case.digest]
            for counts in (by_case, group):
                row = counts.setdefault(label, {})
                row[verdict] = row.get(verdict, 0) + weight

    labellers = {label.by for output in outputs for label in output.labelled.labels}
    return Validation(
        evaluator_id=judge.id,
        criterion=judge.criterion,
        by=by,
        labelled_by=tuple(sorted(labellers)),
        systems=tuple(sorted({str(output.run.record.system) for output in outputs})),
        table={label: dict(row) for label, row in sorted(table.items())},
        by_case=by_case if n_split or len(per_case) < len(outputs) else None,
        by_group=tuple(by_group.values()) if len(by_group) < len(per_case) else None,
        run_ids=tuple(sorted({output.run.id for output in outputs})),
        datasets=tuple(sorted(set().union(*(dataset_names(each.run.record) for each in outputs)))),
        scores=_scores(outputs, judge.scale),
    )


def _scores(outputs: list[Output], scale: Scale) -> tuple[tuple[float | None, float | None], ...]:
    """For each case or group, its mean label and verdict, from 0 to 1."""
    if not scale.score_range:
        return ()
    low, high = scale.score_range

    def mean(values: list[Value | None]) -> float | None:
        known = [float(value) for value in values if value is not None and scale.holds(value)]
        return round((fmean(known) - low) / (high - low), 6) if len(known) == len(values) else None

    units: dict[str, tuple[list[Value | None], list[Value | None]]] = {}
    for output in outputs:
        labels, verdicts = units.setdefault(output.case.group_id or output.case.digest, ([], []))
        labels += output.labelled.leading if output.labelled.labels else [None]
        verdicts.append(output.verdict)
    return tuple((mean(labels), mean(verdicts)) for labels, verdicts in units.values())


def measure(
    runs: Sequence[StoredRun], judge: EvaluatorInfo, by: str, same_question: bool
) -> Measured:
    outputs = labelled_outputs(runs, judge, same_question)
    if all(output.label_classes(judge.scale) == [BLANK] for output in outputs):
        raise ConfigError(_no_labels(runs, judge))
    outputs += blank_outputs(outputs, judge)
    validation = tabulate(outputs, judge, by).changed(same_question=same_question)

    disagreements = []
    for output in outputs:
        label, *others = sorted(set(output.label_classes(judge.scale)))
        verdict = class_of(judge.scale, output.verdict)
        # Whoever settles a split must not have seen the verdict on it.
        if not others and label not in (verdict, BLANK):
            comments = [each.comment for each in output.labelled.labels if each.comment]
            disagreements.append(
                Disagreement(output.run.id, output.case.id, label, verdict, comments)
            )
    return Measured(validation, outputs, disagreements, _notes(outputs, judge, validation))


def _no_labels(runs: Sequence[StoredRun], judge: EvaluatorInfo) -> str:
    review = f"`oloproof review RUN --criterion {judge.criterion} --by NAME`"
    for run, info in evaluators_of(runs):
        if info.id == judge.id and judge.scale == info.scale:
            labelled = labelled_cases(run, info, any_rubric=True).values()
            if any(found.case.input_digest in judge.spent for found in labelled):
                return (
                    f"the labels on outputs of {judge.id} are spent, since its examples came from "
                    f"their sample. Label a fresh draw of other cases with {review}."
                )
            if any(
                label.question != judge.question for found in labelled for label in found.labels
            ):
                return (
                    f"the labels on outputs of {judge.id} were given under another rubric. If this "
                    f"one asks the same, add --same-question. Otherwise label again with {review}."
                )
            if any(label.origin == "given" for found in labelled for label in found.labels):
                return (
                    f"the labels on outputs of {judge.id} were imported, and count only if they "
                    f"are declared a --random-sample. Otherwise label a draw with {review}."
                )
    return f"no output that {judge.id} judged has a label. Label some with {review}."


def _notes(outputs: list[Output], judge: EvaluatorInfo, validation: Validation) -> list[str]:
    notes = []
    blanks = sum(validation.table.get(BLANK, {}).values())
    if blanks:
        notes.append(
            f"{blanks} cases were drawn but have no label on this scale, so they count as "
            f"disagreements. Label them with {_how_to_fill_in(outputs, judge)}, or leave a run out "
            "by naming the others with --run"
        )
    splits = sum(validation.table.get(SPLIT, {}).values())
    if splits:
        notes.append(
            f"on {count(splits, 'output')} the labellers are split evenly. Until it is settled, "
            f"each is at most half an agreement: `oloproof review {outputs[0].run.id} --criterion "
            f"{judge.criterion} --by NAME --settle`"
        )
    n_cases = len({output.case.digest for output in outputs})
    if n_cases < len(outputs):
        notes.append(
            f"the {len(outputs)} labelled outputs are of {n_cases} cases, and agreement counts "
            "each case once"
        )
    if validation.by_group:
        notes.append(
            f"the {n_cases} labelled cases are in {len(validation.by_group)} groups, and the "
            "interval counts each group once"
        )
    labels = [label for output in outputs for label in output.labelled.labels]
    reworded = sum(label.question != judge.question for label in labels)
    if reworded:
        notes.append(f"{reworded} labels were given under another rubric that asks the same")
    gap = _mean_gap(outputs, judge.scale)
    if gap:
        notes.append(f"the judge's scores differ from the labels by {gap:+.3g} on average")
    for other in load_validations(outputs[0].run.store):
        if (
            other.criterion == judge.criterion
            and other.evaluator_id != judge.id
            and not judge.spent
        ):
            notes.append(
                "another version of this judge was measured before. If you tuned this one on the "
                "same labels, they flatter it: label a run of other cases, and pass it as --run"
            )
            break
    return notes


def _how_to_fill_in(outputs: list[Output], judge: EvaluatorInfo) -> str:
    commands: dict[str, None] = {}
    for output in outputs:
        draw = output.left_in or Draw(50, 0)
        if output.label_classes(judge.scale) == [BLANK]:
            command = f"oloproof review {output.run.id} --criterion {judge.criterion} --by NAME"
            commands[f"`{command} --sample {draw.size} --seed {draw.seed}`"] = None
    return listing(commands, 3)


def _mean_gap(outputs: list[Output], scale: Scale) -> float:
    gaps = []
    for output in outputs if scale.score_range else ():
        label = output.labelled.value if output.labelled.labels else None
        if label is not None and output.verdict is not None and scale.holds(label):
            gaps.append(float(output.verdict) - float(label))
    return round(fmean(gaps), 9) if gaps else 0
