"""The executor on real clusters of worker processes, all on loopback."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from oloproof import (
    ConfigError,
    FatalError,
    TransientError,
    current_case,
    evaluate,
    evaluate_comparison,
    load_run,
    system,
)
from oloproof.evaluators import ExactMatch
from oloproof_dask import DaskExecutor

pytestmark = pytest.mark.slow


def run(bot, n=12, **options):
    rows = [{"id": f"c{i}", "input": i, "expected": i} for i in range(n)]
    return evaluate(system=bot, dataset=rows, evaluators=[ExactMatch()], **options)


def causes(result):
    return {case.id: case.error.partition("\n")[0] for case in result.missing()}


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def processes_here():
    """Whatever a test started inherits its folder."""
    found = psutil.process_iter(["cwd"])
    return [p for p in found if p.info["cwd"] == str(Path.cwd()) and p.pid != os.getpid()]


@contextmanager
def cluster(folder, workers):
    """A cluster that somebody else started: its workers cannot import the test's modules."""
    script = f"""
import sys
from distributed import LocalCluster
with LocalCluster(n_workers={workers}, threads_per_worker=2, host="127.0.0.1",
                  dashboard_address="127.0.0.1:0", scheduler_kwargs=dict(dashboard=False)) as c:
    print(c.scheduler_address, flush=True)
    sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script], cwd=folder, text=True, **pipes) as owner:
        yield owner.stdout.readline().strip(), owner


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("cluster"), 1) as (address, _):
        yield {"dask": address}


def test_a_local_cluster_refuses_a_client_without_its_credentials():
    def intruder(_):
        from distributed import Client, Security, get_worker

        address = get_worker().scheduler.address
        with pytest.raises(OSError):
            Client(address, security=Security.temporary(), timeout=1, set_as_default=False)
        return address

    (case,) = run(intruder, n=1, executor=DaskExecutor(workers=1)).cases()
    assert case.output.startswith("tls://127.0.0.1:")


def test_results_equal_a_local_run_even_when_a_worker_is_killed(capfd):
    marker, client = Path("killed").resolve(), os.getpid()

    def bot(n):
        if n == 7 and os.getpid() != client and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if n == 2:
            raise ValueError("no such plan")
        return n if n % 3 else [current_case().id, current_case().repeat]

    there = run(bot, repeats=2, executor=DaskExecutor(workers=2))
    here = run(bot, repeats=2)

    assert marker.exists()
    assert [(c.id, c.repeat, c.output, c.judgments) for c in there.cases()] == [
        (c.id, c.repeat, c.output, c.judgments) for c in here.cases()
    ]
    assert there.metrics == here.metrics
    assert [doubt.kind for doubt in there.doubts] == ["worker_died"]
    assert "dask" in there.plugins
    assert capfd.readouterr() == ("", "")
    wait_until(lambda: not processes_here())


def test_a_case_that_always_kills_its_worker_takes_no_other_with_it():
    def bot(n):
        time.sleep(0.05)
        if n == 3:
            os._exit(1)
        return n

    result = run(bot, executor={"type": "dask", "workers": 1, "threads": 4})

    assert (list(causes(result)), list(result.doubts)) == (["c3"], [])
    assert "worker died" in causes(result)["c3"]
    assert result.metrics["exact_match"].n_observed == 11


def test_a_script_needs_no_main_guard_and_listens_only_on_loopback(spawn):
    Path("script.py").write_text("""
import asyncio, os, psutil
from oloproof import evaluate, evaluator, system

print("started")

@system(name="bot")
def bot(case):
    worker = psutil.Process()
    sockets = [s for p in (worker, worker.parent()) for s in p.net_connections()]
    return {"pid": worker.pid, "hosts": [s.laddr.ip for s in sockets if s.status == "LISTEN"]}

@evaluator
def elsewhere(case):
    return case.output["pid"] != os.getpid() and set(case.output["hosts"]) == {"127.0.0.1"}

async def notebook_cell():
    return evaluate(system=bot, dataset=[{"input": 1}], evaluators=[elsewhere], executor="dask")

print(asyncio.run(notebook_cell()).metrics["elsewhere"].estimate)
""")
    done = spawn("python", "script.py")

    assert (done.stdout, done.stderr) == ("started\n1.0\n", "")
    wait_until(lambda: not processes_here())


PROJECT = {
    "project/app.py": """
import os, pathlib, threading, time
from oloproof import system

UNPICKLABLE = threading.Lock()

@system(name="bot", version="1")
def bot(n):
    with UNPICKLABLE:
        print("a system's own chatter")
    if n == 2 and "HANG" in os.environ:
        pathlib.Path("hanging").touch()
        time.sleep(600)
    return n
""",
    "project/cases.jsonl": "".join(f'{{"input": {n}, "expected": {n}}}\n' for n in range(4)),
    "project/oloproof.yaml": """
