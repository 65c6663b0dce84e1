"""Telling whether a system is set up as it was, so that a run is resumed only by the same one.

A function counts by its name and its settings, and not by its body: mending the line that crashed
is the usual reason to resume.
"""

import inspect
import os
import re
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import Any

from pydantic import BaseModel

from oloproof_core.contracts import bytecode
from oloproof_core.contracts.data import digest
from oloproof_core.contracts.fingerprint import DEEPEST, fingerprint
from oloproof_core.contracts.secrets import names_a_key
from oloproof_core.contracts.system import System


def system_options(system: System) -> dict[str, str]:
    """A digest of each option that bears on outputs. Only digests, since a URL can hold a key."""
    return {name: digest(value) for name, value in _describe(system, 0).items()}


def _describe(value: Any, depth: int) -> Any:
    if depth > DEEPEST:
        return None
    if isinstance(value, str):
        return re.sub(r"\$\{(\w+)\}", _variable, value)
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, Path):
        return value.name
    if isinstance(value, BaseModel):
        may_change = getattr(value, "operational", System.operational)
        fields = type(value).model_fields.keys() - may_change
        value = {"type": type(value).__name__} | {name: getattr(value, name) for name in fields}
    if isinstance(value, Mapping):
        return {str(key): _describe(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_describe(item, depth + 1) for item in value]
    if isinstance(value, partial):
        return [
            _describe(value.func, depth + 1),
            _scalars(dict(enumerate(value.args))),
            _scalars(value.keywords),
        ]
    if inspect.ismethod(value):
        return [value.__name__, _describe(value.__self__, depth + 1)]
    if isinstance(value, FunctionType):
        return _describe_function(inspect.unwrap(value))
    # An object's numbers may be counters, but its texts are prompts, models and addresses.
    attributes = getattr(value, "__dict__", {}).items()
    texts = {name: item for name, item in attributes if isinstance(item, str) and name[:1] != "_"}
    return [type(value).__qualname__, texts]


def _variable(match: re.Match[str]) -> str:
    """An option such as ${BASE_URL} counts by its value. A key may be renewed, so it does not."""
    return match[0] if names_a_key(match[1]) else os.environ.get(match[1], "")


def _describe_function(function: Any) -> Any:
    if not isinstance(function, FunctionType):
        return type(function).__qualname__
    if function.__name__ == "<lambda>":
        return fingerprint(function)
    # A counter, or a flag such as `server_is_down`, is state and no setting.
    counters = bytecode.assigned_names(function)
    closure = {}
    for name, value in bytecode.closure_of(function).items():
        if name not in counters and not isinstance(value, bool):
            closure[name] = value
    # A script is `__main__` when it is run, and goes by its file's name when it is imported.
    file = getattr(sys.modules.get(function.__module__), "__file__", None)
    return [Path(file).stem if file else "", function.__qualname__, _scalars(closure)]


def _scalars(values: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(key): item for key, item in values.items() if isinstance(item, str | int | float)}
