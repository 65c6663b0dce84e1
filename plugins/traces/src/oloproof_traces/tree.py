"""How a trace's spans nest."""

from collections import defaultdict
from collections.abc import Sequence

from oloproof import ConfigError
from oloproof_traces.spans import Kind, Span


class Tree:
    """The spans of a trace, with their parents. One whose parent was not exported is at the top."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._by_id = {span.id: span for span in spans}
        self._children: dict[str, list[Span]] = defaultdict(list)
        self.tops: list[Span] = []
        for span in spans:
            if span.parent in self._by_id:
                self._children[span.parent].append(span)
            else:
                self.tops.append(span)

        self.downwards = list(self.tops)
        """Every span, each after its parent."""
        self._kinds_above: dict[str, frozenset[Kind | None]] = {}
        for span in self.downwards:
            above = self._kinds_above.setdefault(span.id, frozenset())
            for child in self.children(span):
                self._kinds_above[child.id] = above | {span.kind}
                self.downwards.append(child)
            if len(self.downwards) > len(spans):
                break
        if len(self.downwards) != len(spans):
            raise ConfigError("its spans' ids repeat, or name each other as parents.")

    def parent(self, span: Span) -> Span | None:
        """The span that directly holds this one."""
        return None if span.parent is None else self._by_id.get(span.parent)

    def children(self, span: Span) -> list[Span]:
        """The spans that this one directly holds."""
        return self._children.get(span.id, [])

    def is_within(self, span: Span, kind: Kind) -> bool:
        """Whether a span of some kind holds this one, at any depth."""
        return kind in self._kinds_above[span.id]
