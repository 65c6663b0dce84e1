"""Models on Bedrock, Vertex AI, the Gemini API and Anthropic's API."""

from typing import TYPE_CHECKING

from oloproof.plugin import lazy_exports

__all__ = ["Hosted"]

if TYPE_CHECKING:
    from oloproof_hosted.provider import Hosted
else:
    __getattr__ = lazy_exports(__name__, {f"{__name__}.provider": "Hosted"})
