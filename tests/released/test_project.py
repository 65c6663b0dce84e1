"""A user's project and its store, as the first release left them, work unchanged."""

import json
import shutil
import sqlite3
import sys
from contextlib import closing
from importlib import import_module
from pathlib import Path

import pytest

from oloproof import evaluate, evaluate_comparison, load_run

PROJECT = Path(__file__).parent / "first_release" / "project"
STORED = json.loads((PROJECT / "stored.json").read_text(encoding="utf-8"))
IDS = {name: run["id"] for name, run in STORED.items()}
# Only five conversations ran. The first release let the others make up the ten that an interval
# needs, and so gave a lower limit of 0.0627.
CORRECTED = {"unfinished": {"short.turns": "1.0000 [0.0000, 1.0000] 18 78"}}


@pytest.fixture
def shop(tmp_path):
    """The project's own module. `shop.asked` and `shop.played` list each call that is made."""
    shutil.copytree(PROJECT, tmp_path, dirs_exist_ok=True)
    Path(".oloproof").mkdir()
    with closing(sqlite3.connect(".oloproof/store.sqlite3")) as db:
        db.executescript(Path("store.sql").read_text(encoding="utf-8"))
    sys.path.insert(0, str(tmp_path))
    return import_module("shop")


def test_the_script_prints_what_it_printed(shop, spawn):
    assert spawn("python", "script.py").stdout == Path("script.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", STORED)
def test_a_stored_run_reads_as_it_did(shop, cli, name):
    then = STORED[name]["read"]
    then = then | {"metrics": then["metrics"] | CORRECTED.get(name, {})}
    assert shop.read(load_run(IDS[name])) == then
    cli("gate", IDS[name], code=then["exit_code"])
    cli("export", IDS[name])
    cli("report", IDS[name], "--out", "report.html")
    assert "No idea." in Path("report.html").read_text(encoding="utf-8")


def test_conversations_that_never_ran_do_not_make_up_ten(shop):
    assert load_run(IDS["unfinished"]).metrics["short.turns"].too_few_groups


def test_stored_transcripts_are_shown_whole(shop, cli):
    assert [run["id"] for run in cli("runs", "--json").json()] == list(IDS.values())[::-1]
    shown = cli("inspect", IDS["logged"], "--case", "chat_3").out
    for text in ("You work in a shop.", "Order 3", "Let me look.", "find", "ships", "No idea."):
        assert text in shown
    assert "señor" in cli("inspect", IDS["baseline"], "--case", "order_1").out


def arguments(shop, name):
    return shop.logged() if name == "logged" else shop.BASELINE


@pytest.mark.parametrize(("name", "judge"), [("baseline", "helpful"), ("logged", "resolved")])
def test_the_same_run_today_has_the_cached_replies_labels_and_validation(shop, cli, name, judge):
    run = evaluate(**arguments(shop, name))

    assert shop.asked == []
    today, then = shop.read(run), STORED[name]["read"]
    for key in then.keys() - {"metrics"}:
        assert today[key] == then[key]
    assert today["metrics"][judge] == then["metrics"][judge]
    measured = cli("evaluators", "validate", judge, "--run", run.id, "--by", "me", "--json").json()
    assert (measured["n"], measured["estimate"], measured["labelled_by"]) == (24, 1, ["script"])
    difference = evaluate_comparison(candidate=run, baseline=IDS[name]).differences[judge]
    assert (difference.estimate, difference.n_observed, difference.n_missing) == (0, 24, 0)


@pytest.mark.parametrize(("name", "judge"), [("baseline", "helpful"), ("logged", "resolved")])
def test_a_validation_file_is_trusted_in_an_empty_store(shop, name, judge):
    given = arguments(shop, name) | {"store": "empty"}
    assert evaluate(**given).exit_code == 3
    policy = given["policy"] | {"validations": [f"{judge}.validation.yaml"]}
    assert evaluate(**given | {"policy": policy}).exit_code == 0


def test_stored_outputs_are_judged_again_from_the_cache(shop):
    given = shop.logged() | {"dataset": load_run(IDS["logged"])}
    assert evaluate(**given).metrics["resolved"].estimate == 16 / 24
    assert shop.asked == []


def test_the_unfinished_run_resumes_and_keeps_its_work(shop):
    kept = [case for case in load_run(IDS["unfinished"]).cases() if case.output is not None]

    run = evaluate(**shop.UNFINISHED, resume=IDS["unfinished"])

    assert (run.id, run.status, run.exit_code) == (IDS["unfinished"], "finished", 0)
    assert (run.metrics["helpful"].estimate, run.metrics["helpful"].n_missing) == (20 / 24, 0)
    turns_of_a_case = 2
    assert kept and len(shop.played) == turns_of_a_case * (48 - len(kept))
    better = evaluate_comparison(candidate=run, baseline=IDS["baseline"])
    assert better.differences["helpful"].estimate == pytest.approx(4 / 24)


def test_a_sheet_that_was_waiting_is_imported(shop, cli):
    assert "24 labels" in cli("labels", "import", "waiting.csv", "--by", "me").out
    cli("evaluators", "validate", "last_answer", "--by", "me")
    assert load_run(IDS["logged"]).judges["last_answer"].validated
