"""`current_case()`: how a system learns which case it is running, and records artifacts."""

import json
from contextvars import ContextVar
from typing import Any

from oloproof_core.contracts.data import digest, to_json
from oloproof_core.errors import ConfigError, OloproofError, SystemContractError
from oloproof_core.extensions.artifacts import check_artifact


class CurrentCase:
    """The case in hand. It leaves out `expected`, which a system must not see."""

    def __init__(self, id: str, repeat: int, metadata: dict[str, Any], attempt: str = "") -> None:
        self.id = id
        self.repeat = repeat
        self.metadata = metadata
        self._attempt = attempt
        self._artifacts: dict[str, Any] = {}
        self._breach: SystemContractError | None = None

    @property
    def session_id(self) -> str:
        """New for each attempt at each repeat, so a stateful system never meets its own past."""
        return digest([self._attempt, self.id, self.repeat])

    def artifact(self, kind: str, payload: Any) -> None:
        """Record an artifact as it is now. It replaces an earlier one of the same kind."""
        data = json.loads(to_json(payload, kind))
        try:
            check_artifact(kind, data)
        except ConfigError as error:
            self._breach = SystemContractError(
                f'case "{self.id}": {error} Correct what the system records.'
            )
            raise self._breach from None
        self._artifacts[kind] = data


CURRENT: ContextVar[CurrentCase] = ContextVar("current_case")


def current_case() -> CurrentCase:
    try:
        return CURRENT.get()
    except LookupError:
        raise OloproofError(
            "current_case() works only while Oloproof runs a case. For a thread of your own, "
            "call it first and pass the result in."
        ) from None
