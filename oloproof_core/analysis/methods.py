"""Which statistical method bounds which metric."""

from typing import NamedTuple

from oloproof_core.contracts.options import Options, located
from oloproof_core.contracts.statistics import StatisticalMethod
from oloproof_core.errors import ConfigError
from oloproof_core.extensions import registry


class Chosen(NamedTuple):
    name: str
    method: StatisticalMethod


class Methods(Options):
    """A registered method for each kind of evidence."""

    rate: str = "clopper_pearson"
    """Pass rates of independent cases."""
    score: str = "dirichlet"
    """Scores, and rates over repeats."""
    paired: str = "dirichlet"
    """Differences between two runs."""
    clustered: str = "dirichlet"
    """Cases that share a group_id, and turns of a conversation; single or paired."""

    def choose(self, *, binary: bool, paired: bool, clustered: bool) -> Chosen:
        slot = "clustered" if clustered else "paired" if paired else "rate" if binary else "score"
        name = getattr(self, slot)
        # The core's "dirichlet" is for independent cases; its clustered form is a plugin's.
        name = "clustered_dirichlet" if (slot, name) == ("clustered", "dirichlet") else name
        why = "cases that share a group_id, and turns, are not independent"
        with located(
            why if clustered and slot not in self.model_fields_set else f"methods, {slot}"
        ):
            method: StatisticalMethod = registry.load("statistical_methods", name)()
            needs = {
                "binary" if binary else "bounded",
                "paired" if paired else "single",
                "clustered" if clustered else "independent",
            }
            if lacking := needs - set(method.handles):
                raise ConfigError(
                    f'"{name}" does not handle {" or ".join(sorted(lacking))} data. '
                    "Choose another from `oloproof plugins list`."
                )
        return Chosen(name, method)
