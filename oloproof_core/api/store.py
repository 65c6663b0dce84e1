"""What can be done to a store as a whole: listing, deleting and importing runs."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from oloproof_core.api.references import find_run
from oloproof_core.api.run import Run
from oloproof_core.errors import ConfigError, StoreError
from oloproof_core.gate.evidence import load_evidence
from oloproof_core.gate.policy import stored_policy
from oloproof_core.inputs.export_folder import copy_into, read_shared_labels
from oloproof_core.labels.status import record_later_labels
from oloproof_core.store.labels import load_labels, load_validations, merge_labels
from oloproof_core.store.store import NoStore, Store, StorePath
from oloproof_core.store.stored_run import find_stored_run, run_ids


def list_runs(
    tags: Mapping[str, str] | None = None,
    store: StorePath = None,
    *,
    start: int = 0,
    stop: int | None = None,
) -> list[Run]:
    """The stored runs, newest first. Nothing is worked out until a run is asked for it.

    Args:
        tags: Only the runs that have all of these.
        store: The store's folder. By default, `.oloproof`.
        start: How many of the newest to pass over, as for the next page.
        stop: The place to end before.

    Example:
        on_main = list_runs(tags={"branch": "main"})
    """
    try:
        opened = Store(store)
    except NoStore:
        return []
    ids = run_ids(opened, tags=tags or {}, start=start, stop=stop)
    found = (find_stored_run(opened, run_id) for run_id in ids)
    return [Run(load_evidence(run)) for run in found if run]


def delete_run(run_id: str, store: StorePath = None) -> None:
    """Delete a run with its text and its judges' cached replies. Labels and validations stay.

    Args:
        run_id: Its whole id.
        store: The store's folder.

    Example:
        delete_run(list_runs()[-1].id)
    """
    opened = Store(store)
    with suppress(ConfigError, StoreError):  # A damaged run can still be deleted.
        if run := find_stored_run(opened, run_id):
            policy = stored_policy(run.record)
            record_later_labels(run, policy.validations, policy.bars)
    opened.delete_run(run_id)


def import_run(folder: str | os.PathLike[str], store: StorePath = None) -> Run:
    """Keep an exported run in a store, under its own id. If it is there already, that one stays.

    Args:
        folder: As `Run.export` wrote it. It is checked like any input.
        store: The store's folder.

    Example:
        run = import_run("downloads/run_86492233a092")
    """
    run = find_run(Path(folder), None)
    opened = Store(store, create=True)
    baseline = run.baseline()
    if baseline:
        copy_into(opened, baseline, baseline.record)
    return Run(load_evidence(copy_into(opened, run, run.record.changed(imported_from=None))))


def export_labels(store: StorePath = None) -> list[dict[str, Any]]:
    """Every label and validation of a store, as JSON data for `import_labels`.

    Args:
        store: The store's folder.

    Example:
        import_labels(export_labels("theirs/.oloproof"))
    """
    opened = Store(store)
    labels = [{"label": each.model_dump(mode="json")} for each in load_labels(opened)]
    return labels + [{"validation": v.model_dump(mode="json")} for v in load_validations(opened)]


def import_labels(records: Iterable[Any], store: StorePath = None) -> None:
    """Merge labels and validations into a store. Of one person's answers, the newest stays.

    Args:
        records: As `export_labels` gives them. If one is malformed, none is stored.
        store: The store's folder.

    Example:
        import_labels(json.loads(Path("labels.json").read_text()))
    """
    read = read_shared_labels(records)
    merge_labels(Store(store, create=True), *read)
