"""The plugins that the first release scaffolded install and work unchanged."""

import shutil
from pathlib import Path

import pytest

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]  # A cold cache has much to fetch.

KINDS = ["evaluator", "system", "artifact-kind", "statistical-method", "judge-provider"]


def test_each_installs_passes_its_tests_and_reaches_a_gate(only, wheels, repo):
    shutil.copytree(repo / "tests/released/first_release/scaffolds", ".", dirs_exist_ok=True)
    author = only(*wheels(), "pytest")

    # As with pip, the core that is installed has to meet their pin.
    author.install("--no-sources", *(Path(kind).absolute() for kind in KINDS))

    assert author("oloproof", "plugins", "list", "--check").count("active") == len(KINDS) + 1
    assert "6 passed" in author("pytest", *KINDS)
    for kind in KINDS[:-1]:  # The provider's example needs a server, which its own tests start.
        assert "floor: PASS" in author("oloproof", "run", cwd=f"{kind}/example")
