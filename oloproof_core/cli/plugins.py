"""`oloproof plugins`. Plain `list` has to be quick, so each command imports what it needs."""

import inspect
import json
from pathlib import Path
from typing import Any

import click

from oloproof_core.cli.options import json_option
from oloproof_core.cli.terminal import print_json, print_table, say
from oloproof_core.errors import ConfigError
from oloproof_core.extensions import registry

KINDS = ("evaluator", "judge-provider", "system", "artifact-kind", "statistical-method")


@click.group()
def plugins() -> None:
    """List, check, describe and create plugins."""


@plugins.command("list")
@json_option
@click.option("--check", is_flag=True, help="Import everything, and exit 1 on any problem.")
@click.pass_context
def list_plugins(ctx: click.Context, as_json: bool, check: bool) -> None:
    """Show each plugin's version, its status and what it provides."""
    rows: list[dict[str, Any]] = []
    problems: list[str] = []
    if check:
        from oloproof_core.cli.authoring import health
        from oloproof_core.cli.main import COMMANDS

        problems = [*health.intruders(), *health.clashes(list(COMMANDS))]
    for plugin in registry.plugins():
        offers = [offer for offer in registry.offers() if offer.plugin is plugin]
        fault = next(filter(None, map(health.fault, offers)), None) if check else None
        provides = {kind: [e.name for e in found] for kind, found in plugin.extensions.items()}
        status, error = "broken" if fault else plugin.status, fault or plugin.error
        about = {"name": plugin.name, "version": plugin.version, "status": status}
        rows.append(about | {"provides": provides, "error": error})
    if as_json:
        print_json(rows)
    for row in () if as_json else rows:
        say(f"{row['name']} {row['version']}: {row['status']}")
        for kind, names in row["provides"].items():
            say(f"  {kind.replace('_', ' ')}: {', '.join(names)}")
        if row["error"]:
            say(f"  error: {row['error']}", "red")
    for problem in problems:
        say(f"problem: {problem}", "red", err=True)
    if check and (problems or any(row["error"] for row in rows)):
        ctx.exit(1)


@plugins.command()
@click.argument("name")
def show(name: str) -> None:
    """Describe an extension and its options. NAME is as in `list`, or its Python name."""
    from oloproof_core.cli.authoring.health import fault

    offers = [
        offer
        for offer in registry.offers()
        if name in (offer.extension.name, offer.full_name, offer.extension.export)
    ] or [offer for offer in registry.offers() if offer.plugin.name == name]
    if not offers:
        registry.refuse(name)
    for offer in offers:
        if problem := fault(offer):
            raise ConfigError(problem)
        plugin, kind, extension = offer
        found = offer.load()
        gap = "" if offer is offers[0] else "\n"
        say(f"{gap}{extension.name}: {registry.in_words(kind)} from {plugin.name}", "bold")
        if isinstance(found, click.Command):
            say(found.get_help(click.Context(found, info_name=f"oloproof {extension.name}")))
            continue
        say(inspect.cleandoc(found.__doc__ or extension.summary))
        if kind == "statistical_methods":
            claim = "exact" if found.exact else "approximate"
            say(f"It is {claim}, and handles: {', '.join(sorted(found.handles))}.")
        if options := _options(found):
            say()
            print_table(["option", "type", "default", "meaning"], options)


def _options(cls: Any) -> list[tuple[str, str, str, str]]:
    from oloproof_core.cli.authoring.schema import AsWritten

    def words(option: dict[str, Any]) -> str:
        if members := option.get("anyOf"):
            return " or ".join(dict.fromkeys(words(m) for m in members if m.get("type") != "null"))
        if "enum" in option:
            return " or ".join(map(str, option["enum"]))
        kind = option.get("type", "object" if "$ref" in option else "any")
        return str(kind[0] if isinstance(kind, list) else kind)

    schema = cls.model_json_schema(schema_generator=AsWritten)
    rows = []
    for key, option in schema.get("properties", {}).items():
        default = json.dumps(option["default"]) if option.get("default") not in (None, "") else ""
        default = "required" if key in schema.get("required", ()) else default
        rows.append((key, words(option), default, " ".join(option.get("description", "").split())))
    return rows


@plugins.command()
@click.argument("which", type=click.Choice(["config", "policy"]))
@click.option("--out", type=click.Path(path_type=Path), metavar="FILE", help="Write it to a file.")
def schema(which: str, out: Path | None) -> None:
    """Print a JSON Schema for oloproof.yaml or for a policy, with the installed plugins in it."""
    from oloproof_core.cli.authoring.schema import config_schema, policy_schema
    from oloproof_core.cli.config import Config
    from oloproof_core.inputs.text import create_text

    found = config_schema(Config) if which == "config" else policy_schema()
    if out is None:
        print_json(found)
        return
    with create_text(out) as file:
        json.dump(found, file, indent=2)
    say(f"Wrote {out}. Start a YAML file with: # yaml-language-server: $schema={out}")


@plugins.command()
@click.argument("name")
@click.option("--kind", type=click.Choice(KINDS), required=True, help="What it provides.")
@click.option(
    "--dir",
    "folder",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The package's folder, new or empty.  [default: oloproof-NAME]",
)
def new(name: str, kind: str, folder: Path | None) -> None:
    """Write a plugin's package, with a working extension, a test and an example."""
    from oloproof_core.cli.authoring.scaffold import write_scaffold

    written = write_scaffold(name, kind, folder)
    say(f"Wrote {written}. Its README.md leads on to a release policy. First, in that folder:")
    say("  pip install -e . pytest    # or: uv pip install -e . pytest\n  pytest")
