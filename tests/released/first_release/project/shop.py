"""A shop's assistant in three versions, and how it is judged."""

import json
from pathlib import Path

from oloproof import load_dataset
from oloproof.evaluators import ConversationJudge, PerTurn, RubricJudge, ToolsCalled
from oloproof.plugin import ModelReply, Provider
from oloproof_conversation import scripted

asked = []
played = []


class Reader(Provider):
    """Stands in for a model. Its replies are cached."""

    name = "reader"

    def complete(self, request):
        case = request.messages[-1]["content"]
        asked.append(case)
        verdict = {"rationale": "Read.", "pass": "No idea" not in case}
        return ModelReply(json.dumps(verdict), input_tokens=50, output_tokens=5)


def assistant(version, lost_every):
    def chat(messages):
        order = int(messages[0]["content"].split()[-1])
        played.append(order)
        if len(messages) > 1 and order % lost_every == 0:
            return "No idea."
        return f"Order {order} ships today, señor ({version})."

    return scripted(chat, name="shop", version=version)


def short(turn):
    return len(str(turn.output)) > 20


CASES = [
    {
        "id": f"order_{n}",
        "input": {"turns": [f"Where is order {n}", "And when?"]},
        "metadata": {"channel": "web" if n % 2 else "phone"},
    }
    for n in range(24)
]
MODEL = {"provider": Reader(), "model": "rule"}
HELPFUL = ConversationJudge(criterion="helpful", rubric_text="It answers each turn.", **MODEL)
RULES = [{"id": "floor", "metric": "helpful", "min": 0.4}]
LIVE = {"dataset": CASES, "evaluators": [HELPFUL, PerTurn(short)], "policy": {"rules": RULES}}
BASELINE = LIVE | {"system": assistant("1", 3), "repeats": 2}
UNFINISHED = LIVE | {"system": assistant("2", 6), "repeats": 2, "concurrency": 1}


def logged():
    Path("log.jsonl").write_text("\n".join(json.dumps(chat(n)) for n in range(24)))
    return {
        "dataset": load_dataset("log.jsonl", format="chat"),
        "evaluators": [
            ConversationJudge(criterion="resolved", rubric_text="It finds the order.", **MODEL),
            RubricJudge(criterion="last_answer", rubric_text="It is of use.", **MODEL),
            ToolsCalled(["find"]),
        ],
        "policy": {"rules": [{"id": "floor", "metric": "resolved", "min": 0.4}]},
    }


def chat(n):
    call = {"name": "find", "arguments": json.dumps({"order": n})}
    messages = [
        {"role": "system", "content": "You work in a shop."},
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": "Hello. Which order?"},
        {"role": "user", "content": f"Order {n}"},
        {
            "role": "assistant",
            "content": "Let me look." if n % 2 else None,
            "tool_calls": [{"id": "c1", "type": "function", "function": call}],
        },
        {"role": "tool", "tool_call_id": "c1", "content": '{"ships": "today"}'},
        {"role": "assistant", "content": "No idea." if n % 3 == 0 else "It ships today."},
    ]
    return {"id": f"chat_{n}", "channel": "web", "messages": messages}


def read(run):
    """What a user relies on in a run."""
    return {
        "status": str(run.status),
        "digest": run.suite.digest,
        "evaluators": {name: each.id for name, each in run.evaluators.items()},
        "metrics": {
            name: f"{m.estimate:.4f} [{m.lower:.4f}, {m.upper:.4f}] {m.n_observed} {m.n_missing}"
            for name, m in run.metrics.items()
        },
        "states": [str(decision.state) for decision in run.gate.decisions],
        "exit_code": run.exit_code,
        "validated": {name: bool(found and found.validated) for name, found in run.judges.items()},
        "failures": " ".join(sorted({case.id for case in run.failures()})),
    }
