"""A log that has lost a part of some conversation lets no rule pass."""

import json
from pathlib import Path

import pytest

from oloproof import Comparison, evaluate, load_dataset
from oloproof.evaluators import ToolsCalled

AT_MOST_ONE = {"rules": [{"id": "few", "metric": "tools_called", "max_failures": 1}]}


def mlflow_trace(otlp, session, time, tool):
    answer = {"answer": "r", "tool_calls": [{"name": tool}]}
    attributes = {"mlflow.spanInputs": '"q"', "mlflow.spanOutputs": json.dumps(answer)}
    info = {"trace_id": f"tr-{time}", "trace_metadata": {"mlflow.trace.session": session}}
    span = {"start_time_unix_nano": time, "attributes": attributes}
    return {"info": info, "data": {"spans": [span]}}


def otlp_request(otlp, session, time, tool, **more):
    answer = json.dumps({"answer": "r", "tool_calls": [{"name": tool}]})
    attributes = {"session.id": session, "input.value": "q", "output.value": answer}
    request = otlp.span(attributes, start=time, trace=time)
    request["resourceSpans"][0]["scopeSpans"][0]["spans"][0].update(more)
    return request


def table_row(otlp, session, time, tool):
    return {"session": session, "user": "q", "bot": "r", "tool_calls": [{"name": tool}]}


ROWS = {"mlflow": mlflow_trace, "otlp": otlp_request, "turns": table_row}


def judged(lines, format, **options):
    Path("log.jsonl").write_text("\n".join(lines))
    dataset = load_dataset("log.jsonl", format, skip_malformed=True, **options)
    return evaluate(dataset=dataset, evaluators=[ToolsCalled(forbidden="wipe")], policy=AT_MOST_ONE)


def log(otlp, format, *calls):
    lines = []
    for time, (session, tool) in enumerate(calls, 1):
        lines.append(json.dumps(ROWS[format](otlp, session, time, tool)))
    return lines


def outcome(result):
    (decision,) = result.gate.decisions
    return decision.state, decision.reasons


DOUBTED = ("INSUFFICIENT_EVIDENCE", ("log_incomplete",))


@pytest.mark.parametrize("format", ROWS)
def test_a_line_that_names_no_conversation_lets_a_rule_fail_and_never_pass(otlp, format):
    *whole, last = log(otlp, format, ("a", "find"), ("b", "find"), ("a", "wipe"))
    assert outcome(judged(whole, format))[0] == "PASS"
    run = judged([*whole, last[:-20]], format)
    assert outcome(run) == DOUBTED
    assert "skipped rows of no known conversation, so no rule can pass: 1" in run.suite.notes
    failing = log(otlp, format, ("a", "wipe"), ("b", "wipe"))
    assert outcome(judged([*failing, "{"], format))[0] == "FAIL"


@pytest.mark.parametrize("format", ROWS)
@pytest.mark.parametrize("damaged_side", [0, 1])
def test_nor_does_a_comparison_pass_with_such_a_line_on_either_side(otlp, format, damaged_side):
    sides = [log(otlp, format, ("a", "find"), ("b", "find")) for _ in range(2)]
    sides[damaged_side].append('{"cut')
    rule = {"id": "same", "metric": "tools_called", "max_regressions": 1}
    runs = [judged(lines, format) for lines in sides]
    assert outcome(Comparison(*runs, policy={"rules": [rule]})) == DOUBTED


@pytest.mark.parametrize(
    "damage",
    [{"attributes": [{"value": {}}]}, {"spanId": None}, {"droppedAttributesCount": 3}],
)
def test_a_span_that_may_have_lost_its_session_or_a_call_lets_no_rule_pass(otlp, damage):
    damaged = json.dumps(otlp_request(otlp, "a", 9, "find", **damage))
    assert outcome(judged([*log(otlp, "otlp", ("a", "find")), damaged], "otlp")) == DOUBTED


def test_a_bad_span_of_a_known_session_costs_only_that_conversation(otlp):
    damaged = json.dumps(otlp_request(otlp, "a", 9, "wipe", startTimeUnixNano="soon"))
    run = judged([*log(otlp, "otlp", ("a", "find"), ("b", "find")), damaged], "otlp")
    assert run.metrics["tools_called"].n_missing == 1
    assert outcome(run)[0] == "PASS"
