"""The store: shared, full, newer than this release, and tidied."""

import csv
import resource
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from oloproof import StoreError, load_run

STORE = Path(".oloproof/store.sqlite3")

MEETS = """
import os, pathlib, time
def bot(n):
    pathlib.Path(f"{os.getpid()}.here").touch()
    while len(list(pathlib.Path().glob("*.here"))) < 2:
        time.sleep(0.01)
    return n
"""


def test_two_runs_in_one_new_folder_at_once_both_complete(project, start):
    project(MEETS, n=500)
    processes = [start("run"), start("run")]

    assert [process.wait(120) for process in processes] == [0, 0]
    for name in ("latest", "latest~1"):
        assert load_run(name).metrics["same"].n_observed == 500


def disk_of(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("n", [12, 200], ids=["at the last write", "midway"])
def test_a_full_disk_is_a_clear_error_and_the_run_can_be_resumed(project, spawn, cli, run, n):
    earlier = run()
    project("def bot(n): return 'x' * 100_000", n=n)
    full = disk_of(n * 50_000)
    said = spawn("oloproof", "run", code=5, preexec_fn=full).stderr

    assert "disk" in said and "--resume" in said and "Traceback" not in said
    assert "unfinished" in spawn("oloproof", "runs", preexec_fn=disk_of(0)).stdout
    assert load_run(earlier.id).metrics == earlier.metrics
    cli("run", "--resume", "latest")
    assert load_run().metrics["same"].n_observed == n


def test_a_newer_store_is_refused_untouched(project, run, cli):
    project()
    run()
    with closing(sqlite3.connect(STORE)) as db:
        db.execute("PRAGMA user_version = 999")
    before = {path: path.read_bytes() for path in STORE.parent.iterdir()}

    for command in (["run"], ["runs"], ["inspect", "latest"], ["runs", "delete", "--keep", 0]):
        assert "a newer Oloproof" in cli(*command, code=2).err
    assert {path: path.read_bytes() for path in STORE.parent.iterdir()} == before


def test_a_file_that_is_no_store_is_refused_untouched(run):
    STORE.parent.mkdir()
    STORE.write_text("not a database " * 100)

    with pytest.raises(StoreError, match="move it away"):
        run()
    assert STORE.read_text() == "not a database " * 100


def test_runs_are_deleted_by_name_count_or_age_and_their_space_is_freed(run, cli):
    def left():
        return [each["id"] for each in cli("runs", "--json").json()]

    ids = [run(lambda n: "x" * 50_000).id for _ in range(4)]
    size = STORE.stat().st_size

    cli("runs", "delete", ids[2])
    cli("runs", "delete", "--older-than", 1)
    assert left() == [ids[3], ids[1], ids[0]]
    cli("runs", "delete", "--keep", 1)
    assert left() == [ids[3]] and len(load_run().cases()) == 10
    assert STORE.stat().st_size < size / 2
    cli("runs", "delete", "--older-than", 0)
    assert left() == []


def test_deleting_runs_keeps_labels_and_validations(run, judge, cli):
    async def reply(n):
        return '{"pass": %s}' % ("true" if n % 2 else "false")

    run(n=60, evaluators=[judge(reply)])
    cli("labels", "export", "latest", "--criterion", "good", "--sample", 60, "--out", "s.csv")
    with Path("s.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with Path("s.csv").open("w", encoding="utf-8", newline="") as file:
        sheet = csv.DictWriter(file, rows[0])
        sheet.writeheader()
        sheet.writerows(row | {"label": int(row["case_id"][-1]) % 2} for row in rows)
    cli("labels", "import", "s.csv", "--by", "a test")
    cli("evaluators", "validate", "good", "--by", "a test")

    cli("runs", "delete", "--keep", 0)
    again = run(n=60, evaluators=[judge(reply)])

    assert again.judges["good"].validated
    with closing(sqlite3.connect(STORE)) as db:
        assert db.execute("SELECT count(*) FROM labels").fetchall() == [(60,)]
