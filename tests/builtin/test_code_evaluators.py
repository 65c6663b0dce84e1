import json
from pathlib import Path

import numpy
import pytest

from oloproof import ConfigError, Judgment, evaluate, evaluator
from oloproof.evaluators import Contains, ExactMatch, JsonSchema, Regex
from oloproof.plugin import Evaluator, Function


def judgment(check, output, expected=None):
    row = {"input": "q", "output": output, "expected": expected}
    (found,) = evaluate(dataset=[row], evaluators=[check]).cases()[0].judgments.values()
    return found


@pytest.mark.parametrize(
    ("check", "output", "expected", "passed"),
    [
        (ExactMatch(field="a"), {"a": 1.0, "b": 2}, {"a": 1}, True),
        (ExactMatch(field="a"), {"a": True}, {"a": 1}, False),
        (ExactMatch(field="a"), {"a": "1"}, {"a": 1}, False),
        (ExactMatch(field="a"), {"b": 1}, {"a": None}, False),
        (ExactMatch(field="a"), {"a": 1}, {"b": 1}, None),
        (ExactMatch(field="a.0"), {"a": ["x"]}, "x", True),
        (ExactMatch(), {"a": 1, "b": [2]}, {"b": [2], "a": 1}, True),
        (ExactMatch(), "a", None, None),
        (Contains("Refund"), "a refund", None, False),
        (Contains("Refund", ignore_case=True), "a refund", None, True),
        (Contains("answer"), {"answer": "no"}, None, False),
        (Contains(field="a"), {"a": "cafe\u0301 au lait"}, {"a": ["café", "lait"]}, True),
        (Contains(), "anything", "", None),
        (Regex(r"\d{4}"), "in 2020", None, True),
        (Regex(r"\d{4}", absent=True), "in 2020", None, False),
        (JsonSchema({"required": ["a"]}), {"a": 1}, None, True),
        (JsonSchema({"required": ["a"]}), {"b": 1}, None, False),
        (JsonSchema({"type": "object"}, parse=True), '{"a": 1}', None, True),
        (JsonSchema({"type": "object"}, parse=True), "{a: 1}", None, False),
    ],
)
def test_a_check_passes_fails_or_lacks_its_reference(check, output, expected, passed):
    found = judgment(check, output, expected)
    assert found.passed is passed
    assert bool(found.missing) == (passed is None)


def test_a_schemas_ref_is_never_fetched(serve):
    server = serve(lambda request: {})
    assert judgment(JsonSchema({"$ref": f"{server.url}/schema"}), {}).missing
    assert server.requests == []


@pytest.mark.parametrize(
    ("returned", "scale", "value"),
    [
        (numpy.bool_(True), {}, True),
        (Judgment(False, "why"), {}, False),
        ("no", {}, None),
        (0.3, {}, None),
        (None, {}, None),
        (numpy.float32(0.5), {"score_range": (0, 1)}, 0.5),
        (7, {"score_range": (1, 5)}, None),
        (float("nan"), {"score_range": (1, 5)}, None),
    ],
)
def test_a_functions_value_must_lie_on_its_scale(returned, scale, value):
    found = judgment(evaluator(criterion="c", **scale)(lambda case: returned), "a")
    assert found.value == value
    assert bool(found.missing) == (value is None)


def test_an_evaluator_that_raises_or_edits_its_case_harms_no_other():
    def vandal(case):
        case.output.clear()
        raise KeyError("gone")

    row = {"input": 1, "output": {"a": 1}, "expected": {"a": 1}}
    (case,) = evaluate(dataset=[row], evaluators=[vandal, ExactMatch()]).cases()
    assert case.judgments["exact_match"].passed
    assert case.judgments["vandal"].missing == "the evaluator raised KeyError: 'gone'"
    assert "in vandal" in case.judgments["vandal"].metadata["traceback"]


