import csv
import io
import random
import shutil
from pathlib import Path

import pytest

from oloproof import load_run
from tests.labels.helpers import POLICY, VERDICTS, export, judged, label, save, validate


@pytest.fixture
def review(cli, monkeypatch):
    def run(keys, *flags):
        monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(keys.split())))
        return cli("review", "latest", "--criterion", "good", "--by", "tester", *flags).out

    return run


def test_the_tutorial_is_decided_once_its_judge_is_validated(cli, spawn):
    cli("init", "--example", "conversation", ".")
    baseline = spawn("python", "evaluate.py").stdout.split()[2]
    runs = cli("runs", "--json").json()
    candidate = next(run["id"] for run in runs if run["system"]["version"] == "candidate")
    assert "evaluator_not_validated" in cli("gate", baseline, code=3).out

    truth = {
        case.id: case.metadata["pattern"] != "pronoun_followup"
        for case in load_run(baseline).cases()
    }
    label(cli, truth, sample=20, criterion="plan_coherent", run=baseline)
    assert validate(cli, criterion="plan_coherent")["validated"]

    gated = cli("gate", baseline, code=1).out
    assert "coherence-floor: FAIL (upper_bound_below_minimum)" in gated
    assert "plan_coherent.corrected" in gated
    compared = cli("compare", candidate, baseline, "--policy", "comparison.yaml", code=3).out
    assert "coherence-better: PASS (difference_above_zero)" in compared


@pytest.mark.parametrize(
    ("file", "figures", "validated"),
    [("mtrag", (477, 0.895, 0.591), True), ("llmbar", (419, 0.828, 0.657), False)],
)
def test_agreement_on_public_data(cli, shared, file, figures, validated):
    with (shared / f"data/{file}_judge_human.csv").open() as source:
        rows = {f"c{n}": row for n, row in enumerate(csv.DictReader(source))}
    judged({id: row["judge"] == "1" for id, row in rows.items()})
    label(cli, {id: row["human"] for id, row in rows.items()}, by=f"{file} dataset")
    found = validate(cli)
    assert (found["n"], round(found["estimate"], 3), round(found["kappa"], 3)) == figures
    assert found["validated"] == validated
    assert len(found["disagreements"]) == sum(r["judge"] != r["human"] for r in rows.values())
    if not validated:
        printed = cli("evaluators", "validate", "good", "--by", "tester", code=(0, 1)).out
        assert f"about {found['labels_needed']} labels" in printed
        assert 0.78 < found["lower"] < 0.8


def test_a_missing_verdict_counts_as_a_disagreement(cli):
    judged(VERDICTS | {"c1": "unreadable"})
    label(cli, VERDICTS)
    assert validate(cli)["table"] == {"fail": {"fail": 15}, "pass": {"pass": 44, "(missing)": 1}}


def test_a_changed_judge_is_unvalidated_and_is_measured_on_the_same_labels(cli):
    judged(VERDICTS)
    label(cli, VERDICTS)
    old = validate(cli)["evaluator_id"]
    assert judged(VERDICTS, rubric_text="Is it kind?").gate.exit_code == 3
    listed = cli("evaluators", "list", "--json").json()
    assert [(row["id"] == old, row["status"]) for row in listed] == [
        (False, "not validated"), (True, "validated")
    ]  # fmt: skip
    refused = cli("evaluators", "validate", "good", "--by", "tester", code=2)
    assert "--same-question" in refused.err
    reworded, tuned = validate(cli, "--same-question")["notes"]
    assert "60 labels were given under another rubric" in reworded
    assert "they flatter it" in tuned
    assert "validated" in cli("evaluators", "list").out
    cli("gate", "latest")


def test_labels_under_one_rubric_decide_no_rule_on_another_and_both_are_kept(cli, review):
    policy = {"rules": [{"id": "floor", "metric": "good.corrected", "min": 0.5}]}
    first = judged(VERDICTS, policy=policy)
    label(cli, VERDICTS)
    assert judged(VERDICTS, policy=policy, rubric_text="Is it\nright?").gate.exit_code == 0
    (decision,) = judged(VERDICTS, policy=policy, rubric_text="Is it kind?").gate.decisions
    assert decision.reasons == ("no_observations",)
    assert "1 of 50" in review("q")
    label(cli, dict.fromkeys(VERDICTS, False))
    assert validate(cli)["table"].keys() == {"fail"}
    cli("gate", "latest", code=1)
    cli("gate", first.id)


