"""The wheel holds everything, and works away from the checkout."""

import ast
import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
EXTRAS = "anndata distributed matplotlib onnx pandas pillow_heif pyarrow scipy skimage sklearn timm torch"
WITHOUT_EXTRAS = """
import sys
from importlib.metadata import distribution

sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()))
(script,) = distribution("leukodiff").entry_points
main = script.load()
print(sys.modules["leukodiff"].__file__)
main()
"""


def imported_in(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_every_library_that_is_imported_is_a_dependency_or_an_extra():
    def plain(name):
        return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-")

    declared = set(map(plain, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]))
    homes = packages_distributions()
    imported = {name for path in (ROOT / "src").rglob("*.py") for name in imported_in(path)}
    libraries = imported - sys.stdlib_module_names - {"leukodiff", *EXTRAS.split()}
    assert [name for name in libraries if declared.isdisjoint(map(plain, homes[name]))] == []


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no clone")
def test_git_for_windows_leaves_the_models_checksum_as_it_is(tmp_path):
    manifest = "src/leukodiff/models/ramesh/manifest.json"
    command = ["git", "-c", "core.autocrlf=true", "checkout-index", f"--prefix={tmp_path.as_posix()}/", manifest]
    subprocess.run(command, cwd=ROOT, check=True)
    assert b"\r" not in (tmp_path / manifest).read_bytes()


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    installed = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(installed)
        packed = set(wheel.namelist())
    source = [path for path in (ROOT / "src" / "leukodiff").rglob("[!.]*") if path.is_file() and path.suffix != ".pyc"]
    assert {path.relative_to(ROOT / "src").as_posix() for path in source} <= packed

    environment = {**os.environ, "PYTHONPATH": str(installed)}
    command = [sys.executable, "-c", WITHOUT_EXTRAS, EXTRAS, "demo"]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
    assert run.stdout.startswith(str(installed))
    assert json.loads((tmp_path / "leukodiff-demo" / "result.json").read_bytes())["leukocytes"] > 50
