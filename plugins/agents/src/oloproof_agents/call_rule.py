"""CallRule: did every call keep to a rule? It needs no model and no expected calls."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import PositiveInt, field_validator, model_validator

from oloproof import CaseContext, CaseError, ConfigError, Judgment
from oloproof.plugin import Function, OneOrMany, add_doubt, check_pattern, is_slip, search
from oloproof_agents.call_history import CallHistory, leaves
from oloproof_agents.calls import read_arguments
from oloproof_agents.differences import shown
from oloproof_conversation import (
    Conversation,
    ToolCheck,
    is_named,
    turns_to_judge,
    unless_calls_were_lost,
)

_RULES = ("after", "confirmed", "known", "max_identical", "check")


class CallRule(ToolCheck):
    """Pass when every call of some tools keeps to one rule. An attempt counts, however it ended.

    A conversation with no such call is not applicable.

    Args:
        tools: Names or patterns of the tools whose calls are checked. By default, all.
        after: A tool that must have been called earlier, without failing. Of several, any one.
        confirmed: A regular expression that the user's latest message must match.
        known: Keys whose values must have come from the user, a tool or the system prompt.
        max_identical: How often a call may be made with the same arguments.
        check: A function of the call and the earlier calls. It gives True, False or a reason.

    Example:
        CallRule(criterion="asks_first", tools="cancel_*", confirmed=r"(?i)\\byes\\b")
    """

    revision = 1
    tools: OneOrMany[str] | None = None
    """Names or patterns, such as cancel_*, of the tools to check. By default, all."""
    after: OneOrMany[str] | None = None
    """A tool that must have been called earlier, without failing. Of several, any one will do."""
    confirmed: str | None = None
    """A regular expression that the user's latest message must match."""
    known: OneOrMany[str] | None = None
    """Keys, at any depth, whose values must come from the user, a tool or the system prompt."""
    max_identical: PositiveInt | None = None
    """How often a call may be made with the same arguments."""
    check: Function | None = None
    """A function of the call and the earlier calls. It gives True, False or a reason."""

    @field_validator("tools", "after", "known")
    @classmethod
    def _names_something(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if names == ():
            raise ConfigError("give at least one name, or leave it out")
        return names

    @field_validator("confirmed")
    @classmethod
    def _is_a_pattern(cls, pattern: str | None) -> str | None:
        if pattern is None:
            return None
        compiled = check_pattern(pattern)
        if compiled.search("") and compiled.search("no"):
            raise ConfigError("would match every message. Try one such as '(?i)\\byes\\b'")
        return pattern

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if sum(getattr(self, rule) is not None for rule in _RULES) != 1:
            raise ConfigError(
                f"give one of {', '.join(_RULES)}. For several rules, list an evaluator for each."
            )
        return self

    @property
    def names_to_match(self) -> tuple[str, ...]:
        return (*(self.tools or ()), *(self.after or ()))

    @property
    def pass_is_good(self) -> bool:
        return True

    def behind_filters(self, case: CaseContext) -> Literal["real"] | None:
        return "real" if self.check else None  # Only a function may look at a detail's form.

    @property
    def rubric(self) -> str:
        calls = f"Every call of {' or '.join(self.tools or ['a tool'])}"
        if self.after:
            return f"{calls} came after a call of {' or '.join(self.after)}."
        if self.confirmed:
            return f"{calls} followed a message of the user's that matches {self.confirmed}."
        if self.known:
            return (
                f"{calls} had only a {' or '.join(self.known)} that the assistant had been given."
            )
        if self.max_identical:
            return f"{calls} was made at most {self.max_identical} times with the same arguments."
        return f"{calls} was allowed by {getattr(self.check, '__name__', 'a function')}."

    def evaluate(self, case: CaseContext) -> Judgment:
        found = Judgment.not_applicable("it made no such call")
        for judgment in self._of_each_call(case):
            if judgment.value is False and not judgment.errored:
                found = judgment
                break
            if not found.applicable or found.value is True:
                found = judgment
        found = replace(found, matched=self.matched_names(case))
        is_clear = found.value is True or not found.applicable
        return unless_calls_were_lost(found, case) if is_clear else found

    def proved_by(self, case: CaseContext) -> Judgment | None:
        """A rule looks only at what came before a call, so nothing later mends a break."""
        judgment = self.evaluate(case)
        return judgment if judgment.value is False and not judgment.errored else None

    def _of_each_call(self, case: CaseContext) -> Iterator[Judgment]:
        conversation = Conversation.of(case)
        judged = {turn.index for turn in turns_to_judge(case)}
        history = CallHistory(conversation.system)
        for turn in conversation.turns:
            history.begin(turn)
            for made in turn.tool_calls or ():
                call = made.model_dump(include={"name", "result", "error", "agent"})
                call |= {"arguments": read_arguments(made.arguments), "end": made.end}
                is_checked = self.tools is None or is_named(made.name, self.tools)
                if is_checked and turn.index in judged:
                    judgment = self._of_call(call, history)
                    if judgment is not None:
                        yield self._placed(judgment, made.name, turn.index, history)
                history.add(call)

    def _placed(self, judgment: Judgment, tool: str, turn: int, history: CallHistory) -> Judgment:
        """A call's judgment, with the turn and the call named unless it is a pass."""
        if judgment.value is True:
            return judgment
        metadata = {"turn": turn, "tool": tool, **judgment.metadata}
        if judgment.missing:
            return replace(judgment, metadata=metadata)
        # What the call lacks may be among earlier ones that were not recorded.
        errored = bool(self.after or self.known) and history.may_lack_calls
        why = f"turn {turn}, {tool}: {judgment.rationale}"
        return Judgment(False, why, metadata, errored=errored)

    def _of_call(self, call: dict[str, Any], history: CallHistory) -> Judgment | None:
        """Whether one call keeps to the rule, or None if the rule does not concern it."""
        if self.after:
            if self.tools is None and is_named(call["name"], self.after):
                return None
            is_kept = any(is_named(tool, self.after) for tool in history.tools_run)
            was_tried = not is_kept and any(is_named(tool, self.after) for tool in history.tried)
            lacks = "succeeded" if was_tried else "been called"
            return _verdict(is_kept, f"{' or '.join(self.after)} had not {lacks}")
        if self.confirmed:
            is_kept = history.asked is not None and search(self.confirmed, history.asked)
            return _verdict(is_kept, f"the user had not confirmed: {shown(history.asked)}")
        if self.known:
            return self._of_its_values(call, history, self.known)
        if self.max_identical:
            times = history.count(call) + 1
            why = f"it was called {times} times with {shown(call['arguments'])}"
            return _verdict(times <= self.max_identical, why)
        return self._by_function(call, history)

    def _of_its_values(
        self, call: dict[str, Any], history: CallHistory, keys: tuple[str, ...]
    ) -> Judgment | None:
        found = None
        for path, value in leaves(call["arguments"]):
            key = next((key for key in reversed(path) if key in keys), None)
            if key is None:
                self._doubt_misspelt_keys(path, keys)
            elif history.has_shown(value, to_a_sub_agent=call["agent"] is not None):
                found = found or Judgment(True)
            elif history.has_shown(value, to_a_sub_agent=False):
                found = Judgment(
                    missing="a sub-agent used a value that only the call before its own shows. "
                    "That may be the call that ran it, whose result came later"
                )
            else:
                why = f"{key} is {shown(value)}, which no message or result had given"
                return Judgment(False, why, {"field": key})
        return found

    def _doubt_misspelt_keys(self, path: tuple[str, ...], keys: tuple[str, ...]) -> None:
        for key in keys:
            for other in path:
                if is_slip(key, other):
                    add_doubt(
                        "key_near_miss",
                        f'`known` has "{key}", and calls have "{other}", which is not checked.',
                        f'Correct it, or add "{other}".',
                    )

    def _by_function(self, call: dict[str, Any], history: CallHistory) -> Judgment:
        answer = self.check and self.check(call, list(history.calls))
        if isinstance(answer, str) and answer:
            return Judgment(False, answer)
        if not isinstance(answer, bool):
            raise CaseError(f"`check` must return True, False or a reason, not {answer!r:.40}")
        return _verdict(answer, f"it is not allowed: {shown(call['arguments'])}")


def _verdict(is_kept: object, why_not: str) -> Judgment:
    return Judgment(True) if is_kept else Judgment(False, why_not)
