import json
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from oloproof import current_case, evaluate, load_dataset
from oloproof.evaluators import ConversationCompleted, StateMatches, ToolCallsMatch
from oloproof_conversation import scripted

CALLS = [{"name": "cancel", "arguments": {"id": "B1"}}]
DID = {"calls": CALLS, "state": {"B1": "cancelled"}}


def chat(messages):
    said = messages[-1]["content"]
    if said == "crash":
        raise RuntimeError("down")
    id = f"B{current_case().repeat}" if said == "vary" else "B1"
    ending = {"error": "timed out"} if said == "hang" else {"result": "ok"}
    refused = {"name": "cancel", "arguments": {"id": "B9"}, "error": "no such booking"}
    calls = [{"name": "find", "result": []}, refused, {"name": "cancel", "arguments": {"id": id}}]
    calls[-1] |= ending
    return {"answer": "Done.", "tool_calls": calls}


def run(dataset, checks=None, state=DID["state"], **options):
    system = scripted(chat, environment=lambda input: SimpleNamespace(state=lambda: state))
    checks = checks or [ToolCallsMatch(writes="cancel"), StateMatches(exact=True)]
    return evaluate(system=system, dataset=dataset, evaluators=checks, **options)


@pytest.fixture
def approved(cli):
    """The text of a file after its case "b" has been approved, and has then passed."""

    def approve(name, text, *flags, **options):
        Path(name).write_bytes(text.encode())
        cli("approve", run(name, **options).id, "--case", "b", *flags)
        if not flags:
            assert all(each.passed for each in run(name, **options).case("b").judgments.values())
        return Path(name).read_bytes().decode()

    return approve


def test_jsonl_changes_in_one_line_and_the_change_is_printed(cli):
    first = '\ufeff{"id":"a",  "input":{"turns":["caf\\u00e9 {"]}}\r\n\r\n'
    second = '{"input": {"turns": ["x"]}, "expected": {"answer": 1.50, "state": {"B1": "%s"}%s}}'
    Path("cases.jsonl").write_bytes((first + second % ("open", "")).encode())
    out = cli("approve", run("cases.jsonl").id, "--case", "case_2").out
    changed = second % ("cancelled", f', "calls": {json.dumps(CALLS)}')
    assert Path("cases.jsonl").read_bytes().decode() == first + changed
    assert f"\n+{changed}\n" in out
    assert "already expects" in cli("approve", "latest", "--case", "case_2").out


def test_json_keeps_its_layout(approved):
    rows = [{"id": id, "input": {"turns": ["é"]}} for id in "abc"]
    text = approved("cases.json", json.dumps(rows, indent=2))
    rows[1]["expected"] = DID
    assert text == json.dumps(rows, indent=2)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            'id;input\r\n"a";{"turns": ["x"]}\r\n;\r\nb;"{""turns"":\n[""x;""]}"\r\n',
            'id;input;expected.state\r\n"a";{"turns": ["x"]};\r\n;\r\n'
            'b;"{""turns"":\n[""x;""]}";@\r\n',
        ),
        (
            'sep=,\nid, Expected.state, input.turns\na, , ["x"]\nb, {}, ["x"]',
            'sep=,\nid, Expected.state, input.turns\na, , ["x"]\nb, @, ["x"]',
        ),
        (
            'id,expected,input.turns\nb,,["x"]\n',
            'id,expected,input.turns\nb,"{""state"": {""B1"": ""cancelled""}}",["x"]\n',
        ),
    ],
)
def test_csv_changes_in_one_cell_or_gains_a_column(approved, before, after):
    cell = '"{""B1"": ""cancelled""}"'
    assert approved("cases.csv", before, "--state") == after.replace("@", cell)


HEAD = "# Our cases\n- {id: a, input: {turns: [x]}, expected: &usual {calls: []}}\n\n- id: b\n"
TAIL = "\n# The last\n- id: c\n  input: {turns: [no]}\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "  input: {turns: [x]}  # short\n",
            "  input: {turns: [x]}  # short\n  expected:\n    calls:\n    - name: cancel\n"
            "      arguments: {id: B1}\n    state: {B1: cancelled}\n",
        ),
        (
            "  expected:\n    calls:\n      # why\n      - name: cancel\n        arguments:\n"
            "          id: B2  # Kyoto\n    state:\n  input: {turns: [x]}\n",
            "  expected:\n    calls:\n      # why\n      - name: cancel\n        arguments:\n"
            "          id: B1  # Kyoto\n    state: {B1: cancelled}\n  input: {turns: [x]}\n",
        ),
        (
            "  input:\n    turns:\n    - |\n      x\n  expected: *usual\n",
            "  input:\n    turns:\n    - |\n      x\n  expected: {calls: [{name: cancel, "
            "arguments: {id: B1}}], state: {B1: cancelled}}\n",
        ),
    ],
)
def test_yaml_keeps_its_comments(approved, before, after):
    assert approved("cases.yaml", HEAD + before + TAIL) == HEAD + after + TAIL


