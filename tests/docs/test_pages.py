"""The docs' examples run. CONTRIBUTING.md says how a block is read."""

import os
import re
import subprocess
import sys
import textwrap
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    page for glob in ("*.md", "docs/*.md", "*/*/README.md") for page in ROOT.glob(glob)
    if not page.relative_to(ROOT).parts[0].startswith(".")
)  # fmt: skip
BLOCK = re.compile(r'^( *)```(\w*)(?: title="([^"]+)")?\n(.*?)^\1```$', re.MULTILINE | re.DOTALL)
NEEDS = re.compile(r"<!-- needs: (.*?) -->")
DECIDES = re.compile(r"oloproof (run|judge|gate|compare) [^;|&]*")
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
README = (ROOT / "README.md").read_text(encoding="utf-8")
JOB_ROW = re.compile(r"^\| \[.*?\]\((docs/.*?)\) \| .* \| (.*) \|$", re.MULTILINE)
JOBS = {page: re.findall(r"`(.*?)`", plugins) for page, plugins in JOB_ROW.findall(README)}
"""The page of each job that the README names, with the plugins that it says the job needs."""


def blocks(page):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(language, title, textwrap.dedent(text)) for _, language, title, text in found]


def runnable(page):
    return any(language in ("python", "console") for language, _, _ in blocks(page))


def name(page):
    return str(page.relative_to(ROOT))


def run(*command):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, env=os.environ | {"PATH": PATH}, encoding="utf-8", **streams)


def exit_code(command, shown):
    """The code that the page gives for a command, or else 0."""
    said = re.findall(r"# exits (\d+)", command)
    if not said and DECIDES.fullmatch(f"{command} "):
        said = re.findall(r"\(exit (\d+)\)", shown)
    return int(said[-1]) if said else 0


def provide(needs, request, tmp_path):
    """Skip a page that needs what is absent. Outside data is put at ../shared."""
    for need in needs:
        if need == "../shared":
            (tmp_path / "shared").symlink_to(request.getfixturevalue("shared"))
        elif find_spec(need) is None:
            pytest.skip(f"needs the package {need}")


def check_session(text, tmp_path):
    for command, shown in re.findall(
        r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE
    ):
        where = tmp_path / ".where"
        done = run("bash", "-c", f"trap 'pwd > {where}' EXIT\n{command}")
        os.chdir(where.read_text().strip())
        told = f"$ {command}\n{done.stdout}"
        assert done.returncode == exit_code(command, shown), told
        assert "Traceback" not in done.stdout, told
        rest = " ".join(done.stdout.split())
        pieces = (" ".join(piece.split()) for piece in re.split(r"\.{3,}|\n", shown))
        for piece in filter(None, pieces):
            _, found, rest = rest.partition(piece)
            assert found, f"{piece!r} is not in the output of\n{told}"


@pytest.mark.parametrize("page", list(filter(runnable, PAGES)), ids=name)
def test_a_pages_examples_run_as_shown(page, request, tmp_path, monkeypatch):
    if name(page) in JOBS:
        monkeypatch.setenv("OLOPROOF_PLUGINS", ",".join(["builtin", *JOBS[name(page)]]))
    for needs in NEEDS.findall(page.read_text(encoding="utf-8")):
        provide(needs.replace(",", " ").split(), request, tmp_path)
    Path("page").mkdir()
    os.chdir("page")
    for language, title, text in blocks(page):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(text, encoding="utf-8")
        elif language == "python":
            Path("example_script.py").write_text(text, encoding="utf-8")
            done = run(sys.executable, "example_script.py")
            assert done.returncode == 0, text + done.stdout
        elif language == "console":
            check_session(text, tmp_path)


def test_each_jobs_page_installs_the_plugins_that_the_readme_names():
    assert JOBS
    for page, plugins in JOBS.items():
        installed = re.findall(r" \./plugins/([\w-]+)", (ROOT / page).read_text(encoding="utf-8"))
        assert sorted(installed) == sorted(plugins), page


@pytest.mark.parametrize("session", ["$ (exit 5)\n", "$ true  # exits 3\n"])
def test_a_command_must_exit_as_its_page_says(session, tmp_path):
    with pytest.raises(AssertionError):
        check_session(session, tmp_path)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_between_pages_leads_somewhere():
    broken = []
    for page in PAGES:
        prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{name(page)}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page.name for page in ROOT.glob("docs/*.md") if name(page) not in README] == []
