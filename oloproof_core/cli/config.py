"""oloproof.yaml, and the flags that stand in for it or override it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any, Literal

import click

from oloproof_core.contracts.options import located
from oloproof_core.contracts.references import relative_to
from oloproof_core.errors import ConfigError
from oloproof_core.extensions.registry import row_filter_names
from oloproof_core.inputs.yaml_file import parse_yaml, read_yaml
from oloproof_core.judges.defaults import with_defaults
from oloproof_core.running.settings import Settings

DEFAULT = "oloproof.yaml"
_JUDGE_DEFAULTS = ("provider", "model", "base_url", "api_key_env", "max_tokens")
_JUDGE_SETTINGS = ("concurrency", "timeout", "cache", "max_judge_calls", "max_judge_tokens")
_FLAG_OF_KEY = {"system": "--system", "evaluators": "--judge", "provider": "--provider"}
"""An error may lie in one of these flags as well as in the file."""
Command = Callable[..., Any]


class Config(Settings):
    """What to run and how to judge it. Paths are relative to this file."""

    version: Literal[1, "1"] = 1
    dataset: Any = None
    """A path, or {path:, format:, fields:, encoding:, skip_malformed:} and a reader's options."""
    system: Any = None
    """{callable: "app:bot"}, or a plugin's key. Without one, recorded outputs are judged."""
    systems: dict[str, Any] | None = None
    """In place of `system`, several by name, to compare with the baseline."""
    baseline: str | None = None
    """What to compare with: one of `systems`, an exported folder, a stored run or a system."""
    evaluators: Any = ()
    """A list of {type: NAME, ...options}."""
    policy: Any = None
    """The path of a policy."""


# Each flag is named after the key that it overrides.
_MODEL_FLAGS = [
    click.option("--provider", metavar="NAME", help="The judges' default provider."),
    click.option("--model", metavar="NAME", help="The judges' default model."),
    click.option("--base-url", metavar="URL", help="The judges' default server."),
    click.option("--api-key-env", metavar="NAME", help="The variable with their key."),
    click.option("--max-tokens", type=int, help="The longest reply of a judge."),
    click.option("--concurrency", type=int, help="Cases at once."),
    click.option("--timeout", type=float, help="Seconds for a case."),
    click.option("--cache/--no-cache", default=None, help="Reuse judges' earlier replies."),
    click.option("--max-judge-calls", type=int, help="Stop after this many calls."),
    click.option("--max-judge-tokens", type=int, help="Stop after this many tokens."),
]
_RUN_FLAGS = [
    click.option(
        "--judge",
        "--evaluator",
        "evaluators",
        metavar="TYPE",
        multiple=True,
        help="An evaluator: its type, or '{type: ..., ...}'. May be repeated.",
    ),
    click.option("--policy", metavar="FILE", help="The policy to gate by."),
    click.option("--baseline", metavar="RUN", help="Compare with this run, folder or system."),
    click.option("--resume", metavar="RUN", help="Do what RUN left undone or missing."),
    click.option("--tag", "tags", metavar="KEY=VALUE", multiple=True, help="Tag the run."),
]


def _with_flags(command: Command, flags: Sequence[Any]) -> Command:
    for flag in reversed(flags):
        command = flag(command)
    return command


def judging_flags(command: Command) -> Command:
    """The flags that `run` and `judge` share."""
    return _with_flags(command, _RUN_FLAGS + _MODEL_FLAGS)


def judge_options(command: Command) -> Command:
    """Give a plugin's command the flags by which `run` sets up judges, such as `--model`.

    The command gets them as one argument, `judge_options`, laid over those of any oloproof.yaml
    in the working directory.

    Args:
        command: A function, under `@click.command()`.

    Example:
        @click.command()
        @judge_options
        def topics(judge_options):
            asker = Asker(load_run("latest"), **judge_options)
    """

    @wraps(command)
    def with_options(**arguments: Any) -> Any:
        flags = {key: arguments.pop(key) for key in (*_JUDGE_DEFAULTS, *_JUDGE_SETTINGS)}
        with configured(None, Path(DEFAULT).exists(), flags) as found:
            options = {key: found[key] for key in (*_JUDGE_SETTINGS, "judge_defaults")}
        return command(**arguments, judge_options=options)

    return _with_flags(with_options, _MODEL_FLAGS)


