"""What a reporter is, and what runs and comparisons share in showing themselves."""

from abc import ABC, abstractmethod
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oloproof_core.contracts.options import Options
from oloproof_core.contracts.statistics import Metric
from oloproof_core.errors import MissingPluginError
from oloproof_core.extensions.building import build
from oloproof_core.gate.decisions import Gate
from oloproof_core.inputs.text import create_text

if TYPE_CHECKING:
    from oloproof_core.api.comparison import Comparison
    from oloproof_core.api.run import Run


class Reporter(Options):
    """Turns a result into a document. Its fields are further arguments of `report`."""

    include_text: bool = True
    """False leaves out all that users, systems and judges wrote, so that it can be shared."""

    @abstractmethod
    def render(self, result: "Run | Comparison") -> str: ...


class Result(ABC):
    @property
    @abstractmethod
    def gate(self) -> Gate | None: ...

    @property
    @abstractmethod
    def _metrics(self) -> dict[str, Metric]: ...

    def report(self, format: str = "html", out: str | Path | None = None, **options: Any) -> str:
        """The report's text, which is also written to `out` if that is given."""
        reporter = build("reporters", Reporter, {**options, "type": format})
        text = reporter.render(self)  # type: ignore[arg-type]  # Only those two descend from this.
        if out is not None:
            with create_text(Path(out)) as file:
                file.write(text)
        return text

    def metric_rows(self) -> list[dict[str, Any]]:
        """A flat row for each metric, as for `pandas.DataFrame`."""
        return [asdict(metric) for metric in self._metrics.values()]

    def _repr_html_(self) -> str | None:
        try:
            return self.report("notebook")
        except MissingPluginError:  # The notebook then shows the repr.
            return None

    def _summary(self, title: str, signed: bool) -> str:
        lines = [f"{name}: {format_interval(m, signed)}" for name, m in self._metrics.items()]
        return "\n  ".join([title, *lines, *(str(self.gate).split("\n") if self.gate else [])])


def format_interval(metric: Metric, signed: bool = False) -> str:
    """Such as "0.900 [0.763, 0.972]"; with `signed`, as for a difference, "+0.600 [...]"."""
    spec = "+z.3f" if signed else "z.3f"
    estimate = "no estimate" if metric.estimate is None else format(metric.estimate, spec)
    return f"{estimate} [{metric.lower:{spec}}, {metric.upper:{spec}}]"
