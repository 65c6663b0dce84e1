"""The judge cache, and the caps on what judges may spend."""

import asyncio
import json

import pytest

from oloproof import CaseError, load_run


def test_the_same_request_is_answered_from_the_cache_and_counted(run, judge):
    first, second = run(evaluators=[judge()]), run(evaluators=[judge()])

    assert len(judge.calls) == 10
    assert first.usage == {"judge_calls": 10, "judge_input_tokens": 900, "judge_output_tokens": 100}
    assert second.usage == {"cache_hits": 10}
    assert second.cases() == first.cases()


@pytest.mark.parametrize(
    "change",
    [{"rubric_text": "Is it kind?"}, {"model": "n"}, {"temperature": 1}, {"settings": {"seed": 1}}],
)
def test_any_change_to_a_judge_misses_the_cache(run, judge, change):
    run(evaluators=[judge()])

    assert "cache_hits" not in run(evaluators=[judge(**change)]).usage


def test_a_changed_output_or_a_further_repeat_misses_the_cache(run, judge):
    run(evaluators=[judge()])

    assert run(lambda n: min(n, 6), evaluators=[judge()]).usage["judge_calls"] == 3
    assert run(evaluators=[judge()], repeats=3).usage["judge_calls"] == 20


def test_bypassing_the_cache_asks_again_and_refreshes_it(run, judge):
    async def fails(n):
        return '{"pass": false}'

    run(evaluators=[judge()])

    assert run(evaluators=[judge(fails)], cache=False).metrics["good"].estimate == 0
    assert run(evaluators=[judge()]).metrics["good"].estimate == 0
    assert len(judge.calls) == 20


def test_failures_are_never_cached(run, judge):
    async def poor(n):
        if n == 0:
            raise CaseError("too long")
        return "I would pass this" if n == 1 else None

    assert run(evaluators=[judge(poor)]).metrics["good"].n_missing == 2
    judge.calls.clear()

    assert not run(evaluators=[judge()]).errors
    assert sorted(judge.calls) == [0, 1]


@pytest.mark.parametrize("concurrency", [1, 8])
def test_a_cap_on_calls_is_exact_and_resuming_pays_for_nothing_twice(run, judge, concurrency):
    ran = []
    options = {"evaluators": [judge()], "n": 30, "max_judge_calls": 12, "concurrency": concurrency}

    def bot(n):
        ran.append(n)

    result = run(bot, **options)
    assert (result.exit_code, len(judge.calls)) == (5, 12)
    assert "max_judge_calls = 12" in result.stop_reason
    assert run(bot, resume=result.id, **options).metrics["good"].n_observed == 24

    result = run(bot, resume=result.id, **options)
    assert (result.exit_code, result.usage["judge_calls"]) == (0, 30)
    assert sorted(judge.calls) == sorted(ran) == list(range(30))


def test_a_conversation_under_way_when_the_cap_is_reached_is_finished(run, judge):
    model = judge(criterion="chat")

    async def bot(n):
        for _ in range(10 * n):
            await model.reply([{"role": "user", "content": '{"input": "a turn"}'}])
            await asyncio.sleep(0.001)
        return n

    result = run(
        bot, n=3, evaluators=[judge(), judge(criterion="kind", model="n")], max_judge_calls=1
    )

    assert result.exit_code == 5
    assert [case.output for case in result.cases()] == [0, 1, 2]


def test_a_cap_that_is_just_enough_does_not_stop_the_run(run, judge):
    assert run(evaluators=[judge()], max_judge_calls=10).exit_code == 0


def test_a_cap_on_tokens_stops_the_run_until_it_is_resumed(run, judge):
    result = run(evaluators=[judge()], max_judge_tokens=250, concurrency=1)
    assert (result.exit_code, len(judge.calls)) == (5, 3)

    assert run(evaluators=[judge()], resume=result.id).exit_code == 0
    assert len(judge.calls) == 10


def test_the_commands_cap_resume_hit_bypass_and_clear_the_cache(project, cli, serve, caplog):
    message = {"content": json.dumps({"rationale": "fine", "pass": True})}
    server = serve(lambda request: {"choices": [{"message": message, "finish_reason": "stop"}]})
    model = {"provider": "openai_compatible", "base_url": server.url, "model": "m"}
    project(evaluators=[{"type": "rubric_judge", "rubric_text": "Good?", **model}])

    cli("run", "--max-judge-calls", 4, code=5)
    assert len(server.requests) == 4 and f"--resume {load_run().id}" in caplog.text
    cli("run", "--resume", "latest")
    assert len(server.requests) == 10

    assert "10 hits" in cli("judge", "latest").out
    assert len(server.requests) == 10
    cli("judge", "latest", "--no-cache")
    assert len(server.requests) == 20

    cli("runs", "delete", "--judge-cache")
    cli("judge", "latest", "--max-judge-calls", 7, code=5)
    cli("judge", "latest~1", "--resume", "latest")
    assert len(server.requests) == 30
