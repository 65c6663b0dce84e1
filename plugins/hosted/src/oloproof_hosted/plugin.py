"""The extensions that this plugin registers."""

from collections.abc import Iterator

from oloproof.plugin import Extension, hookimpl


@hookimpl
def oloproof_judge_providers() -> Iterator[Extension]:
    yield Extension(
        "hosted",
        "oloproof_hosted.provider:Hosted",
        "Bedrock, Vertex AI, Gemini and Anthropic, with their usual credentials",
    )
