"""Slides as a source of fields: survey each, settle its scale, choose the area, then walk it or search all of it."""

import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from leukodiff.cells import Box, Mask, Point
from leukodiff.errors import InputError, PictureError
from leukodiff.images.colour import to_jpeg
from leukodiff.images.slide import Slide
from leukodiff.methods.protocol import Method
from leukodiff.pipeline.detection import reach_of
from leukodiff.pipeline.fields import Field, Step, read_even
from leukodiff.pipeline.options import CountOptions
from leukodiff.pipeline.parallel import Progress, in_order
from leukodiff.pipeline.picture_checks import check_colour
from leukodiff.pipeline.slide_area import CountingArea, drawn_area, monolayer_area
from leukodiff.pipeline.slide_scale import choose_scale, estimated_scale
from leukodiff.pipeline.stream import Stream
from leukodiff.smear.area import map_film
from leukodiff.smear.candidates import ReducedView, Screen
from leukodiff.smear.focus import without_blurred
from leukodiff.smear.lighting import Lighting
from leukodiff.smear.scale import ScaleEstimator, check_blood_film
from leukodiff.smear.survey import Survey, survey_slide
from leukodiff.smear.tiling import Map, tiles
from leukodiff.smear.track import Track, plan_track
from leukodiff.specimen import Flag, Skipped, Source, SourceKind

USUAL_CELLS = 200
TILE_UM = 768.0  # what one thread searches at a time in a whole count,
FIELDS_A_STEP = 4  # and along the track
VIEWS, VIEW_UM = 16, 88.0  # on which a method sets its thresholds


