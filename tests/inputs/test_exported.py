"""A folder that `oloproof export` wrote: it serves as a run, and anyone may have edited it."""

import json
import random
import shutil
from pathlib import Path

import pytest

from oloproof import (
    Comparison,
    ConfigError,
    Judgment,
    current_case,
    evaluate,
    evaluator,
    load_dataset,
    load_run,
)
from oloproof.evaluators import Contains, ExactMatch, RubricJudge
from oloproof_fake_provider import FakeProvider

FILES = ("run.json", "cases.jsonl", "measurements.jsonl")
POLICY = {
    "rules": [
        {"id": "musts", "metric": "same", "max_failures": 0, "where": {"tier": "critical"}},
        {"id": "floor", "metric": "length", "min": 0.2},
        {"id": "nothing-broke", "metric": "same", "max_regressions": 0},
    ]
}
FORMS = pytest.mark.parametrize("flags", [[], ["--no-text"]], ids=["whole", "no text"])


def bot(question):
    n = question["n"]
    current_case().measure("steps", n + 1)
    if n == 3:
        raise RuntimeError("SECRET error")
    return "SECRET wrong\u2028é" if n == 4 else f"SECRET answer {n}"


@evaluator(criterion="length", score_range=(0, 1))
def length(case):
    if case.input["n"] == 2:
        return Judgment.not_applicable("SECRET reason")
    if case.input["n"] == 5:
        raise ValueError("SECRET trouble")
    return Judgment(0.5, "SECRET rationale", {"quote": "SECRET quote"})


def suite(n=6):
    rows = []
    for i in range(n):
        metadata = {"tier": "minor" if i else "critical", "lang": "fr", "customer": "SECRET name"}
        question = {"n": i, "text": "SECRET question"}
        rows.append(
            {
                "id": f"c{i}",
                "input": question,
                "expected": f"SECRET answer {i}",
                "metadata": metadata,
            }
        )
    return rows


def make(**options):
    evaluators = [ExactMatch(criterion="same"), length]
    given = {"system": bot, "dataset": suite(), "evaluators": evaluators, "policy": POLICY}
    return evaluate(slices=["lang"], **given | options)


@pytest.fixture
def export(cli):
    def write(*flags, out="baseline", run="latest"):
        cli("export", run, "--out", out, *flags)
        return Path(out)

    return write


def lines(path):
    return path.read_text(encoding="utf-8").rstrip("\n").split("\n")


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


@FORMS
@pytest.mark.parametrize("options", [{}, {"repeats": 2}], ids=["once", "repeats"])
def test_a_folder_gives_the_figures_and_the_gate_of_its_run(export, flags, options):
    run = make(**options)
    folder = export(*flags)
    shutil.rmtree(".oloproof")
    again = load_run(folder)
    assert not Path(".oloproof").exists()
    assert (again.id, again.created, again.tags) == (run.id, run.created, run.tags)
    assert again.suite.digest == run.suite.digest
    assert [str(each) for each in again.gate.decisions] == list(map(str, run.gate.decisions))


@FORMS
def test_every_figure_survives_and_a_second_export_is_the_same(export, flags):
    grouped = [row | {"group_id": f"g{row['input']['n'] // 2}"} for row in suite(24)]
    run = make(dataset=grouped, repeats=2)
    first = export(*flags)
    again = load_run(first)
    assert (again.metrics, again.measurements) == (run.metrics, run.measurements)
    assert again.slices("lang") == run.slices("lang")
    assert flags or again.cases() == run.cases()
    second = export(*flags, run=first, out="second")
    assert [lines(first / name) for name in FILES[1:]] == [
        lines(second / name) for name in FILES[1:]
    ]


@FORMS
@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("gate baseline", 3),
        ("gate ./baseline/ --json", 3),
        ("inspect baseline --failures", 0),
        ("inspect baseline --case c4", 0),
        ("report baseline --out report.html", 0),
        ("report newer --baseline baseline --out report.md", 0),
        ("compare newer baseline", 3),
        ("plan baseline", 0),
    ],
)
def test_commands_read_a_folder_with_no_store(cli, export, flags, command, code):
    for name in ("baseline", "newer"):
        make()
        export(*flags, out=name)
    shutil.rmtree(".oloproof")
    cli(*command.split(), code=code)


