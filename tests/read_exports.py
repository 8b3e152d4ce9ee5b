"""A specimen's exports, as their receivers read them."""

import html
import io
import json
import re

from fhir.resources.R4B.bundle import Bundle
from hl7apy.consts import VALIDATION_LEVEL
from hl7apy.parser import parse_message
from pypdf import PdfReader

from leukodiff.differential.result import summarise
from leukodiff.reports import render


def text_of(made, format):
    content = render(summarise(made), format)
    if format == "pdf":
        return "\f".join(page.extract_text() for page in PdfReader(io.BytesIO(content)).pages)
    return content.decode()


def words_of(made, format):
    """The PDF's first page or the HTML page, as one line of text."""
    text = text_of(made, format)
    text = text.split("\f")[0] if format == "pdf" else html.unescape(re.sub("<.*?>", " ", text.split("<body>")[1]))
    return " ".join(text.split())


def segments(made, name):
    return [line.split("|") + [""] * 40 for line in text_of(made, "hl7").split("\r") if line.startswith(name)]


def resources(made, kind):
    entries = json.loads(text_of(made, "fhir"))["entry"]
    return [entry["resource"] for entry in entries if entry["resource"]["resourceType"] == kind]


def observations(made):
    return {resource["code"]["coding"][0]["code"]: resource for resource in resources(made, "Observation")}


def obx(made):
    """By LOINC code: the value, the interpretation and the status."""
    return {fields[3].split("^")[0]: (fields[5], fields[8], fields[11]) for fields in segments(made, "OBX")}


def validate_messages(made):
    assert parse_message(text_of(made, "hl7"), validation_level=VALIDATION_LEVEL.STRICT).validate()
    Bundle.model_validate_json(text_of(made, "fhir"))
