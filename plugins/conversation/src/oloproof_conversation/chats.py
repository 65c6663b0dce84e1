"""The kinds of `chat`, each behind one interface: a function, a model, a system or an agent."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from oloproof import ConfigError, current_case
from oloproof.plugin import ChatModel, System, build_system, call, import_reference
from oloproof_conversation.dialogue import Messages, Send
from oloproof_conversation.environment import Environment
from oloproof_conversation.logs.model import Message
from oloproof_conversation.logs.output_calls import with_calls_beside
from oloproof_conversation.replies import Excerpt, ModelText


class StatefulChat(ABC):
    """A `chat` that remembers more than text between turns, as an agent framework does.

    Example:
        class Echo(StatefulChat):
            def start(self, environment):
                async def send(messages, happened):
                    happened.append(Message("assistant", messages[-1]["content"]))

                return send
    """

    name = "agent"
    """The system's name, unless it is given one."""
    known_tools: Sequence[str] = ()
    """The names of those of its tools that are known before it runs."""

    @abstractmethod
    def start(self, environment: Environment | None) -> Send:
        """Begin a conversation, and return the function that answers each of its turns.

        That is `async send(messages, happened)`. It adds each `Message` of the turn to the list
        `happened` at once, so that they are kept if it then raises or is cancelled. Its own
        instructions are "system" messages. It returns None, or any reply that `chat` may give.
        """


def connect(chat: Any, has_environment: bool) -> Any:
    """The option `chat`, checked and ready to be called. Raises ConfigError."""
    if isinstance(chat, Mapping) and "callable" in chat:
        if len(chat) > 1:
            raise ConfigError('write it as "module:attribute", with other options beside `chat`.')
        chat = chat["callable"]
    chat = import_reference(chat)
    if isinstance(chat, Mapping) and ("provider" in chat or "model" in chat):
        chat = ChatModel(**chat)
    if isinstance(chat, ChatModel):
        return chat.connect()
    if isinstance(chat, System | Mapping):
        return build_system(chat)
    if isinstance(chat, StatefulChat):
        return chat
    if not callable(chat) or isinstance(chat, type):
        raise ConfigError(
            "give a function of the messages, a model as {provider: ..., model: ...}, or a "
            f"system such as {{http: ...}}, not {type(chat).__name__}."
        )
    _check_parameters(chat, has_environment)
    return chat


def _check_parameters(function: Callable[..., Any], has_environment: bool) -> None:
    offered = {"session_id": None}
    if has_environment:
        offered["environment"] = None
    try:
        inspect.signature(function).bind([], **_asked_for(function, offered))
    except (TypeError, ValueError):
        raise ConfigError(
            "the function must take the messages. It may also take `session_id` and, if the "
            "system is given one, `environment`."
        ) from None


def _asked_for(function: Callable[..., Any], offered: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the `offered` arguments that `function` names among its parameters."""
    parameters = inspect.signature(function).parameters
    return {name: value for name, value in offered.items() if name in parameters}


def name_and_version(chat: Any) -> dict[str, str]:
    """What a connected `chat` says of itself. Only a system has a version."""
    if isinstance(chat, System):
        return {"name": chat.name, "version": chat.version}
    if isinstance(chat, ChatModel):
        return {"name": str(chat.model)}
    if isinstance(chat, StatefulChat):
        return {"name": chat.name}
    name = getattr(chat, "__name__", type(chat).__name__)
    return {"name": name.strip("<>")}  # as in "<lambda>"


def sender(chat: Any, environment: Environment | None) -> Send:
    """The function that sends one conversation's messages to a connected `chat`."""
    if isinstance(chat, StatefulChat):
        return chat.start(environment)
    if isinstance(chat, ChatModel):
        return partial(_send_to_model, chat)
    if isinstance(chat, System):
        return partial(_send_to_system, chat)
    return lambda messages, happened: _send_to_function(chat, environment, messages)


async def _send_to_model(model: ChatModel, messages: Messages, happened: list[Message]) -> str:
    reply = await model.reply(messages)
    if reply.finish_reason in ("length", "content_filter"):
        happened.append(Message("error", f"the reply was cut off ({reply.finish_reason})"))
    return ModelText(reply.text)


async def _send_to_system(system: System, messages: Messages, happened: list[Message]) -> Any:
    request = {
        "messages": messages,
        "message": messages[-1]["content"],
        "session_id": current_case().session_id,
    }
    # The system `http` returns only what its `answer` names, and tool calls may lie beside that.
    whole_reply = getattr(system, "last_whole_reply", lambda: None)
    try:
        reply = await call(system.run, request)
    except BaseException:
        # A stream may break off after a call.
        happened += with_calls_beside([], whole_reply(), messages[-1]["content"])
        raise
    return Excerpt(reply, whole_reply())


async def _send_to_function(
    function: Callable[..., Any], environment: Environment | None, messages: Messages
) -> Any:
    offered: dict[str, Any] = {"session_id": current_case().session_id}
    if environment is None:
        return await call(function, messages, **_asked_for(function, offered))
    offered["environment"] = environment.world
    return await environment.call(function, messages, **_asked_for(function, offered))
