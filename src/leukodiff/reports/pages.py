"""The page templates. Whatever they are given is escaped, so that a name or comment stays text."""

from base64 import b64encode
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from leukodiff.differential.result import DISCLAIMER
from leukodiff.reports.palette import THEME


def fill(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # a template is filled once, and optimising takes longer than that
    )
    environment.filters["base64"] = lambda content: b64encode(bytes(content)).decode()
    environment.filters["thousands"] = "{:,}".format
    environment.globals |= {"theme": THEME, "disclaimer": DISCLAIMER}
    return environment
