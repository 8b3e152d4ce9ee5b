"""A QR code that lets a phone send pictures to one specimen. Its ticket opens nothing else."""

import base64
import ipaddress
import secrets
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import cv2
from pydantic import BaseModel
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from leukodiff.app.counting import Addition, Counting
from leukodiff.app.routing import Nothing, get, post
from leukodiff.differential.result import DISCLAIMER
from leukodiff.errors import InputError
from leukodiff.review.desk import Desk
from leukodiff.review.messages import Message
from leukodiff.review.server import EVERY_ADDRESS

PREFIX = "/phone/"
VALID_S = 3600
RUN_OUT = "This code has run out. Show a new one on the computer, from the specimen's page."


@dataclass
class Ticket:
    key: str  # of the specimen
    addition: Addition
    ends_at: float


class Sent(BaseModel):
    upload: str


class Phones:
    def __init__(self, desk: Desk, counting: Counting, host: str | None) -> None:
        self._desk, self._counting, self._host = desk, counting, host
        self._tickets: dict[str, Ticket] = {}

    def routes(self) -> list[Route]:
        """For the computer."""
        return [
            post("/specimens/{key}/phone", Addition, self._invite),
            post("/specimens/{key}/phone/cancel", Nothing, self._withdraw),
        ]

    def door(self, page: Sequence[BaseRoute], sending: Sequence[Route]) -> Mount:
        """Return all that a phone can reach: its page's own files, and the addresses for sending pictures."""
        own = [get("/about", self._about), post("/count", Sent, self._count)]
        routes = [*page, Mount("/api", routes=[*own, *sending])]
        return Mount(PREFIX + "{ticket}", routes=routes, middleware=[Middleware(self._checking_tickets)])

    def _checking_tickets(self, app: ASGIApp) -> ASGIApp:
        async def checked(scope: Scope, receive: Receive, send: Send) -> None:
            ticket = self._tickets.get(scope["path_params"]["ticket"])
            is_valid = ticket is not None and time.time() < ticket.ends_at
            await (app if is_valid else PlainTextResponse(RUN_OUT, 401))(scope, receive, send)

        return checked

    def _invite(self, request: Request, sent: Addition) -> Message:
        if self._host is None:
            raise InputError("No phone can reach this computer. Start leukodiff with: leukodiff app --host 0.0.0.0")
        self._counting.check(request.path_params["key"], sent)
        addresses, name = reachable_addresses(self._host), secrets.token_urlsafe(16)
        self._tickets[name] = Ticket(request.path_params["key"], sent, time.time() + VALID_S)
        links = [f"http://{address}:{request.scope['server'][1]}{PREFIX}{name}/" for address in addresses]
        return {"codes": [{"link": link, "picture": _qr_code(link)} for link in links], "minutes": VALID_S // 60}

    def _withdraw(self, request: Request, _: Nothing) -> None:
        for ticket in list(self._tickets.values()):
            if ticket.key == request.path_params["key"]:
                ticket.ends_at = 0

    def _about(self, request: Request) -> Message:
        """The id alone, to check against the slide's label. A phone learns nothing of the patient."""
        with self._desk.editor(self._tickets[request.path_params["ticket"]].key) as editor:
            return {"specimen_id": editor.state.details.specimen_id, "disclaimer": DISCLAIMER}

    def _count(self, request: Request, sent: Sent) -> Message:
        ticket = self._tickets[request.path_params["ticket"]]
        job = self._counting.add(ticket.key, sent.upload, ticket.addition)
        ticket.addition = ticket.addition.model_copy(update={"second_film": False})  # what follows is of the same film
        return job


def reachable_addresses(host: str) -> list[str]:
    """A phone seldom knows a computer by its name. A computer may be on several networks."""
    if host not in EVERY_ADDRESS:
        return [f"[{host}]" if ":" in host else host]
    with suppress(OSError):
        own = socket.gethostbyname_ex(socket.gethostname())[2]
        if host == EVERY_ADDRESS[0] and (found := [one for one in own if not ipaddress.ip_address(one).is_loopback]):
            return found
    raise InputError("This computer's address on the network is unknown. Start leukodiff with it: --host 192.168.1.20")


def _qr_code(text: str) -> str:
    """Return a PNG as an address."""
    squares = cv2.copyMakeBorder(cv2.QRCodeEncoder.create().encode(text), 2, 2, 2, 2, cv2.BORDER_CONSTANT, value=(255,))
    png = cv2.imencode(".png", cv2.resize(squares, None, fx=7, fy=7, interpolation=cv2.INTER_NEAREST))[1]
    return "data:image/png;base64," + base64.b64encode(png.tobytes()).decode()
