"""Making a label, and the text that a person is shown before giving one."""

from dataclasses import replace

from oloproof_core.contracts.case import CaseContext
from oloproof_core.contracts.data import printable
from oloproof_core.contracts.records import EvaluatorInfo, Label, Origin
from oloproof_core.contracts.system import Block
from oloproof_core.errors import ConfigError
from oloproof_core.extensions.artifacts import transcript
from oloproof_core.labels.answers import person, shown_order, value_of
from oloproof_core.labels.matching import label_digest
from oloproof_core.labels.sampling import Draw
from oloproof_core.store.rows import StoredCase
from oloproof_core.store.stored_run import StoredRun

LONGEST_COMMENT = 10_000


def make_label(
    run: StoredRun,
    info: EvaluatorInfo,
    case: StoredCase,
    by: str,
    answer: str,
    source: Draw | Origin,
    comment: str | None = None,
    turn: int | None = None,
) -> Label:
    """`source` is the sample that the case was drawn in, or else how it came to be labelled."""
    comment = printable((comment or "").strip())
    if len(comment) > LONGEST_COMMENT:
        raise ConfigError(f"the comment is over {LONGEST_COMMENT:,} characters long. Shorten it.")
    if turn is not None and turn not in {each.part for each in as_blocks(shown_cases(info, case))}:
        raise ConfigError(f"this case has no turn {turn}.")
    if isinstance(source, Draw):
        draw, origin = source, "spread" if source.spread else "draw"
    else:
        draw, origin = Draw(0, 0), source
    return Label(
        criterion=info.criterion,
        question=info.question,
        run_id=run.id,
        case_id=case.id,
        output_digest=label_digest(info, case),
        by=person(by),
        value=value_of(answer, info, case),
        seed=draw.seed,
        sample=draw.size,
        origin=origin,
        comment=comment or None,
        turn=turn,
    )


def shown_cases(info: EvaluatorInfo, case: StoredCase) -> list[CaseContext]:
    """One output, or A and B. Metadata is left out, since it may hold a verdict."""
    sides = [case]
    rival = case.rival() if info.pairwise else None
    if rival:
        by_name = {"candidate": case, "baseline": rival}
        sides = [by_name[name] for name in shown_order(case)]
    return [replace(side.context(), metadata={}) for side in sides]


def as_blocks(sides: list[CaseContext]) -> list[Block]:
    """What `shown_cases` gives, as a flat list for plain text."""
    if len(sides) == 1:
        return transcript(sides[0])
    blocks = []
    for name, side in zip("AB", sides, strict=True):
        blocks += [replace(block, label=f"{name}, {block.label}") for block in transcript(side)]
    return blocks
