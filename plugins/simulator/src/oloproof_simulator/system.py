"""The system `simulated`."""

from typing import Any, Self

from pydantic import PositiveInt

from oloproof import ConfigError
from oloproof.plugin import ChatModel, untimed
from oloproof_conversation import EnvironmentChatSystem
from oloproof_simulator.user import next_move


class Simulated(EnvironmentChatSystem, ChatModel):
    """A model plays a user with the case's `input.goal` and `input.persona`, talking to `chat`."""

    max_turns: PositiveInt = 10
    """The most turns that a conversation may have."""

    def prepare(self) -> Self:
        if self.provider is None or not self.model:
            raise ConfigError('give the "provider" and the "model" that play the user.')
        return super().prepare().connect()

    def check_input(self, input: Any) -> None:
        goal = input.get("goal") if isinstance(input, dict) else None
        if isinstance(goal, str):
            goal = goal.strip()
        if not goal:
            raise ConfigError(
                '"input.goal" must say what the user wants, as in {"input": {"goal": "Get a '
                'refund"}}. Add it, or map a column with `fields`.'
            )
        super().check_input(input)

    async def run(self, input: Any) -> dict[str, Any]:
        async with self.dialogue_in_environment(input, self.max_turns) as dialogue:
            while not dialogue.stop_reason and len(dialogue.turns) < self.max_turns:
                with untimed():
                    move = await next_move(self, input, dialogue.turns)
                # Words beside a marker still go out: they may be the "yes" that an action awaits.
                if move.words:
                    await dialogue.ask(move.words)
                if not dialogue.stop_reason:
                    dialogue.stop_reason = move.stop_reason
            if not dialogue.stop_reason:
                dialogue.stop_reason = "max_turns"
            dialogue.declared_turns = len(dialogue.turns)  # max_turns is a cap, not a plan.
        return dialogue.output() | {"stop_reason": dialogue.stop_reason}


def simulated(
    chat: Any,
    *,
    provider: Any,
    model: str,
    environment: Any = None,
    **options: Any,
) -> Simulated:
    """A system in which a model plays a user who has the case's `input.goal`.

    Args:
        chat: The assistant: a function of the messages, a model or another system.
        provider: Where the model that plays the user is.
        model: The name of that model.
        environment: A context manager that takes the case's input and yields a fresh world.
            `chat` gets it if it has a parameter `environment`.
        **options: `max_turns`; the model's, such as `base_url` and `temperature`; and the
            assistant's `tools`, `system_prompt` or `system_prompt_file`, `name` and `version`.

    Example:
        system = simulated(chat, provider="openai_compatible", model="gpt-4.1", max_turns=6)
        evaluate(system=system, dataset="goals.jsonl", evaluators=[ToolsCalled()])
    """
    return Simulated(chat=chat, provider=provider, model=model, environment=environment, **options)
