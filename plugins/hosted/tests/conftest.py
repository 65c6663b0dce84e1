"""The real SDKs, shut in: made-up credentials, no metadata servers, and loopback only."""

import json
import os
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest

from oloproof import evaluate
from oloproof.evaluators import RubricJudge

PASS = '{"rationale": "ok", "pass": true}'
CLOUD_VARIABLES = ("AWS_", "BOTO", "GOOGLE_", "GEMINI_", "GCLOUD", "GCE_", "CLOUD", "ANTHROPIC_")


@pytest.fixture(autouse=True)
def shut_in(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(CLOUD_VARIABLES) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME", "CLOUDSDK_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    # google-auth reads that variable once, and another test may have imported it already.
    monkeypatch.setattr("google.auth.compute_engine._metadata._NO_GCE_CHECK", True)
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setenv("MADE_UP_KEY", "made-up-key-7Hq2Lm9Xw4Tz")

    strays = []

    def loopback_only(function, host_of):
        def guarded(*args, **options):
            if host_of(*args) != "127.0.0.1":
                strays.append(host_of(*args))
                raise OSError("tests stay on loopback")
            return function(*args, **options)

        return guarded

    connect = loopback_only(socket.socket.connect, lambda _, address: address[0])
    look_up = loopback_only(socket.getaddrinfo, lambda host, *_: host)
    monkeypatch.setattr(socket.socket, "connect", connect)
    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    yield
    assert not strays


def anthropic_reply(text=PASS, ending="stop"):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "some-model",
        "content": [
            {"type": "thinking", "thinking": '{"pass": false}', "signature": "c2ln"},
            {"type": "text", "text": text},
        ],
        "stop_reason": {"stop": "end_turn", "length": "max_tokens"}.get(ending, ending),
        "usage": {
            "input_tokens": 30,
            "cache_read_input_tokens": 60,
            "cache_creation_input_tokens": 10,
            "output_tokens": 25,
        },
    }


def bedrock_reply(text=PASS, ending="stop"):
    thinking = {"reasoningContent": {"reasoningText": {"text": '{"pass": false}'}}}
    return {
        "output": {"message": {"role": "assistant", "content": [thinking, {"text": text}]}},
        "stopReason": {"stop": "end_turn", "length": "max_tokens"}.get(ending, ending),
        "usage": {
            "inputTokens": 30,
            "cacheReadInputTokens": 60,
            "cacheWriteInputTokens": 10,
            "outputTokens": 25,
            "totalTokens": 125,
        },
        "metrics": {"latencyMs": 1},
    }


def google_reply(text=PASS, ending="stop"):
    parts = [{"text": '{"pass": false}', "thought": True}, {"text": text}]
    reason = {"stop": "STOP", "length": "MAX_TOKENS"}.get(ending, ending)
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}],
        "usageMetadata": {
            "promptTokenCount": 100,
            "cachedContentTokenCount": 60,
            "candidatesTokenCount": 5,
            "thoughtsTokenCount": 20,
            "totalTokenCount": 125,
        },
    }


@pytest.fixture
def replies():
    """For each cloud, `reply(text, ending)`: 100 tokens in, 60 of them cached, and 25 out."""
    return {
        "anthropic": anthropic_reply,
        "bedrock": bedrock_reply,
        "gemini": google_reply,
        "vertex": google_reply,
    }


@pytest.fixture
def judge():
    """`judge(model, url)` judges recorded answers on the criterion "good", with a made-up key."""

    def run(model, url, cases=1, provider=None, api_key_env="MADE_UP_KEY", **options):
        evaluator = RubricJudge(
            criterion="good",
            provider={"type": "hosted", **(provider or {})},
            model=model,
            base_url=url,
            api_key_env=api_key_env,
            rubric_text="It helps.",
            **options,
        )
        rows = [{"input": "question", "output": f"answer {number}"} for number in range(cases)]
        return evaluate(dataset=rows, evaluators=[evaluator], concurrency=1, cache=False)

    return run


@pytest.fixture
def service_account(serve, monkeypatch):
    """A made-up Google service account. Its loopback token server sends `.status` and `.reply`."""
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric import rsa

    token = {"access_token": "made-up-token-8Vb1Xw4T", "expires_in": 3600}
    account = SimpleNamespace(status=200, reply=token)
    server = serve(lambda _: (account.status, account.reply))
    private_key = rsa.generate_private_key(public_exponent=65537, key_size=2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    file = {
        "type": "service_account",
        "project_id": "made-up-project",
        "client_email": "judge@made-up-project.invalid",
        "private_key": private_key.decode(),
        "token_uri": server.url,
    }
    Path("account.json").write_text(json.dumps(file))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(Path("account.json").resolve()))
    return account
