import pytest

from oloproof import CONVERSATION, ConfigError, SystemContractError, current_case, evaluate, system
from oloproof.evaluators import ConversationCompleted
from oloproof.plugin import render_case


def turn(index, **fields):
    return {"index": index, "asked": f"q{index}", "answer": f"a{index}"} | fields


def record(**payload):
    @system(records=(CONVERSATION,))
    def bot(_):
        current_case().artifact(CONVERSATION, payload)
        return {}

    run = evaluate(system=bot, dataset=[{"input": "hi"}], evaluators=[ConversationCompleted()])
    return run.cases()[0]


@pytest.mark.parametrize(
    ("payload", "message"),
    [
        ({"turns": [turn(0)], "declared_turns": 1}, "from 1 without gaps"),
        ({"turns": [turn(1), turn(3)], "declared_turns": 3}, "from 1 without gaps"),
        ({"turns": [turn(1), turn(2)], "declared_turns": 1}, "no more turns than declared"),
        ({"turns": [turn(1)], "declared_turns": 2}, "require truncated: true"),
        ({"turns": [turn(1)], "declared_turns": 2, "truncated": "no"}, "truncated"),
        ({"turns": [turn(1)]}, "declared_turns: is required"),
        ({"turns": [turn(1, answer={"text": "a"})], "declared_turns": 1}, "item 1, answer"),
        ({"turns": [turn(1, reply="a")], "declared_turns": 1}, "reply: is not a known key"),
    ],
)
def test_a_malformed_conversation_stops_the_run(payload, message):
    with pytest.raises(SystemContractError, match=message):
        record(**payload)


def test_conversation_evaluators_are_refused_without_records():
    calls = []
    with pytest.raises(ConfigError, match="records="):
        evaluate(
            system=lambda case: calls.append(case),
            dataset=[{"input": "hi"}],
            evaluators=[ConversationCompleted()],
        )
    assert not calls


def test_a_truncated_conversation_fails_and_is_not_missing():
    case = record(turns=[turn(1)], declared_turns=2, truncated=True)
    judgment = case.judgments["conversation_completed"]
    assert (judgment.passed, judgment.missing) == (False, None)
    assert judgment.metadata == {"turns_recorded": 1, "turns_declared": 2, "truncated": True}


@pytest.mark.parametrize(
    ("turns", "passed"),
    [
        ([turn(1), turn(2)], True),
        ([turn(1, asked=None), turn(2)], True),
        ([turn(1, answer=None), turn(2)], False),
        ([turn(1), turn(2, answer=" \n")], False),
        ([], False),
        ([turn(1, error="the stream broke")], False),
    ],
)
def test_a_conversation_is_completed_when_every_turn_is_answered(turns, passed):
    case = record(turns=turns, declared_turns=len(turns))
    assert case.judgments["conversation_completed"].passed is passed


def test_a_transcript_renders_every_part_in_order():
    calls = [{"name": "find", "arguments": {"q": "é"}, "result": None}, {"name": "ring"}]
    calls.append({"name": "pay", "error": "declined"})
    turns = [
        turn(1, asked=None),
        turn(2, system="Be terse.", tool_calls=calls),
        turn(3, answer=None, error="boom"),
    ]
    case = record(system="Be kind.", turns=turns, declared_turns=4, truncated=True, stop_reason="x")
    assert [(b.part, b.style, b.label, b.text) for b in render_case(case)[:-2]] == [
        (None, "detail", "system", "Be kind."),
        (1, "output", "assistant", "a1"),
        (2, "detail", "system", "Be terse."),
        (2, "input", "user", "q2"),
        (2, "detail", "tool find", 'arguments: {\n  "q": "é"\n}\nresult: null'),
        (2, "detail", "tool ring", "no result was recorded"),
        (2, "detail", "tool pay", "error: declined"),
        (2, "output", "assistant", "a2"),
        (3, "input", "user", "q3"),
        (3, "error", "error", "boom"),
        (None, "note", "truncated", "after turn 3 of 4: x"),
    ]
