"""Today's public names, with a file in names/ for each package.

`python tests/released/names.py` writes the files again; with `--print` it prints them all as JSON.
A fact's key starts with its kind: `call` is a signature, `has` a set of names, `is` a value.
"""

import enum
import inspect
import json
import re
import sys
from collections import defaultdict
from importlib import import_module, metadata
from pathlib import Path
from pkgutil import resolve_name

import click
import pydantic

from oloproof_core import hookspecs
from oloproof_core.cli.main import oloproof as root_command

FOLDER = Path(__file__).with_name("names")
MADE_ONLY_BY_US = {"Run", "Dataset"}


def shown(value):
    """A default as text that is the same in every process and on every Python."""
    if isinstance(value, set | frozenset):
        return repr(sorted(value))
    if inspect.isroutine(value) or inspect.isclass(value):
        return value.__name__
    return re.sub(r" at 0x\w+", "", repr(value))


def parameters(function):
    """As they are written, such as ["a", "/", "b=1", "*", "c", "**options"]."""
    found = []
    for each in inspect.signature(function).parameters.values():
        if each.name not in ("self", "cls"):
            found.append(each)
    kinds = [each.kind for each in found]
    written = []
    for each in found:
        has_star = "*" in written or each.VAR_POSITIONAL in kinds
        if each.kind is each.KEYWORD_ONLY and not has_star:
            written.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        default = "" if each.default is each.empty else f"={shown(each.default)}"
        written.append(stars + each.name + default)
    if inspect.Parameter.POSITIONAL_ONLY in kinds:
        written.insert(kinds.count(inspect.Parameter.POSITIONAL_ONLY), "/")
    return written


def fields(model):
    """A pydantic model's fields, as parameters. Only its `shorthand` may be given by position."""
    written = {}
    for name, field in model.model_fields.items():
        key = field.alias or name
        written[key] = key
        if not field.is_required():
            written[key] += f"={shown(field.get_default(call_default_factory=True))}"
    shorthand = getattr(model, "shorthand", None)
    first = [written.pop(shorthand)] if shorthand in written else []
    return [*first, "*", *sorted(written.values())]


def is_ours(thing):
    return str(getattr(thing, "__module__", "")).startswith("oloproof")


def class_facts(label, cls, is_extension):
    if issubclass(cls, pydantic.BaseModel):
        yield f"call {label}", fields(cls)
    elif issubclass(cls, enum.Enum):
        yield f"has {label}", [f"{each.name}={each.value}" for each in cls]
        return
    elif cls.__name__ not in MADE_ONLY_BY_US and inspect.isfunction(cls.__init__):
        yield f"call {label}", parameters(cls.__init__)
    if issubclass(cls, BaseException):
        yield f"has {label} bases", sorted(base.__name__ for base in cls.__mro__)
    if is_extension:  # How it fills in its base class is its own business.
        return
    members = set()
    for base in filter(is_ours, cls.__mro__):
        members.update(vars(base), getattr(base, "__dataclass_fields__", ()))
    members = sorted(name for name in members if not name.startswith(("_", "model_")))
    yield f"has {label}", members
    for name in members:
        if inspect.isroutine(getattr(cls, name, None)) and callable(getattr(cls, name)):
            yield f"call {label}.{name}", parameters(getattr(cls, name))
    if inspect.isabstract(cls):
        yield f"is {label} abstract in", sorted(cls.__abstractmethods__)


def command_facts(label, command):
    arguments = []
    flags = []
    for each in command.params:
        about = each.to_info_dict()
        traits = ["required"] if each.required else []
        if each.multiple or each.nargs == -1:
            traits.append("many")
        if about.get("is_flag"):
            traits.append("switch")
        if isinstance(about["default"], str | int | float):
            traits.append(f"default={about['default']}")
        if isinstance(each, click.Argument):
            arguments.append(" ".join([each.name, *traits]))
            continue
        for flag in each.opts + each.secondary_opts:
            flags.append(" ".join([flag, *traits]))
    yield f"has {label}", sorted(flags)
    yield f"takes {label}", arguments


def commands(label, command):
    yield label, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(f"{label} {name}", command.get_command(context, name))


def package_of(module_name):
    package = module_name.partition(".")[0]
    return "oloproof" if package == "oloproof_core" else package


def extensions():
    """(package, kind, extension) for all that the installed plugins offer."""
    for entry in metadata.entry_points(group=hookspecs.ENTRY_POINT_GROUP):
        for hook, function in vars(entry.load()).items():
            if hook.startswith("oloproof_") and callable(function):
                for extension in function():
                    yield package_of(entry.module), hook.removeprefix("oloproof_"), extension


def packages():
    entries = metadata.entry_points(group=hookspecs.ENTRY_POINT_GROUP)
    return sorted({package_of(entry.module) for entry in entries})


def public_modules(package):
    """The modules of a package that say what they export."""
    folder = Path(import_module(package).__file__).parent
    for file in sorted(folder.rglob("*.py")):
        parts = file.relative_to(folder.parent).with_suffix("").parts
        is_facade = package == "oloproof" or file.name == "__init__.py"
        if is_facade or "__all__" in file.read_text(encoding="utf-8"):
            module = import_module(".".join(parts).removesuffix(".__init__"))
            if hasattr(module, "__all__"):
                yield module


def exports(package):
    """(module, name, thing). What `oloproof` passes on from a plugin counts as the plugin's."""
    passed_on = {each.export for owner, _, each in extensions() if owner != "oloproof"}
    for module in public_modules(package):
        for name in sorted(module.__all__):
            if package != "oloproof" or name not in passed_on:
                yield module.__name__, name, getattr(module, name)


def facts():
    """For each package, its facts."""
    found = {package: {} for package in packages()}
    registered = []
    for package, kind, extension in extensions():
        target = resolve_name(extension.target)
        registered.append(target)
        label = f"{kind} {extension.name}"
        found[package][f"has {label} export"] = [extension.export] if extension.export else []
        if inspect.isclass(target) and issubclass(target, pydantic.BaseModel):
            found[package][f"call {label}"] = fields(target)
    for package in found:
        listed = defaultdict(list)
        for module, name, thing in exports(package):
            listed[f"has {module}"].append(name)
            if inspect.isclass(thing):
                found[package].update(class_facts(f"{module}.{name}", thing, thing in registered))
            elif inspect.isfunction(thing) and is_ours(thing):
                found[package][f"call {module}.{name}"] = parameters(thing)
        found[package].update(listed)
    for label, command in commands("command oloproof", root_command):
        owner = package_of(getattr(command.callback, "__module__", "oloproof"))
        found.get(owner, found["oloproof"]).update(command_facts(label, command))
    found["oloproof"]["has hooks"] = sorted(n for n in dir(hookspecs) if n.startswith("oloproof_"))
    return found


def as_json(found):
    """A fact to a line, so that a change reads well and merges well."""
    keys = sorted(found, key=lambda key: key.split(" ", 1)[::-1])
    lines = [f"{json.dumps(key)}: {json.dumps(found[key])}" for key in keys]
    return "{\n" + ",\n".join(lines) + "\n}\n"


if __name__ == "__main__":
    if sys.argv[1:] == ["--print"]:
        print(json.dumps(facts()))
    else:
        for package, found in facts().items():
            (FOLDER / f"{package}.json").write_text(as_json(found), encoding="utf-8")
