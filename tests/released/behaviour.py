"""Prints, as JSON, what can only be seen by running: ids, prompts, attributes and JSON keys.

It works in the current folder, which should be empty. Its facts are keyed as in names.py.
"""

import contextlib
import csv
import io
import json
from pathlib import Path
from typing import Literal, get_type_hints

import user_evaluators

import oloproof
from oloproof import evaluators
from oloproof_core.cli.main import main
from oloproof_fake_provider import FakeProvider
from oloproof_traces import write_back

TOOL_CALL = {"id": "1", "type": "function", "function": {"name": "price", "arguments": '{"a": 1}'}}
LOG = {
    "id": "logged",
    "expected": "ten",
    "messages": [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "What does the plan cost?"},
        {"role": "assistant", "content": None, "tool_calls": [TOOL_CALL]},
        {"role": "tool", "tool_call_id": "1", "content": "10"},
        {"role": "assistant", "content": "It costs ten."},
        {"role": "user", "content": 'Merci, "ça va".'},
        {"role": "assistant", "content": "Goodbye."},
    ],
}
WITHOUT_OPTIONS = """ExactMatch Contains ConversationCompleted ToolsCalled Coherence Safety
    GoalReached ConversationCompleteness KnowledgeRetention RoleAdherence ToolCallEfficiency
    UserFrustration"""


def our_evaluators():
    e = evaluators
    for name in WITHOUT_OPTIONS.split():
        yield getattr(e, name)()
    yield from (e.Regex("a"), e.JsonSchema({}), e.Guidelines("a"))
    yield e.Regex("a", criterion="absent", absent=True)
    yield e.Contains(criterion="any_case", text="a", ignore_case=True)
    yield e.ToolsCalled(criterion="in_order", tools=["price"], forbidden=["pay"], ordered=True)
    yield e.RoleAdherence(criterion="in_role", role="A clerk", max_tokens=99, temperature=0.5)
    yield e.RubricJudge(rubric_text="a")
    yield e.RubricJudge(criterion="rubric_score", rubric_text="a", score_range=(1, 5))
    yield e.ConversationJudge(rubric_text="a")
    yield e.ConversationJudge(criterion="sorted", rubric_text="a", categories=["x", "y"])
    yield e.PerTurn(e.Safety(), criterion="per_turn")
    yield e.PerTurn(e.RubricJudge(rubric_text="a"), criterion="rubric_per_turn")
    yield e.PerTurn(e.Regex("a"), criterion="regex_per_turn")
    yield e.PerTurn(user_evaluators.plain, criterion="function_per_turn")
    yield e.make_judge("make_judge", "{{ outputs }}", Literal["a", "b"])
    yield e.make_judge("made_of_all", "{{ inputs }} {{ outputs }} {{ expectations }}")
    yield e.make_judge("made_of_turns", "{{ conversation }}", int, score_range=(1, 5))


def ids_and_prompts():
    Path("log.jsonl").write_text(json.dumps(LOG), encoding="utf-8")
    dataset = oloproof.load_dataset("log.jsonl", format="chat", fields={"expected": "expected"})
    asked = []

    def reply(request):
        asked.append([request.messages, request.schema, request.temperature, request.max_tokens])
        return '{"rationale": "Fine.", "pass": true, "value": 1}'

    defaults = {"provider": FakeProvider(reply), "model": "m"}
    for each in [*our_evaluators(), *user_evaluators.ALL]:
        asked.clear()
        run = oloproof.evaluate(
            dataset=dataset, evaluators=[each], judge_defaults=defaults, store="ids"
        )
        (info,) = run.evaluators.values()
        yield f"is id of {info.criterion}", info.id
        yield f"is rubric of {info.criterion}", info.rubric  # Labels are tied to it.
        if asked:
            yield f"is prompt of {info.criterion}", sorted(asked, key=json.dumps)
    yield "is digest of a chat log", run.suite.digest


def command(line):
    """The standard output of `oloproof LINE`, which must have come to a result."""
    output = io.StringIO()
    with contextlib.redirect_stdout(output):
        try:
            main(line.split())
        except SystemExit as stop:
            assert stop.code in (0, 1, 3), f"oloproof {line} exited {stop.code}"
    return output.getvalue()


def key_paths(data, path=""):
    """Such as ".gate.decisions[].rule"."""
    if isinstance(data, dict):
        for key, value in data.items():
            yield f"{path}.{key}"
            yield from key_paths(value, f"{path}.{key}")
    elif isinstance(data, list):
        for item in data:
            yield from key_paths(item, f"{path}[]")


def keys(data):
    """A key with a space in it is data, such as the text of an error."""
    return sorted({path for path in key_paths(data) if " " not in path})


