"""Evaluators and systems that act differently are never taken for each other."""

import importlib
import sys
from pathlib import Path

import pytest

from oloproof import ConfigError, evaluate_comparison, evaluator
from oloproof.plugin import Added, Evaluator

SOURCES = {
    "a factory": """
def banned(words):
    def check(case): return case.output not in words
    return check
check = banned(["?"])""",
    "a factory of lambdas": """
def banned(words): return lambda case: case.output not in words
check = banned({"words": {"?"}})""",
    "a constant built from another": """
BASE = ["?"]
ALL = BASE + ["z"]
def check(case): return case.output not in ALL""",
    "a default": """
WORDS = ["?"]
def check(case, words=WORDS): return case.output not in words""",
    "a keyword default": """
def check(case, *, word="?"): return case.output != word""",
    "a partial": """
from functools import partial
def lacks(word, case): return case.output != word
check = partial(lacks, "?")""",
    "a partial as a helper": """
from functools import partial
def lacks(word, text): return text != word
helper = partial(lacks, "?")
def check(case): return helper(case.output)""",
    "+=": """
ALL = ["z"]
ALL += ["?"]
def check(case): return case.output not in ALL""",
    "append": """
ALL = ["z"]
ALL.append("?")
def check(case): return case.output not in ALL""",
    "an item that is set": """
OPTIONS = {}
OPTIONS["word"] = "?"
def check(case): return case.output != OPTIONS["word"]""",
    "a compiled pattern": """
import re
WORDS = ["?"]
PATTERN = re.compile("|".join(WORDS))
def check(case): return not PATTERN.search(str(case.output))""",
    "an object": """
class Banned:
    def __init__(self, word): self.word = word
    def __call__(self, case): return case.output != self.word
check = Banned("?")""",
    "a method": """
class Banned:
    def __init__(self, word): self.word = word
    def check(self, case): return case.output != self.word
check = Banned("?").check""",
}


def only_id(run):
    (info,) = run.evaluators.values()
    return info.id


@pytest.mark.parametrize("source", SOURCES.values(), ids=list(SOURCES))
def test_another_setting_makes_another_evaluator(run, monkeypatch, source):
    def id_with(word, folder):
        Path(folder).mkdir()
        Path(folder, "checks.py").write_text(source.replace("?", word))
        monkeypatch.syspath_prepend(Path(folder).resolve())
        sys.modules.pop("checks", None)
        check = importlib.import_module("checks").check
        return only_id(run(n=1, evaluators=[evaluator(criterion="ok")(check)]))

    assert id_with("a", "first") == id_with("a", "again") != id_with("b", "edited")


def banned(words):
    return evaluator(criterion="ok")(lambda case: case.output not in words)


def test_a_run_is_not_resumed_or_compared_with_a_factorys_other_evaluator(run):
    strict = run(evaluators=[banned(list(range(10)))])
    lenient = run(evaluators=[banned([])])
    policy = {"rules": [{"id": "better", "metric": "ok", "kind": "superiority"}]}

    with pytest.raises(ConfigError, match="cannot resume"):
        run(evaluators=[banned([])], resume=strict.id)
    with pytest.raises(ConfigError, match="ok"):
        evaluate_comparison(candidate=lenient, baseline=strict, policy=policy)


def test_an_added_option_counts_in_the_id_only_when_it_is_set(run):
    class Short(Evaluator):
        revision = 1
        limit: int = 5

        def evaluate(self, case):
            return True

    first_release = Short

    class Short(Evaluator):
        revision = 1
        limit: int = 5
        strict: Added[bool] = False
        skipping: Added[tuple[str, ...]] = ()

        def evaluate(self, case):
            return True

    def id_of(check):
        return only_id(run(n=1, evaluators=[check]))

    released = id_of(first_release())
    assert id_of(Short()) == id_of(Short(strict=False, skipping=[])) == released
    others = [Short(strict=True), Short(skipping=["a"]), Short(limit=6)]
    assert len({released, *map(id_of, others)}) == 4
