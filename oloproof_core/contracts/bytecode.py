"""Reading from a function's bytecode which outer values it uses, and which it changes."""

import dis
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from types import CodeType, FunctionType
from typing import Any

CHANGING_METHODS = frozenset(
    [
        "add",
        "append",
        "appendleft",
        "clear",
        "discard",
        "extend",
        "insert",
        "pop",
        "popitem",
        "popleft",
        "remove",
        "setdefault",
        "sort",
        "subtract",
        "update",
    ]
)
_STORES = ("STORE_SUBSCR", "DELETE_SUBSCR", "STORE_ATTR")
_ATTRIBUTE_READS = ("LOAD_ATTR", "LOAD_METHOD")
_VARIABLE_READS = ("LOAD_FAST", "LOAD_DEREF", "LOAD_GLOBAL")


def instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of a function, and of the functions and comprehensions inside it."""
    yield from dis.get_instructions(code)
    for value in code.co_consts:
        if isinstance(value, CodeType):
            yield from instructions(value)


def closure_of(function: FunctionType) -> dict[str, Any]:
    """The variables of enclosing functions that it uses."""
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The cell may still be empty.
            values[name] = cell.cell_contents
    return values


def globals_of(function: FunctionType) -> dict[str, Any]:
    """The variables of its module that it uses."""
    values = {}
    for step in instructions(function.__code__):
        if step.opname == "LOAD_GLOBAL":
            values[step.argval] = function.__globals__.get(step.argval)
    return values


def assigned_names(function: FunctionType) -> set[str]:
    """The outer variables that it gives a new value."""
    steps = instructions(function.__code__)
    return {step.argval for step in steps if step.opname in ("STORE_DEREF", "STORE_GLOBAL")}


def attributes_read(function: FunctionType) -> set[str]:
    return {step.argval for step in instructions(function.__code__) if _reads_attribute(step)}


def changed_names(function: FunctionType) -> set[str]:
    """The variables and attributes that it changes, as in `calls.append(...)` or `self.n += 1`.

    Such a change starts at the same place in the source as the variable that it is made through.
    """
    steps = list(instructions(function.__code__))
    changes = set()
    for step in steps:
        if step.opname in _STORES or (_reads_attribute(step) and step.argval in CHANGING_METHODS):
            changes.add(_start(step))

    names = assigned_names(function)
    names.update(step.argval for step in steps if step.opname == "STORE_ATTR")
    for step, following in pairwise(steps):
        if step.opname.startswith(_VARIABLE_READS) and _start(step) in changes:
            # From Python 3.13, one instruction may read two variables.
            names.add(step.argval[0] if isinstance(step.argval, tuple) else step.argval)
            if _reads_attribute(following):
                names.add(following.argval)
    return names


def _reads_attribute(step: dis.Instruction) -> bool:
    return step.opname in _ATTRIBUTE_READS


def _start(step: dis.Instruction) -> tuple[int | None, int | None]:
    return (step.positions.lineno, step.positions.col_offset) if step.positions else (None, None)
