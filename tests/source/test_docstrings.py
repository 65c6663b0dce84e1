"""Every public function and class says what it is, what it takes and how it is used."""

import inspect
import re

import pytest

import oloproof
from tests.released.names import exports, is_ours, packages


def arguments_in(docstring):
    """Its section on arguments, with those of any function that it says they are the same as."""
    section = docstring.partition("Args:")[2].partition("Example")[0]
    for other in re.findall(r"same as for `(\w+)`", section):
        section += arguments_in(inspect.getdoc(getattr(oloproof, other)))
    return section


def faults(thing):
    docstring = thing.__doc__ or ""  # A class's own: `inspect.getdoc` would take its base's.
    if not re.search(r"Examples?:\n\s*\S", docstring):
        yield "an example"
    if inspect.isfunction(thing):
        described = arguments_in(docstring)
        for name in inspect.signature(thing).parameters:
            if not re.search(rf"\b{name}\b", described):
                yield f'"{name}" under Args'


@pytest.mark.parametrize("package", packages())
def test_each_public_function_and_class_has_its_arguments_and_an_example(package):
    lacking = []
    for module, name, thing in exports(package):
        if is_ours(thing) and (inspect.isfunction(thing) or inspect.isclass(thing)):
            lacking += [f"{module}.{name} lacks {fault}" for fault in faults(thing)]
    assert not lacking, "\n".join(lacking)
