"""Which cases are drawn, and what a sheet shows of them."""

import random
import statistics
from collections import Counter
from pathlib import Path

import pytest

from oloproof import evaluate, load_dataset, load_run
from oloproof.evaluators import ConversationJudge
from oloproof.plugin import Labelling
from oloproof_fake_provider import FakeProvider
from tests.labels.helpers import export, give, judged, label, validate, verdicts_of

CASES = verdicts_of(100)
# Twenty groups of two, and three of twenty.
GROUPS = {id: f"small {n // 2}" if n < 40 else f"large {n // 20}" for n, id in enumerate(CASES)}
SMALL_PASS = {id: group.startswith("small") for id, group in GROUPS.items()}


def test_a_sample_takes_from_every_group_before_it_takes_two_from_one(cli):
    labelling = Labelling(judged(CASES, groups=GROUPS), "good")
    whole = labelling.draw(100)
    assert sorted(whole) == sorted(CASES)
    for size, each in [(10, 1), (23, 1), (46, 2)]:
        assert labelling.draw(size) == whole[:size]
        assert set(Counter(GROUPS[id] for id in whole[:size]).values()) == {each}
    assert [row["case_id"] for row in export(cli, 30)] == whole[:30]
    assert labelling.draw(23, seed=1) != whole[:23]


def test_a_spread_sample_is_extended_by_sheet_or_by_another_labeller(cli):
    run = judged(CASES, groups=GROUPS)
    first = give(run, CASES, size=10)
    assert [row["case_id"] for row in export(cli, 23)][:10] == first
    label(cli, CASES, by="second", sample=23)
    found = validate(cli)
    assert (found["n"], found["estimate"]) == (23, 1)
    assert found["lower"] == pytest.approx(0.025 ** (1 / 23))


@pytest.mark.parametrize(("weight", "rate"), [("size", 40 / 100), ("equal", 20 / 23)])
def test_the_corrected_rate_gives_each_group_its_weight_again(weight, rate):
    policy = {
        "group_weight": weight,
        "rules": [{"id": "r", "metric": "good.corrected", "min": 0.6}],
    }
    give(judged(CASES, groups=GROUPS, policy=policy), SMALL_PASS, size=23)
    metric = load_run().metrics["good.corrected"]
    assert (metric.estimate, metric.n_groups) == (pytest.approx(rate), 23)
    assert metric.lower < rate < metric.upper
    assert metric.exact == (weight == "equal")


def test_a_sheet_of_tau_bench_holds_the_system_prompt_once(cli, shared):
    logs = load_dataset(shared / "data/tau_airline_openai_messages.jsonl", format="chat")
    provider = FakeProvider(lambda request: '{"rationale": "Fine.", "pass": true}')
    judge = ConversationJudge(criterion="good", rubric_text="Right?", provider=provider, model="m")
    evaluate(dataset=logs, evaluators=[judge])
    rows = export(cli, 50)
    texts = ["".join(row.values()) for row in rows]
    assert [text.count("# Airline Agent Policy") for text in texts] == [1] + [0] * 49
    assert all(f"as in case {rows[0]['case_id']}" in text for text in texts[1:])
    assert statistics.median(map(len, texts)) < 11_000


def sized_groups(**kinds):
    """Each case's group, from `name=(number of groups, their size)`."""
    groups = []
    for name, (number, size) in kinds.items():
        groups += [f"{name} {n // size}" for n in range(number * size)]
    return {f"c{n}": group for n, group in enumerate(groups)}


def declare_a_sample(cli, truth, size):
    lines = [f"{id},{truth[id]}" for id in random.Random(0).sample(list(truth), size)]
    Path("ours.csv").write_text("\n".join(["case_id,label", *lines]))
    whose = ["--run", "latest", "--criterion", "good", "--random-sample"]
    cli("labels", "import", "ours.csv", "--by", "team", *whose)


def test_large_groups_that_a_spread_sample_missed_still_count_against_a_pass():
    groups = sized_groups(small=(97, 2), large=(3, 40))
    truth = {id: group.startswith("small") for id, group in groups.items()}  # 0.62 pass.
    policy = {"rules": [{"id": "floor", "metric": "good.corrected", "min": 0.8}]}
    run = judged(truth, groups=groups, policy=policy)
    labelling = Labelling(run, "good")
    seed = next(n for n in range(100) if all(truth[id] for id in labelling.draw(50, n)))
    give(run, truth, size=50, seed=seed)
    assert load_run().gate.decisions[0].state != "PASS"


def test_a_sample_of_cases_gives_no_exact_rate_for_groups_that_count_equally(cli):
    groups = sized_groups(small=(70, 2), large=(30, 15))
    truth = {id: group.startswith("large") for id, group in groups.items()}  # 0.3 of the groups.
    rules = [{"id": "floor", "metric": "good.corrected", "min": 0.4}]
    judged(truth, groups=groups, policy={"group_weight": "equal", "rules": rules})
    declare_a_sample(cli, truth, 50)
    decision = load_run().gate.decisions[0]
    assert decision.state != "PASS", decision.metric

    give(load_run(), truth, size=30, seed=1)
    metric = load_run().metrics["good.corrected"]
    assert 0 < metric.lower < 0.3 < metric.upper < 1


def test_with_both_kinds_of_sample_groups_keep_their_weight(cli):
    give(judged(CASES, groups=GROUPS), SMALL_PASS, size=23)
    declare_a_sample(cli, SMALL_PASS, 4)
    assert load_run().metrics["good.corrected"].estimate == pytest.approx(0.4)
