import json
import re
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from oloproof import CONVERSATION, ConfigError, FatalError, evaluate, load_dataset
from oloproof.evaluators import ConversationCompleted
from oloproof.plugin import ModelReply, build_system
from oloproof_conversation import save_scripts
from oloproof_fake_provider import FakeProvider
from oloproof_simulator import simulated

GOALS = [{"input": {"goal": "Buy a {hat} 帽子", "persona": "Terse"}, "expected": "secret"}]


class Simulation:
    """The user's model gives `replies` in turn, and then repeats the last."""

    def __init__(self, *replies, answer="ok", dataset=GOALS):
        self.requests, self.heard = [], []

        def user(request):
            self.requests.append(request.messages)
            reply = replies[min(len(self.requests), len(replies)) - 1]
            if isinstance(reply, Exception):
                raise reply
            return reply

        def chat(messages):
            self.heard.append(messages[-1]["content"])
            return answer

        system = simulated(chat, provider=FakeProvider(user), model="m", max_turns=3)
        self.run = evaluate(system=system, dataset=dataset, evaluators=[ConversationCompleted()])
        self.case = self.run.cases()[0]
        self.conversation = self.case.artifacts.get(CONVERSATION)
        self.judgment = self.case.judgments["conversation_completed"]


@pytest.mark.parametrize(
    ("last", "heard", "reason"),
    [
        ("[GOAL_REACHED]", [], "goal_reached"),
        ("**[goal reached]**.", [], "goal_reached"),
        ("GAVE_UP", [], "gave_up"),
        ("User: Yes, go ahead. [GOAL_REACHED]", ["Yes, go ahead."], "goal_reached"),
        ("<think>not [GOAL_REACHED]</think>Useless. [GAVE_UP]", ["Useless."], "gave_up"),
        ("is it [GOAL_REACHED]?</think>More", ["More"] * 2, "max_turns"),
        ("I gave up smoking", ["I gave up smoking"] * 2, "max_turns"),
        ("Unsure [GOAL_REACHED] [GAVE_UP]", ["Unsure"] * 2, "max_turns"),
    ],
)
def test_reasoning_and_markers_end_a_conversation_unseen_by_the_system(last, heard, reason):
    played = Simulation("Hi", last)
    assert played.heard == ["Hi", *heard]
    assert played.conversation["stop_reason"] == played.case.output["stop_reason"] == reason
    assert played.judgment.passed


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.sampled_from(["hi", " ", "[", "]", "**", "[GOAL_REACHED]", "[GAVE_UP]", "</think>"])
        | st.just("<think>private</think>")
    ).map("".join)
)
def test_no_mix_of_words_markers_and_reasoning_leaks(reply):
    heard = Simulation("Hi", reply).heard
    assert not re.search("REACHED|GAVE|think|private", "".join(heard))
    assert all(message.strip() for message in heard)


def test_a_user_cannot_leave_before_the_assistant_has_spoken():
    assert Simulation("Hi [GOAL_REACHED]", "More").heard == ["Hi", "More", "More"]


def test_a_marker_in_the_assistants_answer_stops_nothing():
    assert Simulation("Hi", answer="[GOAL_REACHED]").conversation["stop_reason"] == "max_turns"


@pytest.mark.parametrize("answer", ["ok", "", {"answer": None}])
def test_the_users_model_sees_flipped_alternating_roles_after_one_opening(answer):
    messages = Simulation("one", "two", "three", answer=answer).requests[-1]
    roles = [message["role"] for message in messages]
    assert roles == ["system", "user", "assistant", "user", "assistant", "user"]
    assert [message["content"] for message in messages[2::2]] == ["one", "two"]
    assert all(message["content"] for message in messages)
    assert "Buy a {hat} 帽子" in messages[0]["content"] and "Terse" in messages[0]["content"]
    assert "secret" not in json.dumps(messages)


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (RuntimeError("down"), "RuntimeError: down"),
        ("", "no message"),
        ("<think>and then", "no message"),
        (ModelReply("I would li", "length"), "max_tokens"),
        (ModelReply("I cannot play that", "refusal"), "refusal"),
    ],
)
def test_a_failure_of_the_simulated_user_is_missing_and_not_a_fail(failure, cause):
    played = Simulation("Hi", failure)
    assert played.judgment.missing.startswith("the simulated user failed")
    assert cause in played.judgment.missing
    assert not played.run.failures()
    assert played.conversation["turns"] == [{"index": 1, "asked": "Hi", "answer": "ok"}]


