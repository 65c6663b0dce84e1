"""`oloproof init`."""

from pathlib import Path

import click

import oloproof_core
from oloproof_core.cli.terminal import say
from oloproof_core.errors import ConfigError, listing, suggest
from oloproof_core.extensions import registry
from oloproof_core.extensions.catalogue import EXAMPLE_NEEDS, install_command

_LEFTOVERS = {"__pycache__", ".oloproof"}


@click.command()
@click.argument("folder", metavar="DIR", type=Path, default=".")
@click.option(
    "--example",
    metavar="NAME",
    default="minimal",
    show_default=True,
    help="minimal, agent, causes, conversation, recorded or simulation.",
)
def init(folder: Path, example: str) -> None:
    """Write a project to start from. No file is overwritten."""
    source = _find_example(example)
    names = []
    for path in sorted(source.rglob("*")):
        name = path.relative_to(source)
        if path.is_file() and not _LEFTOVERS & set(name.parts):
            names.append(name)
    _copy(source, folder, names)

    command = "python evaluate.py" if Path("evaluate.py") in names else "oloproof run"
    say(f"wrote {listing(map(str, names), 20)} in {folder}\nNext, in that folder: {command}")
    installed = {plugin.name for plugin in registry.plugins()}
    for plugin in EXAMPLE_NEEDS.get(example, ()):
        if plugin not in installed:
            say(f"It needs the plugin {plugin}: {install_command(plugin)}.", "yellow")


def _find_example(name: str) -> Path:
    # A wheel carries the examples inside the package; a clone has them beside it.
    package = Path(oloproof_core.__file__).parent
    home = (
        package / "_examples" if (package / "_examples").is_dir() else package.parent / "examples"
    )
    known = sorted(config.parent.name for config in home.glob("*/oloproof.yaml"))
    if name not in known:
        raise ConfigError(f'no example "{name}". {suggest(name, known)}')
    return home / name


def _copy(source: Path, folder: Path, names: list[Path]) -> None:
    try:
        taken = [str(name) for name in names if (folder / name).exists()]
        if taken:
            raise ConfigError(f"{folder} already has {listing(taken)}. Choose another folder.")
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes((source / name).read_bytes())
    except OSError as error:
        raise ConfigError(f"cannot write {folder}: {error.strerror}. Choose another.") from None
