"""Loads the fixtures that the folders of the core's tests share."""

pytest_plugins = ["tests.fixtures.plugins", "tests.fixtures.projects", "tests.fixtures.verdicts"]
