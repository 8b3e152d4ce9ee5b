"""What was signed never changes. Each folder `released` holds the first release's exports of the specimen beside it.

An export may gain fields and change its layout, so each test compares what was signed, and all of that exactly.
"""

import csv
import html
import io
import json
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from pypdf import PdfReader

from leukodiff.differential import result as rules
from leukodiff.differential.result import Result, summarise
from leukodiff.reports import FORMATS, render
from leukodiff.store import FILE_NAME, Author, Editor, read_specimen

CASES = [(name, version) for name in ("format1", "format1_full_count") for version in (1, 2)]


class Signed(NamedTuple):
    result: Result
    released: Path

    def exports(self, format):
        """Return the export as it was released, and as it is today."""
        return self.released.with_suffix(FORMATS[format].suffix).read_bytes(), render(self.result, format)


@pytest.fixture(scope="module", params=[(*case, migrated) for case in CASES for migrated in (False, True)], ids=str)
def signed(request, tmp_path_factory):
    name, version, migrated = request.param
    kept, folder = Path(__file__).with_name(name), tmp_path_factory.mktemp(name)
    shutil.copy(kept / FILE_NAME, folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rules, "LEUKOCYTES", rules.LEUKOCYTES[:3])  # today's class lists must not matter
        if migrated:
            Editor(folder).set_details({"comment": "Changed in format 2."}, Author("A"))
        return Signed(summarise(read_specimen(folder, version)), kept / "released" / f"version{version}")


def assert_kept(old, new, where="the export"):
    """Every value of `old` is in `new`, which may have further keys."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{where} has lost {key}"
            assert_kept(value, new[key], f"{where}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, pair in enumerate(zip(old, new, strict=True)):
            assert_kept(*pair, f"{where}[{index}]")
    else:
        assert new == old, where


def test_json(signed):
    old, new = map(json.loads, signed.exports("json"))
    del old["format"]
    assert_kept(old, new)
    assert all(list(new[table]) == list(old[table]) for table in ("differential", "subtypes", "per_100_leukocytes"))


def test_csv(signed):
    assert_kept(*(list(csv.DictReader(io.StringIO(export.decode("utf-8-sig")))) for export in signed.exports("csv")))


def test_geojson(signed):
    assert_kept(*(json.loads(export)["features"] for export in signed.exports("geojson")))


def test_hl7(signed):
    old, new = ([line.split("|") for line in export.decode().split("\r")] for export in signed.exports("hl7"))

    def observations(segments):
        """The value, unit, range, mark and status, by LOINC code."""
        return {obx[3].split("^")[0]: [*obx[5:9], obx[11]] for obx in segments if obx[0] == "OBX"}

    def order(segments):
        """The specimen, the time and status of the result, and who signed."""
        return [[obr[n] for n in (3, 22, 25, 32)] for obr in segments if obr[0] == "OBR"]

    def flags(segments):
        return [nte[3] for nte in segments if nte[0] == "NTE" and re.match("URGENT:|WARNING:|NOTE:", nte[3])]

    assert_kept(observations(old), observations(new))
    assert (order(new), flags(new)) == (order(old), flags(old))


def test_fhir(signed):
    def signed_parts(export):
        resources = [entry["resource"] for entry in json.loads(export)["entry"]]
        keys = ("status", "issued", "valueQuantity", "dataAbsentReason", "referenceRange", "interpretation")
        return {
            f"{resource['id']} {resource['code']['coding'][0]['code']}": {k: resource[k] for k in keys if k in resource}
            for resource in resources
            if resource["resourceType"] in ("Observation", "DiagnosticReport") and "coding" in resource["code"]
        }

    assert_kept(*map(signed_parts, signed.exports("fhir")))


@pytest.mark.parametrize("format", ["pdf", "html"])
def test_pages(signed, format):
    def words(export):
        if format == "pdf":
            return " ".join(" ".join(page.extract_text() for page in PdfReader(io.BytesIO(export)).pages).split())
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", export.decode())).split())

    released = json.loads(signed.exports("json")[0])
    lines = [*released["differential"].items(), *released["subtypes"].items()]
    signature = released["signature"]
    expected = [
        *(flag["message"].replace("x 10^9/L", "× 10⁹/L") for flag in released["flags"]),
        f"{signature['name']}, {signature['signed_at'][:16].replace('T', ' ')}",
    ]
    rows = [rf"{name.replace('_', ' ')}s \D*{line['count']} \D*{re.escape(line['shown'])}" for name, line in lines]
    for text in map(words, signed.exports(format)):
        assert [phrase for phrase in expected if phrase not in text] == []
        assert [row for row in rows if not re.search(row, text, re.IGNORECASE)] == []
