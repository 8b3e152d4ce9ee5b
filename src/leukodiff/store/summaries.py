"""Each specimen file keeps a summary of its present result, so that a worklist need not read its cells."""

from functools import cache

from pydantic import TypeAdapter, ValidationError

from leukodiff.differential.summary import Summary


def encode_summary(summary: Summary) -> bytes:
    try:
        return _adapter().dump_json(summary, warnings=False)
    except ValueError:  # half a character, in a name that came from a file; readers then work it out
        return b""


def decode_summary(stored: bytes) -> Summary | None:
    """Return None where there is none, or another release wrote it in another shape."""
    try:
        return _adapter().validate_json(stored)
    except ValidationError:
        return None


@cache
def _adapter() -> TypeAdapter[Summary]:
    return TypeAdapter(Summary)
