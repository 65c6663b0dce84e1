"""Rows as spreadsheets, DataFrames and logs really hold them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from oloproof import ConfigError, load_dataset, load_run

CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]


@pytest.mark.parametrize("name", ["log.jsonl", "log.json"])
def test_a_chat_log_without_a_format_is_told_which_to_name(cli, name):
    row = {"messages": CHAT}
    Path(name).write_text(json.dumps(row if name.endswith("l") else [row]))

    said = cli("run", "--dataset", name, "--judge", "conversation_completed", code=2).err
    assert "--format chat" in said


@pytest.mark.parametrize("line", ['{"input": ', '{"input": 1, "expectd": 1}', '{"id": "a"}'])
def test_other_errors_do_not_list_every_format(cli, line):
    Path("cases.jsonl").write_text(line)

    said = cli("run", "--dataset", "cases.jsonl", "--judge", "exact_match", code=2).err
    assert "line 1" in said and "otlp" not in said


def test_a_field_set_to_null_is_unmapped(cli):
    Path("cases.csv").write_text("id,input,output,expected\nsame,a,a,a\nsame,b,b,b\n")
    flags = ["--dataset", "cases.csv", "--judge", "exact_match"]
    cli("run", *flags, code=2)
    cli("run", *flags, "--field", "id=null")

    found = [(case.id, case.metadata) for case in load_run().cases()]
    assert found == [("case_1", {"id": "same"}), ("case_2", {"id": "same"})]


@pytest.mark.parametrize("row", ["b,two", "b", "b,two,2,more"])
def test_a_csv_row_with_too_few_or_too_many_cells_is_refused_with_its_line(row):
    Path("cases.csv").write_text(f"id,input,expected\na,one,1\n{row}\nc,three,\n")

    with pytest.raises(ConfigError, match="line 3"):
        load_dataset("cases.csv")


@pytest.mark.parametrize("blank", [float("nan"), pd.NA, pd.NaT])
def test_a_blank_in_an_unused_column_is_null(blank):
    rows = [{"question": "Hi", "rating": blank}]

    for source in (rows, pd.DataFrame(rows)):
        (case,) = load_dataset(source, fields={"input": "question"})
        assert case.metadata.get("rating") is None


def test_nan_as_python_writes_it_in_a_file_is_null():
    Path("cases.jsonl").write_text(json.dumps({"question": "Hi", "rating": float("nan")}))

    (case,) = load_dataset("cases.jsonl", fields={"input": "question"})
    assert case.metadata == {"rating": None}


def test_arrays_in_a_dataframe_are_lists():
    nested = {"turns": np.array(["Hi", "And?"], dtype=object), "n": np.int64(2)}
    frame = pd.DataFrame([{"input": nested, "expected": np.array([1.5, 2])}])

    (case,) = load_dataset(frame)
    assert (case.input, case.expected) == ({"turns": ["Hi", "And?"], "n": 2}, [1.5, 2])


@pytest.mark.parametrize("escaped", [False, True])
def test_a_row_of_9_mb_in_japanese_is_read(escaped):
    text = "あ" * 3_000_000 if not escaped else "あ" * 1_500_000
    Path("cases.jsonl").write_text(json.dumps({"input": text}, ensure_ascii=escaped), "utf-8")

    (case,) = load_dataset("cases.jsonl")
    assert case.input == text


def test_an_output_of_9_mb_in_japanese_is_kept(run):
    assert len(run(lambda n: "あ" * 3_000_000, n=1).case("c0").output) == 3_000_000