@pytest.mark.parametrize("empty", ["", "<think>hm</think>"])
def test_an_empty_reply_is_asked_for_once_more(empty):
    assert Simulation("Hi", empty, "More", "[GAVE_UP]").heard == ["Hi", "More"]
    gave_nothing = Simulation("Hi", empty, empty, "More")
    assert (len(gave_nothing.requests), gave_nothing.heard) == (3, ["Hi"])


def test_only_what_was_said_is_saved_of_a_case_that_has_its_own_script():
    case = {"input": {"goal": "Greet", "turns": ["Hi", "Never said"]}}
    save_scripts(Simulation("Hi", "[GAVE_UP]", dataset=[case]).run, "s.jsonl")
    assert [each.input["turns"] for each in load_dataset("s.jsonl")] == [["Hi"]]


def test_the_users_time_and_tokens_are_not_the_systems():
    def slow_user(request):
        time.sleep(0.4)
        return ModelReply("Hi", input_tokens=500, output_tokens=200)

    reply = {"answer": "ok", "usage": {"input_tokens": 7, "output_tokens": 3}}
    user = {"provider": FakeProvider(slow_user), "model": "m"}
    system = simulated(lambda messages: reply, max_turns=2, **user)
    started = time.monotonic()
    run = evaluate(system=system, dataset=GOALS, evaluators=[ConversationCompleted()])
    not_the_users = time.monotonic() - started - 0.8
    measured = run.cases()[0].measurements
    assert (measured["input_tokens"], measured["output_tokens"]) == (14, 6)
    assert sum(measured["turn_latency"]) <= measured["latency"] <= not_the_users


def test_a_refused_key_stops_the_run_and_names_the_simulated_user():
    run = Simulation(FatalError("bad key")).run
    assert (run.exit_code, run.stop_reason) == (5, "the simulated user failed: bad key")


def test_the_assistant_can_end_a_simulation():
    played = Simulation("Hi", answer={"answer": "Bye", "end_conversation": "handoff"})
    assert (played.heard, played.conversation["stop_reason"]) == (["Hi"], "handoff")


def test_the_users_tokens_are_counted_apart():
    usage = Simulation(ModelReply("Hi", input_tokens=5, output_tokens=2)).run.usage
    assert (usage["simulator_input_tokens"], usage["simulator_output_tokens"]) == (15, 6)
    assert "system_calls" not in usage


@pytest.mark.parametrize("input", ["Buy a hat", {"goal": " "}, {"turns": ["Hi"]}])
def test_a_case_without_a_goal_is_refused(input):
    with pytest.raises(ConfigError, match=r"input\.goal"):
        Simulation("Hi", dataset=[{"input": input}])


def test_a_simulation_survives_being_sent_to_a_worker():
    cloudpickle = pytest.importorskip("cloudpickle")
    system = simulated(lambda messages: "ok", provider=FakeProvider(lambda _: "Hi"), model="m")
    copy = cloudpickle.loads(cloudpickle.dumps(build_system(system)))
    run = evaluate(system=copy, dataset=GOALS, evaluators=[ConversationCompleted()])
    assert run.cases()[0].output["turns_answered"] == 10


def test_the_example_runs_offline_and_is_saved_as_scripts(cli, spawn, monkeypatch):
    cli("init", "--example", "simulation", "shop")
    monkeypatch.chdir("shop")
    printed = spawn("python", "evaluate.py").stdout
    assert printed.count("tools_called: 0.833") == 2
    assert "{'goal_reached': 20, 'max_turns': 2, 'gave_up': 2}" in printed
    assert cli("run", "--json").json()["metrics"]["tools_called"]["estimate"] == 20 / 24
    cli("scripts", "latest", "--out", "scripts.jsonl")
    first = next(iter(load_dataset("scripts.jsonl")))
    assert first.input["turns"] == ["Hello, I want to cancel my order.", "It is A101."]
    assert first.input["goal"].startswith("Cancel")


def test_a_model_that_refuses_to_play_the_user_tests_nothing():
    refused = Simulation("I'm sorry, but I can't help with that request.")
    assert (refused.heard, "refused to play" in refused.judgment.missing) == ([], True)
    assert Simulation("Sorry, I can't help with that form. Just refund me.").heard
