"""One case on the terminal."""

from collections.abc import Mapping

from oloproof_core.cli.terminal import one_line, quote, say
from oloproof_core.contracts.case import CaseResult, Judgment
from oloproof_core.contracts.data import as_text
from oloproof_core.contracts.records import EvaluatorInfo
from oloproof_core.extensions.artifacts import transcript

_STYLES = {"input": "bold cyan", "output": "bold green", "detail": "dim", "error": "bold red"}


def show_case(case: CaseResult) -> None:
    for block in transcript(case):
        quote(block.label, block.text, _STYLES.get(block.style, "bold"))


def show_judgments(case: CaseResult, evaluators: Mapping[str, EvaluatorInfo]) -> None:
    if case.metadata:
        quote("metadata", as_text(case.metadata), "dim")
    if case.error:
        quote("error", case.error, "bold red")
    for criterion, judgment in case.judgments.items():
        colour = {True: "green", False: "red", None: "yellow"}[judgment.passed]
        say(f"\n{criterion}: {verdict(judgment)}", f"bold {colour}")
        if judgment.rationale:
            by_model = evaluators[criterion].uses_model and judgment.applicable
            quote(
                "judge text, not verified" if by_model else "why", judgment.rationale, "dim", "  "
            )
        for key, value in judgment.metadata.items():
            if "\n" in (text := as_text(value)):
                quote(key, text, "dim", "  ")
            else:
                say(f"  {one_line(f'{key}: {text}')}")
    say()


def verdict(judgment: Judgment) -> str:
    if judgment.missing:
        return f"missing, {one_line(judgment.missing)}"
    if not judgment.applicable:
        return "not applicable"
    value = [] if isinstance(judgment.value, bool) else [one_line(judgment.value)]
    outcome = [] if judgment.passed is None else ["pass" if judgment.passed else "fail"]
    turn = judgment.metadata.get("turn")
    return ", ".join(value + outcome) + (f" at turn {one_line(turn)}" if turn else "")
