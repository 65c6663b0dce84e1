"""The artifact kind: a pydantic model of what a system records beside its output."""

from pydantic import Field

from oloproof.plugin import ArtifactKind, Block

# Stored runs keep this name. If the fields change so that old payloads no longer fit, add a v2.
OLD_ARTIFACT_KIND_V1 = "old_artifact_kind/v1"


class OldArtifactKind(ArtifactKind):
    """The pages that an answer drew on."""

    pages: list[str] = Field(max_length=100)
    """Their titles, the most relevant first."""

    def render(self) -> list[Block]:
        return [Block(f"page {rank}", title) for rank, title in enumerate(self.pages, 1)]
