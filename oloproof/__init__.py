"""Oloproof: may this version of our conversational AI ship?"""

from oloproof_core import lazy as _lazy
from oloproof_core.extensions import registry as _registry

# The names are listed in __init__.pyi.
__all__, __getattr__ = _lazy.exports_from_stub(__name__, __file__, _registry.exported_name)
