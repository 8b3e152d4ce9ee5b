"""Keep with a specimen what the stream needs to take more fields, and rebuild the stream from that.

A source's `stream_state` is a NumPy archive: its position, and the best view of each recent cell that it gave. The
specimen's is JSON. Without them, only an identical file is known again.
"""

import io
import json
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from leukodiff.cells import Exclusion, Point
from leukodiff.pipeline.stream import Stream, is_counted_leukocyte
from leukodiff.smear.repeats import KnownCell, View
from leukodiff.smear.stage import Anchor, Position
from leukodiff.specimen import SourceKind, Specimen


def seal(stream: Stream) -> bytes:
    """Give the new sources their states, and return the specimen's."""
    recent: defaultdict[int, list[KnownCell]] = defaultdict(list)
    for cell in stream.repeats.recent():
        recent[cell.source].append(cell)
    last, anchor = len(stream.sources) - 1, stream.stage.anchor
    for number in {*recent, last}.intersection(range(stream.sealed, last + 1)):
        source, cells = stream.sources[number], recent[number]
        position = stream.stage.positions.get(source.checksum, Position(source.checksum))
        arrays: dict[str, Any] = {
            "track": position.track,
            "corner": position[1:],
            "rows": [cell.row for cell in cells],
            "centres": [cell.view.centre for cell in cells],
            "softness": [cell.view.softness_um for cell in cells],
            "surroundings": [cell.view.surroundings for cell in cells],
        }
        if number == last and anchor and anchor.position == position:
            arrays["pattern"] = anchor.pattern
        np.savez(archive := io.BytesIO(), **arrays)
        stream.sources[number] = replace(source, stream_state=stream.spool.keep(archive.getvalue()))
    stream.sealed = last + 1
    return json.dumps({"target": stream.target, "input_flags": len(stream.flags)}).encode()


def resume(count: Specimen, threads: int) -> Stream:
    """`count` is the machine's own count, without the review."""
    stream, state = Stream(threads), json.loads(count.stream_state or b"{}")
    stream.sources, stream.sealed = list(count.sources), len(count.sources)
    stream.cells = [replace(cell, jpeg=stream.spool.keep(cell.picture)) for cell in count.cells]
    stream.flags, stream.skipped = list(count.flags[: state.get("input_flags")]), list(count.skipped)
    stream.leukocytes, stream.target = sum(map(is_counted_leukocyte, count.cells)), state.get("target")
    stream.film = max((source.film for source in count.sources), default=1)
    views: dict[int, tuple[int, View]] = {}
    for number, source in enumerate(count.sources):
        if bytes(source.stream_state):
            with np.load(io.BytesIO(bytes(source.stream_state))) as kept:
                position = stream.stage.positions[source.checksum] = Position(str(kept["track"]), *kept["corner"])
                if "pattern" in kept:
                    stream.stage.anchor = Anchor(position, source.width, source.scale.mpp, kept["pattern"])
                parts = zip(kept["rows"], kept["centres"], kept["surroundings"], kept["softness"], strict=True)
                views |= {int(row): (number, View(Point(*centre), *rest)) for row, centre, *rest in parts}
    for row, cell in enumerate(count.cells):
        if cell.exclusion not in (Exclusion.DUPLICATE, Exclusion.DUST):
            own = count.sources[cell.source]
            centre = Point(own.width / 2, own.height / 2) if own.kind is SourceKind.CROP else cell.picture_box.centre
            number, view = views.get(row, (cell.source, View(centre)))
            source = count.sources[number]
            position = stream.stage.positions.get(source.checksum, Position(source.checksum))
            stream.repeats.remember(view, number, position, source.scale.mpp, row)
    return stream
