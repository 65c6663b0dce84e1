"""The ways in which particular services say "wait", "stop" and "not this one"."""

import threading

import pytest

from oloproof import evaluate
from oloproof.evaluators import Contains, RubricJudge
from oloproof.plugin import ChatModel

NOW = {"Retry-After": "0"}


def error(message, **details):
    return {"error": {"message": message, **details}}


def gemini_429(delay):
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": []},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay},
    ]
    words = "You exceeded your current quota, please check your plan and billing details."
    return 429, [error(words, code=429, status="RESOURCE_EXHAUSTED", details=details)]


def test_geminis_wait_is_read_from_the_body(serve, judge):
    run = judge(serve(lambda _: gemini_429("3600.5s")).url, 3)
    assert "a wait of 3600.5 s" in run.stop_reason


@pytest.mark.parametrize(
    "failure",
    [
        gemini_429("0.01s"),
        gemini_429("soon"),
        (402, error("Insufficient credits for the requests in flight", code=402), NOW),
        (200, error("Insufficient credits for the requests in flight", code=402), NOW),
        (498, error("Flex tier capacity exceeded", code="capacity_exceeded"), NOW),
        (400, error("Not just now"), NOW | {"x-should-retry": "true"}),
    ],
)
def test_a_failure_that_the_service_calls_passing_is_tried_again(serve, judge, completion, failure):
    replies = iter([failure, completion()])
    server = serve(lambda _: next(replies))
    assert judge(server.url).metrics["good"].estimate == 1
    assert server.requests[0].json == server.requests[1].json


@pytest.mark.parametrize("status", [429, 500])
def test_a_server_that_says_not_to_retry_is_asked_once(serve, judge, status):
    server = serve(lambda _: (status, error("said so"), NOW | {"x-should-retry": "false"}))
    (case,) = judge(server.url).cases()
    assert "said so" in case.judgments["good"].missing
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "reply",
    [
        (429, error("Capped", details={"error_code": "enforced_spend_limit_reached"}), NOW),
        (400, error("You have reached your specified API usage limits.")),
        (400, error("You have reached your specified workspace API usage limits.")),
        (429, error("Spent", code="insufficient_quota"), NOW),
    ],
)
def test_a_spend_limit_stops_the_run_even_with_retry_after(serve, judge, reply):
    server = serve(lambda _: reply)
    run = judge(server.url, 20)
    assert (run.exit_code, len(server.requests)) == (5, 1)
    assert "raise its limit" in run.stop_reason


def test_reasoning_that_is_only_in_the_total_counts_against_the_cap(serve, completion):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 1000}
    server = serve(lambda _: completion() | {"usage": usage})
    run = evaluate(
        dataset=[{"input": number, "output": "a"} for number in range(10)],
        evaluators=[RubricJudge(rubric_text="It helps.", model="m")],
        judge_defaults={"provider": "openai_compatible", "base_url": server.url},
        max_judge_tokens=1500,
        concurrency=1,
    )
    assert "max_judge_tokens" in run.stop_reason
    assert (len(server.requests), run.usage["judge_output_tokens"]) == (2, 1980)


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        ({"prompt_tokens_details": {"cached_tokens": 60}, "total_tokens": 105}, [100, 5, 60, 0]),
        ({"prompt_cache_hit_tokens": 60}, [100, 5, 60, 0]),
        ({"cache_read_input_tokens": 60, "total_tokens": 105}, [100, 5, 60, 0]),
        ({"cache_read_input_tokens": 60, "total_tokens": 165}, [160, 5, 60, 0]),
        ({"cache_read_input_tokens": 900, "cache_creation_input_tokens": 7}, [1007, 5, 900, 7]),
        ({"prompt_tokens_details": None, "total_tokens": None}, [100, 5, 0, 0]),
        ({"prompt_tokens_details": {"cache_write_tokens": 60}}, [100, 5, 0, 60]),
    ],
)
def test_cached_tokens_are_a_part_of_the_input_tokens(serve, completion, usage, counts):
    usage = {"prompt_tokens": 100, "completion_tokens": 5} | usage
    server = serve(lambda _: completion() | {"usage": usage})
    model = ChatModel(provider="openai_compatible", base_url=server.url, model="m").connect()

    async def bot(text):
        reply = await model.reply([{"role": "user", "content": text}])
        return [
            reply.input_tokens,
            reply.output_tokens,
            reply.cached_tokens,
            reply.cache_write_tokens,
        ]

    run = evaluate(system=bot, dataset=[{"input": "q"}], evaluators=[Contains("5")])
    assert run.cases()[0].output == counts


