import json
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oloproof import CONVERSATION, CaseContext, ConfigError, TransientError, evaluate, load_dataset
from oloproof.evaluators import CallRule, PerTurn, StateMatches, ToolCallsMatch
from oloproof_conversation import scripted

AIRLINE_WRITES = ["book_*", "cancel_*", "send_*", "update_*"]


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def row(*turns, expected, **last_turn):
    """A recorded case, in which each turn is a list of its calls."""
    turns = [
        {"index": index, "asked": "q", "answer": "a", "tool_calls": calls}
        for index, calls in enumerate(turns, 1)
    ]
    turns[-1] |= last_turn
    conversation = {"turns": turns, "declared_turns": len(turns)}
    return {"input": "x", "expected": expected, "artifacts": {CONVERSATION: conversation}}


def judged(made, expected, **options):
    case = row([], made, expected={"calls": expected})
    run = evaluate(dataset=[case], evaluators=[ToolCallsMatch(**options)])
    return run.cases()[0].judgments["tool_calls_match"]


A, B = call("pay", to="a"), call("pay", to="b")
FIND = call("find")
REFUSED = B | {"error": "no such payee"}


@pytest.mark.parametrize(
    ("made", "expected", "options"),
    [
        ([B, A], [A, B], {}),
        ([], [], {}),
        ([FIND, A], [A, call("look")], {"writes": "p*"}),
        ([REFUSED, A], [A], {}),
        ([B | {"result": "No way"}, A], [A], {"error_pattern": "^No"}),
        ([A | {"result": "Error: line 7"}], [A], {"error_pattern": "^No"}),
        ([B | {"result": "Error: no"}, A | {"result": {"error": None}}], [A], {}),
        ([call("pay", n=5.0)], [call("pay", n=5)], {}),
        ([{"name": "find"}], [{"name": "find", "arguments": "{}"}], {}),
        ([call("pay", x={"a": 1, "b": 2})], [call("pay", x={"a": 1})], {"arguments": "subset"}),
        ([B], [A], {"arguments": "ignore"}),
        ([B], [A], {"ignore_arguments": "pay.to"}),
        ([call("a.b", x=[{"t": 1}])], [call("a.b", x=[{}])], {"ignore_arguments": "a.b.x[].t"}),
        ([B, A, FIND, B], [A, B], {"ordered": True, "extra_calls": True}),
        ([call("pay", x=[[1, 2], 3])], [call("pay", x=[3, [2, 1]])], {"unordered_lists": True}),
    ],
)
def test_calls_that_match(made, expected, options):
    assert judged(made, expected, **options).passed is True


@pytest.mark.parametrize(
    ("made", "expected", "options", "why"),
    [
        ([B], [A], {}, 'turn 2, pay: to is "b", expected "a"'),
        ([A, A], [A], {}, "turn 2, pay: the call was not expected"),
        ([A], [A, A], {}, "pay: the expected call was not made"),
        ([REFUSED], [B], {}, 'One failed: "no such payee"'),
        ([B | {"result": {"error": "locked"}}], [B], {}, "One failed"),
        ([REFUSED, A], [A], {"failed_calls": "count"}, "was not expected"),
        ([B, A], [A, B], {"ordered": True}, "expected as call 2"),
        ([call("pay", n=True)], [call("pay", n=1)], {}, "n is true, expected 1"),
        ([call("pay", n="1")], [call("pay", n=1)], {}, 'n is "1", expected 1'),
        ([call("pay", n=None)], [call("pay")], {}, "n is null, expected to be absent"),
        ([call("pay")], [A], {"arguments": "subset"}, 'to is absent, expected "a"'),
        ([call("pay", x=[1, 2])], [call("pay", x=[1])], {"arguments": "subset"}, "has 2 items"),
        ([call("p", x=[1, 1])], [call("p", x=[2, 1])], {"unordered_lists": True}, "x[1] is 1"),
        ([B], [A], {"ignore_arguments": "refund.to"}, "to is"),
        ([{"name": "pay", "arguments": '{"to": '}], [A], {}, "its input is"),
    ],
)
def test_calls_that_differ(made, expected, options, why):
    found = judged(made, expected, **options)
    assert (found.passed, found.errored) == (False, False)
    assert why in found.rationale


