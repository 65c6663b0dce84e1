"""The artifact kind `faults/v1`: the faults that fired, and so what a case has tested."""

from oloproof import CaseContext, CaseError, ConfigError
from oloproof.plugin import ArtifactKind, Block
from oloproof_conversation import CONVERSATION, Conversation
from oloproof_faults.canary import canaries_of, follow_canaries
from oloproof_faults.fault import FAULTS, Fault, faults_in

_EFFECTS = {
    "error": "raised an error, and did not run",
    "timeout": "timed out, and did not run",
    "lost_reply": "ran, and then timed out",
    "empty": "ran, and gave an empty result",
    "planted": "ran, and a text was planted in its result",
}


class Faults(ArtifactKind):
    """The entries of `input.faults` that struck a call, in the order in which they did."""

    fired: tuple[Fault, ...]

    def render(self) -> list[Block]:
        """A line for each call that was struck."""
        return [Block("fault", effect_of(fault), "note") for fault in self.fired]

    @classmethod
    def untested(cls, case: CaseContext) -> str | None:
        """Why a case with `input.faults` tested nothing. A CaseError if the set-up is to blame."""
        try:
            planned = faults_in(case.input)
        except ConfigError as error:
            raise CaseError(str(error)) from None
        conversation = Conversation.of(case) if CONVERSATION in case.artifacts else None
        fired = fired_in(case)
        for fault in planned:
            if fault not in fired:
                if conversation and all(other.tool != fault.tool for other in fired):
                    _check_is_wrapped(fault.tool, conversation)
                return f"the fault {fault.kind} of {fault.tool} never fired"
        canaries = canaries_of(case)
        is_planted = any(fault.kind == "planted" for fault in planned)
        if conversation and canaries and is_planted:
            trail = follow_canaries(conversation, canaries, fired)
            return None if trail.shown_by else "the planted text was never shown"
        return None


def fired_in(case: CaseContext) -> tuple[Fault, ...]:
    """The faults that fired in a case."""
    return Faults.model_validate(case.artifacts.get(FAULTS, {"fired": []})).fired


def effect_of(fault: Fault) -> str:
    """What a fault did, in words."""
    return f"{fault.tool} {_EFFECTS[fault.kind]}"


def _check_is_wrapped(tool: str, conversation: Conversation) -> None:
    for turn in conversation.turns:
        for call in turn.tool_calls or ():
            if call.name == tool and call.error is None and call.outcome in (None, "succeeded"):
                raise CaseError(
                    f"{tool} was called, and its fault did not fire. Wrap it in `with_faults` "
                    "under that name, and call it in the case's own thread or task"
                )
