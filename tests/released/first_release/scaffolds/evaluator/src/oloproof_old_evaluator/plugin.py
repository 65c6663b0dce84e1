"""What this plugin registers. Every Oloproof command imports it, so keep it this light."""

from collections.abc import Iterator

from oloproof.plugin import Extension, hookimpl


@hookimpl
def oloproof_evaluators() -> Iterator[Extension]:
    yield Extension(
        "old_evaluator",
        "oloproof_old_evaluator.extension:OldEvaluator",
        "The old-evaluator evaluator",
        export="OldEvaluator",
    )
