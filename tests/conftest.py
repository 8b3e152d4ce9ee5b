"""What every test may rely on."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared() -> Path:
    """The folder of real pictures beside the checkout. Without it, tests that ask for it are skipped, or fail in CI."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("the real pictures are not beside this checkout")
    return folder


@pytest.fixture(scope="session", autouse=True)
def no_standing_settings(tmp_path_factory):
    """Keep the developer's own laboratory settings out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("LEUKODIFF_SETTINGS", raising=False)
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        yield
