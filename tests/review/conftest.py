import functools
import shutil
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit

import browsers
import made_specimens
import pytest
from playwright.sync_api import expect, sync_playwright
from review_servers import running, write_film

from leukodiff.review.desk import Desk
from leukodiff.review.server import build_app
from leukodiff.store import read_log, read_specimen, write_specimen


def _program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip(f"the review page is tested in {names[0]}, which is not installed")
    return path


@pytest.fixture(scope="module")
def browser():
    path = _program("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=1000 * browsers.PATIENCE_S)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    with browsers.firefox(_program("firefox-esr", "firefox"), tmp_path_factory.mktemp("firefox")) as ask:
        yield ask


@pytest.fixture
def open_page(browser):
    """Open links in Chromium, each in a profile of its own. A script error or a request to another host fails."""
    pages, faults = [], []

    def check_host(request):
        if urlsplit(request.url.removeprefix("blob:")).hostname not in ("127.0.0.1", None):
            faults.append(request.url)

    def open_link(link, reviewer=None, ready=".heading, .opens", **options):
        page = browser.new_page(**{"viewport": {"width": 1366, "height": 768}, **options})
        pages.append(page)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", check_host)
        if reviewer:
            page.context.add_cookies([{"name": "leukodiff_reviewer", "value": quote(reviewer), "url": link}])
        page.goto(link)
        page.wait_for_selector(ready)
        page.wait_for_function("() => [...document.images].every((image) => image.complete)")
        return page

    yield open_link
    for page in pages:
        page.context.close()
    assert faults == []


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """One server for many tests, each with a specimen of its own. It leaves the derived files alone, to be quick."""
    desk = Desk(tmp_path_factory.mktemp("served"))
    desk.rewriter.request = lambda *_: None
    with running(build_app(desk)) as link:
        yield desk, link


@dataclass
class Bench:
    """One specimen, and the windows that are open on it."""

    folder: Path
    link: str
    new_window: object

    def write(self, *arguments, **options):
        write_specimen(self.folder, made_specimens.specimen(*arguments, **options))

    def write_film(self, extra=()):
        write_film(self.folder, extra)

    def open(self, reviewer="A", size=(1366, 650), touch=False):
        window = self.new_window(size, touch)
        if reviewer:
            window.goto(self.link.replace("/?", "/page/icon.svg?"))
            window.js(f"document.cookie = 'leukodiff_reviewer={quote(reviewer)}; Path=/'")
        window.goto(self.link)
        window.sees(".heading")
        window.until("$$('#inspector img, .tile img').every((image) => image.complete)")
        return window

    def read(self):
        return read_specimen(self.folder)

    def decided(self):
        return {cell.id: cell.cell_class for cell in self.read().cells if cell.reviewer}

    def log(self):
        return read_log(self.folder)


@pytest.fixture(params=["chromium", "firefox"])
def bench(request, served, tmp_path):
    """The test runs in each browser, and fails on any script error."""
    desk, link = served
    if request.param == "chromium":
        make = functools.partial(browsers.ChromiumWindow, request.getfixturevalue("browser"))
    else:
        make = functools.partial(browsers.FirefoxWindow, request.getfixturevalue("firefox"))
    windows = []

    def new_window(size, touch):
        windows.append(make(size, touch))
        return windows[-1]

    folder = desk.root / tmp_path.name
    yield Bench(folder, f"{link}&specimen={desk.key_of(folder)}", new_window)
    faults = [fault for window in windows for fault in window.js("window.faults ?? []")]
    for window in windows:
        window.close()
    assert faults == []
