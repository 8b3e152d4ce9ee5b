"""Review servers on the loopback address, for tests."""

import functools
import io
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import replace
from urllib.parse import urljoin

import httpx
import made_specimens
from PIL import Image

from leukodiff.cells import Box, Outline
from leukodiff.demo import draw_smear
from leukodiff.images.inputs import checksum_of, open_image
from leukodiff.review.server import Server, review_app
from leukodiff.store import write_specimen

LEUKODIFF = [sys.executable, "-m", "leukodiff"]


def serving(root, images=()):
    return running(review_app(root, images))


@contextmanager
def running(app):
    """Run a server in a thread, and give its link."""
    server = Server(app)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        yield server.link
    finally:
        server.stop()
        thread.join()


@contextmanager
def review_command(root, *options):
    """Run `leukodiff review`, and give its process and link."""
    command = [*LEUKODIFF, "review", root, "--no-browser", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def write_film(folder, extra=()):
    """Write a made-up count whose picture exists: red cells alone, at 0.25 µm a pixel. Cell 1 is at (425, 425)."""
    folder.mkdir(exist_ok=True)
    (folder / "film.png").write_bytes(_red_cells())
    made = made_specimens.specimen({"neutrophil": 1}, extra)
    checksum = checksum_of(open_image(folder / "film.png"))
    source = replace(
        made.sources[0], path=folder / "film.png", width=1000, height=900, checksum=checksum, overview=None
    )
    cells = [
        replace(cell, box=Box(x, 400, 50, 50), outline=Outline(made_specimens.square(x, 400, 50), ()))
        for x, cell in zip((400, 650), made.cells, strict=False)
    ]
    write_specimen(folder, replace(made, sources=(source,), cells=tuple(cells)))


@functools.cache
def _red_cells():
    file = io.BytesIO()
    Image.fromarray(draw_smear(1, (1000, 900), 0.25, []).pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()


def shown_count(page, cell_class):
    """Return where a browser's page shows the number of cells of a class."""
    return page.locator(f"#differential [data-class={cell_class}] .count")


class Tab(httpx.Client):
    """What one open page does, without a browser."""

    def __init__(self, link):
        super().__init__(base_url=urljoin(link, "/"), trust_env=False, timeout=60, verify=False)
        self.get(link).raise_for_status()
        self.address = "/api/specimens/" + self.get("/api/specimens").json()[0]["key"]
        self.specimen = self.get(self.address).json()
        self.revision = self.specimen["revision"]

    def __enter__(self):
        return self  # httpx refuses to enter a client that has been used

    def act(self, do, **fields):
        known = {"reviewer": "A", "run": self.specimen["run"], "seen": self.revision, "since": self.revision}
        response = self.post(self.address + "/actions", json={"do": do, **known, **fields})
        if response.is_success:
            self.revision = response.json()["revision"]
        return response
