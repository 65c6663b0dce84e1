"""Whatever a system does, every case is accounted for."""

import asyncio
import contextvars
import sys
import threading
from collections import Counter
from itertools import count
from pathlib import Path

import pytest

from oloproof import (
    ConfigError,
    Judgment,
    aevaluate,
    current_case,
    evaluator,
    load_run,
)
from oloproof.evaluators import ExactMatch
from oloproof.plugin import System

FLOOR = {"rules": [{"id": "floor", "metric": "same", "min": 0.8}]}


def test_evaluate_works_inside_a_running_event_loop(run):
    async def notebook_cell():
        return run()

    assert asyncio.run(notebook_cell()).metrics["same"].n_observed == 10


def test_an_async_system_may_itself_call_evaluate(run):
    async def bot(n):
        return run(n=n + 1, store="inner").n_cases - 1

    assert run(bot, n=2).metrics["same"].estimate == 1


def test_runs_share_one_event_loop_so_that_a_global_async_client_keeps_working(run):
    gate = asyncio.Semaphore(1)  # Like a client, it is bound to the loop that first waits on it.

    async def bot(n):
        async with gate:
            await asyncio.sleep(0)
        return n

    assert [run(bot).errors for _ in range(2)] == [{}, {}]


def test_each_of_32_sync_cases_at_once_sees_its_own_case(run):
    everyone = threading.Barrier(32, timeout=60)

    def bot(n):
        everyone.wait()
        return int(current_case().id.removeprefix("c"))

    metric = run(bot, n=64, concurrency=32).metrics["same"]
    assert (metric.estimate, metric.n_observed) == (1, 64)


def test_a_context_variable_does_not_leak_into_the_next_case(run):
    user = contextvars.ContextVar("user", default="nobody")

    async def bot(n):
        before = user.get()
        user.set(n)
        return before

    assert {case.output for case in run(bot, concurrency=1).cases()} == {"nobody"}


def test_nothing_is_stale_after_an_edit_without_a_new_version(run, judge):
    def bot(n):
        return Path("prompt.txt").read_text()

    async def reply(n):
        return '{"pass": %s}' % ("true" if Path("rubric.txt").read_text() == "old" else "false")

    def results(text, check):
        for name in ("prompt.txt", "rubric.txt"):
            Path(name).write_text(text)
        evaluators = [evaluator(check, criterion="code"), judge(reply, rubric_text=text)]
        (case,) = run(bot, n=1, evaluators=evaluators).cases()
        return case.output, case.judgments["code"].value, case.judgments["good"].value

    assert results("old", lambda case: True) == ("old", True, True)
    assert results("new", lambda case: False) == ("new", False, False)


def test_each_repeat_really_runs_and_a_case_stays_one_observation(run):
    calls = []
    result = run(lambda n: calls.append((n, current_case().repeat)) or n, repeats=5)

    assert sorted(calls) == [(n, repeat) for n in range(10) for repeat in range(1, 6)]
    assert result.metrics["same"].n_observed == 10
    assert result.metrics["same"].lower < run(n=50).metrics["same"].lower - 0.1


@pytest.mark.parametrize("grouped", [False, True])
def test_unanimous_cases_still_give_an_interval_some_width(run, grouped):
    rows = [
        {"input": i, "expected": i if i % 2 or not grouped else -1}
        | ({"group_id": i // 2} if grouped else {})
        for i in range(60)
    ]
    metric = run(dataset=rows).metrics["same"]

    assert metric.upper - metric.lower > 0.01


def test_forty_cases_with_one_input_make_forty_calls(run, judge):
    calls = count()
    run(lambda n: next(calls) * 0, dataset=[{"input": 0}] * 40, evaluators=[judge()], concurrency=1)

    assert (next(calls), len(judge.calls)) == (40, 40)


def throw(error):
    raise error


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("misbehave", "told"),
    [
        (lambda: sys.exit(0), "SystemExit: 0\nTraceback"),
        (lambda: {"score": float("nan")}, "output['score'] is NaN"),
        (lambda: {"raw": b"x"}, "output['raw'] is of type bytes"),
        (lambda: [{1}], "output[0] is of type set"),
        (lambda: next(iter(())), "StopIteration"),
        (lambda: throw(asyncio.CancelledError()), "CancelledError"),
        (lambda: throw(TimeoutError("its own")), "TimeoutError: its own"),
        (lambda: throw(ValueError("\ud800")), "ValueError"),
        (lambda: throw(Unprintable()), "Unprintable"),
    ],
)
def test_a_misbehaving_system_loses_only_that_case(run, misbehave, told, is_async):
    def bot(n):
        return misbehave() if n == 1 else n

    async def async_bot(n):
        return bot(n)

    (case,) = run(async_bot if is_async else bot, n=3, timeout=60).missing()
    assert case.id == "c1" and told in case.error


@pytest.mark.parametrize(
    "fields", [{"metadata": {"x": {1}}}, {"metadata": 5}, {"missing": True}, {"parts": ([],)}]
)
def test_a_malformed_judgment_is_missing(run, fields):
    def check(case):
        return Judgment(True, **fields if case.input == 1 else {})

    metric = run(evaluators=[check]).metrics["check"]
    assert (metric.n_observed, metric.n_missing) == (9, 1)


def test_sys_exit_in_a_system_never_exits_0(project, cli):
    project("import sys\ndef bot(n): sys.exit(0)", policy=FLOOR)

    assert "SystemExit" in cli("run", code=3).out


def test_sys_exit_in_a_task_of_the_system_does_not_end_the_run(run):
    async def leave():
        sys.exit(0)

    async def bot(n):
        return await asyncio.create_task(leave()) if n == 1 else n

    assert [case.id for case in run(bot).missing()] == ["c1"]


def test_cancelling_aevaluate_stops_it_though_the_system_swallows_that():
    calls = Counter()

    async def main():
        async def bot(n):
            calls[n] += 1
            try:
                task.cancel()
                await asyncio.sleep(600)
            except BaseException:
                return "sorry"

        rows = [{"input": n, "expected": n} for n in range(50)]
        work = aevaluate(system=bot, dataset=rows, evaluators=[ExactMatch()], concurrency=1)
        task = asyncio.create_task(work)
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())

    assert calls == {0: 1}
    assert (load_run().exit_code, load_run().case("case_1").output) == (5, None)


def test_an_input_that_the_system_cannot_take_is_refused_before_any_case(run):
    calls = []

    class Small(System):
        def check_input(self, input):
            if input > 6:
                raise ConfigError("too large.")

        def run(self, input):
            calls.append(input)

    with pytest.raises(ConfigError, match='dataset, case "c7": too large'):
        run(Small())
    assert not calls


def test_a_console_that_cannot_encode_the_text_is_no_crash(project, spawn):
    project("def bot(n): raise ValueError('日本語')")
    done = spawn("oloproof", "run", env={"PYTHONIOENCODING": "cp1252"})

    assert "\\u65e5" in done.stdout and "Traceback" not in done.stderr
