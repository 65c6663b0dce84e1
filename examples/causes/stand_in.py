"""Rules in place of a model, so that the example needs no server. They read the real prompts."""

import json

CLAIM = {"name": "claimed without acting", "description": "It reported an action it never took."}
HANDOVER = {"name": "needless handover", "description": "It sent the user away, though it can act."}
FAULTS = {
    "Your refund is on its way.": "It promised a refund and made none.",
    "Please phone us.": "It told the user to phone, though it can cancel.",
}


def reply(request):
    shown = json.loads(request.messages[-1]["content"])
    if isinstance(shown, list):  # Which causes do these failures have?
        return json.dumps({"pass": True, "causes": [CLAIM, HANDOVER]})
    if "explanation" in shown:  # Which cause does this one have?
        cause = HANDOVER if "phone" in shown["explanation"] else CLAIM
        return json.dumps({"value": cause["name"]})
    fault = FAULTS.get(shown["turns"][0]["assistant"])
    return json.dumps({"rationale": fault or "Handled.", "pass": not fault, "turn": 1})