def test_a_folders_outputs_are_judged_again_only_if_it_has_them(cli, export):
    make()
    export(out="whole")
    export("--no-text", out="bare")
    shutil.rmtree(".oloproof")
    judged = evaluate(dataset=load_run("whole"), evaluators=[Contains(text="answer")])
    assert judged.metrics["contains"].estimate == 0.8
    assert judged.metrics["contains"].n_missing == 1
    assert "text" in cli("judge", "bare", "--evaluator", "exact_match", code=2).err


@FORMS
def test_labels_are_never_given_to_a_folder_and_then_lost(cli, export, flags):
    make()
    export(*flags)
    shutil.rmtree(".oloproof")
    refused = cli("labels", "export", "baseline", "--criterion", "same", "--out", "s.csv", code=2)
    assert "oloproof judge" in refused.err or "text" in refused.err


def test_a_runs_id_wins_over_a_folder_of_that_name(export):
    first = make()
    export(out="latest")
    second = make()
    assert load_run("latest").id == second.id
    assert load_run("./latest").id == load_run(Path("latest")).id == first.id


def test_without_text_nothing_that_was_said_is_in_the_folder(cli, export, label):
    def reply(request):
        return (
            "SECRET ramble"
            if "answer 1" in str(request)
            else '{"rationale": "SECRET", "pass": true}'
        )

    judge = RubricJudge(
        criterion="ok", provider=FakeProvider(reply), model="m", rubric_text="SECRET rubric"
    )
    Path("SECRET").mkdir()
    Path("SECRET/cases.jsonl").write_text("\n".join([*map(json.dumps, suite()), '{"SECRET row']))
    dataset = load_dataset(Path("SECRET/cases.jsonl").resolve(), skip_malformed=True)
    evaluators = [ExactMatch(criterion="same"), length, judge, Contains(text="SECRET word")]
    label(make(dataset=dataset, evaluators=evaluators), 3, lambda _: True)
    assert "SECRET" in (export() / "cases.jsonl").read_text(encoding="utf-8")

    folder = export("--no-text")  # Over the whole one, whose labels must go too.
    assert sorted(path.name for path in folder.iterdir()) == sorted(FILES)
    for name in FILES:
        assert [line for line in lines(folder / name) if "SECRET" in line] == []
    assert load_run(folder).case("c0").metadata == {"tier": "critical", "lang": "fr"}


def test_a_rule_on_metadata_that_the_folder_left_out_is_refused(export):
    make(policy=None)
    folder = export("--no-text")
    with pytest.raises(ConfigError, match="tier"):
        Comparison(make(), load_run(folder))


@FORMS
def test_git_shows_only_the_cases_that_changed(export, flags):
    make(system=lambda question: "SECRET answer 4")
    before = lines(export(*flags) / "cases.jsonl")
    answers = {5: "SECRET answer 5"}
    make(
        system=lambda question: answers.get(question["n"], "SECRET answer 4"),
        dataset=[suite(7)[6], *suite()],
    )
    after = lines(export(*flags) / "cases.jsonl")
    assert [json.loads(line)["id"] for line in after if line not in before] == ["c6", "c5"]
    assert len(after) == 7


@FORMS
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.rstrip("\n"),
        lambda text: text + "\n\n",
    ],
    ids=["CRLF", "BOM", "no last newline", "blank lines"],
)
def test_a_folder_as_git_or_an_editor_saves_it_is_the_same_run(export, flags, save):
    run = make()
    for path in export(*flags).iterdir():
        path.write_bytes(save(path.read_text(encoding="utf-8")).encode())
    assert load_run("baseline").metrics == run.metrics


def drop_a_case(folder):
    for name in FILES[1:]:
        (folder / name).write_text("\n".join(lines(folder / name)[1:]), encoding="utf-8")
    edit(folder / "run.json", '"n_cases": 6', '"n_cases": 5')


def edit_record(folder, **changes):
    written = json.loads((folder / "run.json").read_text(encoding="utf-8"))
    written["record"] |= changes
    (folder / "run.json").write_text(json.dumps(written))


