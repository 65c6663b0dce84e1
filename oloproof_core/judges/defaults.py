"""Laying a model's own options over defaults."""

from collections.abc import Mapping
from typing import Any

from oloproof_core.contracts.provider import Provider
from oloproof_core.extensions import registry
from oloproof_core.extensions.building import unpack

SERVER_KEYS = ("base_url", "api_key_env")


def with_defaults(own: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """A server is inherited only by the provider it was named for, and a key only by its server."""
    own, shared = _spelt_out(own), _spelt_out(defaults)
    mine, theirs = own.get("provider"), shared.get("provider")
    if mine is not None:
        if isinstance(theirs, Provider):
            shared |= {k: getattr(theirs, k) for k in theirs.model_fields_set & {*SERVER_KEYS}}
        name = theirs["type"] if isinstance(theirs, dict) else getattr(theirs, "name", theirs)
        same = isinstance(mine, dict) and name in (None, mine["type"])
        takes = registry.load("judge_providers", mine["type"]).model_fields if same else ()
        shared = {k: v for k, v in shared.items() if k in takes or k not in SERVER_KEYS}
        if same and len(mine) == 1 and isinstance(theirs, dict):
            del own["provider"]  # Only to repeat its name changes none of its options.
    if (shared | own).get("base_url") != shared.get("base_url"):
        shared.pop("api_key_env", None)
    return shared | own


def _spelt_out(model: Mapping[str, Any]) -> dict[str, Any]:
    """With a named provider as {type: NAME, ...}, and its server and key moved out beside it."""
    if model.get("provider") is None or isinstance(model["provider"], Provider):
        return dict(model)
    name, bare, options = unpack("judge_providers", Provider, model["provider"])
    if bare:
        options[registry.load("judge_providers", name).shorthand] = bare[0]
    server = {key: options.pop(key) for key in SERVER_KEYS if key in options}
    beside = {k: v for k, v in model.items() if v is not None or k not in SERVER_KEYS}
    return server | beside | {"provider": options | {"type": name}}
