import asyncio
import contextvars
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from oloproof import ConfigError, TransientError, current_case, evaluate
from oloproof.evaluators import ConversationCompleted, StateMatches
from oloproof_conversation import scripted
from oloproof_fake_provider import FakeProvider
from oloproof_simulator import simulated

CASE = {"input": {"turns": ["a", "b"], "goal": "Talk"}, "expected": {"state": ["a", "b"]}}


class Notes:
    """A world in SQLite, which refuses to be used from any thread but its own."""

    def __init__(self, db):
        self.db = db
        db.execute("CREATE TABLE notes (text)")

    def state(self):
        return [text for (text,) in self.db.execute("SELECT text FROM notes")]


def take_note(messages, environment):
    environment.db.execute("INSERT INTO notes VALUES (?)", [messages[-1]["content"]])
    return "Noted."


async def take_note_later(messages, environment):
    return take_note(messages, environment)


class Worlds:
    """Both kinds of environment, with a record of how often they were opened and closed."""

    def __init__(self):
        self.events = []

    @contextmanager
    def sync(self, input):
        self.events.append("opened")
        with closing(sqlite3.connect(":memory:")) as db:
            yield Notes(db)
        self.events.append("closed")

    @asynccontextmanager
    async def not_sync(self, input):
        self.events.append("opened")
        task = asyncio.current_task()
        with closing(sqlite3.connect(":memory:")) as db:
            notes = Notes(db)

            async def state():
                return notes.state()

            yield SimpleNamespace(db=db, state=state)
            await asyncio.sleep(0.3)  # longer than a cancelled call is given
        assert asyncio.current_task() is task  # as anyio's clients require
        self.events.append("closed")


def run(chat, environment, case=CASE, check=None, **options):
    system = scripted(chat, environment=environment)
    return evaluate(system=system, dataset=[case], evaluators=[check or StateMatches()], **options)


@pytest.mark.parametrize(("kind", "chat"), [("sync", take_note), ("not_sync", take_note_later)])
def test_each_repeat_gets_a_fresh_world_whose_state_is_recorded(kind, chat):
    worlds = Worlds()
    cases = run(chat, getattr(worlds, kind), repeats=3).cases()
    assert [case.artifacts["state/v1"] for case in cases] == [["a", "b"]] * 3
    assert all(case.judgments["state_matches"].passed for case in cases)
    assert sorted(worlds.events) == ["closed"] * 3 + ["opened"] * 3


def test_a_retry_starts_in_a_fresh_world():
    worlds = Worlds()

    def flaky(messages, environment):
        take_note(messages, environment)
        if worlds.events == ["opened"]:
            raise TransientError("busy", retry_after=0)
        return "ok"

    assert run(flaky, worlds.sync).cases()[0].judgments["state_matches"].passed
    assert worlds.events == ["opened", "closed"] * 2


def test_a_simulated_user_talks_in_an_environment():
    said = iter(["a", "b", "[GOAL_REACHED]"])
    user = {"provider": FakeProvider(lambda request: next(said)), "model": "m"}
    system = simulated(take_note, environment=Worlds().sync, **user)
    found = evaluate(system=system, dataset=[CASE], evaluators=[StateMatches()])
    assert found.cases()[0].judgments["state_matches"].passed


def crash(messages):
    raise KeyError("boom")


def dawdle(messages):
    time.sleep(1)


async def hang(messages):
    await asyncio.Event().wait()


@pytest.mark.parametrize("kind", ["sync", "not_sync"])
@pytest.mark.parametrize(
    ("chat", "cause"), [(crash, "boom"), (dawdle, "timeout"), (hang, "timeout")]
)
def test_a_world_is_closed_after_an_error_or_a_timeout(kind, chat, cause):
    worlds = Worlds()
    case = run(chat, getattr(worlds, kind), timeout=60 if chat is crash else 0.4).cases()[0]
    assert cause in case.judgments["state_matches"].missing
    assert worlds.events == ["opened", "closed"]


def test_a_world_is_closed_although_a_chat_never_gives_its_thread_back(monkeypatch):
    monkeypatch.setattr("oloproof_conversation.environment.BUSY_SECONDS", 0.05)
    closed, test_over = [], threading.Event()

    def world(input):
        yield
        closed.append(True)

    run(lambda messages: test_over.wait(), world, timeout=0.3)
    assert closed == [True]
    test_over.set()


def test_a_world_that_opens_after_the_timeout_is_still_closed():
    closed = []

    def slow(input):
        time.sleep(0.8)
        return closing(SimpleNamespace(close=lambda: closed.append(True)))

    assert run(take_note, slow, timeout=0.2).cases()[0].error.startswith("timeout")
    assert closed == [True]


def test_an_async_function_may_simply_return_the_world():
    async def world(input):
        return SimpleNamespace(state=lambda: input["turns"])

    assert run(lambda messages: "ok", world).cases()[0].judgments["state_matches"].passed


def fails_to_open(input):
    raise OSError("no room")
    yield


async def fails_to_open_later(input):
    raise OSError("no room")
    yield


def fails_to_close(input):
    yield
    raise OSError("no room")


@pytest.mark.parametrize(
    ("environment", "cause"),
    [
        (fails_to_open, "the environment failed when opened: OSError: no room"),
        (fails_to_open_later, "the environment failed when opened: OSError: no room"),
        (fails_to_close, "the environment failed when closed: OSError: no room"),
        (lambda input: SimpleNamespace(state=lambda: {1}), "not JSON data"),
        (lambda input: object(), "no state/v1 was recorded"),
    ],
)
def test_a_failure_of_the_environment_is_missing_and_not_a_fail(environment, cause):
    case = run(lambda messages: "ok", environment).cases()[0]
    assert cause in case.judgments["state_matches"].missing


