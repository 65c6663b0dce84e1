"""Against a real server: OLOPROOF_LIVE_URL=http://localhost:11434/v1 pytest -k live."""

import os

import pytest

from oloproof import evaluate
from oloproof.evaluators import ConversationCompleted
from oloproof_http_system import HttpSystem

pytestmark = pytest.mark.skipif(
    not os.environ.get("OLOPROOF_LIVE_URL"),
    reason="needs a real model: set OLOPROOF_LIVE_URL, and perhaps OLOPROOF_LIVE_MODEL",
)


def conversation(**fields):
    model = os.environ.get("OLOPROOF_LIVE_MODEL", "llama3.1")
    has_key = os.environ.get("OLOPROOF_LIVE_KEY")
    chat = HttpSystem(
        "${OLOPROOF_LIVE_URL}/chat/completions",
        headers={"Authorization": "Bearer ${OLOPROOF_LIVE_KEY}"} if has_key else {},
        body={"model": model, "messages": "{{ messages }}", "max_tokens": 100, **fields},
    )
    rows = [{"input": {"turns": ["What is the capital of France?", "And of Spain?"]}}]
    checks = [ConversationCompleted()]
    (case,) = evaluate(system={"scripted": {"chat": chat}}, dataset=rows, evaluators=checks).cases()
    assert case.error is None
    return case


def test_a_live_stream_gives_its_text_its_first_token_and_its_usage():
    case = conversation(stream=True, stream_options={"include_usage": True}, temperature=0)
    assert "Paris" in case.artifacts["conversation/v1"]["turns"][0]["answer"]
    measured = case.measurements
    for first, whole in zip(measured["first_token"], measured["turn_latency"], strict=True):
        assert 0 < first < whole
    assert measured["input_tokens"] > 0 and measured["output_tokens"] > 0
