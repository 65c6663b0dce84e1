"""The core's own extensions, registered like any other plugin's."""

from collections.abc import Iterator

from oloproof_core.hookspecs import Extension, hookimpl

_HERE = "oloproof_core.builtin"


@hookimpl
def oloproof_systems() -> Iterator[Extension]:
    yield Extension("callable", f"{_HERE}.functions:CallableSystem", "A Python function")


@hookimpl
def oloproof_evaluators() -> Iterator[Extension]:
    for name, target, summary in (
        ("exact_match", "builtin.checks:ExactMatch", "The output equals what was expected"),
        ("contains", "builtin.checks:Contains", "The output holds some text"),
        ("regex", "builtin.checks:Regex", "The output matches a pattern"),
        ("json_schema", "builtin.json_schema:JsonSchema", "The output fits a JSON Schema"),
        ("rubric_judge", "builtin.rubric_judge:RubricJudge", "A model judges by your rubric"),
    ):
        yield Extension(name, f"oloproof_core.{target}", summary, target.partition(":")[2])
    judge = "oloproof_core.builtin.prompt_judge:PromptJudge"
    yield Extension("make_judge", judge, "A model judges by your prompt", "make_judge")
    yield Extension("callable", f"{_HERE}.functions:CallableEvaluator", "A Python function")


@hookimpl
def oloproof_statistical_methods() -> Iterator[Extension]:
    yield Extension("clopper_pearson", f"{_HERE}.methods:ClopperPearson", "Exact, for pass rates")
    yield Extension("dirichlet", f"{_HERE}.methods:Dirichlet", "Exact, for scores and pairs")
    yield Extension("betting", f"{_HERE}.methods:Betting", "Exact, also as cases are added")
    anytime = "oloproof_core.analysis.sequential:AnytimeRate"
    yield Extension("anytime", anytime, "Exact, for a pass rate at any stopping time")


@hookimpl
def oloproof_dataset_readers() -> Iterator[Extension]:
    yield Extension("jsonl", f"{_HERE}.readers:JsonRows", "A JSON object a line")
    yield Extension("json", f"{_HERE}.readers:JsonRows", "A JSON array of objects")
    yield Extension("csv", f"{_HERE}.readers:CsvRows", "A header, then a case a row")