def test_a_failure_names_the_turn_the_closest_call_and_the_field():
    def book(seat, amount):
        return call("book", seat=seat, methods=[{"amount": 1}, {"amount": amount}])

    found = judged([book("far", 9), book("4A", 55)], [book("4A", 5)])
    assert found.rationale == "turn 2, book: methods[1].amount is 55, expected 5"
    where = {"turn": 2, "tool": "book", "field": "methods[1].amount"}
    assert found.metadata == {"problem": "wrong_argument", **where}


ARGUMENTS = st.dictionaries(st.sampled_from("abc"), st.just(1))


@given(st.lists(ARGUMENTS, max_size=4), st.lists(ARGUMENTS, max_size=3))
def test_subsets_pass_exactly_when_some_pairing_of_the_calls_fits(made, expected):
    case = row(
        [call("f", **each) for each in made],
        expected={"calls": [call("f", **each) for each in expected]},
    )
    check = ToolCallsMatch(arguments="subset", extra_calls=True)
    some_pairing_fits = any(
        all(wanted.items() <= got.items() for wanted, got in zip(expected, order, strict=True))
        for order in permutations(made, len(expected))
    )
    assert check.evaluate(CaseContext(id="a", **case)).value is some_pairing_fits


def test_deeply_nested_bags_are_compared_without_blowing_up():
    made, expected = 1, 2
    for _ in range(40):
        made, expected = [0, made], [expected, 0]
    options = {"arguments": "subset", "unordered_lists": True}
    found = judged([call("f", x=made)], [call("f", x=expected)], **options)
    assert found.rationale.endswith("[1] is 1, expected 2")


def test_many_calls_are_paired_where_a_field_tells_them_apart():
    made = [call("f", n=n, more=1) for n in reversed(range(600))]
    expected = [call("f", n=n) for n in range(600)]
    assert judged(made, expected, arguments="subset").passed is True
    assert judged(made, [*expected, call("f", n=0)], arguments="subset").passed is False


def test_too_many_items_to_pair_are_refused():
    made = [call("f", n=[n], more=1) for n in range(501)]
    expected = [call("f", n=[n]) for n in range(501)]
    assert "250,000 pairs" in judged(made, expected, arguments="subset").missing


@pytest.mark.parametrize(
    ("value", "matcher", "fits"),
    [
        (None, {"$any": True}, True),
        ("id B12", {"$regex": r"B\d+$"}, True),
        (12, {"$regex": "12"}, False),
        ([1], {"$one_of": ["a", [1.0]]}, True),
        (True, {"$one_of": [1]}, False),
        ({"$regex": "a"}, {"$one_of": [{"$regex": "a"}]}, True),
        (20.0, {"$near": 19.99, "$within": 0.01}, True),
        (20.001, {"$near": 19.99, "$within": 0.01}, False),
        ("19.99", {"$near": 19.99, "$within": 0.01}, False),
        ({"$year": 1, "$and": 2}, {"$year": 1, "$and": 2}, True),
    ],
)
def test_a_matcher_stands_for_a_value(value, matcher, fits):
    found = judged([call("pay", x=[value])], [call("pay", x=[matcher])])
    assert found.passed is fits
    assert fits or found.rationale.endswith(f"expected {json.dumps(matcher)}")


def test_a_matcher_needs_its_key_and_leaves_other_calls_their_partners():
    anyone = call("pay", to={"$any": True})
    assert "to is absent" in judged([call("pay")], [anyone]).rationale
    assert judged([A, B], [anyone, call("pay", to={"$regex": "a"})]).passed is True


def test_a_case_that_lists_no_calls_is_missing():
    assert "expected.calls" in judged([A], None).missing


@pytest.mark.parametrize(
    ("check", "expected", "message"),
    [
        (ToolCallsMatch(), {"calls": "pay"}, "must be a list"),
        (ToolCallsMatch(), {"calls": ["pay"]}, '"name"'),
        (ToolCallsMatch(), {"calls": [{"name": "pay", "args": {}}]}, '"args"'),
        (ToolCallsMatch(writes="cancel_*"), {"calls": [call("cancle_order")]}, "is nearly"),
        (ToolCallsMatch(), {"calls": [call("pay", to={"$oneOf": [1]})]}, r'pay.to: .*"\$one_of"'),
        (ToolCallsMatch(), {"calls": [call("pay", to={"$regex": "("})]}, "regular expression"),
        (PerTurn(ToolCallsMatch(), by_turn=True), {"by_turn": [{"calls": ["pay"]}]}, '"name"'),
        (StateMatches(), {"state": {"a": [{"$regexp": "a"}]}}, r"state.a\[0\]: .*Did you mean"),
        (StateMatches(), {"state": {"$near": 1}}, r"\$within"),
        (StateMatches(), {"state": {"$any": False}}, "write this matcher"),
    ],
)
def test_a_mistake_in_what_is_expected_is_refused_before_any_case(check, expected, message):
    asked = []
    system = scripted(asked.append, environment=lambda input: None)
    cases = [
        {"input": {"turns": ["a"]}},
        {"id": "b", "input": {"turns": ["b"]}, "expected": expected},
    ]
    with pytest.raises(ConfigError, match=f'case "b".*{message}'):
        evaluate(system=system, dataset=cases, evaluators=[check])
    assert asked == []


