"""For plugins that speak HTTP. It needs the extra `oloproof-core[http]`."""

from oloproof_core import lazy as _lazy

# The names are listed in http.pyi.
__all__, __getattr__ = _lazy.exports_from_stub(__name__, __file__)
