"""Reading YAML: a key given twice is an error, and aliases cannot blow up."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from oloproof_core.contracts.data import TOO_DEEP, TOO_LARGE
from oloproof_core.contracts.options import located, mapping
from oloproof_core.errors import ConfigError
from oloproof_core.inputs.records import Record
from oloproof_core.inputs.text import read_text
from oloproof_core.limits import MAX_NESTING, MAX_VALUE_SIZE, MAX_YAML_NODES, MAX_YAML_SIZE

_NUMBER_SIGN = re.compile(r"[ \t]+#[A-Z]*\d")  # as in "Order #5" or "booking #B7"


class _Loader(yaml.SafeLoader):
    """Keeps dates, times, `no` and `1.10` as typed: a field that wants more converts the text."""

    def construct_as_typed(self, node: yaml.ScalarNode) -> Any:
        text = self.construct_scalar(node)
        if text.lower() in ("true", "false"):
            return text.lower() == "true"
        if re.fullmatch(r"-?(0|[1-9]\d{0,30})", text):
            return int(text)
        return _Decimal(text) if re.fullmatch(r"[-+]?\d*\.\d+([eE][-+]\d+)?", text) else text


class _Decimal(float):
    """A number that remembers its spelling, so that `version: 1.10` is not version 1.1."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


for _tag in ("bool", "int", "float", "timestamp", "binary"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_as_typed)


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a YAML file of keys and values as policies are read, or raise ConfigError with its line.

    A key that is given twice is refused, and `no`, dates and `1.10` stay as they were typed.

    Args:
        path: A UTF-8 file of at most 1 MB.

    Example:
        causes = read_yaml(Path("causes.yaml"))["causes"]
    """
    text = read_text(path, MAX_YAML_SIZE)
    with located(str(path)):
        _refuse_early(text, is_list=False)
        return mapping(parse_yaml(text))


def yaml_records(path: Path, encoding: str) -> list[Record]:
    """Each item of a file that is one list, with its line."""
    text = read_text(path, MAX_YAML_SIZE, encoding)
    with located(str(path)):
        _refuse_early(text, is_list=True)
        root, items = _parse(text)
        if not isinstance(items, list):
            raise ConfigError('it should be a list of cases, each of which starts with "- ".')
    lines = [f"line {node.start_mark.line + 1}" for node in root.value]
    return list(map(Record, lines, items))


def _refuse_early(text: str, is_list: bool) -> None:
    """Refuse what is too large, or is a list where none is wanted, in one quick pass."""
    depth = 0
    with suppress(yaml.YAMLError):  # The full loader says better what is wrong.
        for number, event in enumerate(yaml.parse(text, yaml.CSafeLoader)):
            if depth == 0 and not is_list and isinstance(event, yaml.SequenceStartEvent):
                raise ConfigError("expected keys and values, not list.")
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if depth > MAX_NESTING + 1:
                raise ConfigError(f"it {TOO_DEEP}.")
            if number > MAX_YAML_NODES:
                raise ConfigError(
                    f"it has over {MAX_YAML_NODES:,} values. Keep cases in a JSONL file."
                )


def parse_yaml(text: str) -> Any:
    return _parse(text)[1]


def _parse(text: str) -> tuple[yaml.Node, Any]:
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            raise ConfigError("it is empty.")
        _check(root)
        return root, loader.construct_document(root)
    except RecursionError:
        raise ConfigError(f"it {TOO_DEEP}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(
            f"line {line} is not valid YAML: {error.problem}. "
            "Indent with spaces, and quote text that holds a colon or a brace."
        ) from None
    except yaml.YAMLError as error:
        raise ConfigError(f"not valid YAML: {error}. Save it as UTF-8 text.") from None


def _check(root: yaml.Node) -> None:
    """Walk the document as it will be once aliases are expanded."""
    stack, seen, size = [(root, 0)], 0, 0
    while stack:
        node, depth = stack.pop()
        children = node.value if isinstance(node, yaml.SequenceNode) else []
        if isinstance(node, yaml.MappingNode):
            children = [child for pair in node.value for child in pair]
            _refuse_repeated_keys(node)
        _refuse_slips(node)
        seen += len(children)
        if seen > MAX_YAML_NODES:
            raise ConfigError(f"with aliases expanded it has over {MAX_YAML_NODES:,} values.")
        size += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        if size > MAX_VALUE_SIZE:
            raise ConfigError(f"with aliases expanded it {TOO_LARGE}.")
        if depth > MAX_NESTING:
            raise ConfigError(f"it {TOO_DEEP}.")
        stack += [(child, depth + 1) for child in children]


def _refuse_slips(node: yaml.Node) -> None:
    """Valid YAML that is hardly ever what was meant, and would quietly check less."""
    line, end = node.start_mark.line + 1, node.end_mark
    if _is_bare_text(node) and _NUMBER_SIGN.match(end.buffer or "", end.pointer):
        raise ConfigError(
            f'line {line}: a "#" starts a comment, so the text ends at "{node.value[-40:]}". Put '
            'the text in quotes, or a space after the "#".'
        )
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if _is_bare_text(key) and ":" in key.value and value.value == "" and not value.style:
            raise ConfigError(f'line {line}: put a space after the colon in "{key.value:.60}".')


def _is_bare_text(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.tag.endswith(":str")


def _refuse_repeated_keys(node: yaml.MappingNode) -> None:
    keys = set()
    for key, _ in node.value:
        if not isinstance(key, yaml.ScalarNode):
            continue
        if key.value in keys:
            line = key.start_mark.line + 1
            raise ConfigError(f'line {line}: "{key.value}" is given twice. Keep one.')
        keys.add(key.value)
