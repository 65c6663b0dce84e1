"""The sentences that explain a rule to someone who knows no statistics."""

import pytest

from oloproof import Comparison, evaluate, evaluator
from oloproof_reports.plain_words import PlainWords
from oloproof_reports.summary import Summary


def explained(result):
    summary = Summary(result)
    return PlainWords(summary).explain(summary.decisions[0])


@pytest.mark.parametrize(
    ("values", "rule", "scale", "words"),
    [
        (
            [True] * 36 + [False] * 4,
            {"min": 0.75},
            None,
            "36 of 40 cases (90%) passed “ok”, and 75% is required. Allowing for chance, the "
            "figure for traffic like this could be anywhere from 76% to 97%, and all of that",
        ),
        ([False] * 40, {"min": 0.5}, None, "from 0% to 9%, and none of that is good enough."),
        ([True, None, None, None], {"min": 0.5}, None, "3 cases have no result, which could"),
        ([True, False] * 5, {"min": 0.5}, None, "from 19% to 81%, so it is too early to tell."),
        ([None], {"min": 0.5}, None, "There is no result for “ok”, and 50% is required. 1 case"),
        ([True, False], {"max": 0.025}, None, "(50%) counted as “ok”, and at most 2.5% is allowed"),
        ([True] * 399 + [False], {"min": 0.5}, None, "399 of 400 cases (99.8%)"),
        ([True] * 199 + [False] * 51, {"min": 0.8}, None, "(79.6%) passed “ok”, and 80% is"),
        ([1, 4], {"min": 3}, {"score_range": (0, 5)}, "“ok” was 2.5 over 2 cases, and at least 3"),
        (
            ["rude", "kind"],
            {"metric": "ok.rude", "max": 0.1},
            {"categories": ["rude", "kind"]},
            "1 of 2 cases (50%) came out as “rude” on “ok”, and at most 10% is allowed.",
        ),
        ([True], {"min": 0.5, "requires_manual_review": True}, None, "this rule to a person."),
    ],
)
def test_a_rule_is_explained(scored, values, rule, scale, words):
    assert words in explained(scored(values, rule, scale=scale))


def answering(values, **options):
    rows = [{"id": n, "input": n} for n in range(len(values))]
    ok = evaluator(lambda case: case.output[0], criterion="ok")
    return evaluate(system=lambda n: [values[n]], dataset=rows, evaluators=[ok], **options)


def test_with_repeats_a_rate_is_not_passed_off_as_a_count():
    policy = {"rules": [{"id": "r", "metric": "ok^2", "min": 0.5}], "block_on": []}
    words = explained(answering([True, False], repeats=2, policy=policy))
    assert words.startswith("Over 2 cases, 50% passed “ok” 2 times in a row")
    assert words.endswith("This does not block the release.")


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"kind": "superiority"}, "The rule asks for a rise."),
        ({"kind": "superiority", "direction": "lower"}, "The rule asks for a fall."),
        ({"kind": "non_inferiority", "margin": 0.05}, "allows a fall of 5 points at most."),
        ({"kind": "equivalence", "margin": 0.01}, "allows a change of 1 point at most."),
    ],
)
def test_a_change_is_of_the_pairs_and_not_of_each_runs_own_figure(rule, words):
    before, after = answering([False, True, True]), answering([True, True, None])
    policy = {"rules": [{"id": "r", "metric": "ok"} | rule]}
    explanation = explained(Comparison(after, before, policy))
    assert "“ok” rose by 50 points." in explanation
    assert words in explanation
    assert "1 case has no result" in explanation


@pytest.mark.parametrize("format", ["html", "markdown", "junit", "notebook"])
def test_every_format_gives_the_missing_count(format):
    run = answering([True, None, None, None])
    assert "1 observed, 3 missing" in run.report(format, include_text=False)
    policy = {"rules": [{"id": "r", "metric": "ok", "min": 0.5}]}
    comparison = Comparison(run, answering([None] * 4), policy).report(format)
    assert "1 observed, 3 missing" in comparison
    assert "0 observed, 4 missing" in comparison
