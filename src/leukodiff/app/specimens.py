"""A new specimen's details and folder, and the options with which a stored one takes more fields."""

import shutil
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, PositiveInt
from starlette.requests import Request
from starlette.routing import Route

from leukodiff.app.attempts import Attempts
from leukodiff.app.names import make_new_folder, safe_name
from leukodiff.app.routing import Nothing, post
from leukodiff.differential.delta import has_same_id, is_someone_else
from leukodiff.differential.details import check_details, parse_detail
from leukodiff.differential.settings import parse_settings
from leukodiff.errors import InputError
from leukodiff.files import unwritten
from leukodiff.model_folder import SHIPPED
from leukodiff.pipeline.options import CountOptions
from leukodiff.review.desk import Desk
from leukodiff.review.messages import Message
from leukodiff.specimen import Details, Provenance
from leukodiff.store import Editor

Typed = dict[str, str | bool]  # the details as the form has them


class Choices(BaseModel):
    """The options of `count` that the page offers."""

    cells: PositiveInt | Literal["all"] | None = None
    mpp: Annotated[float, Field(allow_inf_nan=False)] | None = None
    crops: bool = False

    def options(self, earlier: Provenance | None = None) -> CountOptions:
        """Further fields take the model of the `earlier` count, also if the laboratory has taught a new one since."""
        options = CountOptions(cells=self.cells, mpp=self.mpp, crops=self.crops)
        if earlier is None:
            return options
        taught = parse_settings(earlier.settings_toml).model if earlier.method == CountOptions.method else None
        return replace(options, method=earlier.method, model=taught or SHIPPED / earlier.method)


class NewSpecimen(BaseModel):
    details: Typed
    choices: Choices = Choices()


class Specimens:
    def __init__(self, desk: Desk, attempts: Attempts) -> None:
        self._desk, self._attempts = desk, attempts

    def routes(self) -> list[Route]:
        return [
            post("/new/check", NewSpecimen, self._check),
            post("/new/empty", NewSpecimen, self._make_empty),
            post("/specimens/{key}/discard", Nothing, self._discard),
        ]

    def _check(self, _: Request, sent: NewSpecimen) -> Message:
        """Refuse what cannot be right before any file is sent, and say what may be a slip."""
        details = details_of(sent.details)
        sent.choices.options()
        known = [(one.folder, one.summary) for one in self._desk.listing.specimens() if one.summary]
        twins = [folder for folder, other in known if other.specimen_id.casefold() == details.specimen_id.casefold()]
        strangers = [other for _, other in known if has_same_id(details, other) and is_someone_else(details, other)]
        return {
            "twin": self._desk.key_of(twins[-1]) if twins else None,
            "stranger": next(
                ([one.specimen_id, one.patient_name, one.born and str(one.born)] for one in strangers), None
            ),
        }

    def _make_empty(self, _: Request, sent: NewSpecimen) -> Message:
        """For the camera or a phone to fill."""
        from leukodiff.pipeline.live import LiveCount

        details = details_of(sent.details)
        folder = make_specimen_folder(self._desk.root, details)
        try:
            LiveCount(folder, sent.choices.options(), details)
        except Exception:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        self._attempts.settle(details.specimen_id, details.patient_id)
        return {"specimen": self._desk.key_of(folder)}

    def _discard(self, request: Request, _: Nothing) -> None:
        """Only a specimen that never got a picture or a signature can be taken off the worklist."""
        with self._desk.editor(request.path_params["key"]) as editor:
            is_awaited = any(attempt.specimen == request.path_params["key"] for attempt in self._attempts.running())
            if editor.state.sources or editor.state.versions or is_awaited or editor.folder == self._desk.root:
                raise InputError("This specimen has pictures or a signature, so it stays.")
            try:
                shutil.rmtree(editor.folder)
            except OSError as error:
                raise unwritten(editor.folder, error) from error


def details_of(typed: Typed) -> Details:
    texts = {name: value if isinstance(value, str) else "yes" if value else "no" for name, value in typed.items()}
    details = Details(**{"specimen_id": "", **{name: parse_detail(name, text) for name, text in texts.items()}})
    check_details(details)
    return details


def make_specimen_folder(root: Path, details: Details) -> Path:
    """A folder a month keeps a year's work easy to archive. A name that begins with a dot would be hidden."""
    try:
        return make_new_folder(root / f"{date.today():%Y-%m}", safe_name(details.specimen_id[:60].lstrip(". ")))
    except OSError as error:
        raise unwritten(root, error) from error


def check_may_grow(editor: Editor, amending: int | None) -> None:
    """More fields void a signature, so they need the number of the version that the user agreed to amend."""
    specimen = editor.result().specimen
    if specimen.withdrawn:
        raise InputError(specimen.withdrawn.message)
    if specimen.signature and specimen.signature.version != amending:
        raise InputError("This specimen has been signed, so nothing was added. To amend it, start again from its page.")
