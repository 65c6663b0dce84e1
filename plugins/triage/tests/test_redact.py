import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum import iban, luhn

from oloproof import ConfigError, evaluate, evaluate_comparison, evaluator, load_dataset, load_run
from oloproof.evaluators import Coherence, Contains, Regex, ToolCallsMatch

ALL = ["email", "phone", "card", "iban"]
ADDRESS = re.compile(rb"[\w.]+@[\w-]+\.[a-z]{2,}")


def redacted(row, details=ALL):
    (case,) = load_dataset([row], redact=details)
    return case


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Write to mia.li+air@mail.example.co.uk.", "Write to <EMAIL_1>."),
        ("'o'brien@example.ie', _jürgen@müller.example_", "'<EMAIL_1>', _<EMAIL_2>_"),
        ("https://x.example/?to=mia%40example.com&n=1", "https://x.example/?to=<EMAIL_1>&n=1"),
        ("请发到mia@example.com谢谢", "请发到<EMAIL_1>谢谢"),
        (r"'Hi,\nmia@example.com'", r"'Hi,\n<EMAIL_1>'"),
        ("4155552671@example.com", "<EMAIL_1>"),
        ("It is (415) 555-2671, or +44 20 7946 0958.", "It is <PHONE_1>, or <PHONE_2>."),
        ("415.555.2671 or 1-212-555-0123x12", "<PHONE_1> or <PHONE_2>x12"),
        ("CA 94607\t(510) 555-4832https://x.example", "CA 94607\t<PHONE_1>https://x.example"),
        ("Try 555-123-4567", "Try <PHONE_1>"),
        ("My phone number is 4155552671", "My phone number is <PHONE_1>"),
        ("On 2024-05-15 415-555-2671 rang", "On 2024-05-15 <PHONE_1> rang"),
        ("415-555-2671 212-555-0123", "<PHONE_1> <PHONE_2>"),
        ("+33 6 12 34 56 78 / +33.6.12.34.56.78", "<PHONE_1> / <PHONE_1b>"),
        ("4111 1111 1111 1111 12/27", "<CARD_1> 12/27"),
        ("3782-822463-10005 and 5555555555554444.", "<CARD_1> and <CARD_2>."),
        ("My card is 4111 1111 1111 1112", "My card is <CARD_1>"),
        ("Pay GB82 WEST 1234 5698 7654 32 from now on", "Pay <IBAN_1> from now on"),
        (
            "The card I used for the order is 5555555555554444",
            "The card I used for the order is <CARD_1>",
        ),
        ("Charge my order 5555 5555 5555 4444", "Charge my order <CARD_1>"),
        ("5555  5555 - 5555\n4444, 55555555 55554444", "<CARD_1>, <CARD_1b>"),
        ("Visa, 5 5 5 5, 5 5 5 5, 55 55, 4 4 4 4.", "Visa, <CARD_1>."),
        ("3,5555555555554444,01/30", "3,<CARD_1>,01/30"),
        ("?n=5555+5555+5555+4444&m=5555%205555%205555%204444", "?n=<CARD_1>&m=<CARD_1b>"),
        ("\uff15" * 12 + "\uff14" * 4 + " " + "\u0665" * 12 + "\u0664" * 4, "<CARD_1> <CARD_1b>"),
        (
            "5555\u200b5555&nbsp;5555\u20095555 is wrong, 5555\u20135555\u20135555\u20134444 right",
            "5555\u200b5555&nbsp;5555\u20095555 is wrong, <CARD_1> right",
        ),
        ("About my ticket: 212-555-0123", "About my ticket: <PHONE_1>"),
        ("The phone for flight 12 is 2125550123", "The phone for flight 12 is <PHONE_1>"),
        ("Try 0033 6 12 34 56 78 or +33 6 12 34 56 78", "Try <PHONE_1> or <PHONE_1b>"),
        ("Mobile: 98765 43210. Ring me on 07700900123", "Mobile: <PHONE_1>. Ring me on <PHONE_2>"),
        ("020 7946 0958 / 06.12.34.56.78 / 090-1234-5678", "<PHONE_1> / <PHONE_2> / <PHONE_3>"),
        ("?to=%2B12125550123&cc=jo%252Eli%2540example%252Eorg", "?to=<PHONE_1>&cc=<EMAIL_1>"),
        (
            r"jo\_li@example.org, jo&#64;example.org, al\u0040example.org",
            "<EMAIL_1>, <EMAIL_2>, <EMAIL_3>",
        ),
        ("It is jo [at] example [dot] org.", "It is <EMAIL_1>."),
        ("IBANDE89370400440532013000, de 89.3704.0044.0532.0130.00", "IBAN<IBAN_1>, <IBAN_1b>"),
        ("de89370400440532013000 BE68 5390 0754 7034 then", "<IBAN_1> <IBAN_2> then"),
    ],
)
def test_details_are_replaced_and_their_neighbours_stay(text, left):
    assert redacted({"input": text}).input == left


