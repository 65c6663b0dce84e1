import json
import re
from collections import Counter

import pytest

from oloproof import evaluate, load_run
from oloproof.evaluators import PerTurn

OUTPUT = """\
baseline run run_...
  conversation_completed: 0.900 [0.763, 0.972] over 40 conversations
  plan_coherent: 0.400 [0.249, 0.567] over 40 conversations
  gate BLOCK (exit 3)
  completion-floor: PASS (lower_bound_meets_minimum)
  coherence-floor: INSUFFICIENT_EVIDENCE (evaluator_not_validated)
  first failing conversation:
    conversation_completed: passed=True {'turns_recorded': 2, 'turns_declared': 2, \
'truncated': False}
    plan_coherent: passed=False {'provider_model': 'offline-rule', 'turn': 2}
comparison, candidate minus baseline
  conversation_completed: +0.000 [-0.127, +0.127] over 40 pairs
  plan_coherent: +0.600 [+0.337, +0.817] over 40 pairs
  gate BLOCK (exit 3)
  coherence-better: INSUFFICIENT_EVIDENCE (evaluator_not_validated)
  completion-no-worse: INSUFFICIENT_EVIDENCE (interval_overlaps_margin)
turns as cases: turn_plan 0.667 [0.588, 0.749] over 72 turns
  gate BLOCK (exit 1)
  turn-plan-floor: FAIL (upper_bound_below_minimum)
"""


@pytest.fixture(autouse=True)
def tutorial(empty_folder, cli, monkeypatch):
    cli("init", "--example", "conversation", "tutorial")
    monkeypatch.chdir("tutorial")


def test_the_tutorial_prints_its_output_and_the_cli_reads_what_it_stored(spawn, cli):
    printed = spawn("python", "evaluate.py").stdout
    run = re.search(r"run_\w+", printed)[0]
    assert printed.replace(run, "run_...") == OUTPUT

    shown = cli("inspect", run, "--case", "conv_00").out
    for text in ("Does that include SSO?", "The starter plan", "judge text, not verified"):
        assert text in shown
    assert len(set(re.findall(r"conv_\d\d", cli("inspect", run, "--failures").out))) == 28

    from_yaml = cli("run", "--json", code=3).json()["id"]
    assert load_run(from_yaml).evaluators == load_run(run).evaluators
    assert load_run(from_yaml).metrics == load_run(run).metrics


def test_a_per_turn_check_blames_turn_2_in_the_24_failing_follow_ups():
    def names_plan(turn):
        return turn.expected["plan"] in turn.output["answer"]

    run = evaluate(
        system="systems:baseline",
        dataset="data/conversations.jsonl",
        evaluators=[PerTurn(names_plan)],
    )
    blamed = Counter(
        (case.metadata["pattern"], case.judgments["names_plan"].metadata["turn"])
        for case in run.failures()
    )
    assert blamed == {("pronoun_followup", 2): 24}
    assert [rate.estimate for rate in run.by_position("names_plan").values()] == [1, 12 / 36]


def test_live_asks_the_named_server_and_accounts_for_unreadable_verdicts(spawn, serve):
    def respond(request):
        truncated = "stopped" in json.loads(request.json["messages"][-1]["content"])
        text = "no idea" if truncated else json.dumps({"pass": True})
        return {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}

    server = serve(respond)
    printed = spawn("python", "evaluate.py", "--live", "--base-url", server.url, "--model", "m")
    assert {request.json["model"] for request in server.requests} == {"m"}
    assert "over 36 conversations, 4 missing" in printed.stdout
    assert "4 missing: unreadable verdict" in printed.stdout


def test_live_stops_with_the_cause_when_the_key_is_refused(spawn, serve):
    server = serve(lambda request: (401, {"error": {"message": "who are you"}}))
    done = spawn("python", "evaluate.py", "--live", "--base-url", server.url, code=5)
    assert "who are you" in done.stderr and "Traceback" not in done.stderr