@contextmanager
def configured(file: str | None, needed: bool, flags: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The keys of the config, with the flags over them. The default file is read only if `needed`.

    Inside, paths are relative to the file, and errors name it.
    """
    flags = _read_flags(flags)
    if file is None and not needed:
        yield _merged({}, flags)
        return
    if file is None and not Path(DEFAULT).exists():
        raise ConfigError(
            f"no {DEFAULT} here. Name one, write one with `oloproof init DIR`, or use flags: "
            "see --help."
        )
    path = Path(file or DEFAULT)
    if path.is_dir():
        path /= DEFAULT
    written = read_yaml(path)
    if "policy" in written and not written["policy"]:
        raise ConfigError(f'{path}: "policy" is empty. Give its path, or remove the key.')
    if "policy" in flags:
        flags["policy"] = Path(flags["policy"]).absolute()
    baseline = written.get("baseline")
    systems = written.get("systems")
    names_a_system = isinstance(systems, dict) and str(baseline) in systems
    if isinstance(baseline, str) and not names_a_system and (path.parent / baseline).is_dir():
        written["baseline"] = str(path.parent / baseline)
    named = [_FLAG_OF_KEY[key] for key in _FLAG_OF_KEY if key in flags]
    with relative_to(path), located(f"{path} with {', '.join(named)}" if named else str(path)):
        yield _merged(written, flags)


def _read_flags(given: dict[str, Any]) -> dict[str, Any]:
    """Those that were given, with any YAML in them read."""
    flags = {key: value for key, value in given.items() if value is not None and value != ()}
    if "evaluators" in flags:
        with located("--judge"):
            flags["evaluators"] = [spec for text in flags["evaluators"] for spec in _specs(text)]
    for key in ("system", "executor", "provider"):
        if "{" in flags.get(key, ""):
            with located(f"--{key}"):
                flags[key] = parse_yaml(flags[key])
    if "tags" in flags:
        flags["tags"] = pairs("--tag", flags["tags"], as_text=True)
    return flags


def _merged(written: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    keys = {key: value for key, value in written.items() if value is not None}
    if "system" in flags:
        keys.pop("systems", None)
    overrides = {key: value for key, value in flags.items() if key not in _JUDGE_DEFAULTS}
    if "dataset" in flags and isinstance(keys.get("dataset"), dict):
        # Another file may have another format, but it must not get past the redaction.
        filters = {key: keys["dataset"][key] for key in row_filter_names() & keys["dataset"].keys()}
        if filters:
            overrides["dataset"] = filters | {"path": flags["dataset"]}
    if isinstance(keys.get("tags"), dict):
        overrides["tags"] = keys["tags"] | flags.get("tags", {})
    config = Config(**keys | overrides)

    model_flags = {key: flags[key] for key in _JUDGE_DEFAULTS if key in flags}
    with located("judge_defaults"):
        judge_defaults = with_defaults(model_flags, config.judge_defaults)
    merged = dict(config) | {"judge_defaults": judge_defaults}
    del merged["version"]
    return merged


def _specs(text: str) -> list[Any]:
    return [parse_yaml(text)] if "{" in text else [name.strip() for name in text.split(",")]


def pairs(flag: str, given: Sequence[str], as_text: bool = False) -> dict[str, Any]:
    """KEY=VALUE flags. Unless `as_text`, null or a value in brackets or braces is YAML."""
    found = {}
    for pair in given:
        key, equals, value = pair.partition("=")
        key = key.strip()
        with located(flag):
            if not equals:
                raise ConfigError(f'write KEY=VALUE, not "{pair}".')
            if key in found:
                several = "Keep one." if as_text else f"For several values, write '{key}=[a, b]'."
                raise ConfigError(f"{key} is given twice. {several}")
            is_yaml = value.startswith(("[", "{")) or value == "null"
            found[key] = parse_yaml(value) if is_yaml and not as_text else value
    return found
