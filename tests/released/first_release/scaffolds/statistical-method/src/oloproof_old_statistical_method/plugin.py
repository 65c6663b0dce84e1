"""What this plugin registers. Every Oloproof command imports it, so keep it this light."""

from collections.abc import Iterator

from oloproof.plugin import Extension, hookimpl


@hookimpl
def oloproof_statistical_methods() -> Iterator[Extension]:
    yield Extension(
        "old_statistical_method",
        "oloproof_old_statistical_method.extension:OldStatisticalMethod",
        "The old-statistical-method statistical method",
        export="OldStatisticalMethod",
    )
