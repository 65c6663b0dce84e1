"""Assertions on a gate, and on the extensions that can be tried in an ordinary run."""

import json
from collections.abc import Mapping, Sequence
from tempfile import TemporaryDirectory
from typing import Any, get_args, get_type_hints

from pydantic import ValidationError

from oloproof_core.api.comparison import Comparison
from oloproof_core.api.evaluating import evaluate
from oloproof_core.api.run import Run
from oloproof_core.contracts.case import CaseResult, Judgment
from oloproof_core.contracts.system import ArtifactKind, Block
from oloproof_core.extensions.artifacts import artifact_kind
from oloproof_core.extensions.building import build_evaluator, build_system


def require(holds: object, problem: str) -> None:
    """An `assert` that `python -O` keeps."""
    __tracebackhide__ = True
    if not holds:
        raise AssertionError(problem)


def require_documented(cls: type) -> None:
    require(cls.__doc__, f"{cls.__name__} needs a docstring: `oloproof plugins show` prints it.")


def assert_gate(result: Run | Comparison) -> None:
    """Fail, with the decisions and next steps, unless the gate's action is ALLOW or WARN."""
    __tracebackhide__ = True
    for run in [result.baseline, result.candidate] if isinstance(result, Comparison) else [result]:
        why = f"{run.id} did not finish ({run.stop_reason or run.status}). Resume it."
        require(run.status == "finished", f"{why}\n{result!r}")
    require(result.gate, f"nothing was decided. Give `policy=`.\n{result!r}")
    require(result.exit_code == 0, f"the gate blocks this release.\n{result!r}")


def check_evaluator(
    evaluator: Any, cases: Sequence[Mapping[str, Any]], **options: Any
) -> list[Judgment]:
    """Judge dataset rows that hold an "output" or "artifacts", and give a judgment for each.

    `evaluator` is an instance or its form in oloproof.yaml. `options` go to `evaluate`.
    """
    first, second = (
        build_evaluator(evaluator).prepare(options.get("judge_defaults", {})) for _ in range(2)
    )
    require_documented(type(first))
    require(
        json.dumps(first.identity()) == json.dumps(second.identity()),
        "its identity() changes each time it is built, so no two runs could be compared.",
    )

    def judge(rows: Sequence[Any]) -> list[Judgment]:
        results = _run(dataset=list(rows), evaluators=[evaluator], **options)
        return [case.judgments[first.criterion] for case in results]

    rows = [{"id": str(number), **case} for number, case in enumerate(cases, 1)]
    judgments = judge(rows)
    for row, found in zip(rows, judgments, strict=True):
        trace = found.metadata.get("traceback", "")
        require(not found.missing, f"case {row['id']} is missing: {found.missing}\n{trace}")
        require(first.parts or not found.parts, "it gives parts, so `parts` must name them.")
    require(
        first.uses_model or judge(rows[::-1])[::-1] == judgments,
        "it judged the same cases differently in another order. Keep no state between cases; "
        "if a model gives the verdict, say so in `uses_model`.",
    )
    return judgments


def check_system(system: Any, inputs: Sequence[Any]) -> list[CaseResult]:
    """Run a system, or its form in oloproof.yaml, on all of these inputs at once."""
    ready = build_system(system)
    require_documented(type(ready))
    rows = [{"input": value} for value in inputs]
    cases = _run(system=system, dataset=rows, evaluators=[lambda case: True])
    for case in cases:
        require(not case.error, f"it failed on {case.input!r}: {case.error}")
        require(
            set(case.artifacts) == set(ready.records),
            f"it recorded {sorted(case.artifacts)}, but `records` says {sorted(ready.records)}.",
        )
    return cases


def check_artifact_kind(
    kind: str | type[ArtifactKind], valid: Sequence[Any], invalid: Sequence[Any] = ()
) -> list[list[Block]]:
    """Check that a kind takes and refuses these payloads, and give each valid one's blocks."""
    cls = artifact_kind(kind) if isinstance(kind, str) else kind
    require_documented(cls)
    require(valid, "give at least one valid payload.")
    for payload in [*invalid, None, "text", {"not a field": 1}]:
        try:
            cls.model_validate(payload)
        except ValidationError:
            continue
        raise AssertionError(f"{cls.__name__} accepts {payload!r}.")
    rendered = [cls.model_validate(json.loads(json.dumps(payload))).render() for payload in valid]
    styles = get_args(get_type_hints(Block)["style"])
    for block in (block for blocks in rendered for block in blocks):
        require(
            isinstance(block, Block)
            and isinstance(block.label, str)
            and isinstance(block.text, str)
            and block.style in styles,
            f"render() must give Block(label, text, style) with a style in {styles}: {block!r}",
        )
    require(any(rendered), "render() gives nothing to read.")
    return rendered


def _run(**options: Any) -> list[CaseResult]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as store:
        run = evaluate(store=store, **options)
        require(run.status == "finished", f"the run stopped: {run.stop_reason}")
        return run.cases()
