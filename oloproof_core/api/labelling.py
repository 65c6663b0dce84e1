"""Labelling one criterion of a run. The terminal, sheets and the browser all go through this."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from oloproof_core.api.label_batch import item_for
from oloproof_core.api.run import Run, evidence_of
from oloproof_core.contracts.case import CaseContext, Value
from oloproof_core.contracts.records import Label, Origin
from oloproof_core.errors import ConfigError
from oloproof_core.labels.agreement import Agreement
from oloproof_core.labels.answers import (
    answer_of,
    answer_scale,
    answer_text,
    class_of,
    person,
    read_answer,
    wanted,
)
from oloproof_core.labels.labelled import Labelled, labelled_cases
from oloproof_core.labels.labellers import LabellerAgreement, labeller_agreement
from oloproof_core.labels.new_label import make_label, shown_cases
from oloproof_core.labels.samples import (
    Draw,
    draw_cases,
    draws_of,
    in_drawn_order,
    new_draw,
    population,
    sample_of,
)
from oloproof_core.labels.status import check_nothing_is_forgotten, recorded_agreement
from oloproof_core.labels.validation import Disagreement, blank_outputs, labelled_outputs, measure
from oloproof_core.store.labels import load_labels, remove_label, save_labels, save_validation
from oloproof_core.store.rows import StoredCase
from oloproof_core.store.stored_run import stored_runs


@dataclass(frozen=True)
class GivenLabel:
    """One person's label. `answer` is as they chose it, such as "pass", "4" or "A".

    Example:
        for label in labelling.labels_on("refund-1"):
            print(label.by, label.answer, label.comment)
    """

    by: str
    answer: str
    value: Value
    comment: str | None
    turn: int | None
    origin: Origin
    created: str


@dataclass(frozen=True)
class ValidationReport:
    """What `Labelling.validate` found. `record` is the content of a validation file."""

    record: dict[str, Any]
    agreement: Agreement
    labellers: LabellerAgreement | None
    disagreements: list[Disagreement]
    notes: list[str]


class Labelling:
    """People's labels on one criterion of one run.

    Args:
        run: The run whose outputs are labelled.
        criterion: One of its criteria.
        any_rubric: Where an output has no label under this rubric, read those under an earlier one.

    Attributes:
        rubric: The question that people answer.
        scale: The answers that they choose from. For a pairwise judge: "A", "B" and "tie".
        wanted: The same in words, such as "pass or fail".

    Example:
        labelling = Labelling(load_run("latest"), "polite")
        for case_id in labelling.draw(size=50):
            answer = ask_someone(labelling.rubric, labelling.shown(case_id))
            labelling.save(case_id, by="Ada", answer=answer, size=50)
    """

    def __init__(self, run: Run, criterion: str, any_rubric: bool = False) -> None:
        self._run = evidence_of(run).run
        self._bars = evidence_of(run).policy.bars
        self._any_rubric = any_rubric
        self._info = self._run.evaluator(criterion)
        if self._run.store.is_temporary:
            raise ConfigError(
                f"{self._run.record.imported_from} is an export, and labels are kept in a store. "
                "Store it first with `oloproof judge FOLDER`."
            )
        self._sample = cache(self._draw)
        self.rubric = self._info.rubric
        self.scale = answer_scale(self._info)
        self.wanted = wanted(self.scale)

    def draw(self, size: int = 50, seed: int = 0) -> list[str]:
        """The ids of a random sample. A larger one with the same seed extends it."""
        return list(self._sample(size, seed)[1])

    def _draw(self, size: int, seed: int) -> tuple[Draw, list[str]]:
        draw = new_draw(self._run, self._info.criterion, size, seed)
        return draw, [case.id for case in draw_cases(self._run, self._info, draw)]

    def shown(self, case_id: str) -> list[CaseContext]:
        """What a labeller may see: the case or, for a pairwise judge, A and B. Never a verdict."""
        return shown_cases(self._info, self._case(case_id))

    def save(
        self,
        case_id: str,
        *,
        by: str,
        answer: str,
        size: int = 50,
        seed: int = 0,
        comment: str | None = None,
        turn: int | None = None,
    ) -> None:
        """Store a label on a case of the sample with this size and seed. It replaces their last."""
        draw, case_ids = self._sample(size, seed)
        if case_id not in case_ids:
            raise ConfigError(
                f'"{case_id}" is not in this sample. Label the cases that were drawn.'
            )
        case = self._case(case_id)
        label = make_label(self._run, self._info, case, by, answer, draw, comment, turn)
        save_labels(self._run.store, [label])

    def remove(self, case_id: str, *, by: str, settlement: bool = False) -> None:
        """Take back this person's label on a case, or their settlement of it, if there is one."""
        origins = ("settled",) if settlement else ("draw", "spread", "declared")
        for label in self._labels_on(self._case(case_id)):
            if label.by == person(by) and label.origin in origins:
                remove_label(self._run.store, label)

    def settle(self, case_id: str, *, by: str, answer: str, comment: str | None = None) -> None:
        """Decide between labellers who disagree. Whoever does so should not see the verdict."""
        case = self._case(case_id)
        if not self._is_split(Labelled(case, self._labels_on(case))):
            raise ConfigError(
                f'the labellers of "{case_id}" do not disagree. Nothing is to settle.'
            )
        label = make_label(self._run, self._info, case, by, answer, "settled", comment)
        save_labels(self._run.store, [label])

    def labels(self) -> dict[str, list[GivenLabel]]:
        """By case id, every label on the run's outputs under this rubric."""
        found = {}
        for case_id, (case, labels) in self._labelled().items():
            found[case_id] = [self._given(label, case) for label in labels]
        return found

    def labels_on(self, case_id: str) -> list[GivenLabel]:
        """Those of one case under this rubric, oldest first. No other case is read."""
        case = self._case(case_id)
        return [self._given(label, case) for label in self._labels_on(case)]

    def blanks(self) -> list[str]:
        """The ids of the drawn cases that no one labelled. They count against the judge."""
        outputs = labelled_outputs([self._run], self._info, self._any_rubric)
        return [output.case.id for output in blank_outputs(outputs, self._info)]

    def withdraw(self, by: str | None = None) -> None:
        """End a person's samples of this run, or everyone's, at the last case that they labelled.

        What is left is still a random sample. A case that they skipped on the way stays in it.
        """
        cases = population(self._run, self._info)
        labels = [label for found in self._labelled().values() for label in found.labels]
        labels = [x for x in labels if x.run_id == self._run.id and by in (None, x.by)]
        for draw in draws_of(labels):
            origin = "spread" if draw.spread else "draw"
            drawn = [x for x in labels if (x.seed, x.origin) == (draw.seed, origin)]
            order = sample_of(in_drawn_order(cases, draw), draw.size)
            places = {case.id: place for place, case in enumerate(order, 1)}
            last = max(places.get(label.case_id, draw.size) for label in drawn)
            save_labels(self._run.store, [x.changed(sample=last) for x in drawn if x.sample > last])

    def splits(self) -> dict[str, bool]:
        """The ids of the cases whose labellers differ or did, each with whether it is settled."""
        labelled = self._labelled().items()
        return {id: found.settlement is not None for id, found in labelled if self._is_split(found)}

    def disagreements(self) -> list[str]:
        """The ids of the cases where the judge differs from people.

        Cases whose labellers differ are left out until they are settled, so that this list gives
        no verdict away to whoever settles them.
        """
        scale, ids = self._info.scale, []
        for case_id, found in self._labelled().items():
            if self._is_split(found) and not found.settlement:
                continue
            stored = found.case.judgments.get(self._info.criterion)
            verdict = stored.read_verdict().value if stored else None
            if class_of(scale, found.leading[0]) != class_of(scale, verdict):
                ids.append(case_id)
        return ids

    def agreement(self) -> LabellerAgreement | None:
        """How well labellers agree with each other. None if no case has two."""
        labelled = self._labelled().values()
        return labeller_agreement(
            (found.classes(self._info.scale) for found in labelled), self._bars.level
        )

    def validate(
        self, *, by: str, runs: Sequence[Run] = (), same_question: bool = False
    ) -> ValidationReport:
        """Measure the judge against the labels on these runs, or on all, and record that.

        With `same_question`, labels that were given under another rubric count too.
        """
        if not runs:
            check_nothing_is_forgotten(self._run, self._info, self._bars)
        stored = [evidence_of(run).run for run in runs] or stored_runs(self._run.store)
        measured = measure(stored, self._info, person(by), same_question)
        save_validation(self._run.store, measured.validation)
        classes = [output.labelled.classes(self._info.scale) for output in measured.outputs]
        return ValidationReport(
            measured.validation.model_dump(mode="json", exclude_none=True),
            recorded_agreement(self._info, measured.validation, self._bars),
            labeller_agreement(classes, self._bars.level),
            measured.disagreements,
            measured.notes,
        )

    def standing(self, case_id: str) -> str | None:
        """What people say of a case, as an answer. None if it has no label, or an even split."""
        found = self._labelled().get(case_id)
        if found is None or found.value is None or not self._info.scale.holds(found.value):
            return None
        return answer_of(found.value, self._info, found.case)

    def sampled_inputs(self) -> set[str]:
        """A digest of the input of every case in a sample that has a label. See `examples`."""
        info, labelled = self._info, self._labelled().values()
        cases = [found.case for found in labelled]
        fresh = [found for found in labelled if found.case.input_digest not in info.spent]
        for draw in draws_of(label for found in fresh for label in found.labels):
            for drawn in sample_of(in_drawn_order(population(self._run, info), draw), draw.size):
                cases += self._run.case(drawn.id)[:1]
        return {case.input_digest for case in cases}

    def item(self, case_id: str, size: int = 50, seed: int = 0) -> str:
        """A text that ties a label given elsewhere to this output and sample, for `LabelBatch`."""
        return item_for(self._run, self._info, self._case(case_id), self._sample(size, seed)[0])

    def _labelled(self) -> dict[str, Labelled]:
        return labelled_cases(self._run, self._info, self._any_rubric)

    def read(self, typed: str) -> str:
        """An answer as someone typed it, such as "y" or "4,5", in its usual form."""
        return answer_text(read_answer(typed, self.scale))

    def _case(self, case_id: str) -> StoredCase:
        repeats = self._run.case(case_id)
        if not repeats:
            raise ConfigError(f'{self._run.id} has no case "{case_id}".')
        return repeats[0]

    def _labels_on(self, case: StoredCase) -> list[Label]:
        seen = self._info.question, case.label_digest(self._info.pairwise)
        labels = load_labels(self._run.store, self._info.criterion)
        return [label for label in labels if (label.question, label.output_digest) == seen]

    def _is_split(self, found: Labelled) -> bool:
        """A settlement stands even if the labellers come to agree, so it has to stay in reach."""
        return found.settlement is not None or len(set(found.classes(self._info.scale))) > 1

    def _given(self, label: Label, case: StoredCase) -> GivenLabel:
        answer = answer_of(label.value, self._info, case)
        return GivenLabel(
            label.by, answer, label.value, label.comment, label.turn, label.origin, label.created
        )
