"""The system `scripted`, which plays a fixed script."""

from typing import Any

from oloproof import CaseError, ConfigError
from oloproof_conversation.chat_system import EnvironmentChatSystem


class Scripted(EnvironmentChatSystem):
    """Plays each case's `input.turns` to `chat`. On a recorded dataset, that is replay."""

    case_system_prompt: bool = False
    """Use each case's `input.system`, such as a recording's, as its system prompt."""

    def check_input(self, input: Any) -> None:
        _script(input)
        super().check_input(input)
        if self.case_system_prompt and not isinstance(input.get("system"), str | None):
            raise ConfigError('"input.system" must be text.')

    async def run(self, input: Any) -> dict[str, Any]:
        questions = _script(input)
        if not questions:  # A log can hold such a case, which must not bar the rest.
            raise CaseError("the user has no turn to play")
        system = input.get("system") if self.case_system_prompt else None
        async with self.dialogue_in_environment(input, len(questions), system) as dialogue:
            for question in questions:
                await dialogue.ask(question)
                if dialogue.stop_reason:
                    break
        return dialogue.output()


def _script(input: Any) -> list[str]:
    turns = input.get("turns") if isinstance(input, dict) else None
    if isinstance(turns, list) and all(isinstance(turn, str) for turn in turns):
        return turns
    raise ConfigError(
        '"input.turns" must list what the user says as strings, as in '
        '{"input": {"turns": ["Hi"]}}. Read a log with its `format`, or map a column with `fields`.'
    )


def scripted(chat: Any, *, environment: Any = None, **options: Any) -> Scripted:
    """A system that plays each case's `input.turns` to an assistant.

    Args:
        chat: The assistant: a function of the messages, a model or another system.
        environment: A context manager that takes the case's input and yields a fresh world.
            `chat` gets it if it has a parameter `environment`.
        **options: `tools`, `system_prompt` or `system_prompt_file`, `case_system_prompt`, `name`
            and `version`.

    Example:
        system = scripted(lambda messages: "We open at nine.", system_prompt="Be brief.")
        evaluate(system=system, dataset="scripts.jsonl", evaluators=[ConversationCompleted()])
    """
    return Scripted(chat=chat, environment=environment, **options)
