"""The bases of systems that hold a conversation."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any, Self

from pydantic import field_validator

from oloproof import ConfigError, current_case
from oloproof.plugin import ChatModel, FilePath, System, located, read_text
from oloproof_conversation import chats
from oloproof_conversation.artifact import CONVERSATION
from oloproof_conversation.declared_tools import read_tools
from oloproof_conversation.dialogue import Dialogue
from oloproof_conversation.environment import STATE, Environment, find_environment, opened


class ChatSystem(System):
    """The base of a system that plays the user's side to `chat`. A subclass writes `run`.

    Args:
        chat: The assistant: a function of the messages, a model or another system.
        system_prompt: Put before the messages that `chat` is given, and recorded.
        system_prompt_file: A text file that holds it.
        tools: All the tools that the assistant has, as names or function schemas.

    Example:
        class AskTwice(ChatSystem):
            async def run(self, input):
                with self.dialogue(2) as dialogue:
                    await dialogue.ask(input)
                    await dialogue.ask("Are you sure?")
                return dialogue.output()
    """

    shorthand = "chat"
    chat: Any
    """A function of the messages; a model, as {provider:, model:}; or a system, as {http: ...}."""
    system_prompt: str | None = None
    """Put before the messages that `chat` is given, and recorded."""
    system_prompt_file: FilePath | None = None
    """A text file that holds the system prompt."""
    tools: tuple[str, ...] | None = None
    """All the tools that the assistant has, as names or function schemas."""

    @field_validator("tools", mode="before")
    @classmethod
    def _as_names(cls, tools: Any) -> tuple[str, ...] | None:
        return None if tools is None else read_tools(tools)

    def prepare(self) -> Self:
        """A copy with `chat` connected, and named after it unless it was given a name."""
        with located("chat"):
            chat = chats.connect(self.chat, self._has_environment())
        kinds = [CONVERSATION, *self.records, *getattr(chat, "records", ())]
        if self._has_environment():
            kinds.append(STATE)
        update = {"chat": chat, "records": tuple(dict.fromkeys(kinds))}
        if self.system_prompt_file is not None:
            prompt = self._read_prompt(self.system_prompt_file)
            update |= {"system_prompt": prompt, "system_prompt_file": None}
        if self.tools and isinstance(chat, ChatModel):
            raise ConfigError(
                "tools: a model as `chat` is not given them, so it could never call one. Make "
                "`chat` a function that runs the tools and returns its calls."
            )
        if self.tools is not None:
            update["tools"] = read_tools([self.tools, getattr(chat, "known_tools", ())])
        for key, value in chats.name_and_version(chat).items():
            if key not in self.model_fields_set:
                update[key] = value
        return self.model_copy(update=update)

    def _read_prompt(self, file: Path) -> str:
        if self.system_prompt is not None:
            raise ConfigError('give "system_prompt" or "system_prompt_file", not both.')
        prompt = read_text(file).strip()
        if not prompt:
            raise ConfigError(f"{file} is empty. Write the system prompt in it.")
        return prompt

    def dialogue(
        self, declared_turns: int, system: str | None = None
    ) -> AbstractContextManager[Dialogue]:
        """A new conversation, which is recorded however the block ends.

        Args:
            declared_turns: How many turns it is meant to have.
            system: The system prompt to use if `system_prompt` is not set.

        Example:
            with self.dialogue(1) as dialogue:
                await dialogue.ask("Hello")
        """
        return self._recorded_dialogue(declared_turns, system, None)

    def _has_environment(self) -> bool:
        return False

    @contextmanager
    def _recorded_dialogue(
        self, declared_turns: int, system: str | None, environment: Environment | None
    ) -> Iterator[Dialogue]:
        send = chats.sender(self.chat, environment)
        dialogue = Dialogue(send, declared_turns, self.system_prompt or system, self.tools)
        try:
            yield dialogue
        except BaseException:
            dialogue.stop_reason = dialogue.stop_reason or "error"
            current_case().artifact(CONVERSATION, dialogue.artifact() | {"truncated": True})
            raise
        current_case().artifact(CONVERSATION, dialogue.artifact())


class EnvironmentChatSystem(ChatSystem):
    """A ChatSystem with the option `environment`, which `dialogue_in_environment` opens.

    The option is not on ChatSystem, since a subclass that calls `dialogue` would ignore it.

    Example:
        class AskOnce(EnvironmentChatSystem):
            async def run(self, input):
                async with self.dialogue_in_environment(input, 1) as dialogue:
                    await dialogue.ask(input)
                return dialogue.output()
    """

    environment: Any = None
    """Makes a fresh world for each attempt at a case: a context manager that takes its input."""

    def prepare(self) -> Self:
        with located("environment"):
            environment = find_environment(self.environment)
        return super().prepare().model_copy(update={"environment": environment})

    def check_input(self, input: Any) -> None:
        """A chat or an environment that reads the case may have `check_case(input)`."""
        for part in (self.chat, self.environment):
            if hasattr(part, "check_case"):
                part.check_case(input)

    def _has_environment(self) -> bool:
        return self.environment is not None

    @asynccontextmanager
    async def dialogue_in_environment(
        self, input: Any, declared_turns: int, system: str | None = None
    ) -> AsyncIterator[Dialogue]:
        """As `dialogue`, in a world made for the case's `input` if there is an `environment`."""
        async with opened(self.environment, input) as environment:
            with self._recorded_dialogue(declared_turns, system, environment) as dialogue:
                yield dialogue
