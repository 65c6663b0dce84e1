"""`write_back`: a run's judgments as feedback on MLflow's traces."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple

from oloproof import CaseResult, ConfigError, Judgment, OloproofError, Run, load_run
from oloproof.plugin import as_text
from oloproof_traces.mlflow_traces import SESSION
from oloproof_traces.sessions import TRACE_IDS

_RUN = "oloproof.run_id"


class Written(NamedTuple):
    """How many judgments were new to MLflow, and how many replaced an earlier one of ours."""

    added: int
    updated: int
    not_found: tuple[str, ...]
    """The sessions whose first trace MLflow does not have."""


def write_back(run: Run | str = "latest", tracking_uri: str | None = None) -> Written:
    """Send a run's judgments to MLflow, as feedback on each session's first trace.

    Doing it again updates that feedback, and adds none.

    Args:
        run: A run that judged MLflow's traces, or its id.
        tracking_uri: Where MLflow keeps the traces. By default, MLflow's own setting.

    Example:
        written = write_back("latest", tracking_uri="http://localhost:5000")
        print(written.added, written.updated, written.not_found)
    """
    if isinstance(run, str):
        run = load_run(run)
    _check(run)
    added = 0
    updated = 0
    not_found = []
    with _connected(tracking_uri) as mlflow:
        client = mlflow.MlflowClient()
        for case in run.iter_cases():
            if not case.metadata.get(TRACE_IDS):  # a conversation that was skipped as malformed
                continue
            trace_id = case.metadata[TRACE_IDS][0]
            ours = _our_feedback(mlflow, client, trace_id)
            if ours is None:
                not_found.append(case.id)
                continue
            for criterion, judgment in case.judgments.items():
                if not judgment.applicable:
                    continue
                feedback = _feedback(mlflow.entities, run, case, criterion, judgment)
                earlier = ours.get((criterion, feedback.source.source_id))
                if earlier is None:
                    mlflow.log_assessment(trace_id, feedback)
                    added += 1
                else:
                    mlflow.update_assessment(trace_id, earlier, feedback)
                    updated += 1
    if not_found and added + updated == 0:
        raise ConfigError(
            f"MLflow has none of the traces of {run.id}. "
            "Give the tracking URI that they came from, or set MLFLOW_TRACKING_URI."
        )
    return Written(added, updated, tuple(not_found))


def _our_feedback(mlflow: Any, client: Any, trace_id: str) -> dict[tuple[str, str], str] | None:
    """The ids of what we wrote on a trace before, by criterion and source. None if it is absent."""
    try:
        trace = client.get_trace(trace_id, display=False)
    except mlflow.MlflowException as error:
        if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "NOT_FOUND"):
            return None
        raise
    ours = {}
    for assessment in trace.info.assessments:
        if _RUN in (assessment.metadata or {}):
            ours[assessment.name, assessment.source.source_id] = assessment.assessment_id
    return ours


def _check(run: Run) -> None:
    if not any(case.metadata.get(TRACE_IDS) for case in run.iter_cases()):
        raise ConfigError(f'{run.id} did not judge traces. Read them with the format "mlflow".')
    if run.system.name != "recording":
        raise ConfigError(
            f'{run.id} judged new answers from "{run.system.name}", which are not the ones in '
            "the traces. Write back a run that has no system."
        )


@contextmanager
def _connected(tracking_uri: str | None) -> Iterator[Any]:
    """The module `mlflow`, set to a tracking URI for the while. Its errors become ours."""
    try:
        mlflow = import_module("mlflow")
    except ImportError:
        raise ConfigError("writing back needs MLflow 3: `pip install mlflow-skinny`.") from None
    # Assessments can be written only through the global URI, which is the caller's to keep.
    before = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else None
    try:
        if tracking_uri:
            mlflow.set_tracking_uri(tracking_uri)
        yield mlflow
    except OloproofError:
        raise
    except Exception as error:  # MLflow lets its database's and its HTTP client's errors through.
        raise OloproofError(
            f"MLflow failed: {error}\nCheck the tracking URI. It is safe to write back again."
        ) from error
    finally:
        if tracking_uri:
            mlflow.set_tracking_uri(before)


def _feedback(entities: Any, run: Run, case: CaseResult, criterion: str, judgment: Judgment) -> Any:
    evaluator = run.evaluators[criterion]
    details = judgment.metadata | {_RUN: run.id}
    if case.id != case.metadata[TRACE_IDS][0]:
        # MLflow's own key is what makes its UI show the feedback on the session.
        details |= {"session_id": case.id, SESSION: case.id}
    return entities.Feedback(
        name=criterion,
        value=judgment.value,
        error=judgment.missing,
        rationale=judgment.rationale,
        source=entities.AssessmentSource(
            "LLM_JUDGE" if evaluator.uses_model else "CODE", f"oloproof/{evaluator.id}"
        ),
        metadata={key: as_text(value) for key, value in details.items()},
    )
