"""Batches that run in the test's own process. The results go beside the inbox, in `out`."""

import csv

from made_slides import draw_film
from PIL import Image

from leukodiff.batch.job import run_job
from leukodiff.batch.run import Batch
from leukodiff.batch.table import read_details
from leukodiff.pipeline.options import CountOptions


class InThisProcess:
    def run(self, jobs):
        return map(run_job, jobs)


def start(inbox, **options):
    return Batch(inbox, inbox.parent / "out", CountOptions(threads=1, **options), InThisProcess())


def run(inbox, table=None, **options):
    """`table` is the text of a CSV file. Return each specimen's state."""
    path = inbox.parent / "table.csv"
    if table:
        path.write_text(table, encoding="utf-8")
    batch = start(inbox, **options)
    return {
        outcome.name: outcome.state for outcome in batch.count(batch.listing().entries, read_details(table and path))
    }


def summary(inbox):
    with (inbox.parent / "out/summary.csv").open(encoding="utf-8-sig") as file:
        return {row["specimen"]: row for row in csv.DictReader(file)}


def photograph(folder, seed=1):
    """Put one field in `folder`. Every seed gives a file of the same name and size."""
    folder.mkdir(parents=True, exist_ok=True)
    Image.fromarray(draw_film("m", 1).pixels[seed : seed + 500, :500]).save(folder / "1.bmp")
