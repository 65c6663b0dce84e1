import pytest

from oloproof import CaseError, ConfigError, FatalError, TransientError
from oloproof.plugin import ModelReply
from oloproof.testing import check_judge_provider
from oloproof_anthropic import Anthropic

THINKING = {"type": "thinking", "thinking": "Perhaps not.", "signature": "c2ln"}
REDACTED = {"type": "redacted_thinking", "data": "c2VjcmV0"}


def message(stop_reason, *blocks, **usage):
    return {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks],
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 12, "output_tokens": 5, **usage},
    }


def reply(text, finish_reason):
    return message({"stop": "end_turn", "length": "max_tokens"}[finish_reason], text)


def read(text, finish_reason, cached=0):
    return ModelReply(text, finish_reason, 12 + cached, output_tokens=5, cached_tokens=cached)


def error(type, words, **more):
    return {"type": "error", "error": {"type": type, "message": words, **more}}


def invalid(words):
    return error("invalid_request_error", words)


def test_the_request_has_the_form_that_the_api_documents():
    request = check_judge_provider("anthropic", reply)  # sets `base_url` to a loopback server
    assert request.path == "/messages"
    assert request.headers["x-api-key"]
    assert request.headers["anthropic-version"] == "2023-06-01"
    assert isinstance(request.json["system"], str)
    assert [message["role"] for message in request.json["messages"]] == ["user"]
    assert request.json["max_tokens"] == 8192
    assert request.json["output_config"]["format"]["type"] == "json_schema"


def test_replies_are_read_without_their_thinking():
    cached = {"cache_read_input_tokens": 100, "cache_creation_input_tokens": None}
    cases = [
        (200, message("end_turn", THINKING, REDACTED, "Y", "es"), read("Yes", "stop")),
        (200, message("end_turn", "Yes", **cached), read("Yes", "stop", cached=100)),
        (200, message("stop_sequence", "Yes"), read("Yes", "stop")),
        (200, message("max_tokens", THINKING), read("", "length")),
        (200, message("model_context_window_exceeded", "Y"), read("Y", "length")),
        (200, message("refusal"), read("", "refusal")),
        (200, message("pause_turn", "Searching."), CaseError),
    ]
    check_judge_provider("anthropic", reply, cases)


def test_errors_are_sorted_by_whether_waiting_or_another_case_could_help():
    spent = {"error_code": "enforced_spend_limit_reached"}
    cases = [
        (529, error("overloaded_error", "Overloaded"), TransientError),
        (504, error("timeout_error", "Timed out"), TransientError),
        (429, error("rate_limit_error", "Too many requests"), TransientError),
        (400, invalid("prompt is too long: 200001 tokens > 200000 maximum"), CaseError),
        (400, invalid("input length and `max_tokens` exceed context limit"), CaseError),
        (400, invalid("Output blocked by content filtering policy"), CaseError),
        (413, error("request_too_large", "Too many bytes"), CaseError),
        (429, error("rate_limit_error", "Monthly cap", details=spent), FatalError),
        (400, invalid("Your credit balance is too low"), FatalError),
        (400, invalid("You have reached your specified API usage limits"), FatalError),
        (402, error("billing_error", "Check your payment details"), FatalError),
        (403, error("permission_error", "Not allowed"), FatalError),
        (404, error("not_found_error", "model: nonesuch"), FatalError),
        (400, invalid("`temperature` is deprecated for this model."), FatalError),  # said twice
    ]
    check_judge_provider("anthropic", reply, cases)


def test_a_missing_key_is_refused_before_the_run(monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    with pytest.raises(ConfigError, match="ANTHROPIC_API_KEY"):
        Anthropic(base_url="http://127.0.0.1").prepare()
