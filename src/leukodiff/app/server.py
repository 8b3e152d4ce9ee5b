"""Put the app together on the review server."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from leukodiff.app import phone
from leukodiff.app.attempts import Attempts
from leukodiff.app.comparing import Comparing
from leukodiff.app.counting import Counting
from leukodiff.app.desktop import make_shortcut
from leukodiff.app.exporting import export_route
from leukodiff.app.jobs import Jobs
from leukodiff.app.live import Live
from leukodiff.app.patient import PatientDesk
from leukodiff.app.routing import Nothing, get, post
from leukodiff.app.settings_form import settings_routes
from leukodiff.app.specimens import Specimens
from leukodiff.app.teaching import Teaching
from leukodiff.app.uploads import MOST_BYTES, Uploads
from leukodiff.errors import InputError
from leukodiff.files import unwritten
from leukodiff.images.inputs import printable
from leukodiff.review import server as review
from leukodiff.review.vocabulary import palette_css

PAGE = Path(__file__).with_name("page")
LOOPBACK = "127.0.0.1"
USUAL_PORT = 8741  # a browser remembers the chosen camera, and leave to use it, for one port


class App:
    """It listens from the moment that it is made, so `link` works before `run`."""

    def __init__(self, root: Path, host: str | None = None, port: int | None = None) -> None:
        try:
            root.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise unwritten(root, error) from error
        self.desk = desk = PatientDesk(root)
        self._jobs, self._uploads, self._live = Jobs(), Uploads(desk.root), Live(desk)
        application = review.build_app(desk, self._routes(host, port), modules=["/app/page/js/additions.js"])

        def listen(port: int) -> review.Server:
            return review.Server(application, host or LOOPBACK, port, guests=(phone.PREFIX,))

        try:
            self._server = listen(USUAL_PORT if port is None else port)
        except InputError:
            if port is not None:
                raise
            self._server = listen(0)
        self.link, self.is_private = self._server.link, self._server.is_private
        # A browser lends its camera to a page on this computer, but not to one under the computer's name.
        is_everywhere = host in review.EVERY_ADDRESS
        own = "[::1]" if ":" in (host or "") else LOOPBACK
        self.own_link = f"http://{own}:{self.link.rpartition(':')[2]}" if is_everywhere else self.link

    def run(self) -> None:
        """Serve until Ctrl-C or `stop`."""
        threading.Thread(target=self.desk.listing.specimens, daemon=True).start()  # while the browser opens
        try:
            with suppress(KeyboardInterrupt):
                self._server.run()
        finally:
            for part in (self._jobs, self._uploads, self._live):
                part.close()

    def stop(self) -> None:
        self._server.stop()

    def _routes(self, host: str | None, port: int | None) -> list[BaseRoute]:
        desk, jobs, uploads = self.desk, self._jobs, self._uploads
        attempts = Attempts(desk.root, jobs)
        desk.listing.in_hand = attempts.rows
        counting = Counting(desk, uploads, jobs, attempts)
        phones = phone.Phones(desk, counting, host)
        about = {"folder": printable(str(desk.root)), "most_bytes": MOST_BYTES, "takes_phones": host is not None}
        options = start_options(desk.root, host, port)
        sending = [*uploads.routes(), *jobs.routes()]
        parts = (attempts, counting, phones, desk, self._live, Specimens(desk, attempts))
        api = [
            get("/about", lambda _: about),
            post("/shortcut", Nothing, lambda *_: {"path": printable(str(make_shortcut(options)))}),
            export_route(desk),
            *sending,
            *settings_routes(),
            *(
                route
                for part in (*parts, Teaching(desk, jobs), Comparing(desk, uploads, jobs))
                for route in part.routes()
            ),
        ]
        own_files = Mount("/app/page", StaticFiles(directory=PAGE))
        for_phones: list[BaseRoute] = [
            _page("/", "phone.html"),
            Route("/palette.css", lambda _: Response(palette_css(), media_type="text/css")),
            Mount("/page", StaticFiles(directory=review.PAGE)),
            own_files,
        ]
        pages = [_page(f"/{name}", f"{name}.html") for name in ("new", "live", "laboratory")]
        return [*pages, own_files, Mount("/app/api", routes=api), phones.door(for_phones, sending)]


def start_options(root: Path, host: str | None, port: int | None) -> Sequence[str]:
    """Return the arguments of `leukodiff app` that start it like this."""
    return [str(root.resolve()), *(["--host", host] if host else []), *(["--port", str(port)] if port else [])]


def _page(path: str, file: str) -> Route:
    return Route(path, lambda _: FileResponse(PAGE / file))
