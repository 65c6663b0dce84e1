"""The system. Its fields are its Python arguments and its YAML keys."""

from typing import Any

from oloproof.plugin import System, as_text


class OldSystem(System):
    """Repeats the question after a greeting."""

    name: str = "old_system"
    greeting: str = "You asked:"
    """What each answer starts with."""

    # Cases run at the same time, so keep no state on self. Raise oloproof.TransientError to be
    # tried again, or FatalError to stop the run. Any other error makes this one case missing.
    async def run(self, input: Any) -> Any:
        return {"answer": f"{self.greeting} {as_text(input)}"}
