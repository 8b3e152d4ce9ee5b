"""A model is a folder of data files and a manifest with their checksums. Loading one runs no code from it."""

import hashlib
import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leukodiff.errors import ModelError
from leukodiff.files import move

FORMAT = 2
MANIFEST = "manifest.json"
SHIPPED = Path(__file__).parent / "models"


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    manifest: dict[str, Any]
    checksum: str  # of the manifest, and so of every file

    def read(self, name: str) -> bytes:
        """Return one of the model's files, checked against the manifest."""
        try:
            content = (self.path / name).read_bytes()
        except OSError as error:
            raise ModelError(f"{self.path / name}: {error.strerror}. Copy the whole model folder again.") from error
        if _checksum(content) != self.manifest["files"].get(name):
            raise ModelError(f"{self.path / name} does not match its checksum. Copy the model folder again.")
        return content


def open_model(method: str, path: Path | None = None) -> ModelFolder:
    """Open the model in `path`, or the one shipped for `method`."""
    path = path or SHIPPED / method
    try:
        content = (path / MANIFEST).read_bytes()
        manifest = json.loads(content)
        newer, made_for = manifest["format"] > FORMAT, manifest["method"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(
            f"{path} has no readable {MANIFEST}. Name a folder that `leukodiff train` or `adapt` wrote."
        ) from error
    if newer:
        raise ModelError(f"{path} was made by a newer leukodiff. Upgrade leukodiff to use it.")
    if made_for != method:
        raise ModelError(f"{path} is a model for --method {made_for}, not {method}.")
    return ModelFolder(path, manifest, _checksum(content))


def check_free(path: Path) -> None:
    """Refuse a folder that holds anything: signed results name their model, so none is ever replaced."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise ModelError(f"{path} already exists. Name a new folder for the model.")


def write_model(path: Path, method: str, manifest: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
    """Write a new model folder, whole or not at all."""
    check_free(path)
    checksums = {name: _checksum(content) for name, content in files.items()}
    text = json.dumps({**manifest, "format": FORMAT, "method": method, "files": checksums}, indent=1) + "\n"
    try:
        _write_folder(path, {**files, MANIFEST: text.encode()})
    except OSError as error:
        raise ModelError(f"{path} could not be written: {error.strerror}. Check the name and the disk.") from error


def _write_folder(path: Path, files: Mapping[str, bytes]) -> None:
    # Not a temporary folder, whose access is for its owner alone: on Windows the model would keep that.
    draft = path.parent / f".{os.urandom(8).hex()}.part"
    draft.mkdir(parents=True)
    try:
        for name, content in files.items():
            (draft / name).write_bytes(content)
        if path.exists():
            path.rmdir()
        move(draft, path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _checksum(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()
