"""The addresses of a specimen's pictures: its cells, its sources' tiles, and the fields for grading."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from leukodiff.cells import Point
from leukodiff.review.desk import Desk
from leukodiff.review.drawings import describe_source, outline_svg
from leukodiff.review.errors import NotFoundError, whole_number
from leukodiff.review.fields import FIELD_PX, field_around, sharp_fields
from leukodiff.review.originals import Original, original_of
from leukodiff.store.read import Picture, read_overview, read_picture

# A picture's address holds the run's id, so what it shows never changes.
KEEP = {"Cache-Control": "private, max-age=3600"}


class Pictures:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def routes(self) -> list[Route]:
        cell, source = "/specimens/{key}/cells/{cell:int}", "/specimens/{key}/sources/{source:int}"
        return [
            Route(cell + "/picture.jpg", self.picture),
            Route(cell + "/close-up.jpg", self.close_up),
            Route(cell + "/outline.svg", self.outline),
            Route(source, self.source),
            Route(source + "/overview.jpg", self.overview),
            Route(source + "/tiles/{zoom}/{column:int}/{row:int}.jpg", self.tile),
            Route(source + "/fields/{x:float}/{y:float}/field.jpg", self.field),
            Route("/specimens/{key}/fields", self.fields),
        ]

    def picture(self, request: Request) -> Response:
        return _jpeg(self._cell(request).jpeg)

    def close_up(self, request: Request) -> Response:
        with self._desk.editor(request.path_params["key"]) as editor:
            cell = editor.state.cells.get(request.path_params["cell"])
            if cell is None:
                raise NotFoundError("There is no such cell.")
            original = original_of(editor, cell.source)
        return _jpeg(self._desk.originals.jpeg(original, cell.picture_box))

    def outline(self, request: Request) -> Response:
        cell = self._cell(request)
        return Response(outline_svg(cell.outline, cell.box), media_type="image/svg+xml", headers=KEEP)

    def source(self, request: Request) -> Response:
        folder, number, source = original = self._original(request)
        problem = self._desk.originals.problem(original)
        return JSONResponse(describe_source(number, source, read_overview(folder, number), problem))

    def overview(self, request: Request) -> Response:
        folder, number, _ = self._original(request)
        jpeg = read_overview(folder, number)
        if jpeg is None:
            raise NotFoundError("This picture has no overview.")
        return _jpeg(jpeg)

    def tile(self, request: Request) -> Response:
        place = request.path_params
        zoom = whole_number(place["zoom"])
        return _jpeg(self._desk.originals.tile(self._original(request), zoom, place["column"], place["row"]))

    def field(self, request: Request) -> Response:
        original, place = self._original(request), request.path_params
        centre = Point(min(place["x"], original.source.width), min(place["y"], original.source.height))
        return _jpeg(self._desk.originals.jpeg(original, field_around(original.source, centre), FIELD_PX))

    def fields(self, request: Request) -> Response:
        """Counted cells mark the counting area. Without any, each source's middle has to do."""
        with self._desk.editor(request.path_params["key"]) as editor:
            sources, cells = editor.state.sources, editor.state.found.values()
            places = [(cell.source, cell.box.centre) for cell in cells if cell.counted]
            places = places or [(at, Point(one.width / 2, one.height / 2)) for at, one in enumerate(sources)]
            candidates = [(original_of(editor, number), centre) for number, centre in places]
        return JSONResponse(
            [
                {"source": original.number, "mpp": original.source.scale.mpp, **box._asdict()}
                for original, box in sharp_fields(self._desk.originals, candidates)
            ]
        )

    def _cell(self, request: Request) -> Picture:
        picture = read_picture(self._desk.folder(request.path_params["key"]), request.path_params["cell"])
        if picture is None:
            raise NotFoundError("There is no such cell.")
        return picture

    def _original(self, request: Request) -> Original:
        with self._desk.editor(request.path_params["key"]) as editor:
            return original_of(editor, request.path_params["source"])


def _jpeg(content: bytes) -> Response:
    return Response(content, media_type="image/jpeg", headers=KEEP)
