"""Module attributes that are imported on first use, to keep start-up quick."""

import ast
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any


def lazy_exports(
    module: str, sources: Mapping[str, str], fallback: Callable[[str], Any] | None = None
) -> Callable[[str], Any]:
    """Make a `__getattr__` that imports a module's names only when they are asked for.

    A plugin's package is imported whenever plugins are listed, so it should import little.

    Args:
        module: The name of the module that gets the `__getattr__`.
        sources: For each module that defines some of the names, those names, split by spaces.
        fallback: Asked for any other name. It returns None if it does not know the name.

    Example:
        __getattr__ = lazy_exports(__name__, {"oloproof_brevity.evaluators": "MaxWords"})
    """
    homes = {}
    for source, names in sources.items():
        for name in names.split():
            homes[name] = source

    def find(name: str) -> Any:
        if name in homes:
            return getattr(import_module(homes[name]), name)
        if fallback and not name.startswith("_"):
            found = fallback(name)
            if found is not None:
                return found
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


def exports_from_stub(
    module: str, file: str, fallback: Callable[[str], Any] | None = None
) -> tuple[list[str], Callable[[str], Any]]:
    """The `__all__` and `__getattr__` of a public module, from the .pyi file beside it.

    Editors and type checkers read the same file, so each name is listed once. Names that it
    imports from plugins are there only for them: at run time, `fallback` finds those.
    """
    stub = Path(file).with_suffix(".pyi").read_text(encoding="utf-8")
    sources: dict[str, str] = {}
    for statement in ast.parse(stub).body:
        if not isinstance(statement, ast.ImportFrom):
            continue
        source = statement.module or ""
        if source.startswith("oloproof_core."):
            for imported in statement.names:
                sources[source] = f"{sources.get(source, '')} {imported.name}"
    names = " ".join(sources.values()).split()
    return sorted(names), lazy_exports(module, sources, fallback)
