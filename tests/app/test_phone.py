"""A phone's ticket opens one specimen's upload, and nothing else."""

import base64
import socket
from contextlib import closing
from urllib.parse import urlsplit

import cv2
import httpx
import numpy as np
import pytest
from app_servers import Client, field, running_app

from leukodiff.app import phone
from leukodiff.errors import InputError

DETAILS = {"specimen_id": "S1", "patient_name": "Ann Lee"}


@pytest.fixture
def invited(client):
    """Give a specimen's key, and a phone that has read its QR code."""
    key = client.post("/new/empty", details=DETAILS)["specimen"]
    (code,) = client.post(f"/specimens/{key}/phone", reviewer="A")["codes"]
    png = np.frombuffer(base64.b64decode(code["picture"].partition(",")[2]), np.uint8)
    link = cv2.QRCodeDetectorAruco().detectAndDecode(cv2.imdecode(png, cv2.IMREAD_GRAYSCALE))[0]
    assert link == code["link"]
    with closing(Client(link, urlsplit(link).path + "api")) as handset:
        yield key, handset


def test_a_phone_sends_pictures_to_its_specimen(client, invited):
    key, handset = invited
    assert handset.get("/about").keys() == {"specimen_id", "disclaimer"}
    job = handset.finished(handset.post("/count", upload=handset.upload(("image.jpg", field(0)))))
    assert job["result"]["leukocytes"] == client.specimen(key)["summary"]["leukocytes"] == 3
    client.post(f"/specimens/{key}/phone/cancel")
    assert handset.try_post("/uploads", files=1, bytes=1).status_code == 401


def test_a_phone_reaches_nothing_else_and_its_code_runs_out(invited, monkeypatch):
    key, handset = invited
    home = handset.api.removesuffix("/api")
    for path in ("/", "/api/worklist", f"/api/specimens/{key}", "/app/api/settings", "/phone/wrong/api/about"):
        assert handset.http.get(path).status_code == 401
    for path in ("/api/worklist", f"/api/specimens/{key}", "/app/api/settings", "/api/settings"):
        assert handset.http.get(home + path).status_code == 404
    assert "set-cookie" not in handset.http.get(home + "/?token=wrong").headers
    assert handset.http.get(home + "/", headers={"Origin": "http://example.invalid"}).status_code == 403
    later = phone.time.time() + phone.VALID_S + 1
    monkeypatch.setattr(phone.time, "time", lambda: later)
    assert handset.try_post("/uploads", files=1, bytes=1).text == phone.RUN_OUT


def test_without_host_there_is_no_code_and_every_page_needs_the_token(root):
    with running_app(root) as app, closing(Client(app.link)) as client:
        assert "--host" in client.try_post("/specimens/any/phone", reviewer="A").text
        for path in ("new", "live", "laboratory", "app/api/about", "app/page/js/new.js", "app/api/signed/pdf"):
            assert httpx.get(app.link.partition("?")[0] + path, trust_env=False, verify=False).status_code == 401


def test_a_code_names_the_computer_by_its_address_on_the_network(monkeypatch):
    monkeypatch.setattr(socket, "gethostbyname_ex", lambda name: (name, [], ["127.0.1.1", "192.0.2.7"]))
    assert phone.reachable_addresses("0.0.0.0") == ["192.0.2.7"]
    monkeypatch.setattr(socket, "gethostbyname_ex", lambda name: (name, [], ["127.0.1.1"]))
    with pytest.raises(InputError, match="--host"):
        phone.reachable_addresses("0.0.0.0")
