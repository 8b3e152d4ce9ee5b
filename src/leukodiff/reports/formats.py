"""The formats by name. Each is a module with `render(result) -> bytes`, imported only when it is asked for."""

from importlib import import_module
from typing import NamedTuple

from leukodiff.differential.result import Result
from leukodiff.errors import InputError


class Format(NamedTuple):
    module: str
    suffix: str
    media_type: str


FORMATS = {
    "pdf": Format("pdf_report", ".pdf", "application/pdf"),
    "html": Format("html_report", ".html", "text/html; charset=utf-8"),
    "csv": Format("cells_csv", ".csv", "text/csv; charset=utf-8"),
    "json": Format("result_json", ".json", "application/json"),
    "geojson": Format("qupath", ".geojson", "application/geo+json"),
    "fhir": Format("fhir_bundle", ".fhir.json", "application/fhir+json"),
    "hl7": Format("hl7_message", ".hl7", "text/plain; charset=utf-8"),
}
DERIVED = {"cells.csv": "csv", "report.html": "html", "result.json": "json"}  # result.json last: it means "finished"


def render(result: Result, format: str) -> bytes:
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}. Choose one of: {', '.join(FORMATS)}.")
    content: bytes = import_module(f"leukodiff.reports.{FORMATS[format].module}").render(result)
    return content


def notebook_html(result: Result) -> str:
    """Return the flags, table and short galleries as a fragment whose style stays inside it."""
    from leukodiff.reports.html_report import fragment

    return fragment(result)
