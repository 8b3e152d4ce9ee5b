"""Compare the results with a table of manual counts. Each comparison is kept in a folder of its own."""

import os
import shutil
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, PositiveInt
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from leukodiff.app.jobs import Job, Jobs
from leukodiff.app.names import make_new_folder
from leukodiff.app.routing import get, post
from leukodiff.app.uploads import Uploads
from leukodiff.errors import InputError
from leukodiff.files import move
from leukodiff.review.desk import Desk
from leukodiff.review.errors import NotFoundError
from leukodiff.review.messages import Message

FOLDER = "comparisons"
PAGE = "comparison.html"
FILES = {PAGE: "text/html", "pairs.csv": "text/csv", "comparison.json": "application/json"}
# The report carries its own style, and has no script.
POLICY = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
}


class Manual(BaseModel):
    upload: str
    manual_cells: PositiveInt | None = None


class Comparing:
    def __init__(self, desk: Desk, uploads: Uploads, jobs: Jobs) -> None:
        self._root, self._uploads, self._jobs = desk.root, uploads, jobs

    def routes(self) -> list[Route]:
        return [
            get("/comparisons", lambda _: self._names()),
            post("/comparisons", Manual, self._begin),
            Route("/comparisons/{name}/{file}", self._file),
        ]

    def _names(self) -> list[str]:
        return sorted((page.parent.name for page in (self._root / FOLDER).glob(f"*/{PAGE}")), reverse=True)

    def _file(self, request: Request) -> Response:
        name, file = request.path_params["name"], request.path_params["file"]
        if name not in self._names() or file not in FILES:
            raise NotFoundError("There is no such comparison.")
        return FileResponse(self._root / FOLDER / name / file, media_type=FILES[file], headers=POLICY)

    def _begin(self, _: Request, sent: Manual) -> Message:
        files, job = self._uploads.take(sent.upload), Job()
        return self._jobs.start(
            job,
            "compare",
            lambda: self._compare(job, files, sent.manual_cells),
            lambda _: shutil.rmtree(files, ignore_errors=True),
        )

    def _compare(self, job: Job, files: Path, manual_cells: int | None) -> Message:
        from leukodiff.reports.comparison import compare_folder, write_comparison

        tables = list(files.iterdir())
        if len(tables) != 1:
            raise InputError("Choose one table, as xlsx or CSV.")
        job.progress("Comparing")
        try:
            study = compare_folder(tables[0], self._root, manual_cells)
        except InputError as error:
            raise InputError(str(error).replace(f"{files}{os.sep}", "")) from error
        job.progress("Writing the report")
        folder = make_new_folder(self._root / FOLDER, f"{datetime.now():%Y-%m-%d %H.%M}")
        move(tables[0], folder / f"manual counts{tables[0].suffix}")
        write_comparison(study, folder)
        return {"name": folder.name}
