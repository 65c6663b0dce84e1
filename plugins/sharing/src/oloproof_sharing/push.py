"""`oloproof push`."""

import hashlib
import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from oloproof import ConfigError, Run, list_runs, load_run
from oloproof.plugin import count, export_labels, say, store_option
from oloproof_sharing.remote import NO_TEXT, Remote


@click.command()
@click.argument("url")
@click.argument("names", metavar="[RUN]...", nargs=-1)
@click.option("--no-text", is_flag=True, help="Leave out all that was said, and labels' comments.")
@store_option
def push(url: str, names: tuple[str, ...], no_text: bool, store: str | None) -> None:
    """Copy runs, labels and validations to a folder, or to anything that fsspec opens.

    Without RUN it sends every finished run. What is there already is left as it is.

    \b
        oloproof push s3://team/evals latest
    """
    if re.fullmatch(r"latest(~\d+)?|run_[0-9a-f]+|tag:.*", url):
        raise ConfigError(f"{url} names a run. Say first where it goes: `oloproof push URL {url}`.")
    records = export_labels(store)
    runs = [load_run(name, store=store) for name in names]
    for run in runs:
        if run.status != "finished":
            raise ConfigError(
                f"{run.id} is not finished, and a shared run cannot change. Finish it with "
                f"`oloproof run --resume {run.id}`."
            )
    if names:
        ids = {run.id for run in runs}
        records = [
            each for each in records if "label" not in each or each["label"]["run_id"] in ids
        ]
    else:
        own = (run for run in list_runs(store=store) if not run.imported_from)
        runs = [run for run in own if run.status == "finished"]
    if no_text:
        records = [_without_comment(each) for each in records]

    remote = Remote(url)
    there = remote.runs()
    n_runs = sum(_push_run(run, remote, there, run.has_text and not no_text) for run in runs)
    new = _push_records(records, remote)
    n_labels = sum("label" in each for each in new)
    sent = f"{count(n_runs, 'run')}, {count(n_labels, 'label')}"
    say(f"pushed {sent} and {count(len(new) - n_labels, 'validation')} to {remote.shown}")


def _without_comment(record: dict[str, Any]) -> dict[str, Any]:
    return {"label": record["label"] | {"comment": None}} if "label" in record else record


def _push_run(run: Run, remote: Remote, there: set[str], with_text: bool) -> bool:
    name = run.id if with_text else run.id + NO_TEXT
    if there & {name, run.id}:
        return False
    with TemporaryDirectory(prefix="oloproof-") as folder:
        run.export(folder, with_text)
        remote.put_export(Path(folder), f"runs/{name}/")
    say(f"{remote.shown}/runs/{name}")
    return True


def _push_records(records: list[dict[str, Any]], remote: Remote) -> list[dict[str, Any]]:
    """Those that are not there go in a file of their own, so two pushes at once lose nothing."""
    new = {json.dumps(each, sort_keys=True): each for each in records}
    for name in remote.label_files() if new else ():
        try:
            theirs = remote.records_in(name)
        except ConfigError:  # `pull` tells of it. What it held is sent again.
            continue
        for each in theirs:
            new.pop(json.dumps(each, sort_keys=True), None)
    if new:
        lines = "".join(f"{line}\n" for line in new).encode()
        with TemporaryDirectory(prefix="oloproof-") as folder:
            file = Path(folder, f"{hashlib.sha256(lines).hexdigest()[:32]}.jsonl")
            file.write_bytes(lines)
            remote.put(file, f"labels/{file.name}")
    return list(new.values())
