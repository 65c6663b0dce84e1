"""Ids, sheets and validation files from the first release. Each value here is what it gave."""

from pathlib import Path
from typing import ClassVar

import pytest

from oloproof import evaluate, load_run
from oloproof.plugin import Judge, Labelling
from oloproof_fake_provider import FakeProvider
from tests.labels.helpers import POLICY, VERDICTS, export, give, judged, opposite, save, validate

GROUPS = {id: f"g{min(n // 2, 12)}" for n, id in enumerate(VERDICTS)}
DRAWN = ["c34", "c29", "c45", "c14", "c19", "c36", "c16", "c21", "c58", "c17", "c4", "c11"]
SHEET = {
    "c34": "run_76374badee35:good:8:0:34:08e65f258078",
    "c29": "run_76374badee35:good:8:0:29:6e2519b492a4",
    "c45": "run_76374badee35:good:8:0:45:5ce6c2c43ef8",
}
VALIDATION = """\
evaluator_id: judge_6e4edcf60be4
criterion: good
by: tester
created: '2020-01-01T10:54:42.023720+00:00'
labelled_by: [tester]
systems: [recording (as read)]
table:
  fail: {fail: 5}
  pass: {pass: 25}
"""


class Own(Judge):
    examples: tuple[str, ...] = ()

    @property
    def rubric(self):
        return f"Is it like {self.examples}?"

    def material(self, case):
        return case.output


class OwnPath(Own):
    examples: Path | None = None


class Plain(Judge):
    @property
    def rubric(self):
        return "x"

    def material(self, case):
        return case.output


class CV(Plain):
    examples: ClassVar[list[str]] = ["a"]

    @property
    def rubric(self):
        return f"like {self.examples}"


class Prop(Plain):
    @property
    def examples(self):
        return ["a"]

    @property
    def rubric(self):
        return f"like {self.examples}"


@pytest.mark.parametrize(
    ("judge", "options", "id"),
    [
        (Plain, {}, "judge_4606d8970166"),
        (Own, {}, "judge_557317b6fab8"),
        (Own, {"examples": ("a",)}, "judge_1f77a83ea016"),
        (OwnPath, {}, "judge_44968b29afd6"),
        (OwnPath, {"examples": Path("ex.txt")}, "judge_4e506da85907"),
        (CV, {}, "judge_2ef1a140a5c3"),
        (Prop, {}, "judge_a77a51069212"),
    ],
)
def test_a_users_judge_keeps_its_id_and_its_own_use_of_the_name_examples(judge, options, id):
    Path("ex.txt").write_text("hi")
    provider = FakeProvider(lambda request: '{"rationale": "x", "pass": true}')
    evaluator = judge(criterion="good", provider=provider, model="m", **options)
    run = evaluate(dataset=[{"input": "a", "output": "b"}], evaluators=[evaluator])
    assert (run.evaluators["good"].id, run.metrics["good"].estimate) == (id, 1)


def test_an_old_validation_file_counts_until_labels_undo_it(cli):
    Path("good.yaml").write_text(VALIDATION)
    run = judged(VERDICTS, policy=POLICY | {"validations": ["good.yaml"]})
    assert (run.exit_code, run.judges["good"].n) == (0, 30)
    give(run, opposite(VERDICTS, VERDICTS), size=5)
    assert "undone" in cli("gate", "latest", code=3).out


def test_an_old_sheet_of_grouped_cases_is_read_and_its_sample_goes_on(cli):
    run = judged(VERDICTS, groups=GROUPS)
    assert Labelling(run, "good").draw(12) != DRAWN
    save([{"item": item, "case_id": id, "label": VERDICTS[id]} for id, item in SHEET.items()])
    cli("labels", "import", "sheet.csv", "--by", "tester")
    assert validate(cli)["n"] == 8
    assert [row["case_id"] for row in export(cli, 12)] == DRAWN
    assert give(run, VERDICTS, size=12) == DRAWN
    metric = load_run().metrics["good.corrected"]
    assert (metric.n_observed, metric.n_missing, metric.estimate) == (12, 0, 0.75)
