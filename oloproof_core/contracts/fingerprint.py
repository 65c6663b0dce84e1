"""Noticing that a user's function was edited."""

import ast
import dis
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from types import CodeType, FunctionType
from typing import Any

from oloproof_core.contracts.data import digest

_ADDED_BY = r"(pydantic|typing)\b"


def fingerprint(function: Callable[..., Any]) -> str:
    """A digest of a function's body, its constants, and the functions of its module that it uses.

    Code in other modules, methods that it calls, and an object's state are not seen: they could
    differ from run to run of the same evaluator.
    """
    bound: list[Any] = []
    while isinstance(function, partial):
        bound += [*function.args, *sorted(function.keywords.items())]
        function = function.func
    function = function if inspect.isroutine(function) else type(function).__call__
    function = inspect.unwrap(getattr(function, "__func__", function))
    if not isinstance(function, FunctionType):
        return digest(function.__qualname__)
    reached = [function]
    for each in reached:
        for value in _uses(each):
            value = inspect.unwrap(value) if inspect.isroutine(value) else value
            if not isinstance(value, FunctionType):
                bound.append(value)
            elif value.__globals__ is function.__globals__ and value not in reached:
                reached.append(value)
    constants = [_constant(value) for value in bound if _is_constant(value)]
    return digest([[_body(each.__code__) for each in reached], constants])


def fingerprint_members(cls: type) -> Iterator[Any]:
    """Of the methods, properties and constants that the class itself defines."""
    for name, member in sorted(vars(cls).items()):
        if isinstance(member, property | cached_property):
            member = member.fget if isinstance(member, property) else member.func
        if not name.startswith("_") and _is_constant(member):
            yield [name, _constant(member)]
        elif inspect.isroutine(member) and not name.startswith("__annotate"):
            member = inspect.unwrap(getattr(member, "__func__", member))
            # Libraries add functions to a class, and those vary with their version.
            if inspect.isfunction(member) and not re.match(_ADDED_BY, member.__module__ or ""):
                yield fingerprint(member)


def _uses(function: FunctionType) -> Iterator[Any]:
    """The values of its defaults, and of the outer variables that it reads but never assigns."""
    yield from (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    steps = list(_steps(function.__code__))
    assigned = {step.argval for step in steps if step.opname in ("STORE_DEREF", "STORE_GLOBAL")}
    outer = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The cell may still be empty.
            outer[name] = cell.cell_contents
    outer |= {
        s.argval: function.__globals__.get(s.argval) for s in steps if s.opname == "LOAD_GLOBAL"
    }
    yield from (outer[name] for name in sorted(outer.keys() - assigned))
    if containers := {name for name in outer if isinstance(outer[name], list | set | dict)}:
        yield from _assignments(function.__code__, containers)


def _assignments(code: CodeType, names: set[str]) -> Iterator[str]:
    """How a module first sets these. A list or a dict may be a cache or a tally, so what it was
    written as is stable where its value is not."""
    with suppress(OSError, SyntaxError):
        for node in ast.parse("".join(inspect.findsource(code)[0])).body:
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                parts = (part for target in targets for part in ast.walk(target))
                if any(isinstance(part, ast.Name) and part.id in names for part in parts):
                    yield ast.unparse(node.value)


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for value in code.co_consts:
        if isinstance(value, CodeType):
            yield from _steps(value)


def _body(code: CodeType) -> Any:
    """Source without comments, which is stable across Python versions; failing that, bytecode."""
    with suppress(OSError, SyntaxError, IndexError):
        node = ast.parse(textwrap.dedent(inspect.getsource(code))).body[0]
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == code.co_name:
            return [ast.unparse(statement) for statement in node.body]
    return [code.co_code.hex(), code.co_names, [_constant(value) for value in code.co_consts]]


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple | frozenset):
        return all(map(_is_constant, value))
    return isinstance(value, str | int | float | re.Pattern)


def _constant(value: Any) -> Any:
    if isinstance(value, CodeType):
        return _body(value)
    if isinstance(value, re.Pattern):  # Its repr is cut short.
        return [repr(value.pattern), value.flags]
    if isinstance(value, tuple):
        return list(map(_constant, value))
    return sorted(map(repr, value)) if isinstance(value, frozenset) else repr(value)
