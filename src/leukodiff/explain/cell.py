"""From one picture to the figure of how a method reads one of its cells."""

from math import dist
from pathlib import Path

from leukodiff.cells import Box, Point
from leukodiff.classes import Label
from leukodiff.errors import InputError
from leukodiff.explain.figure import WRITERS
from leukodiff.explain.steps import draw_steps
from leukodiff.files import write_atomically
from leukodiff.images.inputs import printable
from leukodiff.images.picture import open_picture
from leukodiff.images.slide import is_slide
from leukodiff.pipeline.count import Pipeline
from leukodiff.pipeline.fields import prepare_field
from leukodiff.pipeline.options import CountOptions
from leukodiff.specimen import Details

NEAR_UM = 8.0  # a cell this near the place that was asked for is the one that was meant


def explain_cell(path: Path, out: Path, options: CountOptions, at: Point | None = None) -> Point:
    """Draw the cell at `at`, or else the one nearest to the picture's middle, in the file `out`. Return its place."""
    file_format = out.suffix.lower().lstrip(".")
    if file_format not in WRITERS:
        raise InputError(f"{out} cannot hold the figure. End its name in one of: .{', .'.join(WRITERS)}.")
    if out.resolve() == path.resolve():
        raise InputError(f"{out} is the picture itself. Name another file for the figure.")
    if path.is_dir() or (path.is_file() and is_slide(path)):
        raise InputError(f"{path} is a folder or a whole slide. Name one picture that shows the cell.")
    picture, pipeline = open_picture(path, printable(path.name)), Pipeline(options)
    if at and not (0 <= at.x < picture.width and 0 <= at.y < picture.height):
        raise InputError(f"{at.x:g},{at.y:g} is outside {path}, which is {picture.width} x {picture.height} pixels.")
    specimen = pipeline.count([lambda: picture], Details(picture.name))
    scale, traits = specimen.sources[0].scale, pipeline.method.traits
    if at:
        places = [cell.picture_box.centre for cell in specimen.cells]
        places = [place for place in places if dist(place, at) * scale.mpp <= NEAR_UM] or [at]
    else:
        cells = [cell for cell in specimen.cells if cell.label != Label.ARTEFACT] or specimen.cells
        places = [cell.picture_box.centre for cell in cells]
    if not places:
        raise InputError(f"The {traits.name} method finds no cell in {path}. Point at one with --at X,Y.")
    centre = min(places, key=lambda place: dist(place, at or picture.box.centre))
    box = Box.around(centre, traits.window_um / scale.mpp)
    field = prepare_field(picture, scale, traits.detection_mpp)
    window = field.lighting.apply(picture.read(box, (traits.window_px, traits.window_px)), box)
    caption = f"{picture.name}, the cell at {centre.x:.0f},{centre.y:.0f}, {scale.mpp:.2g} µm a pixel ({scale.origin})"
    method = pipeline.method.for_specimen([field.pixels], centred=False)
    write_atomically(out, draw_steps(method, window, caption, file_format))
    return centre
