"""The evaluator. Its fields are its Python arguments, its YAML keys and its identity."""

from pydantic import PositiveInt

from oloproof import CaseContext, Judgment
from oloproof.plugin import Evaluator, as_text


class OldEvaluator(Evaluator):
    """Pass when the answer has at most `limit` words."""

    limit: PositiveInt = 120
    """The most words allowed."""

    def evaluate(self, case: CaseContext) -> Judgment:
        output = case.output  # A conversation's is {"answer": ..., "turns_answered": ...}.
        answer = output.get("answer", output) if isinstance(output, dict) else output
        words = len(as_text(answer).split())
        return Judgment(words <= self.limit, f"{words} words")
