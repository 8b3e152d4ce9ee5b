"""Past a limit, a count is refused in one line, under a cap on memory and time."""

import os
import subprocess
import sys

import oversized
import pytest

import leukodiff
from leukodiff.errors import PictureError


@pytest.mark.skipif(os.name != "posix", reason="uses POSIX limits")
@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (oversized.too_many_pixels, "250 megapixels"),
        (oversized.too_many_deep_pixels, "250 megapixels"),
        (oversized.too_many_bytes, "2 GB"),
    ],
)
def test_a_picture_past_a_limit_is_refused(make, limit, tmp_path):
    (tmp_path / "fields").mkdir()
    for name in ("1.tif", "2.tif"):  # alone, a large TIFF is a slide
        make(tmp_path / "fields" / name)
    command = [sys.executable, "-m", "leukodiff", "count", "fields", "--out", "run", "--threads", "2"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, preexec_fn=oversized.cap)
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert limit in run.stderr


def test_a_scale_that_makes_a_field_vast_is_refused(smear):
    with pytest.raises(PictureError, match="limit of 12 mm²"):
        leukodiff.count(smear.pixels.repeat(3, axis=0).repeat(3, axis=1), mpp=3)
