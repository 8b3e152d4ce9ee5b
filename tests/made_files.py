"""Writers of DICOM and CZI files, in the layouts that microscopes and scanners use."""

import struct
from itertools import product

import imagecodecs
import numpy as np
from made_slides import MPP, reduced
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate

DICOM_TILE = 250
CODINGS = {
    uid.JPEG2000Lossless: ("YBR_RCT", lambda frame: imagecodecs.jpeg2k_encode(frame, codecformat="j2k")),
    uid.JPEGBaseline8Bit: ("YBR_FULL_422", lambda frame: imagecodecs.jpeg8_encode(frame, level=97)),
    uid.ExplicitVRLittleEndian: ("RGB", np.ndarray.tobytes),
    uid.ImplicitVRLittleEndian: ("RGB", np.ndarray.tobytes),
}


def dataset(**values):
    made = Dataset()
    made.update(values)
    return made


def write_dicom_fields(path, frames, syntax=uid.ExplicitVRLittleEndian, **more):
    coding, encode = CODINGS[syntax]
    header = dataset(SOPClassUID=uid.VLMicroscopicImageStorage, SOPInstanceUID=uid.generate_uid())
    header.file_meta = FileMetaDataset()
    header.file_meta.TransferSyntaxUID = syntax
    header.Rows, header.Columns, header.NumberOfFrames = *frames[0].shape[:2], len(frames)
    header.SamplesPerPixel, header.PhotometricInterpretation, header.PlanarConfiguration = 3, coding, 0
    header.BitsAllocated, header.BitsStored, header.HighBit, header.PixelRepresentation = 8, 8, 7, 0
    coded = [bytes(encode(np.ascontiguousarray(frame))) for frame in frames]
    header.PixelData = encapsulate(coded, 2, has_bot=False) if syntax.is_compressed else b"".join(coded)
    header.update({"SeriesInstanceUID": "1.2.1", **more})
    header.save_as(path, enforce_file_format=True)
    return path


def write_dicom(
    path, pixels, syntax=uid.JPEG2000Lossless, series="1", kind="VOLUME", mpp=MPP, profile=None, sparse=False
):
    """Write one level of a slide. `pixels` may be a stack of focal planes."""
    planes = pixels.reshape(-1, *pixels.shape[-3:])
    count, height, width, _ = planes.shape
    planes = np.pad(planes, ((0, 0), (0, -height % DICOM_TILE), (0, -width % DICOM_TILE), (0, 0)))
    places = list(product(range(count), range(0, height, DICOM_TILE), range(0, width, DICOM_TILE)))
    places = places[::-1] if sparse else places
    positions = [
        dataset(
            ColumnPositionInTotalImagePixelMatrix=x + 1,
            RowPositionInTotalImagePixelMatrix=y + 1,
            ZOffsetInSlideCoordinateSystem=z,
        )
        for z, y, x in places
        if sparse
    ]
    return write_dicom_fields(
        path,
        [planes[z, y : y + DICOM_TILE, x : x + DICOM_TILE] for z, y, x in places],
        syntax,
        SOPClassUID=uid.VLWholeSlideMicroscopyImageStorage,
        SeriesInstanceUID=f"1.2.{series}",
        ImageType=["ORIGINAL", "PRIMARY", kind, "NONE"],
        DimensionOrganizationType="TILED_SPARSE" if sparse else "TILED_FULL",
        TotalPixelMatrixRows=height,
        TotalPixelMatrixColumns=width,
        TotalPixelMatrixFocalPlanes=count,
        SharedFunctionalGroupsSequence=[dataset(PixelMeasuresSequence=[dataset(PixelSpacing=[mpp / 1000] * 2)])],
        PerFrameFunctionalGroupsSequence=[dataset(PlanePositionSlideSequence=[position]) for position in positions],
        OpticalPathSequence=[dataset(OpticalPathIdentifier="0", ICCProfile=profile)],
    )


def write_czi(path, planes, tile=10**6, shrinks=(1,), channel_names=()):
    """`planes` are pairs of a place, such as {"S": 1, "Z": 0}, and RGB or grey pixels."""

    def segment(name, data):
        return struct.pack("<16sqq", name, len(data), len(data)) + data

    body, entries = b"", []
    for (place, pixels), shrink in product(planes, shrinks):
        level = reduced(pixels, shrink)
        for y, x in product(range(0, len(level), tile), range(0, level.shape[1], tile)):
            part = level[y : y + tile, x : x + tile]
            rows, columns = part.shape[:2]
            stage_x = x * shrink - 5000 + 9000 * place.get("S", 0)
            axes = [("X", stage_x, columns * shrink, columns), ("Y", y * shrink + 700, rows * shrink, rows)]
            axes += [(axis, start, 1, 1) for axis, start in {"C": 0, **place, "M": len(entries)}.items()]
            entry = struct.pack("<2siqii6xi", b"DV", 3 * (part.ndim == 3), 544 + len(body), 0, 0, len(axes))
            entries.append(entry + b"".join(struct.pack("<4sii4xi", axis.encode(), *rest) for axis, *rest in axes))
            data = (part[..., ::-1] if part.ndim == 3 else part).tobytes()
            header = struct.pack("<iiq", 0, 0, len(data)) + entries[-1]
            body += segment(b"ZISRAWSUBBLOCK", header.ljust(256, b"\0") + data)
    channels = "".join(f'<Channel Name="{name}"/>' for name in channel_names)
    scenes, (height, width) = 1 + max(place.get("S", 0) for place, _ in planes), planes[0][1].shape[:2]
    sizes = f"<SizeX>{9000 * (scenes - 1) + width}</SizeX><SizeY>{height}</SizeY><SizeS>{scenes}</SizeS>"
    xml = (
        f"<ImageDocument><Metadata><Information><Image>{sizes}<Dimensions><Channels>{channels}</Channels>"
        f'</Dimensions></Image></Information><Scaling><Items><Distance Id="X"><Value>{MPP}e-6</Value></Distance>'
        f'<Distance Id="Y"><Value>{MPP}e-6</Value></Distance>'
        "</Items></Scaling></Metadata></ImageDocument>"
    ).encode()
    metadata = segment(b"ZISRAWMETADATA", struct.pack("<i252x", len(xml)) + xml)
    directory = segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries))
    places = 544 + np.cumsum([len(body), len(metadata), len(directory)])
    start = struct.pack("<i48xqq4xq432x", 1, places[1], places[0], places[2])
    path.write_bytes(segment(b"ZISRAWFILE", start) + body + metadata + directory + segment(b"ZISRAWATTDIR", bytes(256)))
    return path
