"""A run's tags: those that the user gives, and the commit and branch that it was made on."""

import os
import re
import subprocess
from collections.abc import Mapping

from oloproof_core.contracts.data import printable
from oloproof_core.errors import ConfigError

# CI checks a commit out without its branch, and names that in a variable.
_BRANCH_VARIABLES = ("GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME")


def checked_tags(tags: Mapping[str, str]) -> dict[str, str]:
    for key in tags:
        if not re.fullmatch(r"[\w.-]+", key):
            raise ConfigError(f'tags: "{key}" should hold only letters, digits, "_", "-" and ".".')
    return {key: printable(value) for key, value in tags.items()}


def git_tags() -> dict[str, str]:
    """Of the working directory. There are none outside a repository, or without git."""
    command = ["git", "rev-parse", "HEAD", "--abbrev-ref", "HEAD"]
    try:
        done = subprocess.run(command, capture_output=True, timeout=10, check=True)
        commit, branch = done.stdout.decode(errors="replace").split()
    except (OSError, ValueError, subprocess.SubprocessError):
        return {}
    if branch == "HEAD":
        branch = next(filter(None, map(os.environ.get, _BRANCH_VARIABLES)), "")
    return {"commit": commit, "branch": printable(branch)} if branch else {"commit": commit}