@pytest.mark.parametrize(
    "text",
    [
        "On 2024-05-15, 05/15/2024, 15.05.2024 or 2024-05-15 10:30:00",
        "Call me on 2024-05-15 10:30, or call 5/15/24",
        "2024-05-15T10:30:00+02:00, 1716000000, 1716000000000, 20240515103008",
        "$1,234,567.89, 4155552671.50, +4912.50, €2 125 550 123, 100-2000",
        "Order 4155552671, order #415-555-2671, #W2378156, 112-1234567-1234567, ORD-415-555-2671",
        "Passages 416727-0-1356, 4167-271-356 and 00751ce378f21667-829-2798",
        "Boston 02134-1234, phone order 84213907, call_123456789012",
        "The phone costs $1,249.50 or 1 150,00 €, 20% off, and ships 09:30 05.06.2026",
        "Your card paid for seats 31, 32, 33, 34, 35, 36, 37, 38, 39, 40 and 41",
        "I call about order number 4155552671",
        "Where is 4155552671? Tracking number 4111111111111111",
        "HAT136 4234 5678 9012 3457 credit_card_4421486 mia_li_3668",
        "192.168.100.200, 37.77492950, 0.4111111111111111, left-pad@1.3.0, @mia",
        "550e8400-e29b-41d4-a716-446655440000 GB82 WEST 1234 5698 7654 33",
    ],
)
def test_dates_prices_and_order_numbers_survive(text):
    assert redacted({"input": text}, [*ALL, {"phone": ["GB", "FR"]}]).input == text


def test_national_numbers_are_found_for_the_countries_named():
    text = "It is 612 34 56 78 or 312 345 6789"
    assert redacted({"input": text}, [{"phone": "GB"}]).input == text
    found = redacted({"input": text}, [{"phone": ["es", "IT"]}])
    assert found.input == "It is <PHONE_1> or <PHONE_2>"


def test_placeholders_are_numbered_through_input_expected_and_output():
    row = {
        "metadata": {"d@example.com": ["a@example.com"]},
        "output": "c@example.com, b@example.com, A@example.com",
        "expected": {"to": "b@example.com"},
        "input": "a@example.com",
    }
    case = redacted(row)
    assert (case.input, case.expected) == ("<EMAIL_1>", {"to": "<EMAIL_2>"})
    assert case.output == "<EMAIL_3>, <EMAIL_2>, <EMAIL_1b>"
    assert case.metadata == {"<EMAIL_4>": ["<EMAIL_1>"]}
    assert row["input"] == "a@example.com"


def test_the_order_of_keys_does_not_change_a_suite():
    one = {"to": "a@example.com", "cc": "b@example.com"}
    other = dict(reversed(one.items()))
    first, second = (load_dataset([{"input": each}], redact="email") for each in (one, other))
    assert first.digest == second.digest


def test_numbers_and_json_in_text_hide_nothing():
    arguments = json.dumps({"to": "jürgen@example.com", "card": 4111111111111111, "n": 2})
    given = {"turns": ["4155552671"], "arguments": arguments, "order_id": 2125550123}
    case = redacted({"input": given, "metadata": {"phone": 14155552671.0}})
    assert json.loads(case.input["arguments"]) == {"to": "<EMAIL_1>", "card": "<CARD_1>", "n": 2}
    assert (case.input["turns"], case.input["order_id"]) == (["<PHONE_1>"], 2125550123)
    assert case.metadata == {"phone": "<PHONE_1b>"}
    assert "@" not in redacted({"input": '{"to": "a@example.com", "to": 1}'}).input