PROJECT = {
    "app.py": """
import itertools
import json

calls = itertools.count()

def old(text):
    if text == "0":
        raise ValueError("no answer")
    return "no" if int(text) % 3 == 0 or (text == "1" and next(calls) % 2) else "yes"

def new(text):
    return "yes"

def verdict(request):
    is_good = '"no"' not in request.messages[-1]["content"]
    return json.dumps({"rationale": "Plain.", "pass": is_good})
""",
    "oloproof.yaml": """
dataset: cases.jsonl
system: {callable: "app:old"}
repeats: 2
slices: [half]
evaluators:
  - {type: exact_match}
  - {type: rubric_judge, criterion: good, rubric_text: Good., model: m,
     provider: {type: fake, fn: "app:verdict"}}
policy: release.yaml
""",
    "release.yaml": """
rules:
  - {id: floor, metric: exact_match, min: 0.6}
  - {id: judged, metric: good, min: 0.6}
  - {id: better, metric: exact_match, kind: superiority}
""",
}
JSON_COMMANDS = """
run --system app:new
judge latest~1
evaluators validate good --by me --out good.yaml
evaluators list
gate latest --slice half
compare latest~1 latest --slice half
inspect latest
inspect latest --case c3
inspect latest --failures
inspect latest --missing
inspect latest --flaky
inspect latest --all
runs
plan --rate 0.9 --min 0.8
plan --gains 0.2 --losses 0.05
plan latest
plan latest~1 --baseline latest
plugins list
"""


def label(file):
    """Fill in a sheet, and disagree with the judge once."""
    with Path(file).open(encoding="utf-8-sig", newline="") as sheet:
        rows = list(csv.DictReader(sheet))
    lines = ["item,label"]
    for row in rows:
        is_bad = int(row["case_id"][1:]) % 3 == 0 or row["case_id"] == "c2"
        lines.append(f"{row['item']},{'fail' if is_bad else 'pass'}")
    Path(file).write_text("\n".join(lines), encoding="utf-8")
    return list(rows[0])


def json_keys():
    for name, text in PROJECT.items():
        Path(name).write_text(text, encoding="utf-8")
    with Path("cases.jsonl").open("w", encoding="utf-8") as file:
        for n in range(12):
            row = {"id": f"c{n}", "input": str(n), "expected": "yes", "metadata": {"half": n % 2}}
            print(json.dumps(row), file=file)
    yield "has json of run", keys(json.loads(command("run --json")))
    command("labels export latest --criterion good --sample 12 --out sheet.csv")
    yield "has columns of a sheet", label("sheet.csv")
    command("labels import sheet.csv --by me")
    for line in JSON_COMMANDS.strip().splitlines():
        yield f"has json of {line}", keys(json.loads(command(f"{line} --json")))
    # `write-back` needs MLflow. It prints the fields of what `write_back` returns.
    yield "has json of write-back", list(get_type_hints(write_back)["return"]._fields)
    command("export latest --out exported")
    summary = Path("exported/run.json").read_text(encoding="utf-8")
    yield "has json of run.json", keys(json.loads(summary))
    lines = Path("exported/cases.jsonl").read_text(encoding="utf-8").splitlines()
    yield "has json of cases.jsonl", keys([json.loads(line) for line in lines])


def file_keys():
    """The keys of oloproof.yaml and of a policy, with their defaults."""
    for file in ("config", "policy"):
        schema = json.loads(command(f"plugins schema {file}"))
        parts = {file: schema}
        for name in ("Rule", "Methods") if file == "policy" else ():
            parts[name] = schema["$defs"][name]
        for name, part in parts.items():
            found = list(part["properties"])
            for key, about in part["properties"].items():
                if "default" in about:
                    found.append(f"{key}={json.dumps(about['default'])}")
            yield f"has keys of {name}", sorted(found)


def attributes():
    """Of the objects that users are handed, and never make. Call it after `json_keys`."""
    run = oloproof.load_run("latest")
    comparison = oloproof.evaluate_comparison(candidate="latest~1", baseline=run)
    current = []

    def system(text):
        current.append(oloproof.current_case())
        return text

    oloproof.evaluate(system=system, dataset=[{"input": "a"}], evaluators=[user_evaluators.plain])
    promised = {
        "Run.system": (run.system, "name version records"),
        "Run.suite": (run.suite, "source digest n_cases n_groups"),
        "Run.evaluators": (run.evaluators["good"], "id criterion scale parts uses_model rubric"),
        "Run.judges": (
            run.judges["good"],
            "advice bar estimate kappa labels_needed lower n upper validated",
        ),
        "current_case()": (current[0], "id repeat metadata session_id artifact"),
    }
    for owner, (thing, names) in promised.items():
        yield f"has attributes of {owner}", [name for name in names.split() if hasattr(thing, name)]
    for result in (run, comparison):
        kind = type(result).__name__
        yield f"has attributes of {kind}", [name for name in dir(result) if name[0] != "_"]
        yield f"has json of {kind}.rows", keys(list(result.rows()))
        yield f"has json of {kind}.metric_rows", keys(list(result.metric_rows()))
    yield "is list(run.metrics)", list(run.metrics)
    yield "is list(comparison.differences)", list(comparison.differences)


if __name__ == "__main__":
    print(json.dumps(dict([*ids_and_prompts(), *json_keys(), *file_keys(), *attributes()])))