def test_labelling_the_same_two_cases_in_ten_runs_validates_nothing(cli):
    for n in range(10):
        judged({"a": True, "b": False}, output=f"answer {n}")
        label(cli, {"a": True, "b": False})
    found = validate(cli)
    assert (found["n"], found["validated"]) == (20, False)
    assert found["lower"] == pytest.approx(0.025 ** (1 / 2))
    assert "evaluator_not_validated" in cli("gate", "latest", code=3).out


def test_validation_says_how_far_a_judges_scores_are_from_the_labels(cli):
    judged({id: 10 if good else 3 for id, good in VERDICTS.items()}, "x", None, score_range=(0, 10))
    label(cli, {id: 7 if good else 0 for id, good in VERDICTS.items()})
    assert "by +3 on average" in validate(cli)["notes"][0]


def test_a_label_belongs_to_the_exact_output(cli):
    judged(VERDICTS)
    label(cli, VERDICTS)
    assert "good.corrected" in judged(VERDICTS).metrics
    assert "good.corrected" not in judged(VERDICTS, output="another answer").metrics
    refused = cli("evaluators", "validate", "good", "--by", "tester", "--run", "latest", code=2)
    assert "oloproof review" in refused.err


def test_a_committed_validation_decides_in_an_empty_store_at_the_policys_bar(cli):
    judged(VERDICTS)
    label(cli, VERDICTS)
    validate(cli, "--out", "good.validation.yaml")
    shutil.rmtree(".oloproof")
    policy = POLICY | {"validations": ["good.validation.yaml"]}
    assert judged(VERDICTS, policy=policy).gate.exit_code == 0
    assert judged(VERDICTS, policy=policy | {"min_judge_agreement": 0.99}).gate.exit_code == 3
    assert judged(VERDICTS, policy=policy, model="another").gate.exit_code == 3


def test_labellers_decide_by_majority_and_an_even_split_is_half_an_agreement(cli):
    judged(VERDICTS)
    label(cli, VERDICTS, by="first")
    label(cli, VERDICTS | {"c1": False}, by="second")
    found = validate(cli)
    assert (found["n"], found["labelled_by"]) == (60, ["first", "second"])
    assert found["estimate"] == pytest.approx(59.5 / 60)
    label(cli, VERDICTS | {"c1": False}, by="third")
    assert [each["case_id"] for each in validate(cli)["disagreements"]] == ["c1"]


@pytest.mark.parametrize(
    ("scale", "values", "typed"),
    [
        ({"categories": ["calm", "angry"]}, ["calm", "angry"], ["Calm ", "ANGRY"]),
        ({"score_range": (1, 5)}, [1, 5], ["1,5", "4"]),
    ],
)
def test_categories_and_scores_are_labelled_and_validated(cli, scale, values, typed):
    judged({id: values[n] for id, n in VERDICTS.items()}, policy=None, **scale)
    label(cli, {id: typed[n] for id, n in VERDICTS.items()})
    assert validate(cli)["validated"]


def test_a_sheet_survives_a_spreadsheet(cli):
    judged(VERDICTS)
    spellings = {True: ["yes", "Pass", "1", "TRUE "], False: ["no", "FAIL", "0", "false"]}
    rows = [
        {"Label": spellings[VERDICTS[row["case_id"]]][n % 4] if n > 4 else "", "ITEM": row["item"]}
        | {"case_id": "mangled", "transcript": row["transcript"], "my notes": "a; b"}
        for n, row in enumerate(export(cli))
    ]
    random.Random(0).shuffle(rows)
    save(rows, "utf-8-sig", delimiter=";")
    imported = cli("labels", "import", "sheet.csv", "--by", "tester").out
    assert "55 labels by tester. 5 rows had no label" in imported
    found = validate(cli)
    assert (found["n"], found["estimate"]) == (60, pytest.approx(55 / 60))
    assert found["disagreements"] == []


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda rows: {"label": "maybe"}, "the label 'maybe' should be pass or fail"),
        (lambda rows: {"item": rows[2]["item"][:-12] + "0" * 12}, "names no stored output"),
        (lambda rows: {"item": rows[0]["item"], "label": "no"}, "has another label further up"),
    ],
)
def test_a_bad_sheet_is_refused_whole_with_its_line(cli, edit, message):
    judged(VERDICTS)
    rows = [{"item": row["item"], "label": "yes"} for row in export(cli, 3)]
    save([*rows[:2], rows[2] | edit(rows)])
    err = cli("labels", "import", "sheet.csv", "--by", "tester", code=2).err
    assert "sheet.csv, line 4" in err
    assert message in err
    assert "good.corrected" not in load_run().metrics


