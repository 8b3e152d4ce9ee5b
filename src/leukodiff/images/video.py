"""Read a video's frames, the right way up."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from leukodiff.cells import RgbArray
from leukodiff.errors import PictureError

MOST_FRAMES_A_SECOND = 20  # a faster camera's other frames add nothing
USUAL_FRAMES_A_SECOND = 25.0  # where the file does not say


class Video:
    def __init__(self, capture: cv2.VideoCapture) -> None:
        self._capture = capture
        rate = capture.get(cv2.CAP_PROP_FPS)
        self._rate = rate if 0 < rate < 500 else USUAL_FRAMES_A_SECOND
        self.stated_frames = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))  # 0 where the file does not say
        self.frames_read = 0
        self.seconds_read = 0.0

    def frames(self) -> Iterator[tuple[RgbArray, int, float]]:
        """Yield each frame, with its number from 0 and its time in seconds."""
        last = -1.0
        while self._capture.grab():
            number, self.frames_read = self.frames_read, self.frames_read + 1
            self.seconds_read = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 or number / self._rate
            if not 0 < self.seconds_read - last < 0.7 / MOST_FRAMES_A_SECOND:
                decoded, pixels = self._capture.retrieve()
                if decoded:
                    last = self.seconds_read
                    yield np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), np.uint8), number, last

    @property
    def ended_early(self) -> bool:
        """Phones vary their frame rate, so the file must fall short in frames and in time."""
        return max(self.frames_read, self.seconds_read * self._rate) < 0.95 * self.stated_frames - 2


@contextmanager
def open_video(path: Path, name: str) -> Iterator[Video]:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # or the decoder prints to the terminal
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    try:
        file = path.open("rb")  # given a name, the decoder would read patterns and addresses in it
    except OSError as error:
        raise PictureError(name, f"{error.strerror}. Check the name, and that you may read it.") from error
    with file:
        capture = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [])  # type: ignore[call-overload]
        try:
            if not capture.isOpened():
                raise PictureError(name, "not a video that can be read. Copy it again, or save it as MP4.")
            capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
            yield Video(capture)
        finally:
            capture.release()