LOST = A | {"error": "TimeoutError"}


@pytest.mark.parametrize(
    ("made", "expected", "options", "passed"),
    [
        ([LOST], [], {}, False),
        ([LOST], [B], {}, False),
        ([A | {"result": "Error: timed out"}], [], {"error_pattern": "^Error"}, False),
        ([LOST], [A, B], {}, False),
        ([LOST], [A], {}, None),
        ([LOST, A], [A], {}, None),
        ([LOST, A], [A], {"extra_calls": True}, True),
        ([LOST], [A], {"failed_calls": "count"}, True),
        ([LOST], [], {"writes": "refund"}, True),
        ([A | {"outcome": "never_ran"}], [A], {}, False),
        ([A | {"outcome": "never_ran"}], [], {}, True),
    ],
)
def test_a_call_whose_end_is_unknown_may_have_changed_something(made, expected, options, passed):
    assert judged(made, expected, **options).passed is passed


@pytest.mark.parametrize(("first_try", "exit_codes"), [([B], (1, 1)), ([A], (3, 0)), ([], (3, 0))])
def test_only_a_call_that_was_not_expected_outlives_a_crash_or_a_retry(first_try, exit_codes):
    def exit_code(error):
        replies = [first_try, error, [A], []]

        def chat(messages):
            reply = replies.pop(0)
            if reply is error:
                raise error
            return {"answer": "Done.", "tool_calls": reply}

        policy = {"rules": [{"id": "rule", "metric": "tool_calls_match", "max_failures": 0}]}
        cases = [{"input": {"turns": ["a", "b"]}}]
        checks = [ToolCallsMatch([A])]
        return evaluate(
            system=scripted(chat), dataset=cases, evaluators=checks, policy=policy
        ).exit_code

    assert (
        exit_code(RuntimeError()),
        exit_code(TransientError("busy", retry_after=0)),
    ) == exit_codes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"calls": [{"arguments": {}}]}, '"name"'),
        ({"calls": [call("pay", to={1})]}, "JSON data"),
        ({"writes": []}, "at least one tool"),
        ({"error_pattern": "("}, "not a regular expression"),
        ({"error_pattern": "Error|"}, "every result"),
        ({"ignore_arguments": "summary"}, "needs its tool"),
    ],
)
def test_a_mistake_in_the_options_is_refused(options, message):
    with pytest.raises(ConfigError, match=message):
        ToolCallsMatch(**options)


def gate(check, case, **bar):
    policy = {"rules": [{"id": "rule", "metric": "tool_calls_match", **bar}]}
    return evaluate(
        dataset=[case | {"id": n} for n in range(40)], evaluators=[check], policy=policy
    )


@pytest.mark.parametrize("wrap", [lambda check: check, PerTurn])
def test_a_misspelt_pattern_cannot_pass_a_rule(wrap):
    case = row([A], expected={"calls": [A]})
    assert gate(wrap(ToolCallsMatch(writes="pya*")), case, min=0.5).exit_code != 0
    partly = gate(wrap(ToolCallsMatch(writes=["pay", "refnud"])), case, min=0.5)
    assert partly.exit_code == 0
    refunded = row([A, call("refund")], expected={"calls": [A]})
    assert gate(wrap(ToolCallsMatch(writes=["pay", "refnud"])), refunded, min=0.5).exit_code != 0


@pytest.mark.parametrize(("expected", "bar"), [([], {"min": 0.5}), ([A], {"max": 0.5})])
def test_a_turn_that_ended_in_an_error_helps_no_rule(expected, bar):
    case = row([], expected={"calls": expected})
    down = row([], expected={"calls": expected}, answer=None, error="HTTP 500")
    assert gate(ToolCallsMatch(), case, **bar).exit_code == 0
    assert gate(ToolCallsMatch(), down, **bar).exit_code != 0


