"""A shop's assistant: `old` wrote log.jsonl and has two faults, and `fixed` has neither."""


def old(messages):
    asked = messages[-1]["content"]
    if "refund" in asked:
        return "Your refund is on its way."  # But it calls no tool.
    if "cancel" in asked:
        return "Please phone us."
    return "It ships today."


def fixed(messages):
    for tool in ("refund", "cancel"):
        if tool in messages[-1]["content"]:
            return {"answer": "Done.", "tool_calls": [{"name": tool, "result": "ok"}]}
    return "It ships today."
