"""A write that fails is undone at once, so that a reader has nothing to repair."""

import resource
from functools import partial
from pathlib import Path


def test_a_failed_write_larger_than_sqlites_cache_leaves_no_journal(project, spawn):
    project("def bot(n): return 'x' * 5_000_000", n=1)
    small_disk = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    spawn("oloproof", "run", code=5, preexec_fn=small_disk)

    assert list(Path(".oloproof").glob("store.sqlite3-*")) == []
