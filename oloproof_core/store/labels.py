"""Labels and validations."""

from collections.abc import Iterable

from oloproof_core.contracts.records import Label, Validation
from oloproof_core.store.database import Database


def save_labels(store: Database, labels: Iterable[Label]) -> None:
    """A person's new answer to a question about an output replaces their old one."""
    rows = [(*_key(label), label.model_dump_json()) for label in labels]
    store.write({"INSERT OR REPLACE INTO labels VALUES (?, ?, ?, ?, ?)": rows})


def remove_label(store: Database, label: Label) -> None:
    sql = "DELETE FROM labels WHERE (criterion, question, output_digest, labeller) = (?, ?, ?, ?)"
    store.write({sql: [_key(label)]})


def _key(label: Label) -> tuple[str, ...]:
    return label.criterion, label.question, label.output_digest, label.by


def load_labels(store: Database, criterion: str) -> list[Label]:
    rows = store.query("SELECT record FROM labels WHERE criterion = ?", criterion)
    return [store.parse(Label, text, "a label") for (text,) in rows]


def save_validation(store: Database, validation: Validation) -> None:
    row = (validation.evaluator_id, validation.model_dump_json())
    store.write({"INSERT INTO validations VALUES (?, ?)": [row]})


def load_validations(store: Database) -> list[Validation]:
    rows = store.query("SELECT record FROM validations")
    return [store.parse(Validation, text, "a validation") for (text,) in rows]
