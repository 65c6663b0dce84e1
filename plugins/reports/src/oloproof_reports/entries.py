"""A case as the JSON data that the scripts in templates/ draw.

A row is what the list shows of a case. An entry is a row with all that the open case shows.
"""

from typing import Any

from oloproof import CaseContext, CaseResult, Judgment
from oloproof.plugin import Block, as_text, lookup, printable, render_case
from oloproof_reports.amounts import amount
from oloproof_reports.markup import markup_of
from oloproof_reports.outcomes import Outcomes, Reading
from oloproof_reports.summary import Summary

LONGEST_TEXT = 50_000
NO_VALUE = "(none)"
"""What `slices` calls the value of a key that a case lacks."""

_NO_TEXT = Block("no text", "This run was exported with --no-text.")

Data = dict[str, Any]


def case_row(reading: Reading) -> Data:
    """What the list shows of a case: its id and its outcome on each criterion.

    Args:
        reading: The case, from `Outcomes`.

    Example:
        >>> case_row(Outcomes(summary).find("conv_00"))["findings"][0]
        {'criterion': 'plan_coherent', 'outcome': 'failed', 'turn': 2}
    """
    findings = []
    for criterion, finding in reading.findings.items():
        data: Data = {"criterion": shown_text(criterion), "outcome": finding.outcome}
        if finding.turn is not None:
            data["turn"] = finding.turn
        if finding.outcome == "scored":
            data["value"] = shown_text(reading.case.judgments[criterion].value)
        findings.append(data)
    row = {
        "id": printable(reading.case.id),
        "repeat": reading.case.repeat,
        "outcome": reading.outcome,
        "findings": findings,
    }
    if reading.unpaired:
        row["unpaired"] = reading.unpaired
    return row


def case_entry(reading: Reading, summary: Summary) -> Data:
    """A whole case with its verdicts, for the scripts' `drawCase`.

    Args:
        reading: The case, from `Outcomes`.
        summary: Its result, which says whether text is to be left out.

    Example:
        >>> entry = case_entry(Outcomes(summary).find("conv_00"), summary)
        >>> entry["sides"][0]["judgments"][1]["turns"]
        [2]
    """
    case = reading.case
    entry = case_row(reading)
    entry["metadata"] = list(metadata_of(case, summary).items())
    if summary.include_text and case.expected is not None:
        entry["expected"] = shown_text(case.expected)
    if reading.unpaired == "edited" and summary.include_text and summary.runs["baseline"].has_text:
        old_expected = reading.sides[0].expected
        if old_expected != case.expected:
            entry["expected before"] = shown_text(old_expected)
    if summary.include_text and case.group_id is not None:
        entry["group"] = shown_text(case.group_id)

    names = list(summary.runs)[-len(reading.sides) :]
    entry["sides"] = []
    for name, result in zip(names, reading.sides, strict=True):
        side: Data = {"blocks": []}
        if summary.include_text and summary.runs[name].has_text:
            side = transcript(result)
        elif summary.include_text:
            side = {"blocks": [_block(_NO_TEXT)]}
        if summary.compares:
            side["name"] = name
        side["judgments"] = []
        for criterion, judgment in result.judgments.items():
            if name != "baseline" or _is_judged_alike(criterion, summary):
                side["judgments"].append(_judgment(criterion, judgment, summary))
        side["measurements"] = _measurements(result)
        entry["sides"].append(side)
    return entry


def transcript(case: CaseContext) -> Data:
    """What happened in a case, with no verdict, for the scripts' `drawTranscript`.

    Args:
        case: The case. Its judgments and metadata are not read.

    Example:
        >>> transcript(run.case("conv_00"))["blocks"][0]
        {'style': 'input', 'label': 'user', 'text': 'What does the team plan cost?', 'turn': 1}
    """
    blocks = render_case(case)
    if isinstance(case, CaseResult) and case.error:
        cause, _, traceback = case.error.partition("\n")
        blocks.append(Block("error", cause, "error"))
        if traceback:
            blocks.append(Block("traceback", traceback, "detail"))
    return {"blocks": [_block(block) for block in blocks]}


def metadata_of(case: CaseResult, summary: Summary) -> dict[str, str]:
    """The metadata that a page may show of a case, with a value for each slice's key.

    Args:
        case: The case.
        summary: Its result, which says whether text is to be left out.

    Example:
        >>> metadata_of(run.case("conv_00"), summary)["pattern"]
        'follow_up'
    """
    metadata = dict(case.metadata) if summary.include_text else {}
    for key in summary.slice_keys:
        try:
            metadata[key] = lookup(case.metadata, key)
        except KeyError:
            metadata[key] = NO_VALUE
    return {shown_text(key): shown_text(value) for key, value in metadata.items()}


def shown_text(value: Any) -> str:
    """A value as a page shows it: cut if it is very long, with control characters spelled out.

    Args:
        value: Text, or any JSON data.

    Example:
        >>> shown_text("refund")
        'refund'
    """
    text = as_text(value)
    excess = len(text) - LONGEST_TEXT
    if excess > 0:
        notice = f"[{excess:,} more characters are left out. An export has them.]"
        text = f"{text[:LONGEST_TEXT]}\n{notice}"
    return printable(text)


def _is_judged_alike(criterion: str, summary: Summary) -> bool:
    """Whether the baseline's own judgments on a criterion can stand beside the candidate's."""
    return criterion in summary.compared and not summary.run.evaluators[criterion].pairwise


def _measurements(case: CaseResult) -> list[tuple[str, str]]:
    found = []
    for name, measured in case.measurements.items():
        values = measured if isinstance(measured, list) else [measured]
        texts = [amount(name, value) for value in values]
        found.append((shown_text(name), shown_text(" · ".join(texts))))
    return found


def _block(block: Block) -> Data:
    text = shown_text(block.text)
    data: Data = {"style": block.style, "label": shown_text(block.label), "text": text}
    if block.part is not None:
        data["turn"] = block.part
    if block.kind:
        data["kind"] = block.kind
    if block.failed:
        data["failed"] = True
    if block.style == "output":
        markup = markup_of(text)
        if markup is not None:
            data["markup"] = markup
    return data


def _judgment(criterion: str, judgment: Judgment, summary: Summary) -> Data:
    outcomes = Outcomes(summary)
    data: Data = {"criterion": shown_text(criterion), "outcome": outcomes.of(criterion, judgment)}
    turns = outcomes.turns_at_fault(criterion, judgment)
    if turns:
        data["turns"] = turns
    if judgment.value is not None:
        data["value"] = shown_text(judgment.value)  # On a declared scale, so never free text.
    if criterion in summary.judges:
        data["byModel"] = True
    if not summary.include_text:
        return data
    details = list(judgment.metadata.items())
    rationale = outcomes.rationale(criterion, judgment)
    if rationale:
        data["rationale"] = shown_text(rationale)
    elif judgment.rationale:
        details.append(("note on the turns that were false", judgment.rationale))
    if judgment.missing:
        data["cause"] = shown_text(judgment.missing)
    if details:
        data["details"] = [(shown_text(key), shown_text(value)) for key, value in details]
    return data
