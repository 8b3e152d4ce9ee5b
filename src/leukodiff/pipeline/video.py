"""Count a video of the stage being moved."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from leukodiff.errors import PictureError
from leukodiff.images.video import Video, open_video
from leukodiff.methods.protocol import Method
from leukodiff.pipeline.camera import Camera
from leukodiff.pipeline.fields import Step
from leukodiff.pipeline.options import CountOptions
from leukodiff.pipeline.parallel import Progress
from leukodiff.pipeline.stream import Stream
from leukodiff.smear.scale import ScaleEstimator
from leukodiff.specimen import Skipped


def count_video(
    stream: Stream,
    path: Path,
    name: str,
    method: Method,
    estimator: ScaleEstimator,
    options: CountOptions,
    progress: Progress,
) -> None:
    camera = Camera(stream, name, method, estimator, options.mpp)

    def steps(video: Video) -> Iterator[Step]:
        for pixels, number, seconds in video.frames():
            progress("Following the stage", number + 1, max(video.stated_frames, number + 1))
            yield from camera.take(pixels, number, seconds)
        yield from camera.finish()

    with open_video(path, name) as video:
        for counted in stream.count(steps(video), options.target):
            camera.note(counted)
    if camera.selector.used is None:
        faults = Counter(state for _, state in camera.refused).most_common(1)
        found = f"Most are: {faults[0][0]}." if faults else "Let the stage rest for a moment on each field."
        raise PictureError(name, f"none of its {video.frames_read:,} frames can be counted. {found}")
    stream.skipped += [Skipped(f"{name} at {_clock(frame.seconds)}", f"{state}.") for frame, state in camera.refused]
    if video.ended_early:
        stream.skipped.append(Skipped(f"{name} after {_clock(video.seconds_read)}", "damaged. Copy the video again."))


def _clock(seconds: float) -> str:
    return f"{seconds // 60:.0f}:{seconds % 60:04.1f}"
