"""Which edits make another evaluator, and which leave it the same."""

from pathlib import Path

import pytest

from oloproof import ConfigError, evaluate, evaluate_comparison

ROWS = [{"id": n, "input": n, "expected": n} for n in range(40)]


def fixed(n):
    return n


def test_an_edited_function_is_another_evaluator():
    old = evaluate(system=fixed, dataset=ROWS, evaluators=[lambda case: case.output > 3])
    new = evaluate(system=fixed, dataset=ROWS, evaluators=[lambda case: case.output > 4])
    with pytest.raises(ConfigError, match="in its code"):
        evaluate_comparison(candidate=new, baseline=old)


def test_a_counter_in_a_function_does_not_make_it_another_evaluator():
    calls = 0

    def counted(case):
        nonlocal calls
        calls += 1
        return True

    old = evaluate(system=fixed, dataset=ROWS, evaluators=[counted])
    both = evaluate_comparison(candidate=fixed, baseline=old, evaluators=[counted])
    assert both.differences["counted"].estimate == 0


CHECKS = """
import re
from functools import cache, partial
from typing import ClassVar
from oloproof.plugin import Judge
LIMIT, WORD = 3, re.compile("a")
SEEN = []
BANNED = list({"sorry", "oops"})
@cache
def long(text): return len(text) > LIMIT and text not in BANNED
def check(case):
    SEEN.append(case)
    return long(str(case.output)) or any(WORD.match(part) for part in "ab")

def between(case, low=0, high=9): return low < case.output < high
bound = partial(between, low=5)

class Most:
    def __init__(self, most): self.most, self.calls = most, 0
    def __call__(self, case):
        self.calls += 1
        return case.output < self.most
most = Most(7)

class Mine(Judge):
    provider: object = {"type": "fake", "fn": str}
    model: str = "m"
    shown_keys: ClassVar[int] = 2
    rubric = property(lambda self: "Good?")
    def material(self, case): return self._shown(case)
    def _shown(self, case): return [case.output]
mine = Mine()
"""


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("= 3,", "= 4,", False),
        ('compile("a")', 'compile("b")', False),
        ("> LIMIT", "< LIMIT", False),
        ('"sorry", ', "", False),
        ("low=5", "high=5", False),
        ("[int] = 2", "[int] = 3", False),
        ("most, 0", "most, 1", True),
        ("[case.output]", "[case.expected]", False),
        ("append(case)", "append( case )  # a remark", True),
        ("SEEN = []", "SEEN: list = [ ]", True),
    ],
)
def test_an_edit_to_a_constant_or_a_helper_makes_another_evaluator(old, new, same):
    def identity(name, source):
        Path(f"{name}.py").write_text(source)
        checks = [{"callable": f"{name}:{each}"} for each in ("check", "bound", "most", "mine")]
        runs = [evaluate(system=fixed, dataset=ROWS[:1], evaluators=checks) for _ in range(2)]
        first, second = ([info.id for info in run.evaluators.values()] for run in runs)
        assert first == second
        return first

    assert (identity("before", CHECKS) == identity("after", CHECKS.replace(old, new))) == same
