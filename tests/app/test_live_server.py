"""The live count's addresses. `test_pages.py` has the same with a browser and its camera."""

from contextlib import closing

from app_servers import Client, running_app
from made_sweeps import STOPS, sweep

from leukodiff.images.colour import to_jpeg
from leukodiff.store import Author, Editor, append_decisions, find_specimens, read_specimen


def send(client, key, sitting, jpeg, ms=0):
    address = f"/app/api/specimens/{key}/live/{sitting}/frames?ms={ms}&revision=-1"
    return client.http.post(address, content=jpeg, headers={"Content-Type": "image/jpeg"})


def film(client, key, stops):
    sitting = client.post(f"/specimens/{key}/live")["sitting"]
    views = [send(client, key, sitting, to_jpeg(frame, 92), 70 * at).json() for at, frame in enumerate(sweep(stops))]
    return sitting, views[-1]


def test_a_live_count_goes_on_after_a_restart_and_stops_for_another_window_or_a_signature(root):
    with running_app(root) as app, closing(Client(app.link)) as client:
        key = client.post("/new/empty", details={"specimen_id": "S1"}, choices={"cells": 100})["specimen"]
        _, view = film(client, key, STOPS[:1])
        assert (view["state"], view["specimen"]["summary"]["leukocytes"]) == ("counted", 2)
    jpeg = to_jpeg(sweep(STOPS[:1])[0], 92)
    with running_app(root) as app, closing(Client(app.link)) as client:
        first, view = film(client, key, STOPS[:2])
        assert view["specimen"]["summary"]["leukocytes"] == 4
        second = client.post(f"/specimens/{key}/live")
        assert second["target"] == 100
        assert send(client, key, first, jpeg).status_code == 409
        assert "damaged" in send(client, key, second["sitting"], jpeg[:500]).text
        (folder,) = find_specimens(root)
        append_decisions(folder, {cell.id: (cell.label, None) for cell in read_specimen(folder).cells}, "A")
        Editor(folder).sign(Author("A"))
        assert "has been signed" in send(client, key, second["sitting"], jpeg).text
