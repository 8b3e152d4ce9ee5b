"""A specimen's addresses. Plain functions run in Starlette's threads, so a slow one holds up no other."""

from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from leukodiff.errors import InputError
from leukodiff.review import actions, messages
from leukodiff.review.desk import Desk
from leukodiff.review.downloads import DOWNLOADS, make_download
from leukodiff.review.errors import NotFoundError, whole_number
from leukodiff.review.history import history_page
from leukodiff.store import ConflictError, Editor


class Api:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def routes(self) -> list[Route]:
        specimen = "/specimens/{key}"
        return [
            Route(specimen, self.specimen),
            Route(specimen + "/changes", self.changes),
            Route(specimen + "/actions", self.act, methods=["POST"]),
            Route(specimen + "/history", self.history),
            Route(specimen + "/export/{format}", self.export),
        ]

    def specimen(self, request: Request) -> Response:
        with self._desk.editor(request.path_params["key"]) as editor:
            self._desk.look_over(editor)
            return JSONResponse(messages.whole_specimen(editor))

    def changes(self, request: Request) -> Response:
        since = whole_number(request.query_params.get("since", ""))
        with self._desk.editor(request.path_params["key"]) as editor:
            if request.query_params.get("run") != editor.state.run_id or not 0 <= since <= editor.state.revision:
                raise ConflictError("This specimen has been counted again or replaced since the page was opened.")
            return self._news(editor, messages.news(editor, since))

    async def act(self, request: Request) -> Response:
        # Another site's form can send text, but it cannot call it JSON.
        if request.headers.get("content-type", "").partition(";")[0] != "application/json":
            raise InputError("An action must be sent as application/json.")
        return await run_in_threadpool(self._act, request.path_params["key"], actions.parse(await request.body()))

    def _act(self, key: str, sent: actions.Sent) -> Response:
        with self._desk.editor(key) as editor:
            if isinstance(sent, actions.Sign):
                self._desk.look_over(editor)
            action = sent.perform(editor, self._desk.originals)
            self._desk.look_over(editor)
            return self._news(editor, messages.news(editor, sent.since, action))

    def _news(self, editor: Editor, news: messages.Message) -> Response:
        return JSONResponse({**news, "files_problem": self._desk.rewriter.problems.get(editor.folder)})

    def history(self, request: Request) -> Response:
        with self._desk.editor(request.path_params["key"]) as editor:
            before = request.query_params.get("before")
            state = editor.state
            return JSONResponse(history_page(state, whole_number(before) if before else state.revision + 1))

    def export(self, request: Request) -> Response:
        key, version = request.path_params["format"], request.query_params.get("version")
        if key not in DOWNLOADS:
            raise NotFoundError(f"There is no such export. Choose one of: {', '.join(DOWNLOADS)}.")
        folder = self._desk.folder(request.path_params["key"])
        name, media_type, content = make_download(folder, key, whole_number(version) if version else None)
        disposition = f"attachment; filename*=UTF-8''{quote(name)}"
        return Response(content, media_type=media_type, headers={"Content-Disposition": disposition})