def test_a_sheet_is_blind_inert_whole_and_never_overwritten(cli):
    judged({"=1+1": True}, output="=" * 40_000 + "\x1b")
    (row,) = export(cli)
    assert not any(cell.startswith("=") or len(cell) > 32_767 for cell in row.values())
    cells = "".join(row.values())
    assert (cells.count("="), "HIDDEN" in cells, "\x1b" in cells) == (40_000 + 2, False, False)
    again = cli("labels", "export", "latest", "--criterion", "good", "--out", "sheet.csv", code=2)
    assert "may hold labels" in again.err


def test_review_is_blind_and_shows_the_rubric_and_the_reference(review):
    judged(VERDICTS)
    shown = review("q")
    assert all(text in shown for text in ("| answer", "| reference", "| Is it right?"))
    assert "HIDDEN" not in shown
    assert "good: " not in shown


def test_review_saves_undoes_skips_resumes_and_extends(cli, review):
    judged(dict.fromkeys(VERDICTS, True))
    ids = [row["case_id"] for row in export(cli, 6)]
    assert "labelled 2 of 4" in review("u p f u what p s", "--sample", 4)
    resumed = review("f p", "--sample", 4)
    assert f"3 of 4: case {ids[2]}" in resumed
    assert "1 of 4" not in resumed
    assert "labelled 6 of 6" in review("p p", "--sample", 6)
    review("f u q", "--relabel")
    assert [each["case_id"] for each in validate(cli)["disagreements"]] == [ids[2]]


def test_validation_counts_the_cases_that_were_passed_over(cli):
    judged(VERDICTS)
    rows = export(cli, 30)
    save([row | {"label": "" if n < 7 else VERDICTS[row["case_id"]]} for n, row in enumerate(rows)])
    cli("labels", "import", "sheet.csv", "--by", "tester")
    assert "7 cases were drawn but have no label" in validate(cli)["notes"][0]


def test_a_sheet_sorted_without_its_item_column_is_refused(cli):
    judged(VERDICTS)
    rows = export(cli, 2)
    save([rows[0] | {"label": "yes", "item": rows[1]["item"]}])
    assert "sorted without it" in cli("labels", "import", "sheet.csv", "--by", "a", code=2).err


def test_a_sheet_outlives_its_run_where_another_has_its_outputs_and_rubric(cli):
    judged(VERDICTS)
    save([row | {"label": "yes"} for row in export(cli, 5)])
    judged(VERDICTS, rubric_text="Is it kind?")
    cli("runs", "delete", "--keep", 1)
    cli("labels", "import", "sheet.csv", "--by", "tester", code=2)
    judged(VERDICTS)
    cli("labels", "import", "sheet.csv", "--by", "tester")
    assert load_run().metrics["good.corrected"].n_observed == 5


def test_a_validation_replaces_only_a_validation(cli):
    judged(VERDICTS)
    label(cli, VERDICTS)
    Path("release.yaml").write_text("rules: []")
    cli("evaluators", "validate", "good", "--by", "tester", "--out", "release.yaml", code=2)
    assert Path("release.yaml").read_text() == "rules: []"
    assert [validate(cli, "--out", "good.yaml")["n"] for _ in range(2)] == [60, 60]


def test_the_next_step_for_an_unvalidated_judge_follows_what_has_been_done(cli):
    def step(run):
        return run.gate.decisions[0].next_step

    assert "Every case lacks a verdict" in step(judged(dict.fromkeys(VERDICTS, "unreadable")))
    assert "Label a sample" in step(judged(VERDICTS))
    label(cli, VERDICTS)
    assert "This run has labels" in step(load_run())
    validate(cli)
    assert "had another rubric, model, server or setting" in step(judged(VERDICTS, model="another"))


def test_labels_under_an_old_rubric_never_outvote_one_under_the_new(cli):
    judged(VERDICTS)
    label(cli, VERDICTS, by="first")
    label(cli, VERDICTS, by="second")
    judged(VERDICTS, rubric_text="Is it kind?")
    label(cli, {id: not verdict for id, verdict in VERDICTS.items()}, by="third")
    assert validate(cli)["estimate"] == 0


def test_more_agreeing_labels_on_the_same_cases_leave_the_interval_as_it_was(cli):
    judged(VERDICTS)
    label(cli, VERDICTS, sample=20)
    before = validate(cli)
    for n in range(2):
        judged(VERDICTS, output=f"answer {n}")
        label(cli, VERDICTS, sample=6)
    after = validate(cli)
    assert (after["n"], after["lower"]) == (32, pytest.approx(before["lower"]))
