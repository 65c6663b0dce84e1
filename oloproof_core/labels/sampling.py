"""Drawing cases for people to label, and reading their answers."""

from contextlib import suppress
from typing import NamedTuple

from oloproof_core.contracts.case import Value
from oloproof_core.contracts.data import printable
from oloproof_core.contracts.records import Label
from oloproof_core.contracts.scale import Scale
from oloproof_core.errors import CaseError, ConfigError
from oloproof_core.labels.matching import first_repeats, sample_of, sample_order
from oloproof_core.store.rows import StoredCase
from oloproof_core.store.stored_run import StoredRun

_ANSWERS = dict.fromkeys(("pass", "passed", "p", "yes", "y", "true", "1", "1.0"), True)
_ANSWERS |= dict.fromkeys(("fail", "failed", "f", "no", "n", "false", "0", "0.0"), False)


class Draw(NamedTuple):
    """Which sample to label. A larger one with the same seed extends it."""

    criterion: str
    size: int
    seed: int


def draw(run: StoredRun, sample: Draw) -> list[StoredCase]:
    criterion, size, seed = sample
    run.evaluator(criterion)
    cases = sample_of(sample_order(first_repeats(run, criterion), seed), size)
    if not cases:
        raise ConfigError(
            f"{run.id} has no output that {criterion} applies to. See `oloproof inspect {run.id}`."
        )
    return [run.case(c.id)[0] for c in cases]


def label_of(run: StoredRun, sample: Draw, case: StoredCase, by: str, value: Value) -> Label:
    return Label(
        criterion=sample.criterion,
        question=run.record.criteria[sample.criterion].question,
        run_id=run.id,
        case_id=case.id,
        output_digest=case.output_digest,
        by=by,
        value=value,
        seed=sample.seed,
        sample=sample.size,
    )


def person(name: str) -> str:
    if not name.strip():
        raise ConfigError("give a name: every label and validation records who gave it.")
    return printable(name.strip())


def read_label(text: str, scale: Scale) -> Value:
    """A label as people type it."""
    with suppress(KeyError, ValueError, CaseError):
        if scale.pass_fail:
            return _ANSWERS[text.strip().lower()]
        return scale.check(float(text.replace(",", ".")) if scale.score_range else text)
    raise ConfigError(f"the label {text!r:.40} should be {wanted(scale)}.")


def wanted(scale: Scale) -> str:
    return "pass or fail" if scale.pass_fail else str(scale)
