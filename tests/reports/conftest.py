import pytest
from typer.testing import CliRunner

from leukodiff.cli import build_app


@pytest.fixture(scope="session")
def run():
    """Run a command in this process. Its errors are raised."""
    return lambda *arguments: CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
