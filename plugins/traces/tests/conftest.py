"""Writing OpenTelemetry's JSON."""

import pytest

from oloproof import CONVERSATION, load_dataset


class Otlp:
    """Makes export requests of one span each, and reads them. Times are in seconds."""

    def span(self, attributes, start=1, end=None, parent=None, trace=1, events=(), **more):
        """A span's id is its start, and `parent` is its parent's."""
        data = {
            "traceId": str(trace),
            "spanId": f"s{start}",
            "parentSpanId": parent and f"s{parent}",
            "name": "step",
            "startTimeUnixNano": str(round(start * 1e9)),
            "endTimeUnixNano": str(round((end or start + 1) * 1e9)),
            "attributes": self.pairs(attributes),
            "events": [
                {"name": name, "timeUnixNano": str(round(at * 1e9)), "attributes": self.pairs(said)}
                for name, at, said in events
            ],
        }
        return {"resourceSpans": [{"scopeSpans": [{"spans": [data | more]}]}]}

    def pairs(self, attributes):
        given = {key: value for key, value in attributes.items() if value is not None}
        return [{"key": key, "value": self.wrapped(value)} for key, value in given.items()]

    def wrapped(self, value):
        if isinstance(value, list):
            return {"arrayValue": {"values": [self.wrapped(item) for item in value]}}
        if isinstance(value, dict):
            return {"kvlistValue": {"values": self.pairs(value)}}
        if isinstance(value, bool):
            return {"boolValue": value}
        if isinstance(value, int):
            return {"intValue": str(value)}
        return {"doubleValue": value} if isinstance(value, float) else {"stringValue": value}

    def turns(self, *requests, **options):
        (case,) = load_dataset(requests, "otlp", **options)
        return case.artifacts[CONVERSATION]["turns"]


@pytest.fixture(scope="session")
def otlp():
    return Otlp()
