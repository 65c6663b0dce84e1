"""Finding the run that a user names."""

import os
from pathlib import Path

from oloproof_core.contracts.options import located
from oloproof_core.errors import ConfigError
from oloproof_core.gate.checking import check_stored_policy
from oloproof_core.inputs.exported import RUN_FILE, read_export
from oloproof_core.store.store import NoStore, NoSuchRun, Store, StorePath
from oloproof_core.store.stored_run import StoredRun


def find_run(reference: str | os.PathLike[str], store: StorePath) -> StoredRun:
    """A string is tried as a tag, as a run's id, and as an exported folder, in that order."""
    if not isinstance(reference, str):
        return _exported(Path(reference))
    try:
        return Store(store).find(reference)
    except (NoStore, NoSuchRun) as error:
        if os.path.isdir(reference):  # noqa: PTH112 - this one never raises
            return _exported(Path(reference))
        if os.path.basename(reference) == RUN_FILE:  # noqa: PTH119
            raise ConfigError(f'name the folder that holds "{reference}".') from None
        if "/" in reference or os.sep in reference:
            raise type(error)(
                f'there is no folder "{reference}". Write it with `oloproof export RUN --out '
                f"{reference}`."
            ) from None
        if reference.startswith("latest"):
            raise
        raise type(error)(f'there is no folder "{reference}" here, and {error}') from None


def _exported(folder: Path) -> StoredRun:
    run = read_export(folder)
    if run.record.policy:
        with located(str(folder / RUN_FILE)):
            check_stored_policy(run.record)
    return run


def names_a_run(spec: object) -> bool:
    """Whether one side of a comparison is a reference to a run, as against one to a system."""
    if isinstance(spec, os.PathLike):
        return True
    if not isinstance(spec, str):
        return False
    is_tag = spec.startswith("tag:") and "=" in spec
    return is_tag or ":" not in spec or os.path.isdir(spec)  # noqa: PTH112
