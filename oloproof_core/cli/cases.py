"""One case on the terminal."""

from collections.abc import Iterable, Mapping

from oloproof_core.cli.terminal import one_line, quote, say
from oloproof_core.contracts.case import CaseResult, Judgment
from oloproof_core.contracts.data import as_text
from oloproof_core.contracts.records import EvaluatorInfo, Label
from oloproof_core.contracts.system import Block

_STYLES = {"input": "bold cyan", "output": "bold green", "detail": "dim", "error": "bold red"}
_COLOURS = {True: "green", False: "red", None: "yellow"}


def show_blocks(blocks: Iterable[Block]) -> None:
    for block in blocks:
        quote(block.label, block.text, _STYLES.get(block.style, "bold"))


def show_judgments(
    case: CaseResult, evaluators: Mapping[str, EvaluatorInfo], labels: Mapping[str, list[Label]]
) -> None:
    if case.metadata:
        quote("metadata", as_text(case.metadata), "dim")
    if case.measurements:
        lines = [f"{name}: {_measured(value)}" for name, value in case.measurements.items()]
        quote("measurements", "\n".join(lines), "dim")
    if case.error:
        quote("error", case.error, "bold red")
    for criterion, judgment in case.judgments.items():
        say(f"\n{criterion}: {verdict(judgment)}", f"bold {_COLOURS[judgment.passed]}")
        if judgment.rationale:
            by_model = evaluators[criterion].uses_model and judgment.applicable
            heading = "judge text, not verified" if by_model else "why"
            quote(heading, judgment.rationale, "dim", "  ")
        for key, value in judgment.metadata.items():
            text = as_text(value)
            if "\n" in text:
                quote(key, text, "dim", "  ")
            else:
                say(f"  {one_line(f'{key}: {text}')}")
        for label in labels.get(criterion, ()):
            _show_label(label)
    say()


def _measured(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(_measured(each) for each in value)
    if isinstance(value, float):
        return f"{value:.6g}"
    return "missing" if value is None else str(value)


def _show_label(label: Label) -> None:
    value = label.value
    if isinstance(value, bool):
        value = "pass" if value else "fail"
    what = "settled" if label.origin == "settled" else "labelled"
    turn = f" at turn {label.turn}" if label.turn else ""
    say(f"  {one_line(f'{what} {value}{turn} by {label.by}')}")
    if label.comment:
        quote("comment", label.comment, "dim", "    ")


def verdict(judgment: Judgment) -> str:
    if judgment.missing:
        return f"missing, {one_line(judgment.missing)}"
    if not judgment.applicable:
        return "not applicable"
    words = []
    if not isinstance(judgment.value, bool):
        words.append(one_line(judgment.value))
    if judgment.passed is not None:
        words.append("pass" if judgment.passed else "fail")
    turn = judgment.metadata.get("turn")
    return ", ".join(words) + (f" at turn {one_line(turn)}" if turn else "")
