"""Evaluators as people first write them, and as they were written against the first release."""

import re

import pytest

from oloproof import ConfigError, evaluate
from oloproof.evaluators import Regex, RubricJudge
from oloproof.plugin import Evaluator
from oloproof_fake_provider import FakeProvider

ROWS = [{"input": 1, "output": "my secret"}]
MUSTS = {"rules": [{"id": "musts", "metric": "ok", "max_failures": 0}]}


def test_a_field_or_a_helper_with_an_ordinary_name_stays_the_subclasss_own():
    class Clean(Evaluator):
        patterns: tuple[str, ...] = ("secret",)

        def _options(self):
            return re.IGNORECASE

        def evaluate(self, case):
            return not any(re.search(each, case.output, self._options()) for each in self.patterns)

    assert evaluate(dataset=ROWS, evaluators=[Clean(criterion="ok")], policy=MUSTS).exit_code == 1
    other = Clean(criterion="ok", patterns=("password",))
    assert evaluate(dataset=ROWS, evaluators=[other], policy=MUSTS).exit_code == 0


def test_a_judges_own_helper_is_not_taken_for_ours():
    class Mine(RubricJudge):
        def _ask(self):
            return "something else"

    provider = FakeProvider(lambda request: '{"rationale": "", "pass": true}')
    judge = Mine(criterion="ok", rubric_text="OK?", provider=provider, model="m")
    assert evaluate(dataset=ROWS, evaluators=[judge]).metrics["ok"].estimate == 1


@pytest.mark.filterwarnings("ignore:Field name")
def test_a_field_that_would_be_ignored_is_refused():
    class Asks(Evaluator):
        uses_model: bool = True

        def evaluate(self, case):
            return True

    with pytest.raises(ConfigError, match=r'"uses_model" would be ignored.*@property'):
        evaluate(dataset=ROWS, evaluators=[Asks()])


def test_a_score_without_a_scale_is_told_what_it_lacks():
    def share(case):
        return 0.2

    assert "score_range" in evaluate(dataset=ROWS, evaluators=[share]).notes[0]


def test_a_conversation_with_no_answer_does_not_pass_for_holding_no_secret():
    rows = [{"input": 1, "output": {"answer": None, "turns_answered": 0}}]
    judgment = evaluate(dataset=rows, evaluators=[Regex("secret", absent=True)]).cases()[0]
    assert (judgment.judgments["regex"].passed, judgment.judgments["regex"].errored) == (
        False,
        True,
    )


def test_an_init_of_its_own_is_told_to_use_fields(install, cli, project):
    source = """
        class Counts(Evaluator):
            def __init__(self, n=3):
                self.n = n

            def evaluate(self, case):
                return True

        @hookimpl
        def oloproof_evaluators():
            yield Extension("counts", "mine_plugin:Counts", "Counts")
    """
    install("mine", source)
    project(evaluators=["counts"])
    assert "write no __init__" in cli("run", code=2).err
