"""An assistant that ends a script early does not get through a checklist by that."""

import pytest

from oloproof import evaluate_comparison
from oloproof.evaluators import Contains, PerTurn
from oloproof_conversation import scripted

SCRIPTS = [{"input": {"turns": [f"one {n}", "two", "three"]}} for n in range(12)]


def stays(messages):
    return "ok"


def quits(messages):
    return {"answer": "ok", "end_conversation": "bye"}


@pytest.mark.parametrize(
    "rule",
    [
        {"metric": "fine", "max_failures": 0},
        {"metric": "fine", "max_regressions": 0},
        {"metric": "fine.turns", "min": 1, "scope": "suite"},
    ],
)
@pytest.mark.parametrize(("baseline", "code"), [(stays, 3), (quits, 0)])
def test_the_turns_that_the_baseline_answered_are_missing(rule, baseline, code):
    comparison = evaluate_comparison(
        candidate=scripted(quits),
        baseline=scripted(baseline),
        dataset=SCRIPTS,
        evaluators=[PerTurn(Contains("ok", criterion="fine", field="answer"))],
        policy={"rules": [{"id": "musts"} | rule]},
    )
    assert comparison.exit_code == code
