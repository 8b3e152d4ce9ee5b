"""A drawn film, as a camera sees it while a hand moves the stage."""

from functools import cache
from itertools import pairwise

import cv2
import numpy as np

from leukodiff.classes import Label
from leukodiff.demo import draw_smear

MPP = 0.25
VIEW = 640, 360
FRAMES_A_SECOND = 15
# Down one lane with a step back, then up the next, which overlaps it by a tenth.
STOPS = [(0, 0), (6, 260), (0, 40), (10, 300), (4, 560), (580, 560), (586, 300), (578, 20)]
CENTRES = [(150, 120), (420, 310), (200, 590), (480, 780), (612, 450), (900, 700), (1050, 330), (820, 110)]
LABELS = [Label.NEUTROPHIL, Label.LYMPHOCYTE] * 4
DUST = 330, 200


@cache
def film():
    return draw_smear(7, (1260, 940), MPP, LABELS, centres=CENTRES).pixels


def view(corner, movement=(0, 0), *, defocus=0, zoom=1.0, pixels=None):
    matrix = zoom * np.array([[1, 0, -corner[0]], [0, 1, -corner[1]]])
    frame = cv2.warpAffine(film() if pixels is None else pixels, matrix, VIEW, borderMode=cv2.BORDER_REFLECT)
    frame = cv2.blur(frame, [max(1, round(abs(step) / 4)) for step in movement])
    return cv2.GaussianBlur(frame, (0, 0), defocus) if defocus else frame


def sweep(stops=STOPS, rest=3):
    frames = [view(stops[0])] * rest
    for start, end in pairwise(np.array(stops)):
        shares = (1 - np.cos(np.linspace(0, np.pi, 7))) / 2
        frames += [view(start + now * (end - start), (now - was) * (end - start)) for was, now in pairwise(shares)]
        frames += [view(end)] * rest
    return frames


def dusty(frame):
    """A speck on the camera with the size and colour of a lymphocyte's nucleus."""
    speck = cv2.circle(np.ones(frame.shape, np.float32), DUST, 17, (0.42, 0.25, 0.6), -1)
    return (frame * cv2.GaussianBlur(speck, (0, 0), 2.5)).astype(np.uint8)


def write_video(path, frames, codec="mp4v"):
    if path.suffix == ".mjpeg":
        path.write_bytes(b"".join(cv2.imencode(".jpg", frame[..., ::-1])[1].tobytes() for frame in frames))
        return path
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), FRAMES_A_SECOND, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame[..., ::-1].copy())
    writer.release()
    return path
