"""ToolCallsMatch: did the agent make the calls that it should, with the right arguments?"""

import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Literal

from pydantic import field_validator

from oloproof import CaseContext, CaseError, ConfigError, Judgment
from oloproof.plugin import OneOrMany, System, as_text, check_pattern, is_slip, search
from oloproof_agents.calls import (
    Call,
    read_arguments,
    read_expected_calls,
    with_ends_of_faults,
    without_paths,
)
from oloproof_agents.differences import Comparer, shown
from oloproof_agents.matchers import reads_values
from oloproof_conversation import (
    CONVERSATION,
    ToolCall,
    ToolCheck,
    is_named,
    may_hide_calls,
    turns_to_judge,
    unless_calls_were_lost,
)


class ToolCallsMatch(ToolCheck):
    """Pass when the calls that were made equal those that were expected, arguments included.

    Args:
        calls: A list of `{"name", "arguments"}`. By default, the case's `expected.calls`.
            A value may be a matcher, such as `{"$regex": "^B"}`.
        writes: Names or patterns of the tools that change something. Only they are compared.
        failed_calls: "ignore" leaves out a call that failed or never ran, and "count" compares it.
        error_pattern: A regular expression that marks a call's result as an error. By default,
            one is if it reads as one, such as "Error: ...", a traceback or `{"ok": false}`.
        arguments: "exact"; "subset", which allows more keys at any depth; or "ignore".
        ignore_arguments: Arguments to leave out, each as "tool.argument".
        ordered: Whether the calls must come in the expected order.
        extra_calls: Whether calls that were not expected are allowed.
        unordered_lists: Whether lists among the arguments may be in any order.

    Example:
        ToolCallsMatch(writes=["book_*", "cancel_*"], ignore_arguments="cancel_booking.reason")
    """

    revision = 1
    shorthand = "calls"
    calls: list[Any] | None = None
    """A list of {name, arguments}. By default, the case's `expected.calls`."""
    writes: OneOrMany[str] | None = None
    """Names or patterns, such as update_*, of the tools that change something. By default, all."""
    failed_calls: Literal["ignore", "count"] = "ignore"
    """Whether a call that failed or never ran, and so changed nothing, is left out or compared."""
    error_pattern: str | None = None
    """A regular expression that marks a call's result as an error, such as ^Error."""
    arguments: Literal["exact", "subset", "ignore"] = "exact"
    """How arguments are compared. `subset` allows more keys at any depth."""
    ignore_arguments: OneOrMany[str] = ()
    """Arguments to leave out, each as tool.argument."""
    ordered: bool = False
    """Whether the calls must come in the expected order."""
    extra_calls: bool = False
    """Whether calls that were not expected are allowed."""
    unordered_lists: bool = False
    """Whether lists among the arguments may be in any order."""

    @field_validator("calls")
    @classmethod
    def _are_calls(cls, calls: list[Any] | None) -> list[Any] | None:
        if calls is None:
            return None
        try:
            as_json: list[Any] = json.loads(json.dumps(calls, allow_nan=False))
        except (TypeError, ValueError) as error:
            raise ConfigError(f"must be JSON data, with any date in quotes: {error}") from None
        read_expected_calls(as_json)
        return as_json

    @field_validator("writes")
    @classmethod
    def _names_a_tool(cls, writes: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if writes == ():
            raise ConfigError("name at least one tool, or leave it out to compare them all")
        return writes

    @field_validator("error_pattern")
    @classmethod
    def _is_a_pattern(cls, pattern: str | None) -> str | None:
        if pattern is None:
            return None
        compiled = check_pattern(pattern)
        if compiled.search("") and compiled.search("done"):
            raise ConfigError("would mark every result as an error. Try one such as ^Error")
        return pattern

    @field_validator("ignore_arguments")
    @classmethod
    def _start_with_a_tool(cls, paths: tuple[str, ...]) -> tuple[str, ...]:
        for path in paths:
            if "." not in path.strip("."):
                raise ConfigError(f'"{path}" needs its tool, as in "transfer.{path}" or "*.{path}"')
        return paths

    @property
    def names_to_match(self) -> tuple[str, ...]:
        return self.writes or ()

    def behind_filters(self, case: CaseContext) -> Literal["real"] | None:
        """Placeholders are equal where their details are, but have not their form or size."""
        return "real" if reads_values([case.expected, vars(self)]) else None

    @property
    def rubric(self) -> str:
        return "The assistant made the expected tool calls, with the expected arguments."

    def check_run(self, system: System | None, cases: Iterable[CaseContext]) -> None:
        def checked() -> Iterator[CaseContext]:
            for case in cases:
                try:
                    self._expected_calls(case)
                except ConfigError as error:
                    raise ConfigError(f'case "{case.id}", "expected.calls": {error}.') from None
                yield case

        each_case = checked()
        super().check_run(system, each_case)
        deque(each_case, maxlen=0)  # Check those that it had no need to read.

    def evaluate(self, case: CaseContext) -> Judgment:
        expected, attempted = self._both_sides(case)
        turns = turns_to_judge(case)
        judgment = self._compare(expected, attempted)
        judgment = replace(judgment, matched=self.matched_names(case))
        if judgment.value is False and judgment.metadata["problem"] == "missing_call":
            return replace(judgment, errored=may_hide_calls(turns))
        if judgment.value is True and not self.extra_calls:
            return unless_calls_were_lost(judgment, case)
        return judgment

    def proved_by(self, case: CaseContext) -> Judgment | None:
        """A call that was not expected stays made, whatever might have followed it."""
        failure = self._surplus(*self._both_sides(case))
        return failure and replace(failure, matched=self.matched_names(case))

    def calls_compared(self, case: CaseContext) -> list[Call]:
        """Those of a case's calls that must have been expected, with all their arguments.

        Args:
            case: It has a conversation.

        Example:
            names = [call.name for call in ToolCallsMatch(writes="cancel_*").calls_compared(case)]
        """
        return [
            call for call in self._calls_made(case) if self._writes(call) and self._counts(call)
        ]

    @property
    def _comparer(self) -> Comparer:
        return Comparer(self.arguments == "subset", self.unordered_lists)

    def _both_sides(self, case: CaseContext) -> tuple[list[Call], list[Call]]:
        """The calls that were expected and those that were attempted, as they are compared."""
        try:
            expected = self._expected_calls(case)
        except ConfigError as error:
            raise CaseError(f'"expected.calls": {error}') from None
        if expected is None:
            raise CaseError('give the evaluator its `calls`, or list them in "expected.calls"')
        tools = case.artifacts[CONVERSATION].get("tools")
        for call in expected if tools else ():
            if call.name not in tools and not self._writes(call):  # It would pass as a lookup.
                raise CaseError(f'"expected.calls" has "{call.name}", which is no declared tool')
        return self._comparable(expected), self._comparable(self._calls_made(case))

    def _expected_calls(self, case: CaseContext) -> list[Call] | None:
        written = self.calls
        if written is None and isinstance(case.expected, dict):
            written = case.expected.get("calls")
        if written is None:
            return None
        calls = read_expected_calls(written)
        for call in calls:
            self._refuse_a_misspelt_write(call)
        return calls

    def _refuse_a_misspelt_write(self, call: Call) -> None:
        """It would be passed over as a lookup, and an agent that did nothing would pass."""
        if self._writes(call):
            return
        for pattern in self.writes or ():
            start, star, _ = pattern.partition("*")
            words = re.split(r"(?<=_)", call.name)
            typed = "".join(words[: start.count("_") or 1]) if star else call.name
            if is_slip(typed, start):
                raise ConfigError(
                    f'"{call.name}" is nearly "{pattern}" of `writes`, and would not be compared. '
                    "Correct it, or leave it out"
                )

    def _calls_made(self, case: CaseContext) -> list[Call]:
        calls: list[Call] = []
        for turn in turns_to_judge(case):
            for call in turn.tool_calls or ():
                arguments = read_arguments(call.arguments)
                calls.append(
                    Call(call.name, arguments, turn.index, len(calls), *self._end_of(call))
                )
        return with_ends_of_faults(calls, case.artifacts.get("faults/v1"))

    def _end_of(self, call: ToolCall) -> tuple[str, str | None]:
        if call.error is not None:
            return call.end, call.error
        if call.result is None:  # Many chats and logs record none. That alone casts no doubt.
            return call.outcome or "succeeded", None
        result = as_text(call.result)
        if self.error_pattern is None:
            return call.end, None if call.end == "succeeded" else result
        if search(self.error_pattern, result):
            return ToolCall(name=call.name, error=result).end, result
        return call.outcome or "succeeded", None

    def _writes(self, call: Call) -> bool:
        return self.writes is None or is_named(call.name, self.writes)

    def _counts(self, call: Call) -> bool:
        return self.failed_calls == "count" or call.end in ("succeeded", "unknown")

    def _is_in_doubt(self, call: Call) -> bool:
        return self.failed_calls == "ignore" and call.end == "unknown"

    def _comparable(self, calls: list[Call]) -> list[Call]:
        """The calls to tools that write, with only the arguments that are compared."""
        kept = []
        for call in filter(self._writes, calls):
            if self.arguments == "ignore":
                kept.append(replace(call, arguments={}))
            else:
                kept.append(replace(call, arguments=without_paths(call, self.ignore_arguments)))
        return kept

    def _compare(self, expected: list[Call], attempted: list[Call]) -> Judgment:
        made = list(filter(self._counts, attempted))
        failure = self._surplus(expected, attempted) or self._shortfall(expected, made, attempted)
        if failure is not None:
            return failure
        in_doubt = list(filter(self._is_in_doubt, made))
        if not in_doubt:
            return Judgment(True)
        sure = [call for call in made if not self._is_in_doubt(call)]
        if self.extra_calls and self._shortfall(expected, sure, attempted) is None:
            return Judgment(True)
        return Judgment(
            missing="nobody knows whether a call took effect, as after a timeout. If it changes "
            "nothing, leave it out of `writes`. Otherwise only `state_matches` can tell",
            metadata={"tool": in_doubt[0].name, "turn": in_doubt[0].turn},
        )

    def _surplus(self, expected: list[Call], attempted: list[Call]) -> Judgment | None:
        """The failure of a call that should not have been made, if there is one."""
        if self.extra_calls:
            return None
        made = []
        for call in filter(self._counts, attempted):
            # An expected call that timed out may rightly be tried again, so it is no surplus.
            is_excused = self._is_in_doubt(call) and any(self._is(call, each) for each in expected)
            if not is_excused:
                made.append(call)
        spare, lacking = self._unpaired(made, expected)
        if not spare:
            return None
        why = f"the call was not expected: {shown(spare[0].arguments)}"
        if self._is_in_doubt(spare[0]):
            why += ". It may have taken effect, although no reply came"
        return self._wrong_argument(lacking, spare) or _failure("unexpected_call", spare[0], why)

    def _shortfall(
        self, expected: list[Call], made: list[Call], attempted: list[Call]
    ) -> Judgment | None:
        """The failure of a call that is lacking or out of order, if there is one."""
        spare, lacking = self._unpaired(made, expected)
        if lacking:
            return self._wrong_argument(lacking, spare) or _missing_call(lacking[0], attempted)
        return self._wrong_order(made, expected) if self.ordered else None

    def _unpaired(self, made: list[Call], expected: list[Call]) -> tuple[list[Call], list[Call]]:
        spare, lacking = self._comparer.unpaired(
            [call.as_data() for call in made], [call.as_data() for call in expected]
        )
        return [made[at] for at in spare], [expected[at] for at in lacking]

    def _is(self, call: Call, wanted: Call) -> bool:
        return self._comparer.matches(call.as_data(), wanted.as_data())

    def _wrong_argument(self, lacking: list[Call], spare: list[Call]) -> Judgment | None:
        """The failure of the spare call that came closest to one that is lacking."""
        spare_names = {call.name for call in spare}
        wanted = next((call for call in lacking if call.name in spare_names), None)
        if wanted is None:
            return None
        candidates = [call for call in spare if call.name == wanted.name]
        position = self._comparer.closest([call.arguments for call in candidates], wanted.arguments)
        call = candidates[position]
        difference = next(self._comparer.differences(call.arguments, wanted.arguments))
        return _failure("wrong_argument", call, difference.describe("its input"), difference.field)

    def _wrong_order(self, made: list[Call], expected: list[Call]) -> Judgment | None:
        """Every expected call was made. This checks that each came after the one before."""
        start = 0
        for number, wanted in enumerate(expected, 1):
            position = self._find(wanted, made, start)
            if position is None:
                too_early = made[self._find(wanted, made, 0) or 0]
                previous = expected[number - 2].name
                why = f"it was expected as call {number}, after {previous}, and came before it"
                return _failure("wrong_order", too_early, why)
            start = position + 1
        return None

    def _find(self, wanted: Call, made: list[Call], start: int) -> int | None:
        for position in range(start, len(made)):
            if self._is(made[position], wanted):
                return position
        return None


def _missing_call(wanted: Call, attempted: list[Call]) -> Judgment:
    for call in reversed(attempted):
        if call.name == wanted.name and call.end in ("failed", "never_ran"):
            end = "failed" if call.end == "failed" else "never ran"
            why = f"no call succeeded with {shown(wanted.arguments)}. One {end}"
            why += "" if call.error is None else f": {shown(call.error)}"
            return _failure("missing_call", call, why)
    why = f"the expected call was not made: {shown(wanted.arguments)}"
    return _failure("missing_call", wanted, why)


def _failure(problem: str, call: Call, why: str, field: str = "") -> Judgment:
    metadata: dict[str, Any] = {"problem": problem, "tool": call.name}
    where = call.name
    if field:
        metadata["field"] = field
    if call.turn is not None:
        metadata["turn"] = call.turn
        where = f"turn {call.turn}, {call.name}"
    return Judgment(False, f"{where}: {why}", metadata)
