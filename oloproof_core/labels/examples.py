"""Turning a judge's disagreements with people into examples for its next version."""

from typing import Any

from oloproof_core.contracts.records import EvaluatorInfo
from oloproof_core.errors import ConfigError
from oloproof_core.extensions.artifacts import as_judged
from oloproof_core.labels.answers import answer_of, class_of
from oloproof_core.labels.giving import shown_cases
from oloproof_core.labels.matching import Labelled, label_digest, labelled_cases
from oloproof_core.labels.sampling import draws_of, in_drawn_order, population, sample_of
from oloproof_core.labels.validation import evaluators_of
from oloproof_core.store.rows import StoredCase
from oloproof_core.store.stored_run import StoredRun


def make_examples(runs: list[StoredRun], judge: EvaluatorInfo, most: int) -> dict[str, Any]:
    """The content of a file for a judge's `examples`. It keeps those that the judge already has.

    Every case of the sample is spent, and not only the examples. Without its disagreements, the
    rest of a sample would agree with the judge by construction.
    """
    spent = set(judge.spent)
    wrong: dict[str, Labelled] = {}
    for run, info in evaluators_of(runs):
        if info.id != judge.id:
            continue
        labelled = labelled_cases(run, info, any_rubric=True)
        spent.update(case.input_digest for case in _whole_sample(run, info, labelled))
        for found in labelled.values():
            if _disagrees(found, info):
                wrong.setdefault(label_digest(info, found.case), found)
    if not wrong:
        raise ConfigError(
            f"no label disagrees with {judge.id}, so there is nothing to learn from. "
            f"Label more cases with `oloproof review RUN --criterion {judge.criterion} --by NAME`."
        )

    with_comments_first = sorted(wrong.values(), key=lambda found: not _comments(found))
    examples = [_example(found, judge) for found in with_comments_first[:most]]
    earlier = [example for example in judge.examples if example not in examples]
    return {"examples": earlier + examples, "spent_cases": sorted(spent)}


def _whole_sample(
    run: StoredRun, info: EvaluatorInfo, labelled: dict[str, Labelled]
) -> list[StoredCase]:
    cases = [found.case for found in labelled.values()]
    fresh = [found for found in labelled.values() if found.case.input_digest not in info.spent]
    labels = [label for found in fresh for label in found.labels]
    for draw in draws_of(labels):
        for drawn in sample_of(in_drawn_order(population(run, info), draw), draw.size):
            cases += run.case(drawn.id)[:1]
    return cases


def _disagrees(found: Labelled, info: EvaluatorInfo) -> bool:
    stored = found.case.judgments.get(info.criterion)
    verdict = stored.read_verdict().value if stored else None
    if verdict is None or found.value is None or not info.scale.holds(found.value):
        return False
    return class_of(info.scale, found.value) != class_of(info.scale, verdict)


def _comments(found: Labelled) -> list[str]:
    """Those of the labellers whose answer stands."""
    return [label.comment for label in found.labels if label.comment and label.value == found.value]


def _example(found: Labelled, judge: EvaluatorInfo) -> dict[str, Any]:
    shown = []
    for side in shown_cases(judge, found.case):
        case = {kind: as_judged(kind, payload) for kind, payload in side.artifacts.items()}
        case = case or {"input": side.input, "output": side.output}
        shown.append(case if side.expected is None else case | {"expected": side.expected})
    assert found.value is not None
    return {
        "case": shown[0] if len(shown) == 1 else dict(zip("AB", shown, strict=True)),
        "label": answer_of(found.value, judge, found.case),
        "comments": _comments(found),
    }
