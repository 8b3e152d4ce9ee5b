"""Count one specimen of a batch, unless that was done already. This is what a worker runs."""

from dataclasses import asdict, replace

from leukodiff.batch.earlier import Earlier, earlier_result, failure
from leukodiff.batch.inbox import checksums, digest, stamp
from leukodiff.batch.records import Job, Outcome, Receipt, State, write_receipt
from leukodiff.differential.settings import load_settings, standing_file
from leukodiff.errors import InputError, LeukodiffError
from leukodiff.model_folder import open_model
from leukodiff.pipeline.count import count_specimen, model_for
from leukodiff.pipeline.options import CountOptions
from leukodiff.pipeline.saving import check_destination, save_specimen
from leukodiff.specimen import Details, SourceKind
from leukodiff.version import VERSION


def pinned(options: CountOptions) -> CountOptions:
    """Name every file in full, since a worker may have another working folder and another user's settings."""
    paths = options.settings or standing_file(), options.model, options.region
    settings, model, region = (path and path.resolve() for path in paths)
    return replace(options, settings=settings, model=model, region=region)


def recipe_of(options: CountOptions) -> str:
    """Sum up everything but the specimen that decides a result: software, models, settings and options."""
    settings = load_settings(options.settings)
    model = open_model(options.method, model_for(options, settings))
    estimator = model if options.method == "network" else open_model("network")
    try:
        region = options.region and options.region.read_bytes()
    except OSError as error:
        raise InputError(f"{options.region}: {error.strerror}. Name a GeoJSON file.") from error
    plain = asdict(replace(options, settings=None, model=None, region=None, threads=1))
    return digest(VERSION, model.checksum, estimator.checksum, settings.toml, region, plain)


def earlier_outcome(job: Job) -> Outcome | None:
    """Return the outcome of a job that needs no worker. It reads no input, so it suits a large archive."""
    try:
        earlier = earlier_result(job)
        return earlier.outcome() if earlier else None
    except (LeukodiffError, OSError) as error:
        return failure(job, str(error))


def run_job(job: Job) -> Outcome:
    """Raises nothing, so that one specimen cannot end a batch."""
    try:
        if earlier := earlier_result(job):
            earlier.read_input()
            if outcome := earlier.outcome():
                return outcome
        return _count(job, earlier)
    except (LeukodiffError, OSError) as error:
        return failure(job, str(error))
    except Exception as error:
        return failure(job, f"{job.path.name} met a fault in leukodiff ({error!r}). `leukodiff count` shows more.")


def give_up(job: Job) -> Outcome:
    cause = f"{job.path.name} ended each process that tried it. It may be damaged, or memory short: use fewer workers."
    return earlier_outcome(job) or failure(job, cause)


def _count(job: Job, earlier: Earlier | None) -> Outcome:
    if recipe_of(job.options) != job.recipe:
        raise InputError(
            "The worker has another version, model or settings than the batch began with. "
            "Make them the same, and run the batch again."
        )
    check_destination(job.out)
    before = stamp(job.path)
    details = earlier.details if earlier else Details(job.out.name, **job.row or {})
    specimen = count_specimen([job.path], job.options, details)
    first, *others = specimen.sources
    is_one_slide = job.path.is_file() and first.kind is SourceKind.SLIDE and not others and not first.part
    content = [first.checksum] if is_one_slide else checksums(job.path)  # a slide is too large to read twice
    sizes = stamp(job.path, with_times=False)
    if stamp(job.path) != before:
        raise InputError(f"{job.path.name} was still being written. Run the batch again when it is complete.")
    save_specimen(specimen, job.out, same_specimen=earlier is not None)
    counted_at = specimen.provenance.counted_at.isoformat()
    write_receipt(job.out, Receipt(counted_at, job.recipe, job.run, str(job.path), before, sizes, digest(content)))
    if earlier and earlier.specimen.details.patient_id and not earlier.same_files and not details.patient_id:
        was = earlier.specimen.details.patient_id
        return job.outcome(State.COUNTED, f"Its files have changed, so it no longer has the details of patient {was}.")
    return Earlier(job).outcome() or job.outcome(State.COUNTED)  # the first notes details that no row gives any more
