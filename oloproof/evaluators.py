"""Evaluators: the core's own, and every one that an installed plugin exports."""

from oloproof_core import lazy as _lazy
from oloproof_core.extensions import registry as _registry

# The names are listed in evaluators.pyi.
__all__, __getattr__ = _lazy.exports_from_stub(__name__, __file__, _registry.exported_evaluator)