SCALARS = st.sampled_from([None, True, 1, 1e-7, "", "no", "1", "a: b # c", "x\n\n y\n", "é😀", "~"])
KEYS = st.sampled_from(["a", "b", "~", "1"])
DATA = st.recursive(
    SCALARS, lambda d: st.lists(d, max_size=3) | st.dictionaries(KEYS, d), max_leaves=6
)
WRITERS = [
    ("cases.yaml", lambda rows: yaml.safe_dump(rows, allow_unicode=True)),
    ("cases.yaml", lambda rows: yaml.safe_dump(rows, default_flow_style=None, indent=4)),
    (
        "cases.yaml",
        lambda rows: yaml.safe_dump(rows, default_flow_style=True).replace("\n", "\r\n"),
    ),
    ("cases.json", lambda rows: json.dumps(rows, indent="\t")),
]


@settings(max_examples=20, suppress_health_check=list(HealthCheck))
@given(DATA, DATA, st.sampled_from(WRITERS))
def test_any_state_can_be_approved_in_place_of_any_other(approved, old, new, writer):
    name, write = writer
    rows = [{"id": id, "input": {"turns": [id]}, "expected": {"state": [old, id]}} for id in "abc"]
    approved(name, write(rows), "--state", state=[new, "b", new])
    rows[1]["expected"] = {"state": [new, "b", new]}
    assert [case.expected for case in load_dataset(name)] == [row["expected"] for row in rows]


def cases(said="x", **row):
    Path("cases.jsonl").write_text(json.dumps({"id": "b", "input": {"turns": [said]}, **row}))
    return "cases.jsonl"


def expected():
    return json.loads(Path("cases.jsonl").read_text()).get("expected")


def test_matchers_that_still_fit_are_kept(cli):
    old_calls = [{"name": "cancel", "arguments": {"id": {"$regex": "^B"}, "fee": 5}}]
    old = {"calls": old_calls, "state": {"at": {"$any": True}, "B1": {"$one_of": ["open"]}}}
    cli("approve", run(cases(expected=old), state={"at": 1, "B1": "cancelled"}).id, "--case", "b")
    assert expected() == {
        "calls": [{"name": "cancel", "arguments": {"id": {"$regex": "^B"}}}],
        "state": {"at": {"$any": True}, "B1": "cancelled"},
    }


def test_data_that_looks_like_a_matcher_is_written_as_data(cli):
    cli("approve", run(cases(), state={"$regex": "("}).id, "--case", "b", "--state")
    assert expected() == {"state": {"$one_of": [{"$regex": "("}]}}


def test_only_what_the_run_checked_is_written_unless_more_is_asked_for(cli):
    cli("approve", run(cases(), [StateMatches()]).id, "--case", "b")
    assert expected() == {"state": DID["state"]}
    cli("approve", "latest", "--case", "b", "--calls")
    assert expected() == DID | {"calls": [{"name": "find", "arguments": {}}, *CALLS]}


def test_repeats_that_differ_need_a_choice(cli):
    run(cases("vary"), repeats=2)
    assert "--repeat" in cli("approve", "latest", "--case", "b", code=2).err
    cli("approve", "latest", "--case", "b", "--repeat", 2)
    assert expected()["calls"][0]["arguments"] == {"id": "B2"}


def edited_since():
    run(cases())
    cases("y")


def mapped():
    run(load_dataset(cases(gold={"calls": []}), fields={"expected": "gold"}))


def shared_by_an_anchor():
    row = "- {id: %s, input: {turns: [x]}, expected: %s}\n"
    Path("cases.yaml").write_text(row % ("b", "&usual {calls: []}") + row % ("c", "*usual"))
    run("cases.yaml")


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (lambda: run(cases("crash")), "ended in an error"),
        (lambda: run(cases("hang")), "nobody knows whether its call of cancel worked"),
        (lambda: run(cases(id="a")), 'no case "b"'),
        (lambda: run(cases(expected="Done.")), "Move it under a key"),
        (lambda: run(cases(), [ConversationCompleted()]), "--calls or --state"),
        (lambda: run([{"id": "b", "input": {"turns": ["x"]}}]), "--dataset"),
        (lambda: run(load_dataset(cases(), redact=["email"])), "`redact`"),
        (edited_since, "run it again"),
        (mapped, "`fields`"),
        (shared_by_an_anchor, "YAML anchor"),
    ],
)
def test_what_cannot_be_approved_is_refused_and_nothing_changes(cli, start, message):
    start()
    before = {path: path.read_bytes() for path in Path().glob("cases.*")}
    assert message in cli("approve", "latest", "--case", "b", code=2).err
    assert {path: path.read_bytes() for path in before} == before


def test_a_key_that_a_partial_state_leaves_out_stays_out(cli):
    dataset = cases(expected={"state": {"B1": "active"}})
    made = run(dataset, [StateMatches()], state={"B1": "cancelled", "receipt": "x81"})
    cli("approve", made.id, "--case", "b")
    assert expected() == {"state": {"B1": "cancelled"}}
