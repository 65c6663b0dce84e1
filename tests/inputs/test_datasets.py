import csv
import json
from pathlib import Path

import pandas
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from oloproof import ConfigError, load_dataset

ROWS = [
    {"id": "1", "input": {"q": "café\u2028crème"}, "expected": "a"},
    {"id": "2", "input": {"q": "two"}, "expected": "b"},
]
LINES = [json.dumps(row, ensure_ascii=False) for row in ROWS]
TABLE = "id,input.q,expected\n1,café\u2028crème,a\n2,two,b\n"


def load(name, content, **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_dataset(name, **options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", "\ufeff" + "\r\n".join(LINES) + "\r\n"),
        ("a.jsonl", "\n\n" + "\n \n".join(LINES)),
        ("a.jsonl", "\n".join(LINES).replace('"1"', "1").replace('"2"', "2.0")),
        ("a.jsonl", "\n".join(reversed(LINES))),
        ("a.jsonl", json.dumps(ROWS)),
        ("a.JSON", json.dumps(ROWS, indent=2)),
        ("a.json", "\n".join(json.dumps(row, indent=2) for row in ROWS)),
        ("a.csv", TABLE),
        ("a.csv", "\ufeff" + TABLE.replace(",", ";").replace("\n", "\r\n") + ";;\r\n"),
        ("a.csv", "sep=;\n" + TABLE.replace(",", ";").replace("id", " ID ")),
        ("a.csv", TABLE.replace(",", ", ").replace("two", '"two"')),
        ("a.tsv", TABLE.replace(",", "\t")),
    ],
)
def test_a_file_as_people_save_it_is_the_same_suite(name, content):
    assert load(name, content).digest == load_dataset(ROWS).digest


def test_a_changed_case_is_another_suite():
    assert load_dataset([ROWS[0], ROWS[1] | {"expected": "c"}]).digest != load_dataset(ROWS).digest


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('{"input": 1, "groupid": 1}', 'unknown key "groupid". Did you mean "group_id"?'),
        ('{"input": 1, "expectd": 1}', 'unknown key "expectd". Did you mean "expected"?'),
        ('{"id": 1, "input": 1}', 'duplicate id "1", first used at line 1'),
        ('{"id": 3}', 'the row has no "input"'),
        ('{"input": 1, "input": 2}', 'the key "input" is given twice'),
        ('{"input": Infinity}', "row['input'] is Infinity"),
        ('{"input": 1', "not valid JSON"),
        ('"text"', "a row must be an object"),
    ],
)
def test_a_bad_row_is_refused_with_its_line_or_skipped_and_counted(row, message):
    with pytest.raises(ConfigError) as raised:
        load("a.jsonl", f"{LINES[0]}\n\n{row}\n")
    assert f"a.jsonl, line 3: {message}" in str(raised.value)
    lenient = load_dataset("a.jsonl", skip_malformed=True)
    assert (len(lenient), lenient.notes[0]) == (1, "malformed rows skipped: 1")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", "\n", "no rows"),
        ("a.json", "[]", "no rows"),
        ("a.csv", "id,input\n", "no rows"),
        ("a.json", '[{"input": 1},', "line 1: not valid JSON"),
        ("a.csv", "input,input\na,b\n", 'two columns are named "input"'),
        ("a.csv", "id,input\n1,a,b\n", "line 2: 3 cells"),
        ("a.csv", 'id,input\n1,"a\n2,b\n', "line 2: not valid CSV"),
        ("a.parquet", "PAR1", "installed formats: jsonl, json, csv"),
        ("a.jsonl", '{"messages": []}', "--format chat"),
    ],
)
def test_a_file_that_is_no_suite_is_refused(name, content, message):
    with pytest.raises(ConfigError, match=message):
        load(name, content)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(encoding):
    with pytest.raises(ConfigError, match=r"a\.jsonl: .* `encoding` option"):
        load("a.jsonl", '{"input": "café"}'.encode(encoding))
    assert [case.input for case in load_dataset("a.jsonl", encoding=encoding)] == ["café"]


def test_fields_map_columns_and_the_rest_become_metadata(shared):
    fields = {"id": "question_id", "input": ["turns"]}
    cases = list(load_dataset(shared / "data/mt_bench_questions.jsonl", fields=fields))
    assert (len(cases), cases[0].id, cases[0].metadata) == (80, "81", {"category": "writing"})
    assert {len(case.input["turns"]) for case in cases} == {2}


def test_a_misspelt_column_in_fields_is_refused():
    with pytest.raises(ConfigError, match='Did you mean "answer"'):
        load_dataset([{"q": 1, "answer": 2}], fields={"input": "q", "expected": "anwser"})


def test_a_dataframe_is_a_dataset():
    frame = pandas.DataFrame([{"input": "a", "expected": "b"}, {"input": "c"}])
    assert [case.expected for case in load_dataset(frame)] == ["b", None]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r")), min_size=1),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_csv_and_jsonl(texts, delimiter):
    texts = [f"q{text}" for text in texts]
    with Path("a.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("id", "input"), *enumerate(texts)])
    lines = "\n".join(json.dumps({"input": text}, ensure_ascii=False) for text in texts)
    assert [case.input for case in load_dataset("a.csv")] == texts
    assert [case.input for case in load("a.jsonl", lines)] == texts


def test_a_dataset_flag_keeps_the_files_redaction(cli, project):
    project(dataset={"path": "cases.jsonl", "redact": ["email"]})
    Path("today.jsonl").write_text(json.dumps({"input": "ada@example.com", "expected": "x"}))
    cli("run", "--dataset", "today.jsonl")
    assert cli("inspect", "latest", "--case", "case_1", "--json").json()["input"] == "<EMAIL_1>"
