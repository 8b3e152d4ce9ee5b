"""A white-cell differential from a stained blood film. Start with `leukodiff.count`."""

from importlib import import_module
from typing import TYPE_CHECKING

from leukodiff.errors import LeukodiffError
from leukodiff.version import VERSION

if TYPE_CHECKING:
    from leukodiff.api import Count, count, read
    from leukodiff.cells import Cell
    from leukodiff.classes import Label
    from leukodiff.explain.feature_table import features
    from leukodiff.research.cohort import Cohort

__all__ = ["Cell", "Cohort", "Count", "Label", "LeukodiffError", "__version__", "count", "features", "read"]
__version__ = VERSION

_HOMES = {
    "Count": "api",
    "count": "api",
    "read": "api",
    "Cell": "cells",
    "Label": "classes",
    "Cohort": "research.cohort",
    "features": "explain.feature_table",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        """Import on first use, so that `leukodiff --help` waits for nothing heavy."""
        if name not in _HOMES:
            raise AttributeError(f"module 'leukodiff' has no attribute {name!r}")
        return getattr(import_module(f"leukodiff.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
