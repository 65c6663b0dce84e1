import gzip
import json
import pickle
import threading
import time
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from oloproof import ConfigError, evaluate
from oloproof.evaluators import Contains
from oloproof.plugin import MAX_REPLY_SIZE
from oloproof_http_system import HttpSystem

KEY = "tok-7Hq2Lm9Xw4Tz8Vb1"
NOW = {"Retry-After": "0"}


def run(system, inputs=("hello",), **options):
    rows = [{"input": input} for input in inputs]
    options.setdefault("concurrency", 1)
    check = Contains("hi", criterion="greets")
    return evaluate(system=system, dataset=rows, evaluators=[check], **options)


@pytest.fixture
def case(serve):
    """`case(reply)` is the one case of a run against a server that always sends `reply`."""
    return lambda reply, **options: run(HttpSystem(serve(lambda _: reply).url, **options)).cases()[
        0
    ]


def test_by_default_the_input_is_posted_and_the_reply_is_the_output(serve):
    server = serve(lambda request: {"answer": "hi", "got": request.json})
    input = {"question": "日本語 \ud83d", "n": [1, None]}
    (case,) = run(HttpSystem(f"{server.url}/ask"), [input]).cases()
    assert case.output == {"answer": "hi", "got": input}
    assert server.requests[0].headers["Content-Type"] == "application/json"
    assert "日本語".encode() in server.requests[0].body


def test_a_template_takes_values_with_their_types(serve):
    server = serve(lambda _: "hi")
    body = {
        "all": "{{ input }}",
        "list": ["{{tags}}", "{{ user.age }}", "{{ input.tags[1] }}", 3, None],
        "text": "{{ user.name }} is {{ user.age }}",
    }
    input = {"user": {"name": "Ana", "age": 7}, "tags": ["a", "b"]}
    run(HttpSystem(server.url, method="put", body=body), [input])
    assert server.requests[0].json == {
        "all": input,
        "list": [["a", "b"], 7, "b", 3, None],
        "text": "Ana is 7",
    }


TRICKY = st.sampled_from(
    ["{{ secret }}", "${TOKEN}", '", "admin": true', "&a=b#/../", "\\1", "%41"]
)


@settings(max_examples=2, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(TRICKY, st.text(max_size=9)).map("".join), min_size=8, max_size=8))
def test_any_text_arrives_as_typed_in_the_path_the_query_and_the_body(serve, monkeypatch, texts):
    monkeypatch.setenv("TOKEN", KEY)
    server = serve(lambda _: "hi")
    system = HttpSystem(server.url + "/{{ q }}?q={{ q }}", body={"q": "Q: {{ q }}"})
    run(system, [{"q": text, "secret": "x"} for text in texts])
    for text, request in zip(texts, server.requests, strict=True):
        url = urlsplit(request.path)
        assert (unquote(url.path), url.path.count("/")) == (f"/{text}", 1)
        assert (parse_qs(url.query), request.json) == ({"q": [text]}, {"q": f"Q: {text}"})


def test_get_sends_no_body(serve):
    server = serve(lambda _: "hi")
    run(HttpSystem(server.url + "/?q={{ input }}", method="GET"))
    assert (server.requests[0].path, server.requests[0].body) == ("/?q=hello", b"")


@pytest.mark.parametrize(
    ("input", "cause"),
    [
        ({"id": "..", "who": "a"}, "in the path of `url`"),
        ({"id": "1", "who": "a\r\nX-Admin: 1"}, "in the header X-Who"),
        ({"id": "1", "whom": "a"}, "nothing at {{ who }}. Use one of: id, whom"),
    ],
)
def test_an_input_that_does_not_fit_the_template_is_missing_and_unsent(serve, input, cause):
    server = serve(lambda _: "hi")
    system = HttpSystem(server.url + "/users/{{ id }}/chat", headers={"X-Who": "{{ who }}"})
    assert cause in run(system, [input]).cases()[0].error
    assert not server.requests


def test_cases_share_no_session_and_no_cookie(serve):
    server = serve(lambda _: (200, "hi", {"Set-Cookie": "session=1"}))
    run(HttpSystem(server.url, headers={"X-Session": "{{ session_id }}"}), ["a", "b"], repeats=2)
    assert len({request.headers["X-Session"] for request in server.requests}) == 4
    assert not any("Cookie" in request.headers for request in server.requests)


@pytest.mark.parametrize(
    ("reply", "answer", "output"),
    [
        ({"choices": [{"text": "hi"}]}, "choices.0.text", "hi"),
        ({"choices": [{"text": "hi"}]}, "$.choices[0].text", "hi"),
        ({"reply": {"n": 1}, "error": None}, "reply", {"n": 1}),
        ({"answer": "hi", "error": "no sources"}, None, {"answer": "hi", "error": "no sources"}),
        (b'\xef\xbb\xbf{"a": "hi"}', "a", "hi"),
        ({"error": {"code": "too_long"}}, "error.code", "too_long"),
        (b"plain words", None, "plain words"),
        ((200, b"42", {"Content-Type": "text/plain"}), None, "42"),
        ((200, b'{"a": "hi"}', {"Content-Type": "text/plain"}), "a", "hi"),
        ((200, b"caf\xe9", {"Content-Type": "text/plain; charset=latin-1"}), None, "café"),
    ],
)
def test_the_output_is_what_the_answer_path_names(case, reply, answer, output):
    assert case(reply, answer=answer).output == output


