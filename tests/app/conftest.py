from contextlib import closing

import pytest
from app_servers import Client, running_app


@pytest.fixture(autouse=True)
def own_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture
def root(tmp_path):
    return tmp_path.resolve() / "specimens"


@pytest.fixture
def app(root):
    with running_app(root, host="127.0.0.1") as app:
        yield app


@pytest.fixture
def client(app):
    with closing(Client(app.link)) as client:
        yield client
