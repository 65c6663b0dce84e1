"""`oloproof plugins`. Plain `list` has to be quick, so each command imports what it needs."""

import json
from pathlib import Path
from typing import Any

import click

from oloproof_core.cli.main import COMMANDS
from oloproof_core.cli.options import json_option
from oloproof_core.cli.terminal import print_json, say
from oloproof_core.extensions import registry
from oloproof_core.extensions.loading import Plugin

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
    problems: list[str] = []
    if check:
        from oloproof_core.cli.authoring import health

        problems = [*health.intruders(), *health.clashes(list(COMMANDS))]
    rows = [_describe(plugin, check) for plugin in registry.plugins()]
    if as_json:
        print_json(rows)
    else:
        for row in rows:
            _show_row(row)
    for problem in problems:
        say(f"problem: {problem}", "red", err=True)
    if check and (problems or any(row["error"] for row in rows)):
        ctx.exit(1)


def _describe(plugin: Plugin, check: bool) -> dict[str, Any]:
    fault = _first_fault(plugin) if check else None
    provides = {}
    for kind, extensions in plugin.extensions.items():
        provides[kind] = [extension.name for extension in extensions]
    return {
        "name": plugin.name,
        "version": plugin.version,
        "status": "broken" if fault else plugin.status,
        "provides": provides,
        "error": fault or plugin.error,
    }


def _first_fault(plugin: Plugin) -> str | None:
    from oloproof_core.cli.authoring import health

    for offer in registry.offers():
        fault = health.fault(offer) if offer.plugin is plugin else None
        if fault:
            return fault
    return None


def _show_row(row: dict[str, Any]) -> None:
    say(f"{row['name']} {row['version']}: {row['status']}")
    for kind, names in row["provides"].items():
        say(f"  {kind.replace('_', ' ')}: {', '.join(names)}")
    if row["error"]:
        say(f"  error: {row['error']}", "red")


@plugins.command()
@click.argument("name")
def show(name: str) -> None:
    """Describe an extension and its options. NAME is as in `list`, or its Python name."""
    from oloproof_core.cli.authoring.describing import show_extension

    offers = []
    for offer in registry.offers():
        if name in (offer.extension.name, offer.full_name, offer.extension.export):
            offers.append(offer)
    offers = offers or [offer for offer in registry.offers() if offer.plugin.name == name]
    if not offers:
        registry.refuse(name)
    for number, offer in enumerate(offers):
        if number:
            say()
        show_extension(offer)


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
