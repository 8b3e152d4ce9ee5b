"""Every output format, all from one result record."""

from leukodiff.reports.formats import FORMATS, notebook_html, render

__all__ = ["FORMATS", "notebook_html", "render"]
