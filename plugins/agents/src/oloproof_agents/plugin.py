"""The extensions that this plugin registers."""

from collections.abc import Iterator

from oloproof.plugin import Extension, hookimpl


@hookimpl
def oloproof_artifact_kinds() -> Iterator[Extension]:
    yield Extension("state/v1", "oloproof_agents.state:State", "How an environment was left")


@hookimpl
def oloproof_evaluators() -> Iterator[Extension]:
    for name, target, summary in (
        ("tool_calls_match", "tool_calls:ToolCallsMatch", "The right calls, with their arguments"),
        ("state_matches", "state:StateMatches", "The environment was left as expected"),
        ("retrieval_recall", "retrieval:RetrievalRecall", "The right passages were retrieved"),
        ("grounded", "judges:Grounded", "Judge: every claim of fact has a source"),
        ("task_success", "judges:TaskSuccess", "Judge: each request was handled correctly"),
    ):
        class_name = target.partition(":")[2]
        yield Extension(name, f"oloproof_agents.{target}", summary, class_name)