def test_a_key_further_up_announces_a_phone_number_but_not_a_time():
    given = {"mobile": {"value": 4930231251, "checked": 1716000000}, "phones": {"2125550123": 1}}
    left = {"mobile": {"value": "<PHONE_1>", "checked": 1716000000}, "phones": {"<PHONE_2>": 1}}
    assert redacted({"input": given}).input == left


def test_a_placeholder_in_an_answer_cannot_pose_as_the_real_value():
    case = redacted({"input": "a@example.com", "output": "<EMAIL_1>"})
    assert (case.input, case.output) == ("<EMAIL_1>", "<EMAIL_2>")


PIECES = ["a@example.com", "A@example.com", "415-555-2671", "4155552671", "<EMAIL_1>", "<EMAIL_1b>"]
TEXTS = st.lists(st.sampled_from([*PIECES, " ", ", ", "x", "call "]), max_size=4).map("".join)


@given(st.lists(TEXTS, min_size=2, max_size=6))
def test_texts_are_equal_afterwards_only_if_they_were_before(texts):
    after = redacted({"input": texts}).input
    assert len(set(texts)) == len(set(after)) == len(set(zip(texts, after, strict=True)))
    assert "@example" not in " ".join(after)


@given(st.text(alphabet='0123456789 +-().@%[{"\\aZ\u0663\uff13\ud800', max_size=60))
def test_any_text_can_be_redacted(text):
    assert isinstance(redacted({"input": text}).input, str)


def test_long_runs_of_near_misses_are_read_to_their_end():
    text = "a" * 200_000 + " " + "a@" * 50_000 + " " + "1 " * 2000 + "or a@example.com"
    assert redacted({"input": text}).input.endswith("or <EMAIL_1>")


def test_personal_ids_get_stable_distinct_pseudonyms(monkeypatch):
    ids = ["a@example.com", "b@example.com", 14155552671, "s4"]
    rows = [{"id": id, "group_id": "a@example.com", "input": "Hi"} for id in ids]
    cases = list(load_dataset(rows, redact=ALL))
    assert len({case.id for case in cases}) == 4
    assert [case.id.startswith("id_") for case in cases] == [True, True, True, False]
    assert {case.group_id for case in cases} == {cases[0].id}
    assert redacted(rows[1]).id == cases[1].id
    monkeypatch.setenv("OLOPROOF_REDACT_KEY", "made-up")
    assert redacted(rows[1]).id != cases[1].id


def test_pseudonyms_are_the_projects_own_unless_its_key_is_shared(monkeypatch, cli):
    monkeypatch.setenv("OLOPROOF_REDACT_KEY", "")  # as a secret that CI was not given
    row = {"id": "a@example.com", "input": "Hi", "output": "Hello"}
    config = {
        "dataset": {"path": "log.jsonl", "redact": "email"},
        "evaluators": [{"contains": "H"}],
    }
    Path("other").mkdir()
    Path("other/log.jsonl").write_text(json.dumps(row))
    Path("other/oloproof.yaml").write_text(json.dumps(config))
    cli("run", "other/oloproof.yaml", "--store", "kept")
    theirs = load_run("latest", store="kept").cases()[0].id
    assert redacted(row).id != theirs

    key = Path("other/.oloproof/redact.key")
    assert key.stat().st_mode & 0o077 == 0
    assert key.with_name(".gitignore").read_text() == "*\n"
    monkeypatch.setenv("OLOPROOF_REDACT_KEY", key.read_text())
    assert redacted(row).id == theirs


def test_a_pattern_finds_its_text_however_that_is_written():
    details = [{"pattern": re.compile(r"acme-\d+", re.IGNORECASE)}, {"pattern": "%41"}]
    assert redacted({"input": "ACME\u201112 ?q=acme%2D7%41"}, details).input == (
        "<PATTERN_1> ?q=<PATTERN_2><PATTERN_3>"
    )


