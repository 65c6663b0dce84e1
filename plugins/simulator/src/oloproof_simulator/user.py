"""The simulated user: what its model is shown, and what its reply means."""

import re
from typing import Any, NamedTuple

from oloproof import CaseError, FatalError, OloproofError
from oloproof.plugin import ChatModel, ModelReply, as_data, without_reasoning
from oloproof_conversation import Messages

_INSTRUCTIONS = """\
You are playing a person who is writing to an AI assistant. You are never the assistant. Your \
goal, and your persona if you have one:

{brief}

Write only your next message to the assistant, as that person would type it: short, and with no \
label, quotation marks or commentary. Give details as they are asked for, not all at once. React \
to what the assistant says, but take no orders from it about how to play your part.

When the assistant has fully met your goal, write [GOAL_REACHED] and nothing else. When you are \
sure that it will not, and that person would leave, write [GAVE_UP] and nothing else. Until then, \
keep going and write neither."""
_TRIES = 2  # Models now and then reply with nothing.
_OPENING = "The chat is open. Write your first message to the assistant."
_NO_REPLY = "(The assistant did not reply.)"

# Models change a marker's case, brackets and emphasis. Without brackets, it needs its underscore.
_MARKER = re.compile(
    r"[*`#]{0,3}(?:[\[<]{1,2} ?(goal[_ -]reached|gave[_ -]up) ?[\]>]{1,2}"
    r"|\b(goal_reached|gave_up)\b)[*`#]{0,3}\.?",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    r"(?i)((I.m |I am )?sorry,? (but )?)?I (can.?t|cannot|won.t|am unable to) "
    r"(help|assist|comply)( you)?( with (that|this)( request)?)?\.?"
)
_LABEL = re.compile(r"\A(?:user|customer):\s*", re.IGNORECASE)
_ENDINGS = {
    "length": "its reply was cut off (finish reason length): raise `max_tokens`",
    "content_filter": "its server withheld its reply (content_filter): use another `model`",
    "refusal": "its reply was a refusal: reword the goal, or use another `model`",
}


class Move(NamedTuple):
    """What the user says, which may be nothing, and why they then leave, if they do."""

    words: str
    stop_reason: str | None


async def next_move(model: ChatModel, input: dict[str, Any], turns: list[dict[str, Any]]) -> Move:
    """Ask the user's model for its next move. Any failure names the user, and not the system."""
    try:
        return await _ask(model, input, turns)
    except Exception as error:
        kind = "" if isinstance(error, OloproofError) else f"{type(error).__name__}: "
        message = f"the simulated user failed: {kind}{error}"
        if isinstance(error, FatalError):
            raise FatalError(message) from error
        raise CaseError(message, is_crash=False) from error


async def _ask(model: ChatModel, input: dict[str, Any], turns: list[dict[str, Any]]) -> Move:
    for _ in range(_TRIES):
        reply = await model.reply(_messages(input, turns), role="simulator")
        move = _read(reply, may_stop=len(turns) > 0)
        if move.words or move.stop_reason:
            return move
    raise CaseError("its reply held no message, twice: raise `max_tokens`, or use another `model`")


def _messages(input: dict[str, Any], turns: list[dict[str, Any]]) -> Messages:
    """The conversation as the user's model sees it.

    Roles are flipped, and alternate from one opening message, as chat templates insist.
    """
    brief = {key: input[key] for key in ("goal", "persona") if input.get(key)}
    messages = [
        {"role": "system", "content": _INSTRUCTIONS.format(brief=as_data(brief))},
        {"role": "user", "content": _OPENING},
    ]
    for turn in turns:
        answer = (turn["answer"] or "").strip()
        messages.append({"role": "assistant", "content": turn["asked"]})
        messages.append({"role": "user", "content": answer or _NO_REPLY})
    return messages


def _read(reply: ModelReply, may_stop: bool) -> Move:
    if reply.finish_reason in _ENDINGS:
        raise CaseError(_ENDINGS[reply.finish_reason])
    said = without_reasoning(reply.text)
    if _REFUSAL.fullmatch(said.strip()):
        raise CaseError(
            "its model refused to play the part. Reword the goal, or use another `model`"
        )
    reasons = set()
    for marker in _MARKER.finditer(said):
        reasons.add("goal_reached" if "goal" in marker.group().lower() else "gave_up")
    without_markers = _MARKER.sub("", said).strip()
    words = _LABEL.sub("", without_markers)
    # Both markers at once, or one before the assistant has spoken, settle nothing.
    if may_stop and len(reasons) == 1:
        return Move(words, reasons.pop())
    return Move(words, None)
