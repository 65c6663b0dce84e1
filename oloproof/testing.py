"""`assert_gate` for a team's tests, and conformance checks for a plugin's. None needs pytest."""

from oloproof_core import lazy as _lazy

# The names are listed in testing.pyi.
__all__, __getattr__ = _lazy.exports_from_stub(__name__, __file__)
