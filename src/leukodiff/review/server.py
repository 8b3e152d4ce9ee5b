"""Put the review server together and run it."""

import ipaddress
import mimetypes
import secrets
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from xstatic.pkg import leaflet

from leukodiff.errors import InputError, LeukodiffError
from leukodiff.review.api import Api
from leukodiff.review.desk import Desk
from leukodiff.review.errors import NotFoundError
from leukodiff.review.guard import Guard
from leukodiff.review.pictures import Pictures
from leukodiff.review.vocabulary import palette_css, vocabulary
from leukodiff.review.worklist import Worklist
from leukodiff.store import ConflictError

PAGE = Path(__file__).with_name("page")
LARGEST_REQUEST_BYTES = 8 * 2**20  # one decision on 250,000 cells fits
# Python would take these from the Windows registry, where a wrong entry makes the browser refuse the page's scripts.
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
EVERY_ADDRESS = ("0.0.0.0", "::")
STATUSES = {NotFoundError: 404, ConflictError: 409, InputError: 400, LeukodiffError: 503}


class Server:
    """Serves `app` behind the guard. It listens from the moment that it is made, so `link` works before `run`."""

    def __init__(self, app: Starlette, host: str = "127.0.0.1", port: int = 0, guests: tuple[str, ...] = ()) -> None:
        try:
            self._socket = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port.") from error
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms
        address, port, *_ = self._socket.getsockname()
        self.is_private = ipaddress.ip_address(address).is_loopback
        token = secrets.token_urlsafe(24)
        name = socket.gethostname() if host in EVERY_ADDRESS else f"[{host}]" if ":" in host else host
        self.link = f"http://{name}:{port}/?token={token}"
        # No access log: it would hold the token.
        guarded = Guard(app, token, host, port, guests)
        config = uvicorn.Config(guarded, log_level="warning", access_log=False, ws="none")
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Serve until Ctrl-C or `stop`."""
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


def review_app(root: Path, images: Sequence[Path] = ()) -> Starlette:
    """Return the application for specimens that are counted already. If there is only one, the link opens it."""
    desk = Desk(root, images)
    specimens, uncounted = desk.listing.specimens(), desk.listing.uncounted()
    if not specimens and not uncounted:
        raise InputError(f"{root} holds no specimen. Name a folder that `leukodiff count` or `batch` wrote.")
    is_alone = len(specimens) == 1 and not uncounted
    return build_app(desk, only_key=desk.key_of(specimens[0].folder) if is_alone else None)


def build_app(
    desk: Desk, routes: Sequence[BaseRoute] = (), modules: Sequence[str] = (), only_key: str | None = None
) -> Starlette:
    """Return the application without its guard, grown by whatever is given.

    `routes` are tried first, and set their own limits on a request's size. `modules` are the addresses of scripts,
    whose default export is called with the parts of each specimen's page (see `page/js/main.js`).
    """
    for suffix, media_type in MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        desk.rewriter.start()
        yield
        await run_in_threadpool(desk.rewriter.close)
        desk.originals.close()

    def page(request: Request) -> Response:
        query = request.query_params
        is_specimen = "specimen" in query or (only_key and "worklist" not in query)
        return FileResponse(PAGE / ("specimen.html" if is_specimen else "worklist.html"))

    words = {**vocabulary(), "modules": modules, "only_specimen": only_key}
    api = [Route("/vocabulary", lambda _: JSONResponse(words))]
    api += [*Worklist(desk).routes(), *Api(desk).routes(), *Pictures(desk).routes()]
    own = [
        Route("/", page),
        Route("/palette.css", lambda _: Response(palette_css(), media_type="text/css")),
        Mount("/api", routes=api, max_body_size=LARGEST_REQUEST_BYTES),
        Mount("/page", StaticFiles(directory=PAGE)),
        Mount("/leaflet", StaticFiles(directory=leaflet.BASE_DIR)),
    ]
    return Starlette(routes=[*routes, *own], exception_handlers={LeukodiffError: _explain}, lifespan=lifespan)


def _explain(_: Request, error: Exception) -> Response:
    status = next(status for kind, status in STATUSES.items() if isinstance(error, kind))
    return PlainTextResponse(str(error).encode(errors="replace"), status)
