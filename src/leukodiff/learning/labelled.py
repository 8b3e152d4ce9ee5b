"""Labelled pictures, from a `labels.csv` or from a folder for each class."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from leukodiff.cells import Box
from leukodiff.classes import BLAST_EQUIVALENTS, Label, Subtype
from leukodiff.errors import InputError
from leukodiff.spreadsheet import read_table

PICTURE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
UNKNOWN_LEUKOCYTE = "leukocyte"
NO_CELL = "none"
SPLITS = ("train", "val", "test", "outside")
COLUMNS = {name.replace("_", " "): name for name in ("image", "label", "split", "group", "um_per_px", *Box._fields)}

# Every name that a cell may be labelled with. A bare "neutrophil" may be a band or segmented.
NAMES: dict[str, tuple[Label | None, Subtype | None]] = {
    **{label.value: (label, None) for label in Label},
    **{subtype.value: (subtype.label, subtype) for subtype in Subtype},
    "band_neutrophil": (Label.NEUTROPHIL, Subtype.BAND),
    "segmented_neutrophil": (Label.NEUTROPHIL, None),
    UNKNOWN_LEUKOCYTE: (None, None),
}


@dataclass(frozen=True)
class LabelledCell:
    name: str  # a key of NAMES
    box: Box | None  # None for the cell in the picture's centre

    @property
    def label(self) -> Label | None:
        """None for a leukocyte of unknown class."""
        return NAMES[self.name][0]

    @property
    def subtype(self) -> Subtype | None:
        return NAMES[self.name][1]

    @property
    def is_blast_equivalent(self) -> bool:
        return (self.subtype or self.label) in BLAST_EQUIVALENTS


@dataclass(frozen=True)
class LabelledPicture:
    path: Path
    dataset: str  # the name of its set's folder, which stands for the laboratory
    split: str  # train, val, test or outside; empty where the set has no splits
    group: str  # patient or slide, where known
    mpp: float | None
    cells: tuple[LabelledCell, ...]  # empty for a picture with no leukocyte
    mask: Path | None = None  # 0 background, 128 cell, 255 nucleus


def read_labelled(folder: Path, splits: Collection[str] | None = None) -> list[LabelledPicture]:
    """Return the pictures of a set. With `splits`, only those in one of them, and those that have no split."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name one that holds labels.csv, or a folder for each class.")
    pictures = _read_table(folder) if (folder / "labels.csv").exists() else _read_class_folders(folder)
    if not pictures:
        raise InputError(f"{folder} holds no labelled pictures: it needs a labels.csv, or a folder for each class.")
    return [picture for picture in pictures if splits is None or picture.split in {"", *splits}]


def read_for_training(folders: Collection[Path], skip: Collection[str] = ()) -> list[LabelledPicture]:
    """Return the pictures that may be fitted or calibrated on, less those with a cell named in `skip` as SET:CLASS."""

    def names(picture: LabelledPicture) -> set[str]:
        return {f"{picture.dataset}:{cell.name}" for cell in picture.cells}

    pictures = [picture for folder in folders for picture in read_labelled(folder, ("train", "val"))]
    if not pictures:
        raise InputError("No picture is in the split train or val. Test and outside pictures are never trained on.")
    if unmatched := set(skip).difference(*map(names, pictures)):
        raise InputError(f"--skip {min(unmatched)} matches no cell. Write it as SET:CLASS, with the set's folder name.")
    return [picture for picture in pictures if names(picture).isdisjoint(skip)]


def _class_name(text: str, where: str) -> str:
    name = text.strip().lower().replace(" ", "_").replace("-", "_")
    for spelling in (name, name.removesuffix("s")):
        if spelling in NAMES or spelling == NO_CELL:
            return spelling
    raise InputError(f"{where}: {text!r} is not a class. Use one of: {', '.join(NAMES)}, {NO_CELL}.")


def _read_table(folder: Path) -> list[LabelledPicture]:
    first_rows: dict[str, tuple[str, str, float | None]] = {}
    cells: dict[str, list[LabelledCell]] = {}
    for row in read_table(folder / "labels.csv", COLUMNS.get, ["image", "label"]).rows:
        image, split, mpp = row.text("image").replace("\\", "/"), row.text("split").lower(), row.number("um_per_px")
        if split not in ("", *SPLITS):
            raise InputError(f"{row.where}: the split {split!r} is not one of {', '.join(SPLITS)}.")
        if mpp is not None and not 0.005 < mpp < 5:
            raise row.refuse("um_per_px", "is no scale of a microscope. It is usually 0.05 to 0.5")
        sides = [round(side) for column in Box._fields if (side := row.number(column)) is not None]
        if 0 < len(sides) < 4:
            raise InputError(f"{row.where}: a box needs all of x, y, width and height.")
        first_rows.setdefault(image, (split, row.text("group"), mpp))
        name = _class_name(row.text("label"), row.where)
        cells.setdefault(image, []).extend(
            [] if name == NO_CELL else [LabelledCell(name, Box(*sides) if sides else None)]
        )
    masks = {path.stem: path for path in (folder / "masks").glob("*.png")}
    dataset = folder.resolve().name
    return [
        LabelledPicture(folder / image, dataset, *facts, tuple(cells[image]), masks.get(Path(image).stem))
        for image, facts in first_rows.items()
    ]


def _read_class_folders(folder: Path) -> list[LabelledPicture]:
    pictures = []
    dataset = folder.resolve().name
    for path in sorted(folder.glob("[!.]*/**/[!.]*")):
        if path.suffix.lower() in PICTURE_SUFFIXES:
            class_folder = path.relative_to(folder).parts[0]
            name = _class_name(class_folder, str(folder / class_folder))
            cells = () if name == NO_CELL else (LabelledCell(name, None),)
            pictures.append(LabelledPicture(path, dataset, "", "", None, cells))
    return pictures
