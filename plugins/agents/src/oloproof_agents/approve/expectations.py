"""What a case must expect for what its agent did to pass."""

from dataclasses import replace
from typing import Any, TypeVar

from oloproof import CaseResult, ConfigError, Run
from oloproof_agents.calls import Call, read_arguments
from oloproof_agents.differences import Comparer
from oloproof_agents.matchers import reads_as_a_matcher, with_matchers
from oloproof_agents.state import StateMatches
from oloproof_agents.tool_calls_match import ToolCallsMatch
from oloproof_conversation import CONVERSATION, STATE, Conversation, may_hide_calls

Check = TypeVar("Check", ToolCallsMatch, StateMatches)
_EXACTLY = Comparer()


class Expectations:
    """Makes `expected` from a run's cases, for the checks that the run had."""

    def __init__(self, run: Run, calls: bool, state: bool) -> None:
        self._run = run
        of_calls = [check for check in _checks(run, ToolCallsMatch) if check.calls is None]
        of_state = _checks(run, StateMatches)
        if calls or state:
            of_calls = (of_calls or [ToolCallsMatch()]) if calls else []
            of_state = (of_state or [StateMatches()]) if state else []
        elif not of_calls and not of_state:
            raise ConfigError(
                f'no evaluator of {run.id} reads "expected.calls" or "expected.state". '
                "Say what to write, with --calls or --state."
            )
        self._of_calls = of_calls
        self._of_state = of_state

    def tries_of(self, id: str, repeat: int | None) -> list[CaseResult]:
        """A case's repeats, or the one that was asked for. Each must have been seen whole."""
        numbers = [repeat] if repeat else range(1, self._run.repeats + 1)
        tries = [self._run.case(id, number) for number in numbers]
        for case in tries:
            problem = self._why_unfit(case)
            if problem is not None:
                raise ConfigError(f"{self._name(case)} cannot be approved: {problem}.")
        return tries

    def approved(self, written: Any, tries: list[CaseResult]) -> dict[str, Any] | None:
        """What the case should expect in place of what is `written`, or None if that is it."""
        first, *others = tries
        if not isinstance(written, dict | None):
            raise ConfigError(
                f'case "{first.id}": its "expected" has no keys to put calls or a state beside. '
                'Move it under a key, as in {"answer": ...}.'
            )
        expected = dict(written or {})
        if self._of_calls:
            partly = all(check.arguments == "subset" for check in self._of_calls)
            expected["calls"] = _updated_calls(expected.get("calls"), self._calls_of(first), partly)
        if self._of_state:
            partly = not any(check.exact for check in self._of_state)
            expected["state"] = _updated(expected.get("state"), first.artifacts[STATE], partly)
        checks: list[ToolCallsMatch | StateMatches] = [*self._of_calls, *self._of_state]
        for case in others:
            for check in checks:
                judgment = check.evaluate(replace(case, expected=expected))
                if judgment.value is not True:
                    raise ConfigError(
                        f"{self._name(case)} differs from repeat 1: "
                        f"{judgment.rationale or judgment.missing}. Choose one with --repeat."
                    )
        return None if _EXACTLY.matches(expected, written) else expected

    def _name(self, case: CaseResult) -> str:
        return f'case "{case.id}"' + (f", repeat {case.repeat}," if self._run.repeats > 1 else "")

    def _why_unfit(self, case: CaseResult) -> str | None:
        if case.error is not None:
            return f"it ended in an error. See `oloproof inspect {self._run.id} --case {case.id}`"
        if case.output is None and not case.artifacts:
            return "it was not run. Run it first"
        if self._of_state and case.artifacts.get(STATE) is None:
            return "it recorded no state. Give its environment a method `state()`"
        if CONVERSATION not in case.artifacts:
            return "it recorded no conversation. Run it with `scripted`" if self._of_calls else None
        if may_hide_calls(Conversation.of(case).turns):
            return "a turn ended in an error, or has a call that could not be read. Run it again"
        for check in self._of_calls:
            for call in check.calls_compared(case):
                if call.end == "unknown" and check.failed_calls == "ignore":
                    return f"nobody knows whether its call of {call.name} worked. Run it again"
        return None

    def _calls_of(self, case: CaseResult) -> list[Call]:
        """The calls that any of the checks compares, in the order in which they were made."""
        calls = {}
        for check in self._of_calls:
            for call in check.calls_compared(case):
                calls[call.position] = call
        return [calls[position] for position in sorted(calls)]


def _checks(run: Run, kind: type[Check]) -> list[Check]:
    """The run's evaluators of one kind, made again from the options that it stored."""
    checks = []
    for stored in run.evaluators.values():
        if stored.identity.get("type") == kind.__name__:
            options = stored.identity.keys() & kind.model_fields.keys()
            checks.append(kind(**{key: stored.identity[key] for key in options}))
    return checks


def _updated_calls(written: Any, made: list[Call], partly: bool) -> list[dict[str, Any]]:
    """The calls that were made, each with the matchers that still fit of one that was expected."""
    listed = written if isinstance(written, list) else []
    unused = [each for each in listed if isinstance(each, dict)]
    calls = []
    for call in made:
        of_its_tool = [each for each in unused if each.get("name") == call.name]
        fitting = [each for each in of_its_tool if _fits(call.arguments, _arguments_of(each))]
        before = next(iter(fitting or of_its_tool), None)
        if before is not None:
            unused.remove(before)
        arguments = _updated(before and _arguments_of(before), call.arguments, partly)
        calls.append(fitting[0] if fitting else {"name": call.name, "arguments": arguments})
    return calls


def _arguments_of(written: dict[str, Any]) -> Any:
    return read_arguments(written.get("arguments"))


def _fits(actual: Any, written: Any) -> bool:
    try:
        return _EXACTLY.matches(actual, with_matchers(written))
    except ConfigError:
        return False


def _updated(written: Any, actual: Any, partly: bool) -> Any:
    """`actual`, with those of the matchers in `written` that still fit.

    Where checks compare only `partly`, a key that was left out stays out: it may be a random id.
    """
    if reads_as_a_matcher(written) and _fits(actual, written):
        return written
    if reads_as_a_matcher(actual):
        return {"$one_of": [actual]}
    if isinstance(actual, dict):
        before = written if isinstance(written, dict) else {}
        keys = [key for key in actual if partly and key in before] or actual
        return {key: _updated(before.get(key), actual[key], partly) for key in keys}
    if isinstance(actual, list):
        items = dict(enumerate(written)) if isinstance(written, list) else {}
        return [_updated(items.get(at), value, partly) for at, value in enumerate(actual)]
    return actual
