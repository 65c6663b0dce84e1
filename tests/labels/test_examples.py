"""Improving a judge with examples, and what that spends."""

import json
from pathlib import Path

import pytest
import yaml

from oloproof import ConfigError, evaluate, load_dataset, load_run
from oloproof.evaluators import PerTurn, RubricJudge, make_judge
from oloproof.plugin import Labelling
from oloproof_fake_provider import FakeProvider
from tests.labels.helpers import POLICY, export, give, judged, opposite, validate, verdicts_of

TRUTH = verdicts_of(100)
COMMENT = "The price is from last year."


def write_examples(cli, *flags, code=0):
    return cli("evaluators", "examples", "good", "--out", "examples.yaml", *flags, code=code)


def examples():
    return yaml.safe_load(Path("examples.yaml").read_text())


@pytest.fixture
def sample(cli):
    """The ids of a sample of 40, on whose first 12 the judge was wrong. The last has no label."""
    drawn = Labelling(judged(TRUTH), "good").draw(40)
    run = judged(TRUTH | opposite(TRUTH, drawn[:12]))
    give(run, {id: TRUTH[id] for id in drawn[:-1]}, size=40, comments={drawn[11]: COMMENT})
    write_examples(cli)
    return drawn


def test_examples_are_disagreements_and_those_with_comments_come_first(cli, sample):
    first, *others = examples()["examples"]
    assert first == {
        "case": {"input": sample[11], "output": "answer", "expected": "reference"},
        "label": "pass" if TRUTH[sample[11]] else "fail",
        "comments": [COMMENT],
    }
    assert len(others) == 7
    assert {example["case"]["input"] for example in others} < set(sample[:11])
    assert (
        "2 examples to examples.yaml. 40 cases are now spent"
        in write_examples(cli, "--most", 2).out
    )


def test_the_whole_sample_is_spent_and_a_fresh_draw_validates(cli, sample):
    run = judged(TRUTH, examples="examples.yaml")
    assert (run.exit_code, "good.corrected" in run.metrics) == (3, False)
    assert "spent" in cli("evaluators", "validate", "good", "--by", "tester", code=2).err
    assert set(Labelling(run, "good").draw(100)) == TRUTH.keys() - set(sample)

    give(run, TRUTH, size=30)
    found = validate(cli)
    assert (found["n"], found["validated"], found["notes"]) == (30, True, [])
    cli("gate", "latest")
    metric = load_run().metrics["good.corrected"]
    assert (metric.n_observed, metric.n_missing) == (30, 0)


def test_the_next_step_for_a_taught_judge_is_a_fresh_draw(sample):
    step = judged(TRUTH, examples="examples.yaml").gate.decisions[0].next_step
    assert "oloproof review" in step


def test_a_case_stays_spent_with_another_output_and_in_a_teams_file(cli, sample):
    judged(TRUTH, output="another answer", examples="examples.yaml")
    lines = [f"{id},{TRUTH[id]}" for id in sample]
    Path("ours.csv").write_text("\n".join(["case_id,label", *lines]))
    whose = ["--run", "latest", "--criterion", "good", "--random-sample"]
    cli("labels", "import", "ours.csv", "--by", "team", *whose)
    assert "spent" in cli("evaluators", "validate", "good", "--by", "tester", code=2).err


def test_a_case_stays_spent_when_it_is_given_a_group(cli, sample):
    run = judged(TRUTH, groups={id: id for id in TRUTH}, examples="examples.yaml")
    assert not set(Labelling(run, "good").draw(100)) & set(sample)


def test_a_second_round_keeps_the_first_and_spends_only_its_own_sample(cli, sample):
    first = examples()
    run = judged(TRUTH, examples="examples.yaml")
    fresh = Labelling(run, "good").draw(10)
    give(run, TRUTH | opposite(TRUTH, fresh[:1]), size=10)
    write_examples(cli)
    assert examples()["examples"][:-1] == first["examples"]
    assert examples()["examples"][-1]["case"]["input"] == fresh[0]
    third = Labelling(judged(TRUTH, examples="examples.yaml"), "good")
    assert set(third.draw(100)) == TRUTH.keys() - {*sample, *fresh}


def test_with_every_case_spent_there_is_nothing_to_draw(cli):
    give(judged({"a": True, "b": True}), {"a": True, "b": False})
    write_examples(cli)
    judged({"a": True, "b": False}, examples="examples.yaml")
    refused = cli("review", "latest", "--criterion", "good", "--by", "tester", code=2)
    assert "Run it on other cases" in refused.err


@pytest.mark.parametrize("kind", ["rubric", "prompt", "per turn"])
def test_the_judge_sees_the_examples_and_labellers_do_not(cli, kind):
    prompts = []

    def reply(request):
        prompts.append(json.dumps(request.messages))
        return '{"rationale": "Fine.", "pass": true, "value": true}'

    def run(**options):
        options |= {"provider": FakeProvider(reply), "model": "m"}
        judge = RubricJudge(criterion="good", rubric_text="Is it right?", **options)
        if kind == "prompt":
            judge = make_judge(
                name="good",
                judge_prompt="Is {{ outputs }} right?",
                feedback_value_type=bool,
                **options,
            )
        if kind == "per turn":
            judge = PerTurn(judge)
        return evaluate(
            dataset=load_dataset("chats.jsonl", format="chat"), evaluators=[judge], policy=POLICY
        )

    with Path("chats.jsonl").open("w") as file:
        for id in list(TRUTH)[:20]:
            messages = [{"role": "user", "content": id}, {"role": "assistant", "content": "Yes."}]
            print(json.dumps({"id": id, "messages": messages}), file=file)
    spent = give(run(), TRUTH, size=12, comments=dict.fromkeys(TRUTH, COMMENT))
    write_examples(cli)
    prompts.clear()
    labelling = Labelling(run(examples="examples.yaml"), "good")
    assert [COMMENT in prompt for prompt in prompts] == [True] * 20
    assert "spent" in cli("evaluators", "validate", "good", "--by", "tester", code=2).err

    fresh = labelling.draw(20)
    assert (len(fresh), set(fresh) & set(spent)) == (8, set())
    assert COMMENT not in str([export(cli), labelling.rubric, labelling.shown(fresh[0])])


def test_a_judge_is_named_by_what_its_examples_say_and_not_by_their_file(sample):
    def id_with(file):
        return judged({"c1": True}, examples=file).evaluators["good"].id

    text = Path("examples.yaml").read_text()
    Path("moved.yaml").write_text(text)
    Path("edited.yaml").write_text(text.replace("last year", "2020"))
    assert id_with("examples.yaml") == id_with("moved.yaml") != id_with("edited.yaml")


@pytest.mark.parametrize("text", [None, "", "- a list", "examples: []", "1: 2", "examples: ["])
def test_a_file_that_holds_no_examples_is_refused_by_its_name(text):
    if text is not None:
        Path("examples.yaml").write_text(text)
    with pytest.raises(ConfigError, match=r"examples\.yaml"):
        judged({"c1": True}, examples="examples.yaml")


def test_examples_need_a_disagreement_and_replace_only_examples(cli):
    run = judged({"a": True, "b": False})
    give(run, {"a": True, "b": False}, by="first")
    give(run, {"a": False}, by="second")
    assert "nothing to learn" in write_examples(cli, code=2).err
    Labelling(run, "good").settle("a", by="owner", answer="fail")
    Path("examples.yaml").write_text("rules: []")
    write_examples(cli, code=2)
    assert Path("examples.yaml").read_text() == "rules: []"
