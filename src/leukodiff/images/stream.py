"""A file that several threads can read, and that is open only while it is needed."""

import io
import threading
from collections.abc import Callable
from typing import IO, Any, cast


class Stream(io.RawIOBase):
    """A read after `close` opens the file again. So its index can be kept, while Windows lets others move the file."""

    def __init__(self, opener: Callable[[], IO[bytes]], size: int) -> None:
        self.size = size
        self._opener, self._position, self._lock = opener, 0, threading.Lock()
        self._file: IO[bytes] | None = None

    def read_at(self, offset: int, size: int) -> bytes:
        """Return up to `size` bytes, which is bounded by the file however large a damaged index says it is."""
        with self._lock:
            self._file = self._file or self._opener()
            self._file.seek(min(offset, self.size))
            return self._file.read(max(0, min(size, self.size - offset)))

    @property
    def file(self) -> IO[bytes]:
        """Itself, under the type that libraries ask for."""
        return cast(IO[bytes], self)

    def read(self, size: int | None = -1) -> bytes:
        data = self.read_at(self._position, self.size if size is None or size < 0 else size)
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        data = self.read(len(view))
        view[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = max(0, offset + (0, self._position, self.size)[whence])
        return self._position

    def tell(self) -> int:
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        with self._lock:
            if self._file:
                self._file.close()
            self._file = None
