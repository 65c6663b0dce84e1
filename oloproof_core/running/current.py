"""`current_case()`: how a system learns which case it is running, and records what it did."""

import json
import os
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from oloproof_core.contracts.data import digest, to_json
from oloproof_core.errors import ConfigError, OloproofError, SystemContractError
from oloproof_core.extensions.artifacts import check_artifact


@dataclass
class Attempt:
    """What one try at a case has recorded so far."""

    artifacts: dict[str, Any] = field(default_factory=dict)
    breach: SystemContractError | None = None
    """The error for a bad artifact. It is kept here because the system may catch it."""
    nonce: str = field(default_factory=lambda: os.urandom(8).hex())


class CurrentCase:
    """The case in hand. It leaves out `expected`, which a system must not see."""

    def __init__(self, id: str, repeat: int, metadata: dict[str, Any], attempt: Attempt) -> None:
        self.id = id
        self.repeat = repeat
        self.metadata = metadata
        self._attempt = attempt

    @property
    def session_id(self) -> str:
        """New for each attempt at each repeat, so a stateful system never meets its own past."""
        return digest([self._attempt.nonce, self.id, self.repeat])

    def artifact(self, kind: str, payload: Any) -> None:
        """Record an artifact as it is now. It replaces an earlier one of the same kind."""
        data = json.loads(to_json(payload, kind))
        try:
            check_artifact(kind, data)
        except ConfigError as error:
            self._attempt.breach = SystemContractError(
                f'case "{self.id}": {error} Correct what the system records.'
            )
            raise self._attempt.breach from None
        self._attempt.artifacts[kind] = data


CURRENT: ContextVar[CurrentCase] = ContextVar("current_case")


def current_case() -> CurrentCase:
    """The case that is being run, for a system to read and to record on.

    It has `id`, `repeat`, `metadata` and `session_id`, and the method `artifact(kind, payload)`.

    Example:
        def bot(input):
            return agent.reply(input, thread=current_case().session_id)
    """
    try:
        return CURRENT.get()
    except LookupError:
        raise OloproofError(
            "current_case() works only while Oloproof runs a case. For a thread of your own, "
            "call it first and pass the result in."
        ) from None
