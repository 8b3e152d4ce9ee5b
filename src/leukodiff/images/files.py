"""What a file holds, told by its first bytes where its extension cannot be trusted."""

import re
import unicodedata
from enum import Enum, auto
from pathlib import Path, PurePath

HEAD_BYTES = 132
JPEG_START, PNG_START, CZI_START = b"\xff\xd8\xff", b"\x89PNG", b"ZISRAWFILE"
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1", b"ftypmsf1")
AVIF_BRANDS = (b"ftypavif", b"ftypavis")

PICTURE_SUFFIXES = {
    *(".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpeg", ".jpg"),
    *(".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"),
}
SLIDE_SUFFIXES = {".avs", ".bif", ".czi", ".dcm", ".mrxs", ".ndpi", ".scn", ".svs", ".svslide", ".vms", ".vmu"}
VIDEO_SUFFIXES = {".3gp", ".avi", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv"}
# These begin like a TIFF or a video, of which only a small preview could be read.
RAW_SUFFIXES = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".nrw", ".pef", ".srw", ".vsi"}
TEXT_SUFFIXES = {
    *(".aae", ".csv", ".geojson", ".hl7", ".ini", ".json", ".log", ".md", ".md5", ".sha256"),
    *(".toml", ".tsv", ".txt", ".xls", ".xlsx", ".xml", ".xmp", ".yaml", ".yml"),
}
CLUTTER = {"thumbs.db", "desktop.ini", "dicomdir", "__macosx", "system volume information", "$recycle.bin", "@eadir"}


class Format(Enum):
    PICTURE = auto()  # JPEG, PNG and the others that Pillow reads
    TIFF = auto()
    CZI = auto()
    DICOM = auto()
    VENDOR = auto()  # named as a slide, so left to OpenSlide
    VIDEO = auto()
    ZIP = auto()
    UNKNOWN = auto()


def format_of(name: str, head: bytes) -> Format:
    """Judge a file by its name and its first HEAD_BYTES. One that is empty or damaged is judged by its name alone."""
    suffix = PurePath(name).suffix.lower()
    if suffix in RAW_SUFFIXES:
        return Format.UNKNOWN
    if suffix == ".mrxs":  # only a JPEG thumbnail, which stands beside the slide's data
        return Format.VENDOR
    if head[128:132] == b"DICM":  # before TIFF, because a DICOM file may begin like one
        return Format.DICOM
    if head.startswith(TIFF_STARTS):
        return Format.TIFF
    if head.startswith(CZI_START):
        return Format.CZI
    if head[4:12] in HEIC_BRANDS + AVIF_BRANDS or head[8:12] == b"WEBP":
        return Format.PICTURE
    if suffix in VIDEO_SUFFIXES or head[4:8] == b"ftyp" or head[8:12] == b"AVI " or head.startswith(b"\x1aE\xdf\xa3"):
        return Format.VIDEO
    if head.startswith((JPEG_START, PNG_START, b"GIF8")) or suffix in PICTURE_SUFFIXES:
        return Format.PICTURE
    if suffix in SLIDE_SUFFIXES:
        return Format.DICOM if suffix == ".dcm" else Format.VENDOR
    # Office documents are zips too, so here the name decides.
    return Format.ZIP if suffix == ".zip" or (not suffix and head.startswith(b"PK\3\4")) else Format.UNKNOWN


def format_at(path: Path) -> Format:
    try:
        if path.is_file():  # reading a pipe would never end
            with path.open("rb") as stream:
                return format_of(path.name, stream.read(HEAD_BYTES))
    except OSError:
        pass  # opening it to count will name the cause
    return format_of(path.name, b"")


def is_specimen_file(path: Path) -> bool:
    """Say whether a file can be a whole specimen: a slide, a stack, a zip or a video, even a damaged one."""
    return format_at(path) not in (Format.PICTURE, Format.UNKNOWN) or path.suffix.lower() in {".tif", ".tiff"}


def is_clutter(name: str) -> bool:
    """Say whether a file or folder is one that systems and programs leave behind, and that users do not see."""
    return name.startswith((".", "~$")) or name.lower() in CLUTTER


def printable(name: str) -> str:
    """Return a file name as people type it: macOS stores "ü" as two characters, and some bytes are not text at all."""
    return unicodedata.normalize("NFC", name.encode(errors="surrogateescape").decode(errors="replace"))


def natural_order(name: str) -> tuple[list[str | int], str]:
    """Put field 2 before field 10."""
    parts = re.split(r"([0-9]+)", printable(name).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
