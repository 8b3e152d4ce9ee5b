"""GeoJSON as QuPath reads and writes it: the cells going out, and corrected classes coming back."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leukodiff.cells import Cell, Polygon
from leukodiff.classes import CLASSES
from leukodiff.differential.result import Result
from leukodiff.errors import InputError
from leukodiff.images.orientation import as_stored
from leukodiff.reports.exchange import stable_id
from leukodiff.reports.measurements import measure
from leukodiff.reports.palette import rgb
from leukodiff.reports.result_json import as_dict, json_bytes
from leukodiff.specimen import Source, Specimen
from leukodiff.store.editor import Choice

GRID_PX = 0.1  # QuPath rounds what it loads, which could make a finer outline cross itself
MAX_BYTES = 1_000_000_000


@dataclass(frozen=True)
class Corrections:
    choices: dict[int, Choice]  # by cell id
    overtaken: list[int]  # cells corrected in the file that a reviewer has decided otherwise since the export
    foreign: int  # objects in the file that are no cell of this specimen


def render(result: Result, source_name: str | None = None) -> bytes:
    """Return every cell, or those of one picture, each in the pixels of its own source."""
    sources, cells = result.specimen.sources, result.specimen.cells
    if source_name is not None:
        named = {index for index, source in enumerate(sources) if source_name in (source.name, Path(source.name).name)}
        if len(named) != 1:
            raise InputError(f"{source_name!r} does not name one picture. Give its name as it stands in cells.csv.")
        cells = tuple(cell for cell in cells if cell.source in named)
    # Encoded one by one: all the corners at once, as Python lists, would take ten times the file's size.
    features = b",".join(json_bytes(_feature(cell, sources[cell.source])) for cell in cells)
    return b'{"type":"FeatureCollection","leukodiff":%b,"features":[%b]}\n' % (json_bytes(as_dict(result)), features)


def read_corrections(path: Path, specimen: Specimen) -> Corrections:
    """Return the classes that were changed in QuPath. A class left as it was is no decision: nobody may have looked."""
    cells = {_feature_id(cell, specimen.sources[cell.source]): cell for cell in specimen.cells}
    choices, overtaken, matched, foreign = {}, [], 0, 0
    for feature_id, name, exported in _read_classes(path):
        if (cell := cells.get(feature_id)) is None:
            foreign += 1
            continue
        matched += 1
        if not name:
            continue
        spelling = name.strip().lower().replace(" ", "_")
        chosen = CLASSES.get(spelling) or CLASSES.get(spelling.removesuffix("s"))
        if chosen is None:
            raise InputError(f"{path}: cell {cell.id} has the class {name!r}. Use one of: {', '.join(CLASSES)}.")
        choice = chosen.label, chosen.subtype
        # Without a record of the class that went out, only the machine's own is known to be no correction.
        before = exported or (cell.verdict.label if cell.verdict else cell.label)
        if choice in ((before, None), (cell.label, None), (cell.label, cell.subtype)):
            continue
        if cell.label == before:
            choices[cell.id] = choice
        else:
            overtaken.append(cell.id)
    if not matched:
        raise InputError(f"{path} holds no cell of this specimen. Correct the objects of its own GeoJSON export.")
    return Corrections(choices, overtaken, foreign)


def _read_classes(path: Path) -> Iterator[tuple[str, str, str | None]]:
    """Yield each object's id, its class, and the class that it was exported with."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES // 10**9} GB. Export only the cells from QuPath.")
        document = json.loads(path.read_bytes())
        for feature in document if isinstance(document, list) else document.get("features", [document]):
            properties = feature.get("properties") or {}
            named = properties.get("classification") or {}
            # A derived class, "neutrophil: band", comes as a list of names.
            name = named if isinstance(named, str) else named.get("names", [named.get("name", "")])[-1]
            yield str(feature.get("id")), name.split(":")[-1], properties.get("metadata", {}).get("exported_class")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name the GeoJSON file that QuPath wrote.") from error
    except (ValueError, AttributeError, TypeError, LookupError, RecursionError) as error:
        raise InputError(f"{path} is not QuPath's GeoJSON. Export the objects again, uncompressed.") from error


def _feature_id(cell: Cell, source: Source) -> str:
    return stable_id(source.checksum, cell.id, *cell.box)


def _feature(cell: Cell, source: Source) -> dict[str, Any]:
    x, y, width, height = cell.box
    box = np.array([[x, y], [x + width, y], [x + width, y + height], [x, y + height]], np.float32)
    outline = cell.outline and _geometry([cell.outline.cell], source)
    nucleus = cell.outline and outline and _geometry(cell.outline.nucleus, source)
    metadata = {"source": source.name, "exported_class": cell.label, "subtype": cell.subtype, "reason": cell.exclusion}
    return {
        "type": "Feature",
        "id": _feature_id(cell, source),
        "geometry": outline or _geometry([box], source),
        **({"nucleusGeometry": nucleus} if nucleus else {}),
        "properties": {
            "objectType": "cell" if outline else "detection",
            "classification": {"name": cell.label, "color": rgb(cell.label.colour)},
            "measurements": _measurements(cell, source),
            "metadata": {key: text for key, text in metadata.items() if text},
        },
    }


def _measurements(cell: Cell, source: Source) -> dict[str, float]:
    found = {"id": cell.id, "counted": int(cell.counted), "awaiting review": int(cell.awaiting_review)}
    found |= {"reviewed": int(cell.reviewer is not None)}
    values = {"confidence": cell.verdict.confidence if cell.verdict else None}
    values |= measure(cell.outline, source.scale.mpp)._asdict()
    if cell.evidence:
        values |= zip(
            (f"p_{name}" for name in cell.evidence.classes), cell.evidence.probabilities.tolist(), strict=True
        )
    return found | {name: round(value, 4) for name, value in values.items() if value is not None}


def _in_qupath(points: Polygon, source: Source) -> NDArray[np.float64]:
    """QuPath shows a picture as it is stored, whatever its EXIF says, and a slide from the corner of its bounds."""
    return np.subtract(as_stored(points, source.width, source.height, source.orientation), source.origin, dtype=float)


def _geometry(polygons: Sequence[Polygon], source: Source) -> dict[str, Any] | None:
    """Return valid geometry or none: one outline that crosses itself stops QuPath loading the whole file."""
    import shapely

    rings = [
        np.round(_in_qupath(np.concatenate([polygon, polygon[:1]]), source), 1)
        for polygon in polygons
        if len(polygon) >= 3
    ]
    if not rings:
        return None
    parts = [shapely.polygons(ring) for ring in rings]
    shape = parts[0] if len(parts) == 1 else shapely.multipolygons(parts)
    if not shapely.is_valid(shape):
        shape = shapely.set_precision(shapely.make_valid(shape, method="structure", keep_collapsed=False), GRID_PX)
        return None if shape.is_empty else dict(shape.__geo_interface__)
    if len(rings) == 1:
        return {"type": "Polygon", "coordinates": [rings[0].tolist()]}
    return {"type": "MultiPolygon", "coordinates": [[ring.tolist()] for ring in rings]}
