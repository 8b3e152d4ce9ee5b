"""What can be wrong with an address."""

from leukodiff.errors import InputError


class NotFoundError(InputError):
    """The address names nothing that this server holds."""


def whole_number(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise InputError("The address holds something that should be a whole number.") from None
