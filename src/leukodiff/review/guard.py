"""Every request passes here first. These are patients' data."""

import ipaddress
import secrets
import socket
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEADERS = {
    # Nothing from elsewhere and no inline code, so even a slip in escaping could neither run nor send anything.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """Admits a request only with the token or its cookie, under our own host name, and from our own page.

    Addresses that begin with one of `guests` need no token, because their routes check a ticket of their own.
    """

    def __init__(self, app: ASGIApp, token: str, host: str, port: int, guests: tuple[str, ...] = ()) -> None:
        self._app = app
        self._guests = guests
        self._token = token
        self._cookie = f"leukodiff_{port}"  # browsers share a host's cookies among its ports
        self._names = {"localhost", host.lower(), socket.gethostname().lower()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        refusal = self._refusal(request)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
                if refusal is None and self._is_token(request.query_params.get("token", "")):
                    headers.append("Set-Cookie", f"{self._cookie}={self._token}; Path=/; HttpOnly; SameSite=Strict")
            await send(message)

        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> PlainTextResponse | None:
        host = request.headers.get("host", "")
        if not self._is_ours(host):
            return PlainTextResponse("This server does not answer to that name. Use the link that it printed.", 403)
        offered = (request.query_params.get("token", ""), request.cookies.get(self._cookie, ""))
        if not (any(map(self._is_token, offered)) or request.scope["path"].startswith(self._guests)):
            return PlainTextResponse("Open the whole link that leukodiff printed. Each start has a new one.", 401)
        if request.headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return PlainTextResponse("Requests from other sites are refused.", 403)
        return None

    def _is_token(self, offered: str) -> bool:
        return secrets.compare_digest(offered.encode(errors="replace"), self._token.encode())

    def _is_ours(self, host: str) -> bool:
        """A stranger can point a name of theirs at this machine, but cannot own an address written in numbers."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or ipaddress.ip_address(name) is not None
        except ValueError:
            return False