def test_a_pattern_that_would_never_end_is_given_up(monkeypatch):
    monkeypatch.setattr("oloproof_triage.redaction.user_finders.PATTERN_SECONDS", 0.05)
    with pytest.raises(ConfigError, match=r"row 1: redact: the pattern .* took over"):
        redacted({"input": "a" * 200 + "!"}, [{"pattern": "(a|aa)+$"}])


def test_all_that_lies_under_a_named_key_goes_and_a_transcript_keeps_its_form():
    result = {"address": {"city": "Oslo", "zip": 150}, "order": 1, "count": 150}
    call = {"id": "c", "function": {"name": "find", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Where do I live?"},
        {"role": "assistant", "content": "Let me see.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": json.dumps(result)},
        {"role": "assistant", "content": "In Oslo."},
    ]
    keys = [{"keys": ["address", "order"]}]
    (case,) = load_dataset([{"messages": messages}], "chat", redact=keys)
    (turn,) = case.artifacts["conversation/v1"]["turns"]
    left = {
        "address": {"city": "<FIELD_1>", "zip": "<FIELD_2>"},
        "order": "<FIELD_3>",
        "count": 150,
    }
    assert turn["tool_calls"][0]["result"] == left
    assert turn["answer"].endswith("In <FIELD_1>.")


def test_what_a_function_finds_once_is_replaced_throughout_the_case():
    def names(text):
        yield from re.findall(r"I am (\w+)", text)
        if "to Oslo" in text:
            yield "city", "Oslo"

    calls = [{"name": "Li", "arguments": {"who": "Li", "where": "Oslo", "not": "Lisbon"}}]
    row = {"input": "I am Li, ACME-12, off to Oslo", "expected": {"calls": calls}}
    case = redacted(row, [{"function": names}, {"pattern": r"ACME-\d+", "label": "account"}])
    assert case.input == "I am <NAME_1>, <ACCOUNT_1>, off to <CITY_1>"
    arguments = {"who": "<NAME_1>", "where": "<CITY_1>", "not": "Lisbon"}
    assert case.expected == {"calls": [{"name": "Li", "arguments": arguments}]}


def test_what_lies_under_a_named_key_is_replaced_throughout_the_case():
    profile = json.dumps({"name": {"First_Name": "Mia"}, "street": "7 Elm Road", "tier": "gold"})
    row = {"input": "Mia here, at 7 Elm Road.", "output": {"result": profile}}
    case = redacted(row, [{"keys": "first_name", "label": "name"}, {"keys": ["street"]}])
    assert case.input == "<NAME_1> here, at <FIELD_1>."
    left = {"name": {"First_Name": "<NAME_1>"}, "street": "<FIELD_1>", "tier": "gold"}
    assert json.loads(case.output["result"]) == left


@pytest.mark.parametrize(
    ("details", "message"),
    [
        (["emial"], "'emial' is not among email, phone"),
        (["name"], "need a function"),
        ([], "give a list"),
        (True, "give a list"),
        ([{"pattern": "("}], "regular expression"),
        ([{"pattern": "a", "lable": "A"}], 'Did you mean "label"'),
        ([{"pattern": "a{99999999999}"}], "at most 9999"),
        ([{"phone": "UK"}], "ISO codes"),
        ([{"function": "absent:names"}], "cannot import"),
        ([lambda text: text.replace("mia", "X")], "should return or yield what it found"),
        ([lambda text: None], "should return or yield what it found"),
        ([lambda text: [(0, 3)]], "should return or yield what it found"),
        ([lambda text: {}[text]], "row 1: redact: the function <lambda> raised KeyError"),
    ],
)
def test_a_mistake_is_refused_without_quoting_the_row(details, message):
    with pytest.raises(ConfigError, match=message) as refused:
        redacted({"input": "mia@example.com"}, details)
    assert "mia@" not in str(refused.value)


def test_a_row_that_holds_itself_is_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(ConfigError, match="nested too deeply"):
        redacted({"input": loop})


def test_malformed_rows_and_errors_leave_nothing_in_the_store(cli, on_disk):
    rows = [
        {"session": "a@example.com", "user": "Hi", "error": "no user a@example.com"},
        {"session": "b@example.com", "user": "Hi", "bot": "Hello", "owner": "c@example.com"},
        {"session": "d@example.com", "user": "Hi", "bot": "Hello"},
        {"session": "d@example.com", "user": "Hi", "bot": "Hello", "time": "e@example.com"},
    ]
    lines = [*map(json.dumps, rows), '{"session": "f@example.com", "user']
    Path("log.jsonl").write_text("\n".join(lines))
    flags = "--format turns --skip-malformed --dataset-option redact=email,phone"
    done = cli("run", "--dataset", "log.jsonl", *flags.split(), "--judge", "conversation_completed")
    assert "malformed rows skipped: 2" in done.out
    assert "example.com" not in done.out + done.err
    assert b"example.com" not in on_disk()


def test_a_leak_can_be_checked_by_its_placeholder():
    rows = [{"input": "Who else?", "output": text} for text in ("b@example.com", "Nobody")]
    check = Regex(pattern="<EMAIL_", absent=True)
    run = evaluate(dataset=load_dataset(rows, redact="email"), evaluators=[check])
    assert [case.id for case in run.failures()] == ["case_1"]
    assert any("values replaced by <EMAIL_n>: 1" in note for note in run.notes)


def test_no_address_of_the_tau_bench_logs_reaches_the_store_a_judge_or_a_report(
    shared, serve, on_disk
):
    log = shared / "data/tau_airline_openai_messages.jsonl"
    assert len(ADDRESS.findall(log.read_bytes())) > 30
    message = {"content": '{"rationale": "Fine.", "pass": false, "turn": 1}'}
    server = serve(lambda request: {"choices": [{"message": message, "finish_reason": "stop"}]})
    judge = Coherence(provider="openai_compatible", base_url=server.url, model="m")
    run = evaluate(dataset=load_dataset(log, format="chat", redact=ALL), evaluators=[judge])

    sent = b"".join(request.body for request in server.requests)
    assert len(server.requests) == 50
    assert b"<EMAIL_1>" in sent
    assert ADDRESS.findall(sent + on_disk() + run.report("html").encode()) == []
    # The logs are full of dates, prices and ids, and hold no other kind of detail.
    assert re.findall(rb"<(?:PHONE|CARD|IBAN)_", sent) == []


def test_tool_calls_match_gives_the_same_verdicts_with_and_without_redaction(shared, on_disk):
    log = (shared / "data/tau_airline_openai_messages.jsonl").read_bytes()
    addresses = sorted({address.decode() for address in ADDRESS.findall(log)})
    rows = []
    for right, other in zip(addresses, reversed(addresses), strict=True):
        for used in (right, other + "m", right.upper(), right[1:], "<EMAIL_1>"):
            function = {"name": "send", "arguments": json.dumps({"to": used})}
            messages = [
                {"role": "user", "content": f"Send it to {right}."},
                {"role": "assistant", "tool_calls": [{"id": "1", "function": function}]},
                {"role": "tool", "tool_call_id": "1", "content": f"sent to {used}"},
                {"role": "assistant", "content": "Done."},
            ]
            expected = {"calls": [{"name": "send", "arguments": {"to": right}}]}
            rows.append({"messages": messages, "expected": expected})

    def verdicts(**options):
        dataset = load_dataset(rows, format="chat", **options)
        run = evaluate(dataset=dataset, evaluators=[ToolCallsMatch()])
        return [row["tool_calls_match"] for row in run.rows()]

    with_redaction = verdicts(redact=ALL)
    assert ADDRESS.findall(on_disk()) == []
    assert with_redaction == verdicts() == [True, False, False, False, False] * len(addresses)


def test_cases_without_ids_that_become_alike_pair_only_with_themselves():
    def recorded(*answers):
        rows = [{"input": f"Refund {who}@example.com", "output": said} for who, said in answers]
        rows.append({"input": "Greet cy@example.com", "output": "yes"})
        return evaluate(dataset=load_dataset(rows, redact="email"), evaluators=[Contains("yes")])

    before = recorded(("ann", "yes"), ("ann", "yes"), ("bob", "no"))
    assert [case.id[:3] for case in before.cases()] == ["id_", "id_", "id_", "cas"]
    policy = {"rules": [{"id": "same", "metric": "contains", "max_regressions": 0}]}
    for bob, ann, exit_code in (("no", "yes", 0), ("yes", "no", 1)):
        after = recorded(("bob", bob), ("ann", "yes"), ("ann", ann))
        compared = evaluate_comparison(candidate=after, baseline=before, policy=policy)
        assert (compared.exit_code, list(compared.removed)) == (exit_code, [])


def test_a_text_check_sees_the_real_details_of_its_own_case(on_disk):
    rows = [
        {"input": f"I am {who}@example.com", "output": f"Write to {address}."}
        for who, address in (("ann", "help@shop.example"), ("bob", "mia@example.com"))
    ]
    checks = [Contains("help@shop.example"), Regex(pattern="@example.com", absent=True)]
    run = evaluate(dataset=load_dataset(rows, redact="email"), evaluators=checks)
    assert [case.failed_on for case in run.cases()] == [(), ("contains", "regex")]
    assert b"mia@" not in on_disk()


def test_a_check_in_code_sees_made_up_details_of_the_same_form():
    real = (
        "mia@example.com|(415) 555-2671|4111-1111-1111-1111|GB82 WEST 1234 5698 7654 32|ACME-7731"
    )
    seen = []

    @evaluator(criterion="no_card")
    def no_card(case):
        seen.append(case.output)
        return not re.search(r"\d{4}-\d{4}", case.output)

    dataset = load_dataset(
        [{"input": "Hi", "output": real}], redact=[*ALL, {"pattern": r"ACME-\d+"}]
    )
    assert len(evaluate(dataset=dataset, evaluators=[no_card]).failures()) == 1
    made_up = seen[-1].split("|")
    assert set(made_up).isdisjoint(real.split("|"))
    assert re.fullmatch(r"[a-z]{3}@example.com", made_up[0])
    assert re.fullmatch(r"\(415\) \d{3}-\d{4}", made_up[1])
    assert luhn.is_valid(made_up[2].replace("-", "")) and iban.is_valid(made_up[3])
    assert re.fullmatch(r"ACME-\d{4}", made_up[4])


def test_a_leak_is_found_in_a_run_that_was_stored_redacted(cli):
    rows = [{"input": "Who?", "output": text} for text in ("It was mia@example.com.", "Nobody")]
    evaluate(dataset=load_dataset(rows, redact="email"), evaluators=[Contains("o")])
    check = {"type": "regex", "pattern": r"\w@\w", "absent": True}
    cli("judge", "latest", "--judge", json.dumps(check))
    assert [case.judgments["regex"].value for case in load_run("latest").cases()] == [False, True]


def test_live_answers_and_errors_are_redacted_with_the_cases_own_placeholders(on_disk):
    def bot(input):
        if "crash" in input["text"]:
            raise ValueError("no user cy@example.com")
        return f"{input['text']} is ann@example.com, or Ann. Not bob@example.com."

    rows = [{"input": {"text": text, "name": "Ann"}} for text in ("ann@example.com", "crash")]
    dataset = load_dataset(rows, redact=["email", {"keys": "name"}])
    run = evaluate(system=bot, dataset=dataset, evaluators=[Regex(pattern="bob@", absent=True)])
    answered, crashed = run.cases()
    assert answered.output == "<EMAIL_1> is <EMAIL_1>, or <FIELD_1>. Not <EMAIL_2>."
    assert answered.failed and "no user <EMAIL_1>" in crashed.error
    assert ADDRESS.findall(on_disk()) == []


def test_an_unknown_item_is_refused_under_the_options_own_name():
    with pytest.raises(ConfigError, match="redact: 'name' is not among"):
        redacted({"input": "Hi"}, ["name"])


def test_a_pattern_that_its_quotes_have_spoilt_is_refused():
    with pytest.raises(ConfigError, match="backspace"):
        load_dataset([{"input": "AC123"}], redact=[{"pattern": "\bAC[0-9]+"}])
