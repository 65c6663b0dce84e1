"""The old-system system."""

from typing import TYPE_CHECKING

from oloproof.plugin import lazy_exports

__all__ = ["OldSystem"]

# Every Oloproof command imports this file, so the class is imported only when it is used.
if TYPE_CHECKING:
    from oloproof_old_system.extension import OldSystem
else:
    __getattr__ = lazy_exports(__name__, {"oloproof_old_system.extension": "OldSystem"})