@dataclass(frozen=True, eq=False)
class SurveyedSlide:
    whole: Field  # of which each field is a part
    area: CountingArea
    track: Track
    screen: Screen
    flags: list[Flag]

    def walk(self) -> list[Step]:
        """Return the steps along the track."""
        fields = self.track.fields
        starts = range(0, len(fields), FIELDS_A_STEP)
        return [partial(self._fields, fields[start : start + FIELDS_A_STEP], self.area.blocks) for start in starts]

    def search(self) -> list[Step]:
        """Return steps that cover the counting area, and the edges and the tail too."""
        film, blocks = self.area.film, self.area.blocks | self.area.edges
        boxes = tiles(film.width, film.height, round(TILE_UM / self.whole.source.scale.mpp))
        return [partial(self._fields, [box], blocks) for box in boxes if blocks[film.under(box)].any()]

    def _fields(self, boxes: Sequence[Box], blocks: Mask) -> list[Field]:
        def candidates(box: Box) -> list[Point]:
            places = self.screen.search(reach_of(box, self.whole.source.scale.mpp))
            columns, rows = np.clip(places // self.area.film.block, 0, np.array(blocks.shape[::-1]) - 1).astype(int).T
            return [Point(x, y) for x, y in places[blocks[rows, columns]].tolist()]

        def stands_out(place: Point) -> bool:
            return self.area.film.marks(blocks, place) and self.screen.stands_out(place)

        return [replace(self.whole, box=box, candidates=candidates(box), stands_out=stands_out) for box in boxes]


def count_slides(
    stream: Stream,
    slides: Sequence[Slide],
    method: Method,
    estimator: ScaleEstimator,
    options: CountOptions,
    progress: Progress,
) -> list[InputError]:
    """Add slides, or the scenes of one, to the stream. Return why any of them cannot be counted."""
    with ExitStack() as stack:
        # Reading a whole file takes as long as counting 200 cells, so it is done meanwhile.
        ended, reader = threading.Event(), stack.enter_context(ThreadPoolExecutor(1))
        stack.callback(ended.set)
        surveyed: dict[SurveyedSlide, Future[str]] = {}
        refused: list[InputError] = []
        for done, slide in enumerate(slides):
            progress("Surveying the slide", done, len(slides))
            checksum = reader.submit(slide.checksum, ended.is_set)
            # Only beside other sources must the stream know at once whether it has seen this file.
            known = checksum.result() if stream.sources or len(slides) > 1 else ""
            try:
                surveyed[survey(slide, known, method, estimator, options)] = checksum
            except InputError as error:
                refused.append(error if len(slides) == 1 else PictureError(slide.name, str(error)))
        visits = _take_cells(stream, list(surveyed), options, progress)
        for one, checksum in surveyed.items():
            number, visited = stream.number_of(one.whole.source), visits[one.whole.source]
            path = one.track.path(len(one.track.fields) if options.cells == "all" else visited)
            stream.sources[number] = replace(stream.sources[number], checksum=checksum.result(), track=path)
            stream.flags += one.flags
            if not visited:
                stream.skipped.append(Skipped(one.whole.source.name, "not reached: there were enough cells already."))
    return refused


def survey(
    slide: Slide, checksum: str, method: Method, estimator: ScaleEstimator, options: CountOptions
) -> SurveyedSlide:
    parallel = partial(in_order, threads=options.threads)
    seen = survey_slide(slide, parallel)
    check_colour(seen.fields[0].pixels, method.traits, slide.name, "scan")
    readings = list(parallel(estimator.measure, [field.pixels for field in seen.fields]))
    check_blood_film(readings, slide.name)
    scale, flags = choose_scale(options.mpp, slide.stated_mpp, estimated_scale(readings))
    red, green, blue = (round(value) for value in seen.glass)
    slide = replace(slide, background=(red, green, blue))

    film = map_film(seen, scale.mpp)
    if options.region:
        area = drawn_area(film, slide, options.region)
    else:
        area = monolayer_area(without_blurred(film, slide, scale.mpp, parallel), slide.name)
    track = plan_track(area.film, area.blocks, scale.mpp)
    samples = area.sample(track.fields)
    screen = Screen.fit(ReducedView(slide, scale.mpp), samples, parallel)
    source = Source(
        *(slide.name, slide.path, SourceKind.SLIDE, slide.width, slide.height, scale, checksum),
        overview=to_jpeg(seen.overview, 75),
        zones=area.zones,
        origin=slide.origin,
        part=slide.part,
    )
    lighting, box = Lighting.flat(seen.glass, slide.width, slide.height), Box(0, 0, slide.width, slide.height)
    whole = Field(source, slide, box, lighting, method, in_area=area.holds)
    whole = replace(whole, method=_set_for(whole, screen, samples, seen, parallel))
    return SurveyedSlide(whole, area, track, screen, [*flags, *area.flags])


def _set_for(whole: Field, screen: Screen, samples: Sequence[Box], seen: Survey, parallel: Map) -> Method:
    """A method's thresholds need nuclei to see, and most fields of a normal film have none."""
    mpp = whole.source.scale.mpp
    places = (Point(*place) for box in samples for place in screen.search(box)[:2].tolist())
    boxes = [Box.around(place, VIEW_UM / mpp) for place in islice(places, VIEWS)]
    view = partial(read_even, whole.image, lighting=whole.lighting, zoom=mpp / whole.method.traits.detection_mpp)
    return whole.method.for_specimen(list(parallel(view, boxes or [seen.fields[0].box])), centred=bool(boxes))


def _take_cells(
    stream: Stream, slides: Sequence[SurveyedSlide], options: CountOptions, progress: Progress
) -> Counter[Source]:
    """Return how many fields of each were visited."""
    visits: Counter[Source] = Counter()
    if options.cells == "all":
        steps = [step for slide in slides for step in slide.search()]
        for done, field in enumerate(stream.count(steps, None), 1):
            visits[field.source] += 1
            progress("Searching the film", done, len(steps))
    elif slides and stream.leukocytes < (target := options.target or stream.leukocytes + USUAL_CELLS):
        # The walks advance together, so that each scene gives its share of the cells.
        walks = [slide.walk() for slide in slides]
        shares = [(index / len(walk), step) for walk in walks for index, step in enumerate(walk)]
        steps = [step for _, step in sorted(shares, key=lambda pair: pair[0])]
        for field in stream.count(steps, target, sample=True):
            visits[field.source] += 1
            progress("Counting cells", stream.leukocytes, target)
    return visits
