"""What this plugin registers. Every Oloproof command imports it, so keep it this light."""

from collections.abc import Iterator

from oloproof.plugin import Extension, hookimpl


@hookimpl
def oloproof_systems() -> Iterator[Extension]:
    yield Extension(
        "old_system",
        "oloproof_old_system.extension:OldSystem",
        "The old-system system",
        export="OldSystem",
    )
