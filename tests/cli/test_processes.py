"""The command as a process: signals, pipes, a full disk and little memory."""

import json
import os
import resource
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from oloproof import load_run

MB = 2**20
FLOOR = {"rules": [{"id": "floor", "metric": "same", "min": 0.5}]}

EXITS_QUIETLY = """
import pathlib, signal, sys, time
signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
def bot(n):
    pathlib.Path("started").touch()
    time.sleep(600)
"""


def test_a_cancelled_job_exits_5_whatever_the_apps_handler_says(project, start):
    project(EXITS_QUIETLY, policy=FLOOR)
    process = start("run")
    process.until(Path("started").exists)
    process.send_signal(signal.SIGTERM)

    assert process.wait(90) == 5
    assert load_run().status == "unfinished"


def test_an_app_that_exits_on_import_does_not_exit_0(project, cli):
    project("import sys\nsys.exit(0)", policy=FLOOR)
    assert "app" in cli("run", code=2).err


@pytest.mark.parametrize(("source", "code"), [("n", 0), ("-1", 1)])
def test_a_reader_that_leaves_early_does_not_change_the_decision(project, spawn, source, code):
    project(f"def bot(n): return {source}", policy=FLOOR)
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as closed_pipe:
        spawn("oloproof", "run", code=code, capture_output=False, stdout=closed_pipe)


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize("error", ["GeneratorExit", "BaseException", "StopIteration"])
def test_an_unusual_exception_is_no_fail(project, cli, kind, error):
    project(f"{kind} bot(n): raise {error}", policy=FLOOR)
    assert cli("run", "--json", code=3).json()["metrics"]["same"]["n_missing"] == 10


PRINTS = """
import os, subprocess, sys
os.write(1, b"on import\\n")
def bot(n):
    subprocess.run(["echo", "from a child"])
    print("from Python", file=sys.__stdout__)
    return n
"""


def test_stdout_is_json_whatever_the_system_prints(project, spawn):
    project(PRINTS, n=2)
    done = spawn("oloproof", "run", "--json")

    assert json.loads(done.stdout)["status"] == "finished"
    assert "from a child" in done.stderr


WAITS = """
from oloproof import TransientError
def bot(n): raise TransientError("busy", retry_after=100)
"""


def test_a_long_wait_is_announced_in_a_pipe(project, start):
    project(WAITS, n=1)
    process = start("run")
    os.set_blocking(process.stderr.fileno(), False)

    process.until(lambda: b"wait" in (process.stderr.buffer.read() or b""))
    assert process.poll() is None


def limited(kind, size):
    return lambda: resource.setrlimit(kind, (size, size))


@pytest.mark.parametrize(
    ("command", "written"),
    [(["report", "--out", "out/r.html"], "out/r.html"), (["export", "--out", "out"], "out/*")],
)
def test_a_full_disk_leaves_the_earlier_file_whole(run, cli, spawn, command, written):
    Path("out").mkdir()
    run(n=1)
    cli(*command, "latest")
    before = {path: path.read_bytes() for path in Path().glob(written)}
    run(lambda n: os.urandom(50_000).hex(), n=20)

    full = limited(resource.RLIMIT_FSIZE, 500_000)
    said = spawn("oloproof", *command, "latest", code=2, preexec_fn=full).stderr
    assert "Traceback" not in said and "out" in said
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_a_full_disk_while_loading_is_a_clear_error(project, spawn):
    project()
    rows = [json.dumps({"input": f"{n}" + "x" * 100_000}) for n in range(200)]
    Path("cases.jsonl").write_text("\n".join(rows))

    said = spawn("oloproof", "run", code=5, preexec_fn=limited(resource.RLIMIT_FSIZE, MB)).stderr
    assert "Traceback" not in said and "disk" in said


@pytest.mark.parametrize("text", ["{broken", "[]"])
@pytest.mark.parametrize(
    "column",
    [
        "runs SET record",
        "cases SET data",
        "outputs SET data",
        "judgments SET verdict",
        "measurements SET data",
    ],
)
def test_a_damaged_record_is_a_clear_error(run, cli, column, text):
    run()
    with closing(sqlite3.connect(".oloproof/store.sqlite3")) as db, db:
        db.execute(f"UPDATE {column} = ?", [text])

    said = cli("export", "latest", "--out", "saved", code=2).err
    assert "damaged" in said and "Traceback" not in said
    assert not Path("saved/run.json").exists()


@pytest.fixture
def frugal(spawn):
    """`oloproof run` with 250 MB of memory and a few seconds of a processor."""

    def cap():
        limited(resource.RLIMIT_DATA, 250 * MB)()
        limited(resource.RLIMIT_CPU, 10)()

    env = {"OPENBLAS_NUM_THREADS": "1"}
    return lambda code: spawn("oloproof", "run", code=code, env=env, preexec_fn=cap)


def test_a_json_file_past_the_limit_is_refused_unread(project, frugal):
    project(dataset="cases.json")
    with Path("cases.json").open("wb") as file:
        file.write(b'[{"input": "')
        file.truncate(267 * MB)

    assert "256 MB" in frugal(code=2).stderr


def test_a_long_yaml_list_is_refused(project, frugal):
    project()
    Path("oloproof.yaml").write_text("slices: [" + "a," * 450_000 + "]")

    assert "100,000" in frugal(code=2).stderr


SHARES_LISTS = """
def bot(n):
    output = [n]
    for _ in range(30):
        output = [output, output]
    return output
"""


def test_an_output_of_shared_lists_is_missing(project, frugal):
    project(SHARES_LISTS, n=2)
    frugal(code=0)

    assert load_run().metrics["same"].n_missing == 2
