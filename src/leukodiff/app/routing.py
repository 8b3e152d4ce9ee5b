"""Addresses that take and give JSON."""

from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from leukodiff.errors import InputError

LARGEST_FORM_BYTES = 2**20
Sent = TypeVar("Sent", bound=BaseModel)


class Nothing(BaseModel):
    """For a request that says all in its address."""


def get(path: str, answer: Callable[[Request], Any]) -> Route:
    return Route(path, lambda request: JSONResponse(answer(request)))


def post(path: str, form: type[Sent], answer: Callable[[Request, Sent], Any]) -> Route:
    """`answer` runs in a thread, so a slow one holds up no other."""

    async def endpoint(request: Request) -> Response:
        # Another site's form can send text, but it cannot call it JSON.
        if request.headers.get("content-type", "").partition(";")[0] != "application/json":
            raise InputError("This must be sent as application/json.")
        try:
            sent = form.model_validate_json(await request.body())
        except ValidationError as error:
            where = "".join(map(str, error.errors()[0]["loc"][:1])) or "text"
            raise InputError(
                f"The request has no usable {where!r}. Check what you typed, or reload the page."
            ) from None
        return JSONResponse(await run_in_threadpool(answer, request, sent))

    return Route(path, endpoint, methods=["POST"], max_body_size=LARGEST_FORM_BYTES)
