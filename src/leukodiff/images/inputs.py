"""From the paths that a user gives to every picture, slide and video in them.

Whatever is given ends up in one of three places: among the items, among those left out, or in a flag.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path, PurePath

from leukodiff.errors import InputError, PictureError
from leukodiff.images.decoding import explained
from leukodiff.images.files import RAW_SUFFIXES, SLIDE_SUFFIXES, Format, format_at, printable
from leukodiff.images.folders import SUBFOLDER, UNKNOWN, ZIP, Found, search
from leukodiff.images.formats import read_contents
from leukodiff.images.picture import Picture, open_picture
from leukodiff.images.slide import Slide, is_scan, is_slide, open_contents, open_slide, slide_files
from leukodiff.images.slide.levels import Contents
from leukodiff.images.stacks import distinct_fields
from leukodiff.images.stored import MOST_FILES, UNPACK, Part, StoredFile
from leukodiff.specimen import Flag, Severity, Skipped

__all__ = ["Input", "Inputs", "Medium", "checksum_of", "list_inputs", "open_image", "printable", "specimen_name"]

MOST_STACK_PIXELS = 20 * 10**9  # in all the pictures of one file
NAMES_IN_A_FLAG = 5


class Medium(StrEnum):
    PICTURE = "picture"
    SLIDE = "slide"
    VIDEO = "video"


@dataclass(frozen=True)
class Input:
    """One picture, one scene of a slide, or one video."""

    name: str  # ends in the file's name, differs from the others', and holds no full path
    medium: Medium
    path: Path
    part: str = ""  # where in the file it is; `open_image` takes it

    def picture(self) -> Picture:
        return open_picture(self.path, self.name, self.part)

    def slide(self) -> Slide:
        return open_slide(self.path, self.name, self.part)

    def open(self) -> Picture | Slide:
        return self.slide() if self.medium is Medium.SLIDE else self.picture()


@dataclass(frozen=True)
class Inputs:
    items: tuple[Input, ...]
    left_out: tuple[Skipped, ...] = ()
    flags: tuple[Flag, ...] = ()


@dataclass
class _Listed:
    """What one file holds."""

    file: Found
    items: list[Input] = field(default_factory=list)
    causes: list[str] = field(default_factory=list)  # for leaving out all or some of it
    focal_planes: int = 0  # that are passed over for a sharper one

    @property
    def is_slide(self) -> bool:
        return any(item.medium is Medium.SLIDE for item in self.items)


def list_inputs(paths: Sequence[Path]) -> Inputs:
    """List one specimen's inputs, or raise InputError if there are none. A damaged file says so when it is opened."""
    found = search(paths)
    files = _named_apart(_once_each(found.files))
    listed, count = [], 0
    for file in files:
        listed.append(_list_file(file, alone=len(files) == 1))
        if (count := count + len(listed[-1].items)) > MOST_FILES:
            raise InputError(f"{file.name} brings the specimen over {MOST_FILES:,} pictures, the limit. Split it.")
    left_out = [skipped for _, skipped in found.left_out]
    left_out += [Skipped(entry.file.name, cause) for entry in listed for cause in entry.causes]
    counted = [entry for entry in listed if entry.items]
    if not counted:
        raise _nothing_to_count(paths, left_out)
    for folder, slides in Counter(entry.file.folder for entry in counted if _is_found_slide(entry)).items():
        if slides > 1:
            raise InputError(
                f"{folder} holds {slides} whole slides, which may be different patients. "
                "Name the ones to count together, or use `leukodiff batch` for several specimens."
            )
    items = tuple(item for entry in counted for item in entry.items)
    return Inputs(items, tuple(left_out), (*_pooling_flags(counted), *_notes(counted, found.texts)))


def open_image(path: Path, part: str = "") -> Picture | Slide:
    """Open again the picture or slide that a specimen records as this `path` and `part`."""
    place = Part.parse(part)
    if not part and format_at(path) is Format.CZI and (slide := _scenes_on_one_stage(path)):
        return slide
    if place.member is not None or not is_slide(path):
        return open_picture(path, part=part)
    if place.plane is None:
        return open_slide(path)
    with closing(open_contents(path)) as contents:
        scan = place.plane < len(contents.planes) and is_scan(contents.planes[place.plane], contents)
    return open_slide(path, part=part) if scan else open_picture(path, part=part)


def checksum_of(image: Picture | Slide) -> str:
    """Return what a specimen records for a picture or slide that `open_image` gave."""
    return image.checksum if isinstance(image, Picture) else image.checksum()


def specimen_name(paths: Sequence[Path]) -> str:
    """Name a specimen after its one file or folder, or after the folder that its first file is in."""
    first = paths[0].resolve()
    name = first.name if first.is_dir() else paths[0].stem if len(paths) == 1 else first.parent.name
    return printable(name).strip() or "specimen"


def _scenes_on_one_stage(path: Path) -> Slide | None:
    """Specimens of format 1 measure a CZI of several scenes as OpenSlide lays them out."""
    from leukodiff.images.formats.vendors import read_with_openslide

    with closing(open_contents(path)) as contents:
        if len(contents.planes) == 1:
            return None
    with explained(path.name):
        whole = read_with_openslide(path)
    return replace(Slide.of(printable(path.name), whole.planes[0], whole), path=path.resolve(), files=(path,))


