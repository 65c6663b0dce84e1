"""The core's own extensions, registered like any other plugin's."""

from collections.abc import Iterator

from oloproof_core.hookspecs import Extension, hookimpl

_HERE = "oloproof_core.builtin"


@hookimpl
def oloproof_systems() -> Iterator[Extension]:
    yield Extension("callable", f"{_HERE}.functions:CallableSystem", "A Python function")


@hookimpl
def oloproof_evaluators() -> Iterator[Extension]:
    for name, module, cls, summary in (
        ("exact_match", "checks", "ExactMatch", "The output equals what was expected"),
        ("contains", "checks", "Contains", "The output holds some text"),
        ("regex", "checks", "Regex", "The output matches a pattern"),
        ("json_schema", "json_schema", "JsonSchema", "The output fits a JSON Schema"),
        ("rubric_judge", "rubric_judge", "RubricJudge", "A model judges by your rubric"),
        ("pairwise_judge", "pairwise_judge", "PairwiseJudge", "A model picks the better output"),
    ):
        yield Extension(name, f"{_HERE}.{module}:{cls}", summary, export=cls)
    judge = f"{_HERE}.prompt_judge:PromptJudge"
    yield Extension("make_judge", judge, "A model judges by your prompt", export="make_judge")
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
