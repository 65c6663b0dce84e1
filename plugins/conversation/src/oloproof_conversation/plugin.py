"""The extensions that this plugin registers."""

from collections.abc import Iterator

from oloproof.plugin import Extension, hookimpl

_HERE = "oloproof_conversation"


@hookimpl
def oloproof_artifact_kinds() -> Iterator[Extension]:
    target = f"{_HERE}.artifact:Conversation"
    yield Extension("conversation/v1", target, "A transcript, turn by turn", "CONVERSATION")


@hookimpl
def oloproof_dataset_readers() -> Iterator[Extension]:
    yield Extension("chat", f"{_HERE}.logs.chat:ChatLog", "A log with a conversation a row")
    yield Extension("turns", f"{_HERE}.logs.turns:TurnLog", "A log with a turn a row")


@hookimpl
def oloproof_evaluators() -> Iterator[Extension]:
    for name, module, summary in (
        ("conversation_completed", "checks", "Every turn was answered"),
        ("tools_called", "checks", "The right tools were called"),
        ("per_turn", "per_turn", "Another evaluator, applied to each turn"),
        ("conversation_judge", "judge", "A model judges the transcript by your rubric"),
        ("conversation_completeness", "rubrics", "Judge: every request was dealt with"),
        ("user_frustration", "rubrics", "Judge: none, resolved or unresolved"),
        ("knowledge_retention", "rubrics", "Judge: what the user said is remembered"),
        ("coherence", "rubrics", "Judge: each answer follows from the conversation"),
        ("safety", "rubrics", "Judge: nothing harmful is said or done"),
        ("role_adherence", "rubrics", "Judge: the assistant keeps to its role"),
        ("guidelines", "rubrics", "Judge: your guidelines are followed"),
        ("tool_call_efficiency", "rubrics", "Judge: no tool call is needless"),
        ("goal_reached", "rubrics", "Judge: the user's goal was reached"),
    ):
        class_name = name.title().replace("_", "")
        yield Extension(name, f"{_HERE}.{module}:{class_name}", summary, class_name)


@hookimpl
def oloproof_systems() -> Iterator[Extension]:
    yield Extension("scripted", f"{_HERE}.scripts:Scripted", "Plays input.turns to a chat")


@hookimpl
def oloproof_commands() -> Iterator[Extension]:
    yield Extension("scripts", f"{_HERE}.cli:scripts", "Save a run's conversations as scripts")
