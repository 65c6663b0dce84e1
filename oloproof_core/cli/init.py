"""`oloproof init`."""

from pathlib import Path

import click

import oloproof_core
from oloproof_core.cli.terminal import say
from oloproof_core.errors import ConfigError, listing, suggest
from oloproof_core.extensions import registry
from oloproof_core.extensions.catalogue import install_command

_PACKAGE = Path(oloproof_core.__file__).parent
_PLUGINS = {
    "agent": ("agents",),
    "conversation": ("conversation", "fake-provider", "clustered-analysis"),
    "recorded": ("conversation", "fake-provider"),
    "simulation": ("simulator", "fake-provider"),
}


@click.command()
@click.argument("folder", metavar="DIR", type=Path, default=".")
@click.option("--example", metavar="NAME", default="minimal", show_default=True,
              help="minimal, agent, conversation, recorded or simulation.")  # fmt: skip
def init(folder: Path, example: str) -> None:
    """Write a project to start from. No file is overwritten."""
    # A wheel carries the examples inside the package; a clone has them beside it.
    home = next(p for p in (_PACKAGE / "_examples", _PACKAGE.parent / "examples") if p.is_dir())
    known = sorted(config.parent.name for config in home.glob("*/oloproof.yaml"))
    if example not in known:
        raise ConfigError(f'no example "{example}". {suggest(example, known)}')
    found = (path.relative_to(home / example) for path in (home / example).rglob("*"))
    names = [
        name
        for name in sorted(found)
        if (home / example / name).is_file() and not {"__pycache__", ".oloproof"} & {*name.parts}
    ]
    try:
        if taken := [str(name) for name in names if (folder / name).exists()]:
            raise ConfigError(f"{folder} already has {listing(taken)}. Choose another folder.")
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes((home / example / name).read_bytes())
    except OSError as error:
        raise ConfigError(f"cannot write {folder}: {error.strerror}. Choose another.") from None
    command = "python evaluate.py" if Path("evaluate.py") in names else "oloproof run"
    say(f"wrote {listing(map(str, names), 20)} in {folder}\nNext, in that folder: {command}")
    present = {plugin.name for plugin in registry.plugins()}
    for plugin in _PLUGINS.get(example, ()):
        if plugin not in present:
            say(f"It needs the plugin {plugin}: {install_command(plugin)}.", "yellow")
