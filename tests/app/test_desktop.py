"""The command, its usual folder, and the shortcut."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import closing

import psutil
import pytest
from app_servers import Client

from leukodiff.app import desktop
from leukodiff.app.server import start_options

AWKWARD = "Müller's 100% $lab & co"


def command_of(shortcut):
    """What a double click runs."""
    if shortcut.suffix != ".desktop":
        return [shortcut]
    line = re.search("^Exec=(.*)", shortcut.read_text(encoding="utf-8"), re.MULTILINE)[1]
    return [word.replace("\\$", "$") for word in shlex.split(line.replace("\\\\", "\\").replace("%%", "%"))]


def test_the_shortcut_starts_the_app_on_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(desktop.platformdirs, "user_desktop_path", lambda: tmp_path / "Desktop")
    folder = tmp_path.resolve() / AWKWARD
    shortcut = desktop.make_shortcut([*start_options(folder, None, None), "--port", "0", "--no-browser"])
    with subprocess.Popen(command_of(shortcut), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = process.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]+", link)
            with closing(Client(link)) as client:
                assert (client.get("/about")["folder"], client.rows()) == (str(folder), [])
        finally:
            for started in [*psutil.Process(process.pid).children(recursive=True), process]:
                started.kill()


@pytest.mark.skipif(os.name != "posix", reason="it is a shell script")
def test_the_shortcut_for_macos_keeps_its_arguments():
    _, text = desktop.shortcut_for("darwin", ["echo", AWKWARD])
    assert subprocess.run(["sh", "-c", text], capture_output=True, encoding="utf-8").stdout == f"{AWKWARD}\n"


def test_the_shortcut_for_windows_keeps_its_arguments():
    name, text = desktop.shortcut_for("win32", ["C:\\My Python\\python.exe", "D:\\", "100% & co"])
    assert name == "leukodiff.cmd"
    assert text.endswith('"C:\\My Python\\python.exe" "D:\\\\" "100%% & co" || pause\r\n')


@pytest.mark.skipif(sys.platform != "linux", reason="only there does HOME move the desktop")
def test_the_command_puts_a_shortcut_to_the_documents_folder_on_the_desktop(tmp_path):
    own = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")} | {"HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-m", "leukodiff", "app", "--shortcut"], env=own, check=True, capture_output=True)
    assert command_of(tmp_path / "Desktop" / "leukodiff.desktop")[-1] == str(tmp_path / "Documents" / "leukodiff")
