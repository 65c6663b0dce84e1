"""What this plugin registers. Every Oloproof command imports it, so keep it this light."""

from collections.abc import Iterator

from oloproof.plugin import Extension, hookimpl


@hookimpl
def oloproof_artifact_kinds() -> Iterator[Extension]:
    yield Extension(
        "old_artifact_kind/v1",
        "oloproof_old_artifact_kind.extension:OldArtifactKind",
        "The old-artifact-kind artifact kind",
        export="OLD_ARTIFACT_KIND_V1",
    )