def _list_file(file: Found, alone: bool) -> _Listed:
    whole = Input(file.name, Medium.PICTURE, file.path, str(Part(file.member)))
    if file.format is Format.VIDEO:
        return _Listed(file, [replace(whole, medium=Medium.VIDEO)])
    if PurePath(file.name).suffix.lower() in RAW_SUFFIXES:
        return _Listed(file, causes=[UNKNOWN])
    on_disk = file.member is None and file.format not in (Format.PICTURE, Format.UNKNOWN)
    try:
        with explained(file.name):
            contents = open_contents(file.path) if on_disk else read_contents([StoredFile.at(file.path, file.member)])
            with closing(contents):
                return _list_planes(file, contents, alone and on_disk)
    except PictureError:  # the item gives its cause when it is opened
        named_as_slide = file.path.is_dir() or file.path.suffix.lower() in SLIDE_SUFFIXES
        slide = on_disk and named_as_slide and (alone or file.format not in (Format.CZI, Format.DICOM))
        return _Listed(file, [replace(whole, medium=Medium.SLIDE) if slide or file.path.is_dir() else whole])


def _list_planes(file: Found, contents: Contents, alone: bool) -> _Listed:
    planes, listed = contents.planes, _Listed(file, causes=list(contents.unread))
    scans = [is_scan(plane, contents, alone) for plane in planes]
    if file.member is not None and any(scans):
        return _Listed(file, causes=[f"a whole slide, which is not read in a zip. {UNPACK}"])
    if sum(plane.pixels for plane, scan in zip(planes, scans, strict=True) if not scan) > MOST_STACK_PIXELS:
        return _Listed(
            file, causes=[f"over the limit of {MOST_STACK_PIXELS // 10**9} gigapixels in a stack. Split it."]
        )
    if contents.cut_short and not any(scans):  # a slide that is cut short is refused whole
        listed.causes.append(f"only partly copied: all after {contents.noun} {len(planes)} is missing. Copy it again.")
    fields = distinct_fields(contents)
    for number, (index, *softer) in enumerate(fields, 1):
        medium, part = Medium.SLIDE if scans[index] else Medium.PICTURE, Part(file.member, index)
        which = f"scene {number}" if scans[index] or contents.noun == "scene" else f"{contents.noun} {index + 1}"
        name = f"{which} of {file.name}" if len(fields) > 1 else file.name
        listed.items.append(Input(name, medium, file.path, str(part if len(planes) > 1 else Part(file.member))))
        listed.focal_planes += len(softer)
    return listed


def _once_each(files: Sequence[Found]) -> list[Found]:
    """A file may be named and also lie in a named folder, and any file of a DICOM series stands for all of it."""
    kept: dict[tuple[Path, int | None], Found] = {}
    in_series: dict[Path, Path] = {}
    for file in files:
        path = file.path.resolve()
        if file.format is Format.DICOM and file.member is None and path not in in_series:
            try:
                series = slide_files(path)
            except (InputError, OSError):  # said when it is opened
                series = (path,)
            in_series |= dict.fromkeys((path, *series), series[0])
        kept.setdefault((in_series.get(path, path), file.member), file)
    return list(kept.values())


def _named_apart(files: Sequence[Found]) -> list[Found]:
    """Name each file without its full path, which may name a patient or a user."""
    uses = Counter(file.name for file in files)
    named: dict[str, Found] = {}
    for number, file in enumerate(files, 1):
        name = file.name
        if uses[name] > 1:
            name = f"{printable(file.path.absolute().parent.name)}/{name}"
        name = f"{number}/{name}" if name in named else name
        named[name] = replace(file, name=name)
    return list(named.values())


def _is_found_slide(entry: _Listed) -> bool:
    return entry.is_slide and not entry.file.named


def _nothing_to_count(paths: Sequence[Path], left_out: Sequence[Skipped]) -> InputError:
    given = ", ".join(map(str, paths)) or "the input"
    if any(skipped.cause in (SUBFOLDER, ZIP) for skipped in left_out):
        return InputError(f"There are no pictures in {given}. Name one of its subfolders, or use `leukodiff batch`.")
    first = f"{left_out[0].name}: {left_out[0].cause}" if left_out else "Check the folder."
    return InputError(f"There are no pictures in {given}. {first}")


def _pooling_flags(counted: Sequence[_Listed]) -> list[Flag]:
    """A patient's film usually comes as one folder or one slide, so several may be several patients."""
    groups = {
        folder: printable(folder.name) for folder in (entry.file.folder for entry in counted if not entry.is_slide)
    }
    groups |= {entry.file.path: entry.file.name for entry in counted if entry.is_slide}
    if len(groups) < 2:
        return []
    message = (
        f"{len(groups)} folders or slides were counted as one specimen: {_some(list(groups.values()))}. "
        "Check that all are from this patient, and that none repeats another."
    )
    return [Flag("inputs_pooled", Severity.WARNING, message)]


def _notes(counted: Sequence[_Listed], texts: Sequence[str]) -> list[Flag]:
    notes = []
    if stacks := [entry for entry in counted if entry.focal_planes]:
        message = (
            f"Of planes that show the same field, only the sharpest was counted. That leaves out "
            f"{sum(entry.focal_planes for entry in stacks):,} in {_some([entry.file.name for entry in stacks])}."
        )
        notes.append(Flag("focal_planes", Severity.NOTE, message))
    if texts:
        notes.append(Flag("not_pictures", Severity.NOTE, f"Not read, as they hold no pictures: {_some(texts)}."))
    return notes


def _some(names: Sequence[str]) -> str:
    more = len(names) - NAMES_IN_A_FLAG
    return ", ".join(names[:NAMES_IN_A_FLAG]) + (f" and {more:,} more" if more > 0 else "")
