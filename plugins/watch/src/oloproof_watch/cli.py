"""`oloproof watch`, `oloproof gather` and `oloproof gaps`."""

import json
import shlex
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

import click

from oloproof import Run, list_runs, load_run
from oloproof.plugin import (
    configured,
    count,
    json_option,
    one_line,
    print_json,
    print_table,
    say,
    store_option,
)
from oloproof_conversation import Conversation
from oloproof_watch.batch import WATCHED_TRAFFIC
from oloproof_watch.gaps import find_gaps
from oloproof_watch.gathered_run import gather_runs
from oloproof_watch.project import Project
from oloproof_watch.state import open_state
from oloproof_watch.watcher import Watcher

POLL_SECONDS = 1
RETRY_SECONDS = 30  # after a webhook has failed
PROMPT_RUNS = 20  # After a lull, so many runs are made without waiting for `every`.
MOST_NOTES = 1000
MOST_GAPS = 10  # of each kind, in the terminal
_TITLES = {"tools": "tool", "pairs": "tools in a row", "lengths": "length", "metadata": "metadata"}


class _Console:
    """Alarms go to stdout, and all else to stderr."""

    def __init__(self) -> None:
        self._told: set[str] = set()

    def tell(self, text: str, once_for: str | None = None) -> None:
        if (once_for or text) not in self._told:
            say(f"note: {one_line(text)}", "yellow", err=True)
        if len(self._told) > MOST_NOTES:
            self._told.clear()
        self._told.add(once_for or text)

    def summary(self, run: Run) -> dict[str, Any]:
        say(f"{run.id}: judged {count(run.n_cases, 'conversation')}", err=True)
        for cause, number in Counter(run.errors).most_common(3):
            say(f"  {number} missing: {one_line(cause, 300)}", err=True)
        for note in run.suite.notes:
            if note.startswith("first skipped"):
                say(f"  {one_line(note, 500)}", err=True)
        for doubt in run.doubts:
            if doubt.kind != WATCHED_TRAFFIC and not doubt.accepted:
                self.tell(f"doubt {doubt}", once_for=f"{doubt.kind} {doubt.criterion}")
        return {"id": run.id, "new": run.n_cases, "missing": sum(run.errors.values())}


@click.command()
@click.argument("config", required=False)
@click.option("--once", is_flag=True, help="Judge what is there, and exit: with 1 after an alarm.")
@store_option
@json_option
def watch(config: str | None, once: bool, store: str | None, as_json: bool) -> None:
    """Follow the log that CONFIG names, judge each conversation once, and raise alarms.

    CONFIG is oloproof.yaml by default.
    """
    console = _Console()
    list_runs(store=store, stop=0)  # It refuses a store that cannot be used.
    with configured(config) as keys:
        with redirect_stdout(sys.stderr):
            project = Project(keys, console.tell)
        with open_state(store) as state:
            watcher = Watcher(project, state, store, console.tell)
            if not once:
                _follow(watcher, console, project.options.every, as_json)
            runs = [console.summary(run) for run in _quietly(watcher.catch_up())]
            if n_waiting := len(watcher.backlog):
                say(f"{count(n_waiting, 'session')} may go on, and will wait for `idle`", err=True)
            n_alarms = _announce(watcher, runs, as_json)
            watcher.outbox.post()
    click.get_current_context().exit(1 if n_alarms else 0)


def _quietly(runs: Iterator[Run]) -> Iterator[Run]:
    """What users' code prints must not mix with the alarms."""
    while True:
        with redirect_stdout(sys.stderr):
            run = next(runs, None)
        if run is None:
            return
        yield run


