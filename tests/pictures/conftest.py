import sys

import pytest
from PIL import Image

from leukodiff.classes import Label
from leukodiff.cli import main
from leukodiff.demo import draw_smear


@pytest.fixture(scope="session")
def smear():
    """A field of 128 x 96 µm with two neutrophils and a lymphocyte."""
    labels = [Label.NEUTROPHIL, Label.LYMPHOCYTE, Label.NEUTROPHIL]
    return draw_smear(3, (640, 480), 0.2, labels, centres=[(190, 160), (430, 200), (300, 340)])


@pytest.fixture
def field(smear, tmp_path):
    """That field as the one file in a folder."""
    path = tmp_path / "fields" / "field.png"
    path.parent.mkdir()
    Image.fromarray(smear.pixels).save(path, compress_level=1)
    return path


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command line in this process; return its exit status, standard output and standard error."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["leukodiff", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return run
