"""Keep a large count's pictures in a temporary file, so that memory does not grow with them."""

import tempfile
import threading
import weakref
from dataclasses import dataclass
from typing import IO, Any, SupportsBytes

IN_MEMORY_BYTES = 20 * 10**6  # an ordinary count never reaches the disk


class Spool:
    def __init__(self) -> None:
        self._bytes = 0
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def keep(self, content: bytes) -> SupportsBytes:
        self._bytes += len(content)
        if self._bytes <= IN_MEMORY_BYTES:
            return content
        with self._lock:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115  (it lives as long as anything that is in it)
                weakref.finalize(self, self._file.close)
            start = self._file.seek(0, 2)
            self._file.write(content)
        return Spooled(self, start, len(content))

    def read(self, start: int, length: int) -> bytes:
        assert self._file is not None
        with self._lock:
            self._file.seek(start)
            return self._file.read(length)


@dataclass(frozen=True, slots=True)
class Spooled:
    spool: Spool
    start: int
    length: int

    def __bytes__(self) -> bytes:
        return self.spool.read(self.start, self.length)

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (bytes(self),)
