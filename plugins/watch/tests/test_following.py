"""Each conversation of a log is judged once, whatever happens to its files."""

import gzip
import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock

from oloproof import list_runs, load_run
from oloproof_watch import backlog

LOG = Path("logs/app.jsonl")
DAY = 86400


def test_only_what_is_new_is_judged(project):
    assert project.once()["new"] == 0
    project.write_chats([1, 1])
    assert project.once()["new"] == 2
    assert project.once()["new"] == 0
    project.write_chats([1], first=3)
    assert project.once()["new"] == 1
    assert project.ids() == ["c1", "c2", "c3"]


def test_half_a_line_waits_and_a_whole_one_needs_no_line_break(project):
    line = json.dumps(project.chat("a")).encode()
    project.write(line[:30])
    assert project.once()["new"] == 0
    project.write(line[30:])
    assert project.once()["new"] == 1
    project.write(b"\r\n", b"oops\n")
    project.once()
    assert project.ids() == ["a", "case_2"]
    assert "app.jsonl, line 2" in project.cases()[1].error


def test_half_a_line_that_is_never_finished_is_missing_in_the_end(project, later):
    project.write(project.chat("a"), b'{"id": "b", "mess')
    assert project.once()["missing"] == 0
    later(7200)
    assert project.once()["missing"] == 1
    assert project.once()["new"] == 0


def renamed():
    LOG.rename(f"{LOG}.1")


def copied_and_emptied():
    shutil.copy(LOG, f"{LOG}.1")
    LOG.write_bytes(b"")


def compressed():
    Path(f"{LOG}.1.gz").write_bytes(gzip.compress(LOG.read_bytes()))
    LOG.unlink()


@pytest.mark.parametrize("path", ["logs/*.jsonl*", "logs/app.jsonl"])
@pytest.mark.parametrize("rotate", [renamed, copied_and_emptied, compressed])
def test_the_end_of_a_rotated_file_is_read_and_its_start_is_not(project, rotate, path):
    project.configure({"path": path})
    unnamed = [{"messages": project.chat(n)["messages"]} for n in (1, 2, 2, 3, 4, 5, 6)]
    project.write(*unnamed[:2])
    project.once()
    project.write(unnamed[2])
    rotate()
    project.write(*unnamed[3:])
    assert project.once()["new"] == 5
    assert project.ids() == [f"case_{n}" for n in range(1, 8)]


