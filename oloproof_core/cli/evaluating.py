"""What `run` and `judge` share: evaluating by a config's keys, with stdout kept for the result."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any

import click

from oloproof_core.api.comparison import Comparison, with_kept_baseline
from oloproof_core.api.evaluating import evaluate, evaluate_variants
from oloproof_core.api.run import Run
from oloproof_core.api.starting import start_comparison
from oloproof_core.api.variants import Variants
from oloproof_core.cli.terminal import say
from oloproof_core.contracts.options import located
from oloproof_core.errors import UNFINISHED, ConfigError, StoreError, SystemContractError
from oloproof_core.running.threads import run_blocking
from oloproof_core.store.store import NoStore, Store

STDOUT, STDERR = 1, 2


def evaluate_config(
    keys: dict[str, Any], resume: str | None, store: str | None
) -> Run | Comparison | Variants:
    arguments: dict[str, Any] = keys | {"store": store}
    system = arguments.pop("system")
    systems = arguments.pop("systems")
    baseline = arguments.pop("baseline")
    if systems is None and baseline is None:
        run = evaluate(system=system, resume=resume, **arguments)
        with located(f"{run.id} is judged and stored, but cannot be decided with its baseline"):
            return with_kept_baseline(run)
    if systems is None:
        started = start_comparison(system, baseline, keep_baseline=True, resume=resume, **arguments)
        return run_blocking(started)

    if system is not None:
        raise ConfigError('give "system" or "systems", not both.')
    if baseline is None:
        raise ConfigError('"systems" needs a "baseline": one of their names, or a run.')
    if resume is not None:
        raise ConfigError(
            "--resume is for one system. Name that with --system, and give --baseline the id "
            "of the baseline's run."
        )
    del arguments["seed"]
    if arguments.pop("early_stop"):
        raise ConfigError("early_stop is for a single run. Leave it out of a comparison.")
    return evaluate_variants(candidates=systems, baseline=baseline, **arguments)


@contextmanager
def running(store: str | None) -> Iterator[None]:
    """Keeps stdout for results, whatever users' code prints, and gives a broken run its code."""
    with suppress(NoStore):
        Store(store)  # A store that cannot be opened is bad input, not a run that broke off.
    try:
        with _subprocesses_print_to_stderr(), redirect_stdout(sys.stderr):
            yield
    except (StoreError, SystemContractError) as error:
        say(f"error: {error}", "red", err=True)
        raise click.exceptions.Exit(UNFINISHED) from None


@contextmanager
def _subprocesses_print_to_stderr() -> Iterator[None]:
    sys.stdout.flush()
    kept = os.dup(STDOUT)
    os.dup2(STDERR, STDOUT)
    try:
        yield
    finally:
        sys.stdout.flush()  # A library may have written through a reference that it kept.
        os.dup2(kept, STDOUT)
        os.close(kept)
