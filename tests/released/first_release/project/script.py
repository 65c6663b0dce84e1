"""A user's script, which touches much of the public API."""

import asyncio
from typing import Literal

import shop

import oloproof
from oloproof import Action, CaseError, ConfigError, Judgment, State, evaluate, load_run
from oloproof.evaluators import Contains, ExactMatch, JsonSchema, Regex, make_judge
from oloproof.testing import assert_gate
from oloproof_fake_provider import FakeProvider
from oloproof_judge_openai_compatible.wire import is_transient
from oloproof_simulator import simulated


def show(metrics):
    for name, m in metrics.items():
        print(f"  {name} {m.estimate:.3f} [{m.lower:.3f}, {m.upper:.3f}]", m.n_observed, m.method)


@oloproof.system(name="doubler", version="3")
async def doubler(n):
    if oloproof.current_case().id == "n7":
        raise CaseError("unlucky")
    return {"answer": str(n * 2 if n % 10 else n)}


@oloproof.evaluator(score_range=(0, 3))
def digits(case):
    return Judgment(len(case.output["answer"]), "Counted.", {"unit": "digits"})


rows = [{"q": n, "a": {"answer": str(n * 2)}, "key": f"n{n}", "odd": n % 2} for n in range(60)]
dataset = oloproof.load_dataset(rows, fields={"input": "q", "expected": "a", "id": "key"})
says_small = FakeProvider(lambda request: '{"rationale": "So.", "value": "small"}')
checks = [
    ExactMatch(criterion="right", field="answer"),
    Regex(r"^\d+$", field="answer"),
    Contains(text="1", field="answer"),
    JsonSchema({"type": "object"}),
    digits,
    make_judge("size", "{{ outputs }}", Literal["small", "big"], provider=says_small, model="m"),
]
policy = {"rules": [{"id": "floor", "metric": "right", "min": "70%"}]}
run = evaluate(
    system=doubler, dataset=dataset, evaluators=checks, policy=policy, slices=["odd"], timeout=60
)
assert_gate(run)
print(run.system.name, run.system.version, run.n_cases, dataset.digest, run.exit_code)
show(run.metrics)
(decision,) = run.gate.decisions
print(run.gate.action is Action.ALLOW, decision.state is State.PASS, *decision.reasons)
print([case.id for case in run.missing()], run.case("n20").judgments["digits"].metadata)
print(list(run.slices("odd")), len(run.rows()), load_run(run.id).metrics == run.metrics)
print("floor" in run.report("markdown"), is_transient(503), is_transient(400))

better = {"rules": [{"id": "better", "metric": "helpful", "kind": "superiority"}]}
both = asyncio.run(
    oloproof.aevaluate_comparison(
        candidate=shop.assistant("2", 24),
        baseline=shop.assistant("1", 2),
        dataset=shop.CASES,
        evaluators=[shop.HELPFUL],
        policy=better | {"require_validated_evaluators": False},
        concurrency={"system": 2, "judge": 2},
    )
)
show(both.differences)
print(both.exit_code, len(list(both.iter_pairs())))

user = FakeProvider(lambda request: "Is it open?")
played = evaluate(
    system=simulated(lambda messages: "Yes.", provider=user, model="m", max_turns=2),
    dataset=[{"id": "hours", "input": {"goal": "Learn the hours"}}],
    evaluators=[Contains(text="Yes")],
)
conversation = played.case("hours").artifacts[oloproof.CONVERSATION]
print([(turn["asked"], turn["answer"]) for turn in conversation["turns"]])

try:
    evaluate(dataset=rows, evaluators=["no_such_evaluator"])
except ConfigError:
    print("refused")