def test_a_copy_or_an_archive_that_is_half_made_adds_nothing(project):
    project.write_chats([1] * 30)
    project.once()
    project.write_chats([1], first=31)
    whole = gzip.compress(LOG.read_bytes())
    project.write(LOG.read_bytes()[:700], to="app.jsonl.1")
    project.write(whole[: len(whole) // 2], to="app.jsonl.2.gz")
    LOG.unlink()
    assert project.once()["new"] == 0
    project.write(whole[len(whole) // 2 :], to="app.jsonl.2.gz")
    assert project.once()["new"] == 1


def test_a_conversation_written_twice_counts_once_and_an_id_may_be_used_again(project):
    project.write(project.chat("a"), project.chat("b"), project.chat("a"), project.chat("b", 0))
    project.once()
    assert project.ids() == ["a", "b", "b-2"]


def test_conversations_are_taken_in_order_of_time_across_files(project, monkeypatch):
    monkeypatch.setattr(backlog, "MOST_CONVERSATIONS", 2)
    for n in (3, 1, 4, 0, 2):
        project.write(project.chat(f"c{n}", time=f"2020-01-01T00:0{n}"), to=f"{n % 2}.jsonl")
    assert len(project.once()["runs"]) == 3
    assert project.ids() == ["c0", "c1", "c2", "c3", "c4"]


def test_rows_that_cannot_be_read_are_missing_and_shown(project, cli):
    bad = [b"{oops\n", b"\xff\xfe\n", b"7\n", {"messages": 7}, b'{"a": "' + b"x" * 2**24 + b'"}\n']
    project.write(*bad, project.chat("a"))
    shown = cli("watch", "--once", code=(0, 1)).err
    assert "5 missing" in shown
    assert "logs/app.jsonl, line 1: it is not JSON on one line" in shown
    assert [case.missing for case in project.cases()] == [False] + [True] * 5


def test_a_file_that_is_no_text_counts_as_one_missing_row(project, later):
    project.write(b"(\xb5/\xfd\0\n" * 99, to="app.jsonl.zst")
    assert "not lines of text" in project.cli("watch", "--once").err
    later(7200)
    assert project.once()["missing"] == 1


def turn(session, n, **more):
    return {"session_id": session, "user": f"Question {n}", "bot": f"Answer {n}"} | more


def asked(project):
    return {case.id: case.input and case.input["turns"] for case in project.cases()}


def test_a_session_that_spans_files_is_one_conversation(project, later):
    project.configure({"format": "turns"})
    project.write(turn("a", 1), turn("b", 1))
    assert project.once()["waiting"] == 2
    compressed()
    project.write(turn("a", 2))
    assert project.once()["new"] == 0
    later(301)
    assert project.once()["waiting"] == 0
    assert asked(project) == {"a": ["Question 1", "Question 2"], "b": ["Question 1"]}


def test_a_time_ends_a_session_unless_its_zone_is_unknown(project):
    project.configure({"format": "turns"})
    ago = time.gmtime(time.time() - 5 * 3600)
    local = time.strftime("%Y-%m-%dT%H:%M:%S", ago)
    project.write(
        turn("zoned", 1, time=f"{local}Z"),
        turn("unix", 1, time=time.time() - 400),
        turn("old", 1, time="2020-01-01"),
        turn("in-new-york", 1, time=local),
        turn("live", 1, time=time.time()),
    )
    assert project.once()["waiting"] == 2
    assert project.ids() == ["old", "zoned", "unix"]


def test_a_session_whose_start_was_deleted_is_missing(project, later):
    project.configure({"format": "turns"})
    project.write(turn("a", 1), to="old.jsonl")
    project.once()
    Path("logs/old.jsonl").unlink()
    project.write(turn("a", 2))
    later(301)
    assert project.once()["missing"] == len(project.cases()) == 1


def test_the_bookkeeping_of_claude_code_is_no_conversation(project, later):
    project.configure({"format": "turns"})
    entry = {"parentUuid": None, "sessionId": "a", "timestamp": "2099-01-01T00:00:00Z"}
    project.write({"type": "summary", "summary": "Greeting"})
    for role in ("user", "assistant"):
        project.write(entry | {"type": role, "message": {"role": role, "content": "Hi"}})
    assert project.once()["new"] == 0
    later(301)
    project.once()
    assert asked(project) == {"a": ["Hi"]}


def test_a_table_in_csv_with_line_breaks_in_its_cells(project):
    project.configure({"format": "turns", "path": "logs/*.csv"}, watch={"idle": 0})
    header = "\ufeffsession;user;bot\r\n".encode()
    project.write(header, b'a;5" disk;Yes\r\n', b'b;"One\r\n', to="1.csv")
    project.write(header, b'c;"torn\r\nd;"Hi; there";Hello\r\n', to="2.csv")
    assert project.once()["missing"] == 1
    project.write(b'two";Fine\r\n', to="1.csv")
    project.once()
    expected = {"a": ['5" disk'], "b": ["One\r\ntwo"], "d": ["Hi; there"]}
    assert {id: turns for id, turns in asked(project).items() if turns} == expected


def test_a_table_in_csv_as_it_is_typed(project):
    project.configure({"format": "turns", "path": "logs/*.csv"}, watch={"idle": 0})
    project.write(b'sep=,\nsession, user, bot\na, "Hi, you", Hello\n,,\n', to="1.csv")
    project.once()
    assert asked(project) == {"a": ["Hi, you"]}


def span(trace, number, start, parent=None, **attributes):
    listed = [{"key": key, "value": {"stringValue": text}} for key, text in attributes.items()]
    ids = {"traceId": f"{trace:032x}", "spanId": f"{number:016x}", "parentSpanId": parent or ""}
    times = {
        "startTimeUnixNano": str(int(start * 1e9)),
        "endTimeUnixNano": str(int(start * 1e9) + 9),
    }
    return ids | times | {"name": "step", "attributes": listed}


def export(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def test_spans_find_their_session_whichever_line_and_file_they_are_in(project, later):
    project.configure({"format": "otlp"})
    now, kind = time.time(), "openinference.span.kind"

    def root(trace, session):
        said = {"input.value": f"Question {trace}", "output.value": "Done.", "session.id": session}
        return span(trace, 1, now + trace, **{kind: "CHAIN"} | said)

    tool = span(3, 2, now + 3, f"{1:016x}", **{kind: "TOOL", "tool.name": "refund"})
    project.write(export(root(1, "a"), root(2, "b"), tool), {"resourceMetrics": []})
    assert project.once()["new"] == 0
    LOG.rename("logs/app-2026-01-31T09-30-00.000.jsonl")
    project.write(export(root(3, "a")))
    later(400)
    assert project.once()["new"] == 2
    assert asked(project) == {"a": ["Question 1", "Question 3"], "b": ["Question 2"]}
    turns = load_run().case("a").artifacts["conversation/v1"]["turns"]
    assert turns[1]["tool_calls"][0]["name"] == "refund"


def test_the_traces_of_an_mlflow_session(project, later):
    project.configure({"format": "mlflow"})
    for n in (1, 2):
        said = {"mlflow.spanInputs": f'"Question {n}"', "mlflow.spanOutputs": '"Done."'}
        at = time.time_ns() + n
        root = {"start_time_unix_nano": at, "end_time_unix_nano": at, "attributes": said}
        info = {"trace_id": f"tr-{n}", "trace_metadata": {"mlflow.trace.session": "a"}}
        project.write({"info": info, "data": {"spans": [root]}})
        assert project.once()["new"] == 0
    later(301)
    project.once()
    assert asked(project) == {"a": ["Question 1", "Question 2"]}


@pytest.mark.parametrize("n_rows", [3, 30])
def test_a_wrong_format_uses_up_nothing(project, cli, n_rows):
    project.write(*(turn(f"s{n}", 1) for n in range(n_rows)))
    done = cli("watch", "--once", code=2 if n_rows == 30 else (0, 1))
    assert "no list of messages" in done.err
    project.configure({"format": "turns"}, watch={"idle": 0})
    assert (project.once()["new"], load_run().missing()) == (n_rows, [])


def test_a_column_that_no_row_has_is_refused_at_first_and_may_be_absent_later(project, cli):
    project.configure({"format": "turns", "fields": {"error": "fault"}}, watch={"idle": 0})
    project.write(turn("a", 1))
    assert '"fault", which no row has' in cli("watch", "--once", code=2).err
    project.write(turn("b", 1, fault="timeout"))
    assert project.once()["new"] == 2
    project.write({"session_id": "c", "user": "Anyone there?", "channel": "web"})
    project.once()
    assert asked(project)["c"] == ["Anyone there?"]


def test_a_row_that_would_refuse_a_whole_log_is_missing_alone(project):
    project.write_chats([1])
    project.once()
    project.write(project.chat("a"), project.chat("b", conversation=[]), project.chat("c"))
    assert project.once()["missing"] == 1
    assert project.ids()[:3] == ["c1", "a", "c"]


def test_a_second_watcher_is_refused(project, cli):
    project.once()
    with FileLock(".oloproof/watch.lock"):
        assert "another `oloproof watch`" in cli("watch", "--once", code=2).err


def test_nothing_unredacted_is_kept_even_of_a_session_that_waits(project, later, on_disk):
    project.configure({"format": "turns", "redact": ["email"]})
    project.write(turn("mia@example.com", "by mia@example.com"), b'{"mia@example.com\n')
    for wait in (0, 301):
        later(wait)
        done = project.cli("watch", "--once", code=(0, 1))
        assert b"mia@" not in on_disk() + (done.out + done.err).encode()
    assert project.cases()[-1].input["turns"] == ["Question by <EMAIL_1>"]


def test_old_conversations_are_aged_out_and_not_judged_again(project, cli, later):
    project.configure(watch={"keep": 7, "quiet": None})
    for n in (1, 2):
        project.write_chats([1], first=n)
        project.once()
    cli("gather")
    later(6 * DAY)
    project.write_chats([1], first=3)
    project.once()
    assert len(list_runs()) == 4
    later(2 * DAY)
    assert project.once()["new"] == 0
    assert [case.id for run in list_runs() for case in run.cases()] == ["c3"]


def test_what_it_remembers_of_a_deleted_file_goes_in_time(project, later):
    project.write_chats([1, 1])
    project.once()
    LOG.unlink()
    project.once()
    later(31 * DAY)
    project.once()
    with closing(sqlite3.connect(".oloproof/watch.sqlite3")) as db:
        tables = ("seen", "files", "retired", "parts", "ties", "conversations")
        assert not any(db.execute(f"SELECT * FROM {table}").fetchall() for table in tables)


def test_a_project_elsewhere_reads_its_own_log(project, cli):
    project.write_chats([1])
    Path("shop [eu]").mkdir()
    for name in ("logs", "oloproof.yaml"):
        Path(name).rename(Path("shop [eu]", name))
    assert cli("watch", "shop [eu]", "--once", "--json", "--store", "kept").json()["new"] == 1
    assert load_run(store="kept").case("c1")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"watch": {"pateince": 5}}, 'Did you mean "patience"?'),
        ({"watch": {"sample": 60}}, "watch: sample: should be less than or equal to 1"),
        ({"watch": {"webhook": "${ALERT_URL}"}}, "ALERT_URL is not set"),
        ({"dataset": {"sample": 60}}, "watch: {sample: 0.1}"),
        ({"dataset": {"format": None}}, "name a log and its format"),
        ({"dataset": {"path": "lgos/*.jsonl"}}, "there is no folder lgos"),
        ({"dataset": {"encoding": "utf-16"}}, "Write the log in UTF-8"),
        ({"dataset": {"fields": {"mesages": "x"}}}, 'unknown key "mesages"'),
        ({"dataset": {"redact": ["emial"]}}, "is not among"),
        ({"rules": [{"id": "floor", "metric": "fien", "min": 0.9}]}, 'Did you mean "fine"?'),
    ],
)
def test_a_mistake_in_the_project_is_refused_and_loses_nothing(project, cli, keys, message):
    project.write_chats([1])
    project.configure(**keys)
    assert message in cli("watch", "--once", code=2).err
    project.configure()
    assert project.once()["new"] == 1
