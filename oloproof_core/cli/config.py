"""oloproof.yaml, and the flags that stand in for it or override it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import click

from oloproof_core.contracts.options import located
from oloproof_core.contracts.references import relative_to
from oloproof_core.errors import ConfigError
from oloproof_core.inputs.yaml_file import parse_yaml, read_yaml
from oloproof_core.judges.defaults import with_defaults
from oloproof_core.running.settings import Settings

DEFAULT = "oloproof.yaml"
_JUDGE_DEFAULTS = ("provider", "model", "base_url", "api_key_env", "max_tokens")


class Config(Settings):
    """What to run and how to judge it. Paths are relative to this file."""

    version: Literal[1, "1"] = 1
    dataset: Any = None
    """A path, or {path:, format:, fields:, encoding:, skip_malformed:} and a reader's options."""
    system: Any = None
    """{callable: "app:bot"}, or a plugin's key. Without one, recorded outputs are judged."""
    evaluators: Any = ()
    """A list of {type: NAME, ...options}."""
    policy: Any = None
    """The path of a policy."""


def judging_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """The flags of `run` and `judge`. Each is named after the key that it overrides."""
    for flag in reversed(
        [
            click.option("--judge", "--evaluator", "evaluators", metavar="TYPE", multiple=True,
                         help="An evaluator: its type, or '{type: ..., ...}'. May be repeated."),
            click.option("--provider", metavar="NAME", help="The judges' default provider."),
            click.option("--model", metavar="NAME", help="The judges' default model."),
            click.option("--base-url", metavar="URL", help="The judges' default server."),
            click.option("--api-key-env", metavar="NAME", help="The variable with their key."),
            click.option("--max-tokens", type=int, help="The longest reply of a judge."),
            click.option("--policy", metavar="FILE", help="The policy to gate by."),
            click.option("--resume", metavar="RUN", help="Do what RUN left undone or missing."),
            click.option("--concurrency", type=int, help="Cases at once."),
            click.option("--timeout", type=float, help="Seconds for a case."),
            click.option("--cache/--no-cache", default=None, help="Reuse judges' earlier replies."),
            click.option("--max-judge-calls", type=int, help="Stop after this many calls."),
            click.option("--max-judge-tokens", type=int, help="Stop after this many tokens."),
        ]
    ):  # fmt: skip
        command = flag(command)
    return command


@contextmanager
def configured(file: str | None, needed: bool, flags: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The arguments of `evaluate`. The default file is read only where flags leave it `needed`.

    Inside, paths are relative to the file, and errors name it.
    """
    flags = {key: value for key, value in flags.items() if value is not None and value != ()}
    defaults = {key: flags.pop(key) for key in _JUDGE_DEFAULTS if key in flags}
    if "evaluators" in flags:
        with located("--judge"):
            flags["evaluators"] = [each for text in flags["evaluators"] for each in _specs(text)]
    for key in ("system", "executor"):
        if "{" in flags.get(key, ""):
            with located(f"--{key}"):
                flags[key] = parse_yaml(flags[key])

    def arguments(written: dict[str, Any]) -> dict[str, Any]:
        config = Config(
            **{key: value for key, value in written.items() if value is not None} | flags
        )
        with located("judge_defaults"):
            shared = with_defaults(defaults, config.judge_defaults)
        found = dict(config) | {"judge_defaults": shared}
        return {key: value for key, value in found.items() if key != "version"}

    if file is None and not needed:
        yield arguments({})
        return
    if file is None and not Path(DEFAULT).exists():
        raise ConfigError(
            f"no {DEFAULT} here. Name one, write one with `oloproof init DIR`, or use flags: "
            "see --help."
        )
    path = Path(file or DEFAULT)
    path = path / DEFAULT if path.is_dir() else path
    written = read_yaml(path)
    if "policy" in written and not written["policy"]:
        raise ConfigError(f'{path}: "policy" is empty. Give its path, or remove the key.')
    if "policy" in flags:
        flags["policy"] = Path(flags["policy"]).absolute()
    with relative_to(path), located(str(path)):
        yield arguments(written)


def _specs(text: str) -> list[Any]:
    return [parse_yaml(text)] if "{" in text else [name.strip() for name in text.split(",")]


def pairs(flag: str, given: Sequence[str]) -> dict[str, Any]:
    """KEY=VALUE flags. A value in brackets or braces is YAML, and any other is text."""
    found = {}
    for pair in given:
        key, equals, value = pair.partition("=")
        with located(flag):
            if not equals:
                raise ConfigError(f'write KEY=VALUE, not "{pair}".')
            if key.strip() in found:
                raise ConfigError(
                    f"{key} is given twice. For several values, write '{key}=[a, b]'."
                )
            found[key.strip()] = parse_yaml(value) if value.startswith(("[", "{")) else value
    return found
