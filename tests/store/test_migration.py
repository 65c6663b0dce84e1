"""A store of an earlier format opens whole and is brought up to date. Each dump holds one run."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from oloproof import StoreError, list_runs, load_run
from oloproof.plugin import Labelling

STORE = Path(".oloproof/store.sqlite3")


@pytest.fixture
def store_of(repo):
    def fill(version, then=""):
        STORE.parent.mkdir()
        dump = (repo / f"tests/store/formats/format_{version}.sql").read_text(encoding="utf-8")
        with closing(sqlite3.connect(STORE)) as db:
            db.executescript(dump + then)

    return fill


def stored_version():
    with closing(sqlite3.connect(STORE)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_store_opens_whole(store_of, version):
    store_of(version)
    run = load_run()
    assert (str(run.system), run.repeats, run.usage["judge_calls"]) == ("bot (1)", 2, 4)
    assert run.errors == {"no connection": 1}
    assert {name: metric.estimate for name, metric in run.metrics.items()} == pytest.approx(
        {"greets": 0.5, "greets^2": 0.5, "greets.corrected": 0.5}
        | {"contains": 0, "contains^2": 0, "contains.turns": 1 / 3}
    )
    case = run.case("good", repeat=2)
    assert case.artifacts["conversation/v1"]["turns"][1]["asked"] == "ça va"
    assert case.judgments["greets"].rationale == "As it reads."
    assert case.judgments["contains"].parts == (True, False)
    assert (run.judges["greets"].n, run.gate.decisions[0].rule) == (2, "floor")
    labels = Labelling(run, "greets").labels()
    given = {case_id: (label.by, label.value) for case_id, [label] in labels.items()}
    assert given == {"good": ("script", True), "bad": ("script", False)}


def test_format_2_holds_measurements_tags_and_attachments(store_of):
    store_of(2)
    run = load_run("tag:team=support")

    assert run.tags == {"team": "support"}
    assert run.attachment("notes") == {"seen by": ["tester"]}
    found = run.case("good", repeat=2).measurements
    assert (found["turns"], len(found["turn_latency"])) == (2, 2)
    assert (found["input_tokens"], found["cost"]) == (2000, pytest.approx(0.0056))
    cost = run.measurements["cost.mean"]
    assert (cost.estimate, cost.n_missing) == (pytest.approx(0.0042), 1)


def test_a_store_of_format_1_takes_new_runs_and_its_own_have_no_measurements(store_of, run):
    store_of(1)
    old = load_run()
    new = run(tags={"team": "support"})

    assert stored_version() > 1
    assert [each.id for each in list_runs()] == [new.id, old.id]
    assert new.measurements["latency.p50"].n_observed == 10
    assert (old.tags, old.case("good").measurements, old.attachment("notes")) == ({}, {}, None)
    fast = {"id": "fast", "metric": "latency.p50", "max": 9, "scope": "suite"}
    assert load_run(old.id, {"rules": [fast]}).exit_code == 3


def test_a_read_only_store_of_format_1_is_read_and_left_as_it_is(store_of, cli, monkeypatch):
    store_of(1)
    before = STORE.read_bytes()
    connect = sqlite3.connect

    def connect_to_read(path, **options):
        """File permissions would not do, as they do not bind root."""
        if not str(path).endswith(STORE.name):
            return connect(path, **options)
        return connect(f"{STORE.resolve().as_uri()}?mode=ro", uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", connect_to_read)
    assert load_run().metrics["greets"].estimate == 0.5
    assert "Bonjour" in cli("inspect", "latest", "--case", "good").out
    with pytest.raises(StoreError, match="permissions"):
        load_run().attach("notes", "would be lost")
    assert STORE.read_bytes() == before


@pytest.mark.parametrize(
    ("value", "is_outside"), [(300, True), (-2.5, True), (float("inf"), True), ("300", False)]
)
def test_a_score_that_format_1_stored_as_out_of_range_is_known_as_such(store_of, value, is_outside):
    cause = f"the value {value!r} is not a number from 0 to 5".replace("'", "''")
    store_of(1, f"UPDATE judgments SET missing = '{cause}' WHERE missing IS NOT NULL;")
    assert load_run().case("broken").judgments["contains"].out_of_range == is_outside


def test_a_folder_that_the_first_release_exported_holds_the_run_of_its_store(store_of, repo):
    store_of(1)
    stored, exported = load_run(), load_run(repo / "tests/store/formats/format_1_export")
    assert exported.id == stored.id
    for case, then in zip(exported.cases(), stored.cases(), strict=True):
        unlabelled = {name: replace(each, label=None) for name, each in then.judgments.items()}
        assert case == replace(then, judgments=unlabelled)  # That release exported no labels.
    assert exported.metrics["contains.turns"] == stored.metrics["contains.turns"]
