"""The artifact kind `conversation/v1`."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, Self

from pydantic import BaseModel, Field, StrictBool, StrictInt, model_validator

from oloproof import CaseContext
from oloproof.plugin import ArtifactKind, Block
from oloproof_conversation.call_ends import End, end_of
from oloproof_conversation.media import unseen_media

CONVERSATION = "conversation/v1"
UNKNOWN_TOOL = "unknown"
"""The name of a call that is known to have been made, and could be of any tool."""

# Labels do not depend on these keys, so they hold when a log is read again with more of them.
_TURN_DETAILS = ("with_thoughts", "order", "passages")
_CALL_DETAILS = ("outcome", "agent")


def judged_turn(turn: Mapping[str, Any]) -> dict[str, Any]:
    """A turn as a judge's template shows it: without details such as its `order`."""
    return _without(turn, _TURN_DETAILS)


def _without(item: Mapping[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in item.items() if key not in keys}


def _indented(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, indent=2)


def _without_spaces(text: str) -> str:
    return "".join(text.split())


class _Part(BaseModel):
    model_config = ArtifactKind.model_config


class ToolCall(_Part):
    """One use of a tool, with its result or its error.

    Example:
        assert ToolCall(name="refund", error="timed out").end == "unknown"
    """

    name: str
    arguments: Any = None
    result: Any = None
    """Left out when the call got no result, which is not the same as a result of null."""
    error: str | None = None
    outcome: End | None = None
    """Its end, where `result` and `error` do not tell it, as for a call that awaits approval."""
    agent: str | None = None
    """The sub-agent that made it."""

    @property
    def end(self) -> End:
        """Whether it "succeeded", "failed" or "never_ran", or else "unknown".

        After a timeout, a lost reply or no recorded result, it may have changed something.
        """
        return end_of({key: getattr(self, key) for key in self.model_fields_set})

    @property
    def is_unknown(self) -> bool:
        """Whether it could be of any tool, as when a log has a result without its call."""
        return self.name == UNKNOWN_TOOL and self.arguments is None

    def render(self, turn: int) -> Block:
        """The call as a block of the turn with this number."""
        lines = []
        if self.agent is not None:
            lines.append(f"called by: {self.agent}")
        if self.arguments is not None:
            lines.append(f"arguments: {_indented(self.arguments)}")
        if "result" in self.model_fields_set:
            lines.append(f"result: {_indented(self.result)}")
        elif self.error is None and self.outcome is None:
            lines.append("no result was recorded")
        if self.error is not None:
            lines.append(f"error: {self.error}")
        if self.outcome is not None:
            lines.append(f"outcome: {self.outcome.replace('_', ' ')}")
        failed = self.error is not None or self.end in ("failed", "never_ran")
        return Block(f"tool {self.name}", "\n".join(lines), "detail", turn, failed, kind="tool")


class Passage(_Part):
    """A text that was retrieved for a turn."""

    id: str
    text: str | None = None
    title: str | None = None

    def render(self, turn: int) -> Block:
        """The passage as a block of the turn with this number."""
        lines = [line for line in (self.title, self.text) if line]
        text = "\n".join(lines) or "no text was recorded"
        return Block(f"passage {self.id}", text, "detail", turn, kind="passage")


class Step(_Part):
    """One item of a turn's `order`: a text of the assistant's, or a tool call."""

    text: str | None = None
    call: StrictInt | None = None
    """A position in the turn's `tool_calls`, from 0."""

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if (self.text is None) == (self.call is None):
            raise ValueError('a step has either "text" or "call"')
        return self


class Turn(_Part):
    """A message from the user, and all that the assistant did and said in reply.

    Example:
        Turn(index=1, asked="When do you open?", answer="At nine.")
    """

    index: StrictInt
    system: str | None = None
    """A system message met at this point of the conversation."""
    asked: str | None
    """Null when the assistant speaks unasked, as in a greeting."""
    passages: tuple[Passage, ...] | None = None
    """What was retrieved, best first. Null when retrieval was not recorded."""
    tool_calls: tuple[ToolCall, ...] | None = None
    answer: str | None
    """Null when the turn got no reply."""
    order: tuple[Step, ...] | None = None
    """The texts and calls as they happened. Without it, all calls came before the answer."""
    error: str | None = None
    with_thoughts: str | None = None
    """The answer as a live assistant gave it, if `<think>` blocks were taken out of that."""

    def steps(self) -> list[str | ToolCall]:
        """The assistant's texts and tool calls, in the order in which they happened."""
        calls = self.tool_calls or ()
        steps: list[str | ToolCall] = []
        if self.order is not None and self._order_is_whole(self.order):
            for step in self.order:
                if step.text is not None:
                    steps.append(step.text)
                elif step.call is not None:
                    steps.append(calls[step.call])
            return steps
        steps.extend(calls)
        if self.answer is not None:
            steps.append(self.answer)
        return steps

    def _order_is_whole(self, order: tuple[Step, ...]) -> bool:
        # If the answer or the calls were edited, a reader must still see what is judged.
        positions = [step.call for step in order if step.call is not None]
        said = "".join(step.text or "" for step in order)
        has_every_call = sorted(positions) == list(range(len(self.tool_calls or ())))
        return has_every_call and _without_spaces(said) == _without_spaces(self.answer or "")

    def render(self) -> Iterator[Block]:
        """The turn's blocks, in the order in which things happened."""
        if self.system is not None:
            yield Block("system", self.system, "detail", self.index, kind="system")
        if self.asked is not None:
            yield Block("user", self.asked, "input", self.index)
        for passage in self.passages or ():
            yield passage.render(self.index)
        for step in self.steps():
            if isinstance(step, ToolCall):
                yield step.render(self.index)
            else:
                yield Block("assistant", step, "output", self.index)
        if self.with_thoughts is not None:
            yield Block("as returned", self.with_thoughts, "detail", self.index)
        if self.error is not None:
            yield Block("error", self.error, "error", self.index)
        elif self.answer is None and self.asked is not None:
            yield Block("no reply", "The assistant did not answer this turn.", "note", self.index)


class Conversation(ArtifactKind):
    """What a user and an assistant said, turn by turn.

    Example:
        answers = [turn.answer for turn in Conversation.of(case).turns]
    """

    system: str | None = None
    """The system prompt."""
    tools: tuple[str, ...] | None = None
    """The names of all the tools that the assistant had. Null when they were not declared."""
    turns: tuple[Turn, ...]
    declared_turns: StrictInt = Field(ge=0)
    """How many turns the conversation was meant to have."""
    truncated: StrictBool = False
    """Whether it stopped short."""
    stop_reason: str | None = None

    @model_validator(mode="after")
    def _accounts_for_every_turn(self) -> Self:
        for position, turn in enumerate(self.turns, 1):
            if turn.index != position:
                raise ValueError(
                    f"indices must run from 1 without gaps, but turn {position} has {turn.index}"
                )
        counts = f"it has {len(self.turns)} turns and declared_turns is {self.declared_turns}"
        if len(self.turns) > self.declared_turns:
            raise ValueError(f"{counts}: there may be no more turns than declared")
        if len(self.turns) < self.declared_turns and not self.truncated:
            raise ValueError(f"{counts}: fewer turns require truncated: true")
        return self

    @classmethod
    def of(cls, case: CaseContext) -> Self:
        """The conversation that a case recorded."""
        return cls.model_validate(case.artifacts[CONVERSATION])

    @classmethod
    def as_labelled(cls, payload: Any) -> Any:
        """What a label is tied to: what was said and done, however fully it was described."""
        turns = [_without(turn, _TURN_DETAILS) for turn in payload["turns"]]
        for turn in turns:
            if turn.get("tool_calls"):
                turn["tool_calls"] = [_without(call, _CALL_DETAILS) for call in turn["tool_calls"]]
        return {**_without(payload, ("tools",)), "turns": turns}

    @classmethod
    def as_judged(cls, payload: Any) -> Any:
        """What a judge's template shows. A stop reason such as "goal_reached" would lead it."""
        shown = _without(payload, ("tools",))
        shown["turns"] = [judged_turn(turn) for turn in payload["turns"]]
        if not shown.get("truncated"):
            shown.pop("stop_reason", None)
        return shown

    @classmethod
    def said(cls, payload: Any) -> list[str]:
        """Every answer."""
        answers = (turn.get("with_thoughts") or turn["answer"] for turn in payload["turns"])
        return [answer for answer in answers if answer is not None]

    @classmethod
    def heard(cls, payload: Any) -> list[str]:
        """Every message of the user's."""
        return [turn["asked"] for turn in payload["turns"] if turn["asked"] is not None]

    @classmethod
    def incomplete(cls, payload: Any) -> str | None:
        """Why it lacks an answer that it was meant to have, if it does."""
        if any(turn.get("error") is not None for turn in payload["turns"]):
            return "a turn ended in an error, so its answer is not known"
        is_short = len(payload["turns"]) < payload["declared_turns"]
        return "it ended before its last turn was played" if is_short else None

    @classmethod
    def unseen(cls, payload: Any) -> str | None:
        """Why no model can judge it, if it holds a picture, a recording or a file."""
        return next(filter(None, map(unseen_media, payload["turns"])), None)

    @property
    def has_error(self) -> bool:
        """Whether any turn ended in an error."""
        return any(turn.error is not None for turn in self.turns)

    @property
    def ending(self) -> str | None:
        """Where and why it stopped, if there is anything to say."""
        if not self.truncated:
            return self.stop_reason
        where = f"after turn {len(self.turns)} of {self.declared_turns}"
        return f"{where}: {self.stop_reason}" if self.stop_reason else where

    def render(self) -> list[Block]:
        """The system prompt, each turn, and how the conversation ended."""
        blocks = []
        if self.system is not None:
            blocks.append(Block("system", self.system, "detail", kind="system"))
        for turn in self.turns:
            blocks.extend(turn.render())
        if self.ending:
            label = "truncated" if self.truncated else "stop reason"
            blocks.append(Block(label, self.ending))
        return blocks
