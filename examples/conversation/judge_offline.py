"""A rule in place of a model, so that the tutorial needs no server. It reads the real prompt."""

import json

from oloproof_fake_provider import FakeProvider


def verdict(request):
    case = json.loads(request.messages[-1]["content"])
    plan = case["expected"]["plan"]
    for turn in case["turns"]:
        if plan not in (turn["assistant"] or ""):
            rationale = f"Turn {turn['turn']} is not about the {plan} plan."
            return json.dumps({"rationale": rationale, "pass": False, "turn": turn["turn"]})
    return json.dumps({"rationale": f"Every answer is about the {plan} plan.", "pass": True})


provider = FakeProvider(verdict)