@pytest.mark.parametrize(
    ("evaluators", "message"),
    [
        ([], "give at least one"),
        ([ExactMatch], r"Write ExactMatch\(...\)"),
        ([ExactMatch(), ExactMatch()], "two evaluators have this criterion"),
        ([{"type": "exact_mach"}], 'Did you mean "exact_match"'),
        ([{"type": "exact_match", "feild": "a"}], 'Did you mean "field"'),
        ([{"type": "regex", "pattern": "("}], "not a regular expression"),
        ([{"type": "json_schema", "schema": {"type": "text"}}], "schema, at"),
        ([{"type": "regex", "pattern": "a{99999999999999}"}], "not a regular expression"),
        ([{"type": "json_schema", "schema": {"$schema": 3}}], "URI of a dialect"),
        ([lambda a, b: True], "must take one argument"),
    ],
)
def test_a_bad_evaluator_is_refused_before_the_system_runs(evaluators, message):
    with pytest.raises(ConfigError, match=message):
        evaluate(system=pytest.fail, dataset=[{"input": 1}], evaluators=evaluators)
    assert not Path(".oloproof").exists()


def test_every_code_evaluator_works_from_yaml_wherever_the_file_is(cli):
    Path("project").mkdir()
    Path("project/cases.jsonl").write_text(json.dumps({"input": "no 7", "expected": "no 7"}))
    Path("project/checks.py").write_text(
        "from oloproof import evaluator\n"
        "def echo(input): return input\n"
        "def short(case): return len(case.output) < 9\n"
        "@evaluator(score_range=(0, 8))\n"
        "def length(case): return len(case.output)\n"
    )
    Path("project/oloproof.yaml").write_text("""
        dataset: cases.jsonl
        system: {callable: "checks:echo", version: 1.10}
        evaluators:
          - {type: exact_match}
          - {type: contains, text: no}
          - {regex: '\\d', absent: false}
          - {type: json_schema, schema: {type: string}}
          - {callable: "checks:short"}
          - {type: callable, function: "checks:length", criterion: size}
    """)
    printed = cli("run", "project/oloproof.yaml", "--json").json()
    assert printed["system"]["version"] == "1.10"
    assert {name: metric["estimate"] for name, metric in printed["metrics"].items()} == {
        "exact_match": 1, "contains": 1, "regex": 1, "json_schema": 1, "short": 1, "size": 4
    }  # fmt: skip


@pytest.mark.parametrize(
    ("check", "note"),
    [
        ({"type": "contains", "text": "4", "field": "anser"}, 'outputs that have no "anser"'),
        ({"type": "exact_match", "field": "answer"}, "the same value written as text"),
    ],
)
def test_a_check_that_fails_for_its_own_set_up_says_so(check, note):
    row = {"input": 1, "output": {"answer": 4}, "expected": "4"}
    (found,) = evaluate(dataset=[row], evaluators=[check]).notes
    assert note in found


def test_an_evaluator_with_a_function_field_is_known_by_that_function():
    class Using(Evaluator):
        test: Function

        def evaluate(self, case):
            return self.test(case.output)

    runs = [
        evaluate(dataset=[{"input": 1, "output": 1}], evaluators=[Using(test=test)])
        for test in (lambda n: n > 0, lambda n: n < 0)
    ]
    assert len({run.evaluators["using"].id for run in runs}) == 2


@pytest.mark.parametrize(
    ("number", "answer", "passed"),
    [
        (19.9, "It costs $19.90.", True),
        (19.9, "It costs 19.99", False),
        (12345678, "GB29NWBK60161312345678", True),
    ],
)
def test_an_expected_decimal_is_not_found_in_a_longer_one(number, answer, passed):
    assert judgment(Contains(), answer, number).passed is passed


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: Regex("\bpassword\b", absent=True), "backspace"),
        (lambda: Regex("password\n", absent=True), "line break"),
        (lambda: Contains("password\n"), "line break"),
        (lambda: JsonSchema({"items": {"requird": ["a"]}}), 'Did you mean "required"'),
    ],
)
def test_a_slip_that_would_check_nothing_is_refused(make, problem):
    with pytest.raises(ConfigError, match=problem):
        judgment(make(), "password")


def test_a_verbose_pattern_and_a_schema_s_own_names_are_no_slips():
    assert judgment(Regex("(?x) pass word\n"), "password").passed
    schema = {"title": "T", "properties": {"item": {"description": "d"}}, "note": "Ours."}
    schema |= {"$schema": "http://json-schema.org/draft-07/schema#"}
    schema |= {"dependencies": {"c": {"required": ["d"]}, "a": ["b"]}}
    assert judgment(JsonSchema(schema), {"item": 1}).passed