def _follow(watcher: Watcher, console: _Console, every: float, as_json: bool) -> NoReturn:
    next_run = next_post = time.monotonic() - PROMPT_RUNS * every

    def announce(runs: list[dict[str, Any]]) -> None:
        nonlocal next_post
        if runs or any(watcher.outbox.unshown()):
            _announce(watcher, runs, as_json)
        if time.monotonic() >= next_post and not watcher.outbox.post():
            next_post = time.monotonic() + RETRY_SECONDS

    while True:
        for run in _quietly(watcher.catch_up(wait_for_more=time.monotonic() < next_run)):
            now = time.monotonic()
            next_run = min(max(next_run, now - PROMPT_RUNS * every), now) + every
            announce([console.summary(run)])
        announce([])
        time.sleep(POLL_SECONDS)


def _announce(watcher: Watcher, runs: list[dict[str, Any]], as_json: bool) -> int:
    """Print the alarms that have not been shown, and count them."""
    n_alarms = 0
    if as_json:
        alarms = list(watcher.outbox.unshown())
        n_alarms = len(alarms)
        totals = {key: sum(run[key] for run in runs) for key in ("new", "missing")}
        rest = {"waiting": len(watcher.backlog), "runs": [run["id"] for run in runs]}
        click.echo(json.dumps(totals | rest | {"alarms": alarms}))
    else:
        for alarm in watcher.outbox.unshown():
            n_alarms += 1
            say(one_line(alarm["text"]), "bold red")
    watcher.outbox.mark_shown()
    return n_alarms


@click.command()
@click.argument("first", required=False)
@click.argument("last", required=False)
@click.option(
    "--days",
    type=click.FloatRange(0, 36500),
    default=1,
    show_default=True,
    help="Without FIRST, how far back to go.",
)
@store_option
def gather(first: str | None, last: str | None, days: float, store: str | None) -> None:
    """Join the runs that `watch` stored, from FIRST to LAST, into one. Print its id.

    It keeps their judgments, and calls no model.
    """
    say(gather_runs(first, last, days, store).id)


@click.command()
@click.argument("suite_id", metavar="SUITE_RUN")
@click.argument("traffic_id", metavar="TRAFFIC_RUN")
@store_option
@json_option
def gaps(suite_id: str, traffic_id: str, store: str | None, as_json: bool) -> None:
    """List what the conversations of TRAFFIC_RUN have, and those of SUITE_RUN lack."""
    suite, traffic = load_run(suite_id, store=store), load_run(traffic_id, store=store)
    found = find_gaps(suite, traffic)
    shown = {kind: gaps[:MOST_GAPS] for kind, gaps in found.items() if gaps}
    chosen = list(dict.fromkeys(gap.examples[0] for gaps in shown.values() for gap in gaps))
    command = _scripts_command(suite, traffic, chosen, store) if chosen else None
    if as_json:
        print_json({kind: list(map(asdict, found[kind])) for kind in found} | {"command": command})
        return
    if not shown:
        say("The suite has every tool, pair of tools, length and value of metadata in the traffic.")
    for kind, gaps in shown.items():
        print_table(
            [_TITLES[kind], "of traffic", "examples", "the first began with"],
            [
                [one_line(gap.name, 60), f"{gap.share:.1%}", *_examples(traffic, gap.examples)]
                for gap in gaps
            ],
        )
        n_more = len(found[kind]) - len(gaps)
        say(f"and {n_more:,} more, which --json lists\n" if n_more else "")
    if command:
        say(f"To add an example of each to the suite:\n{one_line(command)}")


def _examples(traffic: Run, ids: list[str]) -> tuple[str, str]:
    turns = Conversation.of(traffic.case(ids[0])).turns
    return " ".join(ids), one_line(next((turn.asked for turn in turns if turn.asked), ""), 60)


def _scripts_command(suite: Run, traffic: Run, ids: list[str], store: str | None) -> str:
    """Scripts can be added only to a file of cases in JSON Lines or YAML, and not to a log."""
    source = suite.suite.source
    takes_more = source.endswith((".jsonl", ".yaml", ".yml")) and Path(source).is_file()
    out = source if takes_more and not suite.system.is_recording else "gaps.jsonl"
    words = ["oloproof", "scripts", traffic.id, "--append", "--out", out]
    words += [word for id in ids for word in ("--case", id)]
    return shlex.join(words + (["--store", store] if store else []))
