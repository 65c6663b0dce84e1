"""Each cloud's usual credentials, all made up, and what is refused before the first case."""

import pickle
import sys
from pathlib import Path

import pytest

from oloproof import ConfigError
from oloproof.evaluators import RubricJudge
from oloproof_hosted import Hosted

SECRET = "made-up-secret-9Xw4Tz8Vb1"


@pytest.mark.parametrize(
    ("cloud", "variable", "address", "header"),
    [
        ("anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "authorization"),
        ("gemini", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "x-goog-api-key"),
        ("gemini", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", "x-goog-api-key"),
        ("bedrock", "AWS_BEARER_TOKEN_BEDROCK", "AWS_ENDPOINT_URL", "authorization"),
    ],
)
def test_the_usual_key_is_sent_and_never_kept(
    cloud, variable, address, header, replies, serve, judge, monkeypatch, on_disk
):
    server = serve(lambda _: replies[cloud](f'{{"rationale": "I saw {SECRET}", "pass": true}}'))
    monkeypatch.setenv(variable, f"{SECRET}\n")
    monkeypatch.setenv(address, server.url)
    assert judge(f"{cloud}:some-model", None, api_key_env=None).metrics["good"].estimate == 1
    assert server.requests[0].headers[header].endswith(SECRET)
    assert b"I saw [hidden]" in on_disk() and SECRET.encode() not in on_disk()


def test_bedrock_signs_with_a_profile_and_hides_its_token(serve, judge, monkeypatch, on_disk):
    monkeypatch.delenv("AWS_REGION")
    Path("aws_config_file").write_text(
        "[profile judges]\nregion = ap-south-1\naws_access_key_id = MADEUPID\n"
        f"aws_secret_access_key = made-up\naws_session_token = {SECRET}\n"
    )
    server = serve(lambda sent: (403, {"message": f"I got {sent.headers['X-Amz-Security-Token']}"}))
    run = judge("bedrock:some-model", server.url, provider={"profile": "judges"}, api_key_env=None)
    signature = server.requests[0].headers["Authorization"]
    assert signature.startswith("AWS4-HMAC-SHA256 Credential=MADEUPID/")
    assert "/ap-south-1/bedrock/aws4_request" in signature
    assert "I got [hidden]" in run.stop_reason and SECRET.encode() not in on_disk()


def test_what_bedrock_receives_is_what_was_signed(replies, serve, judge, monkeypatch):
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "MADEUPID")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    server = serve(lambda _: replies["bedrock"]())
    arn = "arn:aws:bedrock:eu-west-1:000000000000:application-inference-profile/made-up"
    assert judge(f"bedrock:{arn}", server.url, api_key_env=None).metrics["good"].estimate == 1

    (got,) = server.requests
    _, names, signature = got.headers["Authorization"].split(", ")
    signed = {name: got.headers[name] for name in names.partition("=")[2].split(";")}
    again = AWSRequest("POST", server.url + got.path, headers=signed, data=got.body)
    again.context["timestamp"] = got.headers["X-Amz-Date"]
    signer = SigV4Auth(Credentials("MADEUPID", SECRET), "bedrock", "eu-west-1")
    to_sign = signer.string_to_sign(again, signer.canonical_request(again))
    assert signature == f"Signature={signer.signature(to_sign, again)}"


VERTEX = pytest.mark.parametrize(
    ("model", "kind", "route"),
    [
        ("gemini-3.8-flash", "gemini", "google/models/gemini-3.8-flash:generateContent"),
        ("claude-haiku-4-5", "anthropic", "anthropic/models/claude-haiku-4-5:rawPredict"),
    ],
)


@VERTEX
def test_vertex_uses_default_credentials(
    model, kind, route, service_account, replies, serve, judge
):
    server = serve(lambda _: replies[kind]())
    run = judge(f"vertex:{model}", server.url, provider={"region": "us-east5"}, api_key_env=None)
    assert run.metrics["good"].estimate == 1
    (request,) = server.requests
    assert f"/projects/made-up-project/locations/us-east5/publishers/{route}" in request.path
    assert b'"temperature"' in request.body
    assert request.headers["Authorization"] == f"Bearer {service_account.reply['access_token']}"


@VERTEX
def test_expired_google_credentials_stop_the_run(model, kind, route, service_account, serve, judge):
    service_account.status, service_account.reply = 400, {"error": "invalid_grant"}
    server = serve(lambda _: None)
    run = judge(f"vertex:{model}", server.url, cases=3, api_key_env=None)
    assert "gcloud auth application-default login" in run.stop_reason
    assert not server.requests


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("claude-haiku-4-5", {}, "names no cloud.*bedrock, vertex, gemini, anthropic"),
        ("bedrok:some-model", {}, "names no cloud"),
        ("anthropic:m", {"api_key_env": None}, "ANTHROPIC_API_KEY is not sent to a `base_url`"),
        ("gemini:m", {"api_key_env": "ABSENT_KEY"}, "ABSENT_KEY is not set"),
        ("gemini:m", {"api_key_env": SECRET}, "never the key itself"),
        ("bedrock:m", {"api_key_env": None}, "no AWS credentials"),
        ("bedrock:m", {"provider": {"profile": "absent"}}, r"profile \(absent\)"),
        ("vertex:m", {"api_key_env": None}, "no usable Google Cloud credentials"),
        ("vertex:claude-x", {}, "takes no key"),
        ("vertex:m", {"provider": {"region": "us-east5"}}, "Leave out region"),
        ("gemini:m", {"settings": {"topp": 1}}, 'Did you mean "top_p"'),
        ("anthropic:m", {"settings": {"max_retries": 3}}, "give the provider `retries`"),
    ],
)
def test_bad_options_are_refused_before_the_run(model, options, message, serve, judge, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", SECRET)
    server = serve(lambda _: None)
    with pytest.raises(ConfigError, match=message) as refused:
        judge(model, server.url, **options)
    assert SECRET not in str(refused.value)
    assert not server.requests


@pytest.mark.parametrize(
    ("model", "message"),
    [("gemini:m", "Set GOOGLE_API_KEY or GEMINI_API_KEY"), ("bedrock:m", "no AWS region")],
)
def test_an_empty_environment_is_told_what_to_set(model, message, monkeypatch):
    monkeypatch.delenv("AWS_REGION")
    with pytest.raises(ConfigError, match=message):
        RubricJudge(rubric_text="It helps.", provider="hosted", model=model).prepare({})


def test_a_missing_sdk_names_its_extra(serve, judge, monkeypatch):
    monkeypatch.delitem(sys.modules, "oloproof_hosted.clouds.bedrock", raising=False)
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(ConfigError, match=r"\./plugins/hosted\[bedrock\]"):
        judge("bedrock:m", serve(lambda _: None).url)


def test_a_provider_holds_no_key_and_places_share_no_cache(monkeypatch):
    monkeypatch.setenv("MADE_UP_KEY", SECRET)
    provider = Hosted("bedrock", region="eu-west-1", api_key_env="MADE_UP_KEY").prepare()
    assert SECRET.encode() not in pickle.dumps(provider)
    assert provider.endpoint != Hosted("bedrock", region="us-east-1").endpoint