@pytest.mark.parametrize(
    ("reply", "answer", "cause"),
    [
        ({"text": "hi", "id": 1}, "reply", 'nothing at "reply": check `answer`. It has text, id'),
        ({"error": {"message": "index is down"}}, None, "index is down"),
        ({"error": "index is down", "reply": None}, "reply", "index is down"),
        ({"error": "index is down", "reply": "Sorry."}, "reply", "index is down"),
        ({"data": [{"error": "index is down", "text": "Sorry."}]}, "data[-1].text", "is down"),
        ((400, {"detail": "too rude"}), None, "too rude"),
        ((200, b'{"a": ', {"Content-Type": "application/json"}), None, "not valid JSON"),
        (b'{"score": NaN}', None, "NaN"),
        (b"[" * 800 + b"]" * 800, None, "nested"),
        (
            (200, gzip.compress(b" " * (MAX_REPLY_SIZE + 1)), {"Content-Encoding": "gzip"}),
            None,
            "8 MB",
        ),
    ],
    ids=range(10),
)
def test_a_reply_with_no_answer_is_missing_with_its_cause(case, reply, answer, cause):
    error = case(reply, answer=answer).error
    assert cause in error and "Traceback" not in error


HTML = {"Content-Type": "text/html; charset=utf-8"}
LOGIN = b"\n<!DOCTYPE html><html><body>hi, please sign in</body></html>"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, LOGIN, HTML), "a web page"),
        ((200, LOGIN), "a web page"),
        ((200, b'<script>location = "/hi/login"</script>', HTML), "a web page"),
        ((202, {"status": "hi, it is queued"}), "has not answered it yet (HTTP 202)"),
        ((204, b""), "no content"),
    ],
)
def test_a_login_page_or_a_receipt_is_not_the_answer(serve, reply, cause):
    stopped = run(HttpSystem(serve(lambda _: reply).url), range(30))
    assert cause in stopped.cases()[0].error and cause in stopped.stop_reason
    assert stopped.metrics["greets"].n_observed == 0


def test_html_is_the_answer_if_it_is_no_page_or_was_asked_for(case):
    assert case((200, b"<p>hi</p>", HTML)).output == "<p>hi</p>"
    assert case((200, LOGIN, HTML), headers={"Accept": "text/html"}).output == LOGIN.decode()


def test_a_server_that_says_not_to_retry_is_asked_once(serve):
    server = serve(lambda _: (503, b"fell over", {"x-should-retry": "false"}))
    assert "fell over" in run(HttpSystem(server.url)).cases()[0].error
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("status", "unasked", "asked"),
    [
        *((status, True, True) for status in (402, 408, 429, 498, 503, 529)),
        *((status, False, True) for status in (502, 504, None)),
        *((status, False, False) for status in (409, 500)),
    ],
)
def test_only_a_request_that_was_turned_away_is_sent_again_unasked(serve, status, unasked, asked):
    for retries, is_sent_again in ((None, unasked), (1, asked)):
        replies = iter([status and (status, b"", NOW), "hi"])
        server = serve(lambda _, replies=replies: next(replies))
        (case,) = run(HttpSystem(server.url, retries=retries)).cases()
        assert (case.error is None, len(server.requests)) == (is_sent_again, 1 + is_sent_again)


def test_a_server_that_loses_every_reply_stops_the_run(serve):
    server = serve(lambda _: None)
    assert "10 replies in a row were lost" in run(HttpSystem(server.url), range(30)).stop_reason
    assert len(server.requests) == 10


def test_retries_are_not_multiplied_by_the_runs_own(serve):
    server = serve(lambda _: (503, {"message": "fell over"}, NOW))
    assert "fell over" in run(HttpSystem(server.url, retries=1), retries=3).cases()[0].error
    assert len(server.requests) == 2


def test_a_server_that_hangs_times_out(serve):
    over = threading.Event()
    server = serve(lambda _: over.wait(60) and None)
    (case,) = run(HttpSystem(server.url, timeout=0.2)).cases()
    over.set()
    assert "timeout" in case.error


def test_concurrent_cases_share_the_rate_limit(serve):
    started = time.monotonic()
    server = serve(lambda _: time.monotonic() - started)
    cases = run(HttpSystem(server.url, requests_per_minute=300), "abcd", concurrency=4).cases()
    assert max(case.output for case in cases) >= 0.59


