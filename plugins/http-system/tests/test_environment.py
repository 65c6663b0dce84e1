"""A world behind HTTP, and a chat that uses the case's fields."""

import json
import threading
from pathlib import Path

import pytest

from oloproof import ConfigError, evaluate, load_run
from oloproof.evaluators import StateMatches
from oloproof_conversation import scripted
from oloproof_http_system import HttpEnvironment, HttpSystem

CASES = [
    {"id": who, "input": {"customer_id": who, "turns": ["Cancel"]}, "expected": {"state": state}}
    for who, state in (("ann", {"ann": "cancelled"}), ("bob", {"bob": "cancelled"}))
]


@pytest.fixture
def shop(serve):
    """A shop with a world for each conversation. It cancels for anyone but Bob."""
    worlds = {}
    opened = iter(range(99))

    def respond(request):
        _, step, *id = request.path.split("/")
        if step == "open":
            id = f"w{next(opened)}"
            worlds[id] = {request.json["customer_id"]: "booked"}
            return 201, {"id": id}
        if step == "chat":
            if request.json["customer"] == "cy":
                return 500, b"fell over"
            if request.json["customer"] != "bob":
                worlds[id[0]][request.json["customer"]] = "cancelled"
            return "Done."
        if step == "state":
            return {"data": worlds[id[0]]}
        del worlds[id[0]]
        return 204, b""

    server = serve(respond)
    server.worlds = worlds
    return server


def test_an_agents_state_is_checked_with_no_python(shop, cli, monkeypatch):
    monkeypatch.setenv("SHOP", shop.url)
    crashing = {
        "id": "cy",
        "input": {"customer_id": "cy", "turns": ["Hi"]},
        "expected": {"state": {}},
    }
    Path("cases.jsonl").write_text("\n".join(map(json.dumps, [*CASES, crashing])))
    Path("oloproof.yaml").write_text("""
        dataset: cases.jsonl
        system:
          scripted:
            chat:
              http:
                url: ${SHOP}/chat/{{ environment.id }}
                body: {customer: "{{ case.customer_id }}", text: "{{ message }}"}
            environment:
              http:
                open: ${SHOP}/open
                state: {url: "${SHOP}/state/{{ environment.id }}", answer: data}
                close: {url: "${SHOP}/close/{{ environment.id }}", method: POST}
        evaluators: [state_matches]
    """)
    cli("run", "--repeats", 2)
    verdicts = {
        (case.id, case.judgments["state_matches"].value) for case in load_run("latest").cases()
    }
    assert verdicts == {("ann", True), ("bob", False), ("cy", None)}
    assert shop.worlds == {}


def play(chat, environment, cases=CASES, **options):
    system = scripted(chat, environment=environment)
    return evaluate(system=system, dataset=cases, evaluators=[StateMatches()], **options)


def test_a_world_is_closed_when_the_run_stops(shop, serve):
    chat = HttpSystem(serve(lambda _: (401, b"who?")).url)
    world = HttpEnvironment(
        open=f"{shop.url}/open",
        state=shop.url + "/state/{{ environment.id }}",
        close={"url": shop.url + "/close/{{ environment.id }}", "method": "POST"},
    )
    assert "Check the key" in play(chat, world).stop_reason
    assert shop.requests and shop.worlds == {}


def test_a_world_that_cannot_be_deleted_makes_its_case_missing(serve):
    url = serve(lambda _: {}).url  # This server does not know DELETE.
    (case,) = play(lambda _: "Done.", {"http": {"state": url, "close": url}}, CASES[:1]).cases()
    assert "the environment failed when closed: HTTP 501" in case.error


def test_two_cases_are_never_in_one_world_at_once(serve):
    server = serve(lambda _: {"ann": "cancelled"})
    world = {"http": {"open": f"{server.url}/reset", "state": f"{server.url}/state"}}
    in_turn = play(lambda _: "Done.", world, concurrency=1)
    assert [case.id for case in in_turn.failures()] == ["bob"]

    never = threading.Event()
    together = play(lambda _: str(never.wait(0.5)), world, concurrency=2)
    assert "would share one world" in together.stop_reason


def test_a_cookie_that_opening_sets_reaches_the_chat_and_the_state(serve):
    def respond(request):
        if request.path == "/login":
            return 200, b"", {"Set-Cookie": f"who={request.json['customer_id']}"}
        who = request.headers["Cookie"].removeprefix("who=")
        return {who: "cancelled"} if request.path == "/state" else f"Done, {who}."

    url = serve(respond).url
    world = HttpEnvironment(
        open={"url": f"{url}/login", "cookies": True},
        state={"url": f"{url}/state", "cookies": True},
    )
    run = play(HttpSystem(url, cookies=True), world)
    assert [case.output["answer"] for case in run.cases()] == ["Done, ann.", "Done, bob."]
    assert run.metrics["state_matches"].estimate == 1


@pytest.mark.parametrize(
    ("reply", "body", "cause"),
    [
        ((500, b"no database"), "{{ message }}", "the environment failed when asked for its state"),
        (b"ok", "{{ message }}", "no JSON object"),
        ({}, "{{ customer }}", "the input has nothing at"),
    ],
)
def test_a_state_or_a_field_that_is_not_there_makes_the_case_missing(serve, reply, body, cause):
    url = serve(lambda request: reply if request.path == "/state" else "Done.").url
    (case,) = play(
        HttpSystem(url, body=body), {"http": {"state": f"{url}/state"}}, CASES[:1]
    ).cases()
    assert cause in case.error


@pytest.mark.parametrize("in_chat", [True, False])
def test_a_case_that_cannot_fill_a_template_is_refused_before_any_request(serve, in_chat):
    server = serve(lambda request: {})
    misspelt = server.url + "/{{ case.customer }}"
    chat = HttpSystem(misspelt if in_chat else server.url)
    with pytest.raises(ConfigError, match=r"case\.customer }}, only case\.customer_id"):
        play(chat, {"http": {"state": server.url if in_chat else misspelt}})
    assert not server.requests


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "at least one"),
        ({"stat": "x"}, 'Did you mean "state"'),
        ({"state": {"url": "x", "anser": "data"}}, 'Did you mean "answer"'),
        ({"close": "${ABSENT_URL}/close"}, "close, url: .*ABSENT_URL is not set"),
    ],
)
def test_a_mistake_is_refused_before_the_run(options, message):
    with pytest.raises(ConfigError, match=message):
        play(lambda _: "Done.", {"http": options})
