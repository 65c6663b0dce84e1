"""Noticing that a mean has dropped below a bar, with few false alarms.

This is a mixture of Shiryaev-Roberts e-detectors (Shin, Ramdas and Rinaldo, "E-detectors: a
nonparametric framework for sequential change detection"). A bettor starts at each conversation, and
bets that values fall short of the bar. While they do not, the bettors' wealth is expected to grow
by at most 1 a conversation, so it takes `patience` conversations on average to reach `patience`.
"""

from dataclasses import dataclass, field
from typing import Any

STAKES = tuple(0.5**power for power in range(1, 8))
"""A large stake notices a large drop soon, and a small one notices a small drop at all."""


@dataclass
class Stretch:
    """The latest conversations, from the one at which it would have been best to start betting."""

    began: Any = None
    gain: float = 0.0
    n_seen: int = 0
    total: float = 0.0


@dataclass
class Detector:
    """For values of at most 1, of which higher is better."""

    bar: float
    patience: float
    wealth: list[float] = field(default_factory=lambda: [0.0] * len(STAKES))
    stretches: list[Stretch] = field(default_factory=lambda: [Stretch() for _ in STAKES])

    def add(self, value: float | None, when: Any = None) -> Stretch | None:
        """Take the next value. If the alarm rings, give the stretch that is to blame."""
        if self.bar >= 1:  # One shortfall disproves such a bar.
            return None if value is None or value >= 1 else Stretch(when, n_seen=1, total=value)
        # A missing value counts as good, so that it can cause no false alarm.
        shortfall = (self.bar - (1 if value is None else value)) / (1 - self.bar)
        for number, stake in enumerate(STAKES):
            factor = 1 + stake * shortfall
            self.wealth[number] = (self.wealth[number] + 1) * factor
            stretch = self.stretches[number]
            if stretch.gain <= 1:
                stretch = self.stretches[number] = Stretch(when, gain=1.0)
            stretch.gain *= factor
            if value is not None:
                stretch.n_seen += 1
                stretch.total += value
        if shortfall <= 0 or sum(self.wealth) < self.patience * len(STAKES):
            return None
        worst = max(self.stretches, key=lambda stretch: stretch.gain)
        self.wealth = [0.0] * len(STAKES)
        self.stretches = [Stretch() for _ in STAKES]
        return worst
