"""The manual's examples run, and its links lead somewhere.

Each page starts in a new folder that holds `leukodiff-demo/`, as `leukodiff demo` writes it. Then, in order:

- an `sh` block runs in bash, but for the lines that install leukodiff, which .ci/run runs;
- a `python` block runs, and sees the names of the page's earlier ones;
- a block with a file name after its language, such as "csv manual.csv", is saved under that name;
- a `console` block is for what needs the reader's own data or never ends. Its commands and options must exist.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from leukodiff.cli import build_app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
INSTALLS = re.compile(r"uvx? |.*pip install")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(language, name, code) for language, name, code in blocks if name or language in ("sh", "python")]


def run_shell(script, folder):
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    run = subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, f"{script}\n{run.stderr}"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    run_shell("leukodiff demo", folder)
    return folder


@pytest.mark.skipif(os.name != "posix", reason="the examples are written for bash")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, demo, tmp_path, monkeypatch):
    shutil.copytree(demo, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for language, name, code in examples(page):
        if name:
            Path(name).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            run_shell("\n".join(line for line in code.splitlines() if not INSTALLS.match(line)), tmp_path)


@each_page
def test_the_commands_and_options_exist(page):
    commands = typer.main.get_command(build_app()).commands
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    for command, rest in re.findall(r"(?:^|`|\$ )leukodiff ([a-z]+)\b([^`\n&;#]*)(?=[`\n&;#])", _code_of(text), re.M):
        assert command in commands
        known = {name for option in commands[command].params for name in (*option.opts, *option.secondary_opts)}
        assert set(re.findall(r"(?<= )--[a-z-]+", rest)) <= known | {"--help"}, f"leukodiff {command}{rest}"


def _code_of(text):
    blocks = [code for language, _, code in BLOCK.findall(text) if language in ("sh", "console")]
    return "\n".join([*blocks, *re.findall(r"`[^`\n]+`", BLOCK.sub("", text)), ""])


@each_page
def test_the_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", BLOCK.sub("", page.read_text(encoding="utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []
