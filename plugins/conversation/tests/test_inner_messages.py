"""An agent may write in the user's name within a turn. What it did before that still counts."""

import pytest

from oloproof import CONVERSATION, evaluate, load_dataset
from oloproof.evaluators import ConversationCompleted, ToolsCalled
from oloproof_conversation import scripted


def user(content):
    return {"role": "user", "content": content}


def bot(content):
    return {"role": "assistant", "content": content}


def work(inner):
    result = {"type": "tool_result", "tool_use_id": "1", "content": "ok"}
    called = bot([{"type": "tool_use", "id": "1", "name": "refund", "input": {}}])
    return [called, user([result, {"type": "text", "text": inner}]), bot("Done.")]


def turns_of(case):
    turns = case.artifacts[CONVERSATION]["turns"]
    return [
        ([call["name"] for call in each.get("tool_calls", ())], each["answer"]) for each in turns
    ]


REFUNDED = (["refund"], "Done.")


@pytest.mark.parametrize("inner", ["Be brief.", "Does that answer 'Yes'?"])
@pytest.mark.parametrize("template", ["{}", "The user says: {}", "Oui"])
@pytest.mark.parametrize("kept", [slice(None), slice(-3, None)], ids=["history", "only new"])
@pytest.mark.parametrize("wrap", [list, lambda messages: {"messages": messages}])
def test_each_live_turn_has_its_own_call(inner, template, kept, wrap):
    history = []

    def chat(messages):
        history.append(user(template.format(messages[-1]["content"])))
        history.extend(work(inner))
        return wrap(history[kept])

    script = [{"input": {"turns": ["Yes", "Yes"]}}]
    run = evaluate(system=scripted(chat), dataset=script, evaluators=[ConversationCompleted()])
    assert turns_of(run.cases()[0]) == [REFUNDED, REFUNDED]


RETURNED = {"messages": [user("Hi"), *work("Be brief.")]}


@pytest.mark.parametrize(
    ("format", "row", "fields"),
    [
        ("turns", {"session": 1, "user": "Hi", "bot": RETURNED}, {}),
        ("turns", {"session": 1, "user": "Hi", "bot": RETURNED["messages"]}, {}),
        ("chat", {"messages": [user("Hi")], "out": RETURNED}, {"answer": "out"}),
        ("chat", {"messages": [{"user": "Hi", "bot": RETURNED}]}, {}),
    ],
)
def test_a_logged_reply_keeps_its_call(format, row, fields):
    (case,) = load_dataset([row], format, fields=fields)
    assert turns_of(case) == [REFUNDED]


def reworded(question, tool):
    """The question is translated, and a prompt to reflect on the draft quotes the original."""
    called = bot([{"type": "tool_use", "id": tool, "name": tool, "input": {}}])
    result = user([{"type": "tool_result", "tool_use_id": tool, "content": "ok"}])
    return [user("Oui"), called, result, bot("Draft."), user(f"Check: {question}"), bot("Done.")]


def no_refund(**source):
    policy = {"rules": [{"id": "never", "metric": "tools_called", "max_failures": 0}]}
    return evaluate(evaluators=[ToolsCalled(forbidden="refund")], policy=policy, **source)


def test_a_call_that_fits_no_earlier_turn_is_not_passed_over():
    returned = reworded("Yes", "refund")
    system = scripted(lambda _: returned, tools=["refund"])
    assert no_refund(system=system, dataset=[{"input": {"turns": ["Yes"]}}]).exit_code == 3
    row = {"session": 1, "user": "Yes", "bot": returned}
    assert no_refund(dataset=load_dataset([row], "turns", tools=["refund"])).exit_code == 3


def test_a_log_s_history_may_repeat_the_calls_of_earlier_turns():
    first = reworded("Yes", "find")[:4]
    rows = [
        {"session": 1, "user": "Yes", "bot": first},
        {"session": 1, "user": "Thanks", "bot": [*first, user("Merci"), bot("Bye.")]},
    ]
    (case,) = load_dataset(rows, "turns")
    assert turns_of(case) == [(["find"], "Draft."), ([], "Bye.")]


def test_a_second_call_of_one_tool_is_not_taken_for_the_first():
    replies = [reworded("Yes", "refund")[:4], reworded("Thanks", "refund")]
    replies[1][1]["content"][0]["input"] = {"order": "B"}
    script = [{"input": {"turns": ["Yes", "Thanks"]}}]
    (case,) = no_refund(system=scripted(lambda _: replies.pop(0)), dataset=script).cases()
    assert [calls for calls, _ in turns_of(case)] == [["refund"], ["unknown"]]