DAMAGE = {
    "a case dropped": drop_a_case,
    "a file deleted": lambda folder: (folder / "cases.jsonl").unlink(),
    "no run.json": lambda folder: (folder / "run.json").unlink(),
    "an empty file": lambda folder: (folder / "measurements.jsonl").write_text(""),
    "a merge conflict": lambda folder: edit(folder / "cases.jsonl", "\n", "\n<<<<<<< HEAD\n"),
    "an LFS pointer": lambda folder: (folder / "run.json").write_text("version 1\noid sha256:0\n"),
    "a verdict off its scale": lambda folder: edit(folder / "cases.jsonl", ": 0.5", ": 7"),
    "a negative measurement": lambda folder: edit(folder / FILES[2], '"steps": ', '"steps": -'),
    "a newer format": lambda folder: edit(folder / "run.json", '"format": 2', '"format": 3'),
    "deep nesting": lambda folder: (folder / "run.json").write_text("[" * 100_000),
    "half a character": lambda folder: edit_record(folder, plugins={"builtin": "\ud800"}),
    "a rule on no metric": lambda folder: edit_record(
        folder, policy={"rules": [{"id": "r", "metric": "gone", "min": 0.5}]}
    ),
    "a policy that names a file": lambda folder: edit_record(
        folder, policy=POLICY | {"validations": ["mine.yaml"]}
    ),
    "a case retagged": lambda folder: edit(folder / "cases.jsonl", "critical", "minor"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_folder_is_refused_by_name(cli, export, damage):
    make()
    DAMAGE[damage](export())
    assert "baseline" in cli("gate", "baseline", code=2).err


def test_the_figures_in_a_folder_are_worked_out_again_and_never_trusted(export):
    run = make()
    path = export() / "run.json"
    written = json.loads(path.read_text(encoding="utf-8"))
    written["metrics"]["same"] |= {"estimate": 1.0, "lower": 1.0}
    written["gate"] = {"action": "ALLOW", "exit_code": 0, "decisions": []}
    path.write_text(json.dumps(written))
    edit(path.with_name("cases.jsonl"), '"passed": false', '"passed": true')
    again = load_run("baseline")
    assert (again.metrics, again.exit_code) == (run.metrics, 3)


def test_an_export_does_not_write_over_a_dataset(cli):
    make()
    Path("data").mkdir()
    Path("data/cases.jsonl").write_text("mine")
    cli("export", "latest", "--out", "data", code=2)
    assert Path("data/cases.jsonl").read_text() == "mine"


ODD_VALUES = [
    None,
    True,
    0,
    -1,
    1.5,
    10**30,
    1e308,
    "",
    "x",
    "\ud800",
    "\x00",
    [],
    [None],
    [1, 0],
    {},
    {"a": 1},
]


def places(data):
    """Every (container, key) within some JSON data."""
    keys = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    for key in keys:
        yield data, key
        yield from places(data[key])


def mutated(name, text, rng):
    if rng.random() < 0.1:
        start = rng.randrange(len(text))
        return text[:start] + text[start + rng.choice([1, 40, len(text)]) :]
    documents = [text] if name == "run.json" else text.rstrip("\n").split("\n")
    documents = [json.loads(each) for each in documents]
    within = documents[0]["record"] if name == "run.json" else documents
    container, key = rng.choice(list(places(within)))
    if rng.random() < 0.15:
        del container[key]
    else:
        container[key] = rng.choice(ODD_VALUES)
    return "\n".join(map(json.dumps, documents))


def use(folder, candidate):
    run = load_run(folder)
    comparison = Comparison(candidate, run)
    return run.to_dict(), run.cases(), comparison.to_dict(), comparison.report(format="markdown")


@FORMS
def test_a_folder_edited_at_random_is_read_or_refused_and_never_crashes(export, flags):
    make()
    folder = export(*flags)
    candidate = make()
    refusals = 0
    for seed in range(40):
        rng = random.Random(seed)
        path = folder / rng.choice([*FILES, *FILES[:2]])
        sound = path.read_text(encoding="utf-8")
        path.write_text(mutated(path.name, sound, rng), encoding="utf-8")
        try:
            use(folder, candidate)
        except ConfigError:
            refusals += 1
        path.write_text(sound, encoding="utf-8")
    assert 10 < refusals < 40
