"""The specimen file: the machine's count, and the log of its review."""

from leukodiff.store.editor import Editor, append_decisions, set_problems
from leukodiff.store.encoding import encode_details
from leukodiff.store.file import FILE_NAME, find_specimens
from leukodiff.store.index import Index, Listed, read_summary
from leukodiff.store.read import read_field
from leukodiff.store.session import Author, ConflictError
from leukodiff.store.state import read_details, read_log, read_specimen
from leukodiff.store.write import check_replaceable, has_review_work, write_specimen

__all__ = [
    "FILE_NAME",
    "Author",
    "ConflictError",
    "Editor",
    "Index",
    "Listed",
    "append_decisions",
    "check_replaceable",
    "encode_details",
    "find_specimens",
    "has_review_work",
    "read_details",
    "read_field",
    "read_log",
    "read_specimen",
    "read_summary",
    "set_problems",
    "write_specimen",
]