version: 1
dataset: cases.jsonl
system: {callable: "app:bot"}
evaluators: [{type: exact_match}]
executor: {type: dask, workers: 1}
""",
}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_command_leaves_no_process_and_can_be_resumed(stop, spawn):
    Path("project").mkdir()
    for name, text in PROJECT.items():
        Path(name).write_text(text)
    command = [Path(sys.executable).with_name("oloproof"), "run", "project/oloproof.yaml"]
    with subprocess.Popen(
        command,
        env=os.environ | {"HANG": "1"},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until(Path("hanging").exists)
        os.killpg(process.pid, stop)
        said = process.communicate()[1]
    wait_until(lambda: not processes_here())

    assert "Traceback" not in said and "Warning" not in said
    assert load_run().exit_code == 5
    if stop == signal.SIGINT:
        assert process.returncode == 5 and "--resume" in said
        done = spawn("oloproof", *command[1:], "--resume", "latest")
        assert "chatter" not in done.stdout
        assert load_run().metrics["exact_match"].n_observed == 4


def test_a_timeout_frees_the_worker_and_does_not_count_the_wait_for_one(remote):
    def bot(n):
        time.sleep(600 if n < 4 else 0)
        return n

    result = run(bot, timeout=1, executor=remote)

    assert list(causes(result)) == ["c0", "c1", "c2", "c3"]
    assert all(cause.startswith("timeout") for cause in causes(result).values())


def test_retries_and_fatal_errors_work_on_a_worker(remote):
    seen = set()

    def bot(n):
        if n == 2:
            raise FatalError("the key was refused")
        if n not in seen:
            seen.add(n)
            raise TransientError("busy", retry_after=0)
        return n

    result = run(bot, concurrency=1, executor=remote)

    assert (result.exit_code, result.stop_reason) == (5, "the key was refused")
    assert result.metrics["exact_match"].n_observed == 2


def test_max_broken_tries_its_suspects_again_on_a_worker(remote):
    client = os.getpid()

    def bot(n):
        is_wrong = n == 3 or (n, current_case().repeat) == (5, 1)
        return None if is_wrong and os.getpid() != client else n

    both = evaluate_comparison(
        candidate=bot,
        baseline=run(bot, n=20, repeats=5),
        dataset=[{"id": f"c{i}", "input": i, "expected": i} for i in range(20)],
        evaluators=[ExactMatch()],
        policy={"rules": [{"id": "nothing-broke", "metric": "exact_match", "max_broken": 0}]},
        executor=remote,
    )
    broken = [line for line in both.gate.decisions[0].remarks if " broke" in line]
    assert (both.exit_code, broken) == (1, ["c3 broke: it passed 5 of 5 before, and 0 of 12 now."])


def test_an_async_system_keeps_one_event_loop_on_a_worker(remote):
    loops = set()

    async def bot(n):
        loops.add(asyncio.get_running_loop())
        return len(loops)

    assert {case.output for case in run(bot, executor=remote).cases()} == {1}


def test_a_module_that_the_workers_lack_is_refused_before_the_run(remote):
    Path("only_here.py").write_text("def bot(n): return n")

    with pytest.raises(ConfigError, match="No module named 'only_here'"):
        run("only_here:bot", executor=remote)
    with pytest.raises(ConfigError, match="no run"):
        load_run()


def test_a_system_that_cannot_be_pickled_is_refused_with_the_way_out():
    lock = threading.Lock()

    with pytest.raises(ConfigError, match=r"cannot be sent.*lock.*top level of a module"):
        run(system(lambda n: lock.locked()), executor="dask")


def test_an_unreachable_scheduler_is_refused(capfd):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(ConfigError, match=f"cannot reach a scheduler at {address}"):
            run(abs, executor=DaskExecutor(address, wait=0.3))

    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("address", ["htp://127.0.0.1:1", "127.0.0.1", "tcp://127.0.0.1:port"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(ConfigError, match="should be like"):
        DaskExecutor(address)


def test_an_address_and_a_size_do_not_mix():
    with pytest.raises(ConfigError, match="local cluster"):
        DaskExecutor("tcp://127.0.0.1:8786", workers=2)


def test_a_cluster_with_no_worker_is_refused(tmp_path):
    with cluster(tmp_path, 0) as (address, _), pytest.raises(ConfigError, match="no worker"):
        run(abs, executor=DaskExecutor(address, wait=1.5))


def test_losing_the_scheduler_stops_the_run_and_keeps_finished_cases(tmp_path, capfd):
    with cluster(tmp_path, 1) as (address, owner):
        scheduler = owner.pid

        def bot(n):
            if n == 5:
                os.kill(scheduler, signal.SIGKILL)
            return n

        result = run(bot, concurrency=1, executor=DaskExecutor(address, wait=2))

    assert result.exit_code == 5 and "scheduler" in result.stop_reason
    assert result.metrics["exact_match"].n_observed == 5
    assert "Traceback" not in capfd.readouterr().err