def test_a_failure_to_close_does_not_hide_the_error_before_it():
    found = run(crash, fails_to_close)
    assert "boom" in found.cases()[0].error
    assert [doubt.kind for doubt in found.doubts] == ["environment_not_closed"]


def test_the_conversation_sees_a_context_variable_that_its_environment_set():
    current = contextvars.ContextVar("current")

    def world(input):
        token = current.set(current_case().input["goal"])
        yield
        current.reset(token)

    found = run(lambda messages: current.get(), world, check=ConversationCompleted())
    assert found.cases()[0].output["answer"] == "Talk"


def test_mistakes_in_wiring_are_refused_before_any_case():
    with pytest.raises(ConfigError, match="if the system is given one, `environment`"):
        run(take_note, None)
    with pytest.raises(ConfigError, match="state/v1"):
        run(lambda messages: "ok", None)
    with pytest.raises(ConfigError, match=r"environment: .*must take the case's input"):
        run(take_note, lambda: None)


@pytest.mark.parametrize(
    ("state", "expected", "options", "outcome"),
    [
        ({"a": {"b": 1, "c": 2}, "d": 3}, {"a": {"b": 1}}, {}, True),
        ({"a": [{"b": 1}]}, {"a": [{"b": 2}]}, {}, "a[0].b is 1, expected 2"),
        ({"a": [1]}, {"a": []}, {}, "a has 1 item, expected 0: [1]"),
        ({"a": 1}, {"a": 1, "b": None}, {}, "b is absent, expected null"),
        ([1, 2], [2, 1], {"unordered_lists": True}, True),
        ({"a": {"b": 1}}, {"a": {}}, {"exact": True}, "a.b is 1, expected to be absent"),
        ({"a": {"b": 1}}, {"a": {}}, {}, "a.b is 1, expected to be absent"),
        ({"a": 1}, {}, {}, "a is 1, expected to be absent"),
        ({}, {}, {}, True),
        ({"a": {"b": 1}}, {"a": {"$any": True}}, {"exact": True}, True),
        (["B1", "B2"], [{"$any": True}, "B1"], {"unordered_lists": True, "exact": True}, True),
        ({"a": 1}, None, {}, None),
    ],
)
def test_state_matches(state, expected, options, outcome):
    case = {"input": "x", "expected": {"state": expected}, "artifacts": {"state/v1": state}}
    run = evaluate(dataset=[case], evaluators=[StateMatches(**options)])
    found = run.cases()[0].judgments["state_matches"]
    assert (found.rationale or found.passed) == outcome


APP = """
import time
from pathlib import Path

def world(input):
    Path("open").touch()
    yield
    time.sleep(1.2)  # longer than Ctrl-C waits for anything else
    Path("open").unlink()

async def chat(messages):
    import asyncio
    await asyncio.Event().wait()
"""


@pytest.mark.slow
@pytest.mark.parametrize("executor", ["local", "{dask: {workers: 1}}"])
def test_a_world_is_closed_after_ctrl_c(executor):
    Path("app.py").write_text(APP)
    Path("cases.jsonl").write_text('{"input": {"turns": ["a"]}}')
    Path("oloproof.yaml").write_text(
        "{dataset: cases.jsonl, evaluators: [conversation_completed],"
        " system: {scripted: {chat: 'app:chat', environment: 'app:world'}}}"
    )
    with subprocess.Popen(
        [Path(sys.executable).with_name("oloproof"), "run", "--executor", executor],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not Path("open").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
    assert (process.returncode, Path("open").exists()) == (5, False)


@pytest.mark.slow
def test_the_example_is_blocked_for_its_bug_also_on_dask_with_repeats(cli, monkeypatch):
    cli("init", "--example", "agent", "hotel")
    monkeypatch.chdir("hotel")
    with Path("oloproof.yaml").open("a") as config:
        config.write("repeats: 2\nexecutor: {dask: {workers: 1}}\n")
    metrics = cli("run", "--json", code=1).json()["metrics"]
    assert metrics["tool_calls_match"]["estimate"] == metrics["state_matches"]["estimate"] == 0.75
    cli("report", "latest", "--out", "report.html")
    assert "turn 2, cancel_booking: booking_id is" in Path("report.html").read_text("utf-8")


def test_a_state_that_is_a_property_is_not_read_and_the_run_says_to_make_it_a_method():
    class World:
        @property
        def state(self):
            raise AssertionError("it was read")

    system = scripted(lambda messages: "ok", environment=lambda input: World())
    run = evaluate(system=system, dataset=[CASE], evaluators=[StateMatches()])
    assert run.cases()[0].error is None
    assert run.cases()[0].judgments["state_matches"].missing
    assert any("Make it a method" in note for note in run.notes)


@pytest.mark.parametrize(("concurrency", "doubts"), [(2, ["shared_world"]), (1, [])])
def test_cases_that_share_a_world_at_once_are_in_doubt(concurrency, doubts):
    world = SimpleNamespace(state=lambda: ["a", "b"])
    all_inside = threading.Barrier(concurrency)

    async def chat(messages):
        await asyncio.to_thread(all_inside.wait)
        return "Noted."

    cases = [CASE | {"input": {"turns": [text]}} for text in "ab"]
    system = scripted(chat, environment=lambda input: world)
    run = evaluate(
        system=system, dataset=cases, evaluators=[StateMatches()], concurrency=concurrency
    )
    assert [doubt.kind for doubt in run.doubts] == doubts
