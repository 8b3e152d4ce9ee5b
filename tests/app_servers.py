"""The app on the loopback address, and what its pages do, without a browser."""

import functools
import threading
import time
from contextlib import contextmanager
from urllib.parse import urljoin

import httpx

from leukodiff.app.server import App
from leukodiff.classes import Label
from leukodiff.demo import draw_smear
from leukodiff.images.colour import to_jpeg

PATIENCE_S = 90


@functools.cache
def field(seed):
    """A drawn field as a JPEG, with two neutrophils and a lymphocyte."""
    return to_jpeg(draw_smear(seed, (640, 480), 0.25, [Label.NEUTROPHIL] * 2 + [Label.LYMPHOCYTE]).pixels, 95)


@contextmanager
def running_app(root, host=None, port=0):
    """It leaves the derived files alone, to be quick."""
    app = App(root, host, port)
    app.desk.rewriter.request = lambda *_: None
    thread = threading.Thread(target=app.run)
    thread.start()
    try:
        yield app
    finally:
        app.stop()
        thread.join()


class Client:
    def __init__(self, link, api="/app/api"):
        self.http = httpx.Client(base_url=urljoin(link, "/"), trust_env=False, timeout=PATIENCE_S, verify=False)
        self.api = api
        self.http.get(link).raise_for_status()

    def close(self):
        self.http.close()

    def get(self, path, **query):
        return self.http.get(self.api + path, params=query).raise_for_status().json()

    def try_post(self, path, **body):
        return self.http.post(self.api + path, json=body)

    def post(self, path, **body):
        response = self.try_post(path, **body)
        assert response.is_success, response.text
        return response.json()

    def put(self, upload, name, content):
        return self.http.put(f"{self.api}/uploads/{upload}", params={"name": name}, content=content)

    def upload(self, *files):
        upload = self.post("/uploads", files=len(files), bytes=sum(len(content) for _, content in files))["id"]
        for name, content in files:
            self.put(upload, name, content).raise_for_status()
        return upload

    def finished(self, job):
        ends_at = time.monotonic() + PATIENCE_S
        while job["state"] == "running" and time.monotonic() < ends_at:
            time.sleep(0.1)
            job = self.get(f"/jobs/{job['id']}")
        return job

    def count(self, *files, **details):
        return self.finished(self.post("/new/count", upload=self.upload(*files), details=details))

    def rows(self, **search):
        return self.http.get("/api/worklist", params=search).raise_for_status().json()["rows"]

    def specimen(self, key):
        return self.http.get(f"/api/specimens/{key}").raise_for_status().json()

    def act(self, key, seen, do, **fields):
        """`seen` is the specimen as the page last had it."""
        known = {"reviewer": "A", "run": seen["run"], "seen": seen["revision"], "since": seen["revision"]}
        return self.http.post(f"/api/specimens/{key}/actions", json={"do": do, **known, **fields})
