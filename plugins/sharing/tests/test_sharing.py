"""Pushing and pulling, through a folder and through a real S3 server on loopback."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fsspec
import pytest

from oloproof import evaluate, evaluate_comparison, list_runs, load_run
from oloproof.evaluators import Contains, RubricJudge
from oloproof.plugin import Labelling, export_labels
from oloproof_sharing.push import push

ROWS = [{"input": f"a private question {n}"} for n in range(12)]
JUDGE = RubricJudge(
    criterion="kind", rubric_text="Kind.", provider={"fake": lambda _: '{"pass": true}'}, model="m"
)
SAME = {"rules": [{"id": "same", "metric": "ok", "max_regressions": 0}]}


def made(answer="a private yes", store="ci", **options):
    evaluators = [Contains("yes", criterion="ok"), JUDGE]
    options |= {"dataset": ROWS, "evaluators": evaluators, "store": store}
    if "baseline" in options:
        return evaluate_comparison(candidate=lambda _: answer, **options).candidate
    return evaluate(system=lambda _: answer, **options)


def label(store, by):
    labelling = Labelling(load_run("latest", store=store), "kind")
    for case_id in labelling.draw(12):
        labelling.save(case_id, by=by, answer="pass", size=12, comment="a private remark")
    return labelling


@pytest.fixture
def bucket(monkeypatch):
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    for name, value in {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "made-up-id",
        "AWS_SECRET_ACCESS_KEY": "made-up-secret",
        "AWS_EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(name, value)
    fsspec.filesystem("s3", skip_instance_cache=True).mkdir("team")
    yield "s3://team/evals"
    server.stop()


@pytest.fixture
def folder():
    return Path("team").absolute().as_uri()


@pytest.mark.parametrize("place", ["folder", pytest.param("bucket", marks=pytest.mark.slow)])
def test_ci_pushes_two_people_label_and_the_labels_come_back(cli, request, place, on_disk):
    url = request.getfixturevalue(place)
    first = made(tags={"line": "main"})
    second = made("a private no", baseline=first, policy=SAME)
    assert "pushed 2 runs" in cli("push", url, "--store", "ci").out
    assert "pushed 0 runs" in cli("push", url, "--store", "ci").out

    for person in ("one", "two"):
        assert "pulled 2 runs" in cli("pull", url, "--store", person).out
        assert [run.id for run in list_runs(store=person)] == [second.id, first.id]
        assert load_run("latest", store=person).exit_code == 1
        assert load_run("tag:line=main", store=person).cases() == first.cases()
        label(person, by=person).validate(by=person)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda person: push.callback(url, (), False, person), ["one", "two"]))

    assert "pulled 0 runs" in cli("pull", url, "--store", "ci").out
    assert len(export_labels("ci")) == 2 * 12 + 2
    assert load_run("latest", store="ci").judges["kind"] is not None
    assert "0 runs, 0 labels and 0 validations" in cli("push", url, "--store", "ci").out
    cli("gate", f"{url}/runs/{second.id}", code=1)
    assert b"made-up" not in on_disk(".")
    if place == "bucket":
        assert "cannot" in cli("push", "s3://mistyped/evals", "--store", "ci", code=2).err


@pytest.mark.parametrize("place", ["team", "memory://team"])
def test_a_shared_run_is_read_with_the_labels_that_were_pushed_after_it(cli, place):
    run = made()
    cli("push", place, "--store", "ci")
    label("ci", by="one")
    cli("push", place, "--store", "ci")
    assert load_run(f"{place}/runs/{run.id}").case("case_1").judgments["kind"].label is True


def test_no_text_sends_none_and_the_text_can_follow(cli, on_disk):
    run = made()
    label("ci", by="one")
    cli("push", "team", "--no-text", "--store", "ci")
    assert b"private" not in on_disk("team")
    cli("pull", "team")
    assert load_run(run.id).metrics == run.metrics

    cli("push", "team", run.id, "--store", "ci")
    cli("pull", "team")
    assert load_run(run.id).case("case_1").output == "a private yes"
    assert {each["label"]["comment"] for each in export_labels()} >= {"a private remark"}


@pytest.mark.parametrize("n_files", range(6))
def test_a_push_that_is_cut_off_leaves_no_run_and_can_be_repeated(cli, monkeypatch, n_files):
    run = made(baseline=made(), policy=SAME)
    sent = []

    def half(_, source, target):
        sent.append(shutil.copy(source, target))
        if len(sent) > n_files:
            Path(target).write_text("{")
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(fsspec.get_filesystem_class("file"), "put_file", half)
        with pytest.raises(KeyboardInterrupt):
            push.callback("team", (run.id,), False, "ci")
    assert "pulled 0 runs" in cli("pull", "team").out
    cli("push", "team", run.id, "--store", "ci")
    cli("pull", "team")
    assert load_run(run.id).gate.action == run.gate.action == "ALLOW"


def test_what_is_damaged_is_named_and_the_rest_is_pulled(cli):
    cut, whole = made(), made("yes")
    cli("push", "team", "--store", "ci")
    shutil.copytree(f"team/runs/{whole.id}", "team/runs/run_000000000000")
    Path(f"team/runs/{cut.id}/cases.jsonl").write_text("")
    Path("team/labels").mkdir()
    Path("team/labels/aa.jsonl").write_text('{"label": {"by": 3}}\n')
    Path("team/labels/bb.jsonl").write_text("{")
    said = cli("pull", "team", code=2).err
    for name in (f"runs/{cut.id}", "runs/run_000000000000", "labels/aa.jsonl", "labels/bb.jsonl"):
        assert f"team/{name}" in said
    assert [run.id for run in list_runs()] == [whole.id]


def test_a_pulled_policy_imports_nothing(cli):
    run = made(policy={"rules": [{"id": "floor", "metric": "ok", "min": 0.5}]})
    cli("push", "team", "--store", "ci")
    Path("planted.py").write_text("open('ran', 'w').close()")
    file = Path(f"team/runs/{run.id}/run.json")
    written = json.loads(file.read_text())
    written["record"]["policy"]["method"] = "planted:Method"
    file.write_text(json.dumps(written))
    cli("pull", "team", code=(0, 2))
    cli("gate", run.id, code=2)
    assert not Path("ran").exists()


def test_an_unfinished_run_is_not_pushed(cli):
    run = made(cases=["case_1"])
    assert "pushed 0 runs" in cli("push", "team", "--store", "ci").out
    assert "--resume" in cli("push", "team", run.id, "--store", "ci", code=2).err


def test_bad_addresses_are_explained_without_their_passwords(cli):
    made()
    assert "there is nothing at" in cli("pull", "nowhere", code=2).err
    said = cli("push", "unknown://mia:open-sesame@place/x", "--store", "ci", code=2).err
    assert "unknown://place/x" in said and "sesame" not in said
    assert "oloproof pull" in cli("runs", "--store", "s3://team/evals", code=2).err


def test_a_run_s_name_is_not_taken_for_the_url(cli):
    made()
    assert "names a run" in cli("push", "latest", "--store", "ci", code=2).err
    assert not Path("latest").exists()