@pytest.mark.parametrize(
    ("reply", "calls", "cause"),
    [
        ((401, b"who?"), 1, "Check the key"),
        ((405, b""), 1, "Check `method`"),
        ((404, b""), 5, "Check `url`"),
        ((308, b"", {"Location": "/chat/"}), 1, "redirects to /chat/"),
        ((429, b"", {"Retry-After": "3600"}), 1, "3600"),
        ((200, b"data: hi\n\n", {"Content-Type": "text/event-stream"}), 1, "streams its reply"),
    ],
)
def test_a_lasting_failure_stops_the_run_early(serve, reply, calls, cause):
    server = serve(lambda _: reply)
    stopped = run(HttpSystem(server.url), range(30))
    assert (stopped.exit_code, len(server.requests)) == (5, calls)
    assert cause in stopped.stop_reason


def test_a_firewall_that_blocks_some_cases_loses_only_those(serve):
    server = serve(lambda request: (403, b"blocked") if request.json else "hi")
    finished = run(HttpSystem(server.url), range(10))
    assert (finished.stop_reason, finished.metrics["greets"].n_missing) == (None, 9)


@pytest.mark.parametrize(
    "options",
    [
        {"headers": {"Authorization": "Bearer ${TOKEN}"}},
        {"headers": {"X-Caller": "${TOKEN}"}},
        {"headers": {"Authorization": f"Bearer {KEY}"}},
        {"url": "${BASE}/bot${TOKEN}/chat"},
    ],
)
def test_a_key_is_sent_and_never_kept_even_if_echoed(
    serve, monkeypatch, capfd, caplog, options, on_disk
):
    def respond(request):
        echo = f"{request.path} {request.headers}"
        return [200, 400, 401][request.json], {"message": echo, echo: server.url}

    server = serve(respond)
    caplog.set_level("INFO")
    monkeypatch.setenv("TOKEN", f"{KEY}\n")
    monkeypatch.setenv("BASE", server.url)
    system = HttpSystem(**{"url": "${BASE}"} | options)
    stopped = run(system, range(3))
    assert KEY in f"{server.requests[0].path} {server.requests[0].headers}"
    assert server.url in stopped.cases()[0].output.values()
    kept = "".join([on_disk().decode("latin-1"), *capfd.readouterr(), caplog.text, repr(system)])
    assert "[hidden]" in kept and KEY not in kept
    assert [doubt.kind for doubt in stopped.doubts] == ["key_in_answer"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"url": f"localhost:8000/?key={KEY}"}, "url: expected a URL"),
        ({"url": "http://{{ host }}/chat"}, "must not choose the host"),
        ({"url": "${ABSENT_URL}/chat"}, "ABSENT_URL is not set"),
        ({"headers": {"X-Key": "${ABSENT_KEY}"}}, "X-Key: .*ABSENT_KEY is not set"),
        ({"headers": {"X-Key": f"${{{KEY}}}"}}, "never the key itself"),
        ({"headers": {"Authorization": "Bearer $TOKEN"}}, r"as \$\{NAME\}"),
        ({"headers": {"X-Key": f"{KEY}\nmore"}}, "line break"),
        ({"headers": {f"Authorization: {KEY}": ""}}, "one word"),
        ({"body": '{"q": "{{ q }}"}'}, "not JSON inside a string"),
        ({"body": {"q": "{q}"}}, "the same request"),
        ({"method": "GET"}, "the same request"),
        ({"method": "GET", "body": "{{ q }}"}, "GET sends no body"),
        ({"header": {}}, 'Did you mean "headers"'),
    ],
)
def test_bad_options_are_refused_before_the_run_without_the_key(serve, options, message):
    server = serve(lambda _: "hi")
    with pytest.raises(ConfigError, match=message) as refused:
        run({"http": {"url": server.url} | options})
    assert KEY not in str(refused.value)
    assert not server.requests


def test_a_used_system_pickles_without_its_key(serve, monkeypatch):
    monkeypatch.setenv("TOKEN", KEY)
    server = serve(lambda _: "hi")
    system = HttpSystem(server.url, headers={"X-Key": "${TOKEN}"}, body=["{{ input }}"]).prepare()
    run(system)
    pickled = pickle.dumps(system)
    assert KEY.encode() not in pickled
    assert run(pickle.loads(pickled)).cases()[0].output == "hi"
    assert server.requests[1].headers["X-Key"] == KEY


def test_it_is_the_chat_of_a_scripted_conversation_from_yaml(serve, cli):
    server = serve(lambda _: {"choices": [{"message": {"role": "assistant", "content": "Yes."}}]})
    Path("cases.jsonl").write_text(json.dumps({"id": "c", "input": {"turns": ["One?", "Two?"]}}))
    Path("oloproof.yaml").write_text(f"""
        version: 1
        dataset: cases.jsonl
        system:
          scripted:
            chat:
              http:
                url: {server.url}
                body: {{messages: "{{{{ messages }}}}", user: "{{{{ session_id }}}}"}}
                answer: choices.0.message
        evaluators: [{{type: conversation_completed}}]
    """)
    assert cli("run", "--json").json()["metrics"]["conversation_completed"]["estimate"] == 1
    first, second = (request.json for request in server.requests)
    assert [message["content"] for message in second["messages"]] == ["One?", "Yes.", "Two?"]
    assert first["user"] == second["user"]