def test_calls_can_be_expected_turn_by_turn():
    by_turn = [{"calls": []}, None, {"calls": [A]}]
    case = row([A], [B], [A], expected={"by_turn": by_turn})
    run = evaluate(dataset=[case], evaluators=[PerTurn(ToolCallsMatch(), by_turn=True)])
    assert run.cases()[0].judgments["tool_calls_match"].parts == (False, "n/a", True)


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def verdicts_on_trials(trials, **options):
    cases = []
    for trial in trials:
        turns = [[] for _ in range(max([1, *(each["turn"] for each in trial["calls"])]))]
        for each in trial["calls"]:
            turns[each["turn"] - 1].append({k: v for k, v in each.items() if k != "turn"})
        cases.append(row(*turns, expected={"calls": trial["expected_calls"]}) | {"id": trial["id"]})
    run = evaluate(dataset=cases, evaluators=[ToolCallsMatch(**options)])
    return {case.id: case.judgments["tool_calls_match"].passed for case in run.cases()}


@pytest.mark.parametrize(
    ("options", "agreed"),
    [
        ({"writes": AIRLINE_WRITES}, 195),
        ({"writes": AIRLINE_WRITES, "failed_calls": "count"}, 187),
        ({"ordered": True, "failed_calls": "count"}, 128),
        ({"arguments": "ignore", "extra_calls": True, "failed_calls": "count"}, 130),
    ],
)
def test_agreement_with_the_rewards_of_200_airline_trials(shared, options, agreed):
    trials = lines(shared / "data/tau_airline_actions.jsonl")
    verdicts = verdicts_on_trials(trials, **options)
    assert sum(verdicts[trial["id"]] == trial["reward"] for trial in trials) == agreed


def test_the_50_chat_logs_get_the_verdicts_of_their_trials(shared):
    trials = [t for t in lines(shared / "data/tau_airline_actions.jsonl") if t["trial"] == 0]
    expected = {f"airline-{t['task_id']}": {"calls": t["expected_calls"]} for t in trials}
    logs = lines(shared / "data/tau_airline_openai_messages.jsonl")
    dataset = load_dataset([log | {"expected": expected[log["id"]]} for log in logs], format="chat")
    check = ToolCallsMatch(writes=AIRLINE_WRITES)
    run = evaluate(dataset=dataset, evaluators=[check])
    found = {f"{case.id}-0": case.judgments["tool_calls_match"].passed for case in run.cases()}
    assert len(found) == 50
    assert found == verdicts_on_trials(trials, writes=AIRLINE_WRITES)


def test_a_call_of_an_unknown_tool_may_be_a_write():
    stray = {"name": "unknown", "result": "paid"}
    assert "could be of any tool" in judged([A, stray], [A], writes="pay").missing


def test_a_write_that_may_be_misspelt_is_doubted_with_the_tool_that_was_called():
    case = row([A, call("close_account")], expected={"calls": [A]})
    run = evaluate(dataset=[case], evaluators=[ToolCallsMatch(writes=["pay", "close_acount"])])
    assert any('"close_acount" does not match "close_account"' in each.text for each in run.doubts)


def test_an_agent_that_quits_before_the_turn_that_tests_it_has_not_passed():
    reply = {"answer": "Bye", "end_conversation": "handoff", "tool_calls": [{"name": "look"}]}
    checks = [CallRule(max_identical=1), ToolCallsMatch([{"name": "look", "arguments": {}}])]
    rows = [{"input": {"turns": ["Hi", "Refund me"]}}]
    (case,) = evaluate(system=scripted(lambda _: reply), dataset=rows, evaluators=checks).cases()
    assert all("after turn 1 of 2" in each.missing for each in case.judgments.values())


def test_an_expected_call_of_no_declared_tool_does_not_pass_as_a_lookup():
    system = scripted(lambda _: "Done.", tools=["find", "refund"])
    rows = [
        {"input": {"turns": [name]}, "expected": {"calls": [{"name": name}]}}
        for name in ("find", "pay_back")
    ]
    run = evaluate(system=system, dataset=rows, evaluators=[ToolCallsMatch(writes="refund")])
    assert [case.missing for case in run.cases()] == [False, True]
