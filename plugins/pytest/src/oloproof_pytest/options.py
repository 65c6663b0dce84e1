"""What every pytest session loads. Oloproof itself is imported only for `--oloproof`."""

import argparse
from functools import partial
from typing import Any

import pytest


class _Once(argparse.Action):
    """A second suite or policy would otherwise replace the first, which then goes untested."""

    def __call__(self, parser: Any, given: Any, value: Any, flag: str | None = None) -> None:
        if getattr(given, self.dest, None) not in (None, value):
            raise pytest.UsageError(f"{flag} is given twice. Run pytest once for each.")
        setattr(given, self.dest, value)


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("oloproof").addoption
    once = partial(add, action=_Once)
    once("--oloproof", metavar="FILE", help="Test the cases and rules of this oloproof.yaml.")
    once("--oloproof-baseline", metavar="RUN", help="Compare with this run or exported folder.")
    once("--oloproof-policy", metavar="FILE", help="Use this policy in place of the project's.")
    add("--oloproof-accept", metavar="KIND", action="append", help="Let this doubt through.")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("oloproof") is None:
        return
    if config.getoption("dist", "no") != "no":
        raise pytest.UsageError(
            "--oloproof makes one run, which xdist's workers cannot share. Add `-n 0`, and set "
            "`concurrency` in the project's file."
        )
    from oloproof_pytest.project import Project

    config.pluginmanager.register(Project(config), "oloproof-project")