CUT_OFF = error("Could not finish the message because max_tokens or model output limit was reached")
OFF_SCHEMA = error("Generated JSON does not match the jsonschema", code="json_validate_failed")
UNHEARD_OF = error("This answer needed more than max_tokens")


@pytest.mark.parametrize(
    ("failure", "position", "cause"),
    [
        (CUT_OFF, 0, "cut off: raise `max_tokens`"),
        (CUT_OFF, 1, "cut off: raise `max_tokens`"),
        (OFF_SCHEMA, 0, "did not fit its schema"),
        (OFF_SCHEMA, 1, "did not fit its schema"),
        (UNHEARD_OF, 1, "needed more than max_tokens"),
    ],
)
def test_a_400_about_one_reply_loses_that_case_and_changes_no_request(
    serve, judge, completion, failure, position, cause
):
    server = serve(lambda request: (400, failure) if b"odd one" in request.body else completion())
    answers = ["fine", "good"]
    answers.insert(position, "odd one")
    run = judge(server.url, answers, max_tokens=50)
    assert cause in run.cases()[position].judgments["good"].missing
    assert run.metrics["good"].n_observed == 2
    assert [request.json["max_tokens"] for request in server.requests] == [50] * 3
    assert server.requests[-1].json["response_format"]["type"] == "json_schema"


def test_a_form_comes_back_when_a_call_in_flight_shows_that_it_works(serve, judge, completion):
    given_up = threading.Event()

    def respond(request):
        if b"odd one" not in request.body:
            given_up.wait(60)
            return completion()
        if "max_tokens" not in request.json:
            given_up.set()
        return 400, UNHEARD_OF

    server = serve(respond)
    judge(server.url, ["odd one", *"abcdefgh"], max_tokens=50, concurrency=2)
    assert server.requests[-1].json["max_tokens"] == 50


def test_one_judges_rejected_cap_leaves_anothers_in_place(serve, completion):
    def respond(request):
        cap = request.json.get("max_tokens") or request.json.get("max_completion_tokens") or 0
        return (400, error("max_tokens must be at most 100")) if cap > 100 else completion()

    server = serve(respond)
    evaluate(
        dataset=[{"input": number, "output": "a"} for number in range(2)],
        evaluators=[
            RubricJudge(criterion="brief", rubric_text="Brief rubric.", max_tokens=50),
            RubricJudge(criterion="long", rubric_text="Long rubric.", max_tokens=5000),
        ],
        judge_defaults={"provider": "openai_compatible", "base_url": server.url, "model": "m"},
        concurrency=1,
    )
    brief = [request.json for request in server.requests if b"Brief rubric" in request.body]
    assert [sent.get("max_tokens") for sent in brief] == [50, 50]


@pytest.mark.parametrize("finish", ["content_filter: PROHIBITED_CONTENT", "RECITATION"])
@pytest.mark.parametrize("with_message", [True, False])
def test_a_filtered_reply_is_missing_as_filtered(judgment, completion, finish, with_message):
    body = completion(finish=finish)
    if not with_message:
        del body["choices"][0]["message"]
    assert "(content_filter)" in judgment(body).missing


def test_anthropics_400_for_filtered_output_is_missing_as_filtered(serve, judge):
    blocked = error("Output blocked by content filtering policy", type="invalid_request_error")
    server = serve(lambda _: (400, blocked))
    (case,) = judge(server.url).cases()
    assert "(content_filter)" in case.judgments["good"].missing
    assert len(server.requests) == 1
