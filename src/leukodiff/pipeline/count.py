"""Count one specimen, whatever it comes as: each source yields its fields into one stream, and one decision follows."""

from collections.abc import Sequence
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from leukodiff.decision import decide
from leukodiff.differential.details import check_details
from leukodiff.differential.result import Result
from leukodiff.differential.settings import Settings, load_settings
from leukodiff.errors import InputError, NotABloodFilmError, PictureError
from leukodiff.images.inputs import Input, Inputs, Medium, list_inputs
from leukodiff.methods.protocol import Method
from leukodiff.methods.registry import load_method
from leukodiff.pipeline.options import CountOptions
from leukodiff.pipeline.parallel import Progress, no_progress
from leukodiff.pipeline.picture_checks import Opener, check_pictures
from leukodiff.pipeline.pictures import count_pictures
from leukodiff.pipeline.resuming import seal
from leukodiff.pipeline.saving import check_destination, save_specimen
from leukodiff.pipeline.stream import Stream
from leukodiff.smear.channel_order import check_channel_order
from leukodiff.smear.quality import quality_flags
from leukodiff.smear.scale import load_scale_estimator
from leukodiff.specimen import Details, Flag, Provenance, Severity, Skipped, Specimen
from leukodiff.version import VERSION

Given = Sequence[Path | Opener]  # files, folders and zips, or functions that each open a picture


class Pipeline:
    """The settings and models that `options` name, loaded once for any number of specimens."""

    def __init__(self, options: CountOptions) -> None:
        self.options = options
        self.settings = load_settings(options.settings)
        model = model_for(options, self.settings)
        self.method: Method = load_method(options.method, model)
        self.estimator = load_scale_estimator(model if options.method == "network" else None)

    def count(self, given: Given, details: Details, progress: Progress = no_progress) -> Specimen:
        check_details(details)
        stream = Stream(self.options.threads)
        self.add(stream, given, details.specimen_id, progress)
        return self.specimen(stream, details)

    def add(self, stream: Stream, given: Given, name: str, progress: Progress) -> None:
        """Whatever cannot be counted is named as left out, unless that is everything."""
        paths, pictures = [one for one in given if isinstance(one, Path)], [one for one in given if callable(one)]
        inputs = list_inputs(paths) if paths or not pictures else Inputs(())
        stream.skipped += inputs.left_out
        stream.flags += inputs.flags
        pictures += [item.picture for item in inputs.items if item.medium is Medium.PICTURE]
        others = [item for item in inputs.items if item.medium is not Medium.PICTURE]
        slides = [item for item in others if item.medium is Medium.SLIDE]
        if others and self.options.crops:
            whole = "a whole slide" if others[0] in slides else "a video"
            raise InputError(f"{others[0].path} is {whole}, not a picture of one cell. Leave out --crops.")
        if self.options.region and (pictures or len(others) > 1 or not slides):
            these = "several scenes" if len(slides) > 1 else "pictures"
            raise InputError(f"A region is drawn on one whole slide, and these are {these}. Leave out --region.")
        before, first_cell = len(stream.sources), len(stream.cells)
        refused = self._add_pictures(stream, pictures, name, progress) if pictures else []
        refused += [fault for item in others if item not in slides for fault in self._add_video(stream, item, progress)]
        refused += self._add_slides(stream, slides, progress) if slides else []
        if len(stream.sources) == before and refused:
            noun = "inputs" if others else "pictures"
            several = InputError(f"None of the {len(refused):,} {noun} can be counted. The first is {refused[0]}")
            raise several if len(refused) > 1 else refused[0]
        try:
            check_channel_order(stream.cells[first_cell:], name, stream.sources[before:])
        except NotABloodFilmError as error:
            # At a scale that is far too large, red cells pass for leukocytes with red nuclei.
            for doubt in (flag for flag in stream.flags if flag.code == "scale_doubtful"):
                raise InputError(f"In {name}, red cells seem to be taken for leukocytes. {doubt.message}") from error
            raise
        stream.skipped += [
            Skipped(fault.name, fault.cause) if isinstance(fault, PictureError) else Skipped(name, str(fault))
            for fault in refused
        ]

    def specimen(self, stream: Stream, details: Details, provenance: Provenance | None = None) -> Specimen:
        """Decide on all the cells so far."""
        traits = self.method.traits
        stream.flags = list(dict.fromkeys(stream.flags))
        state = seal(stream)
        stream.cells = decide(stream.cells, traits.rules)
        flags = [*stream.flags, *_shortfall(stream), *quality_flags(stream.cells, stream.sources, traits)]
        return Specimen(
            details,
            provenance or self._provenance(),
            tuple(stream.sources),
            tuple(stream.cells),
            tuple(dict.fromkeys(flags)),
            tuple(stream.skipped),
            stream_state=state,
        )

    def _add_pictures(
        self, stream: Stream, openers: Sequence[Opener], name: str, progress: Progress
    ) -> list[InputError]:
        try:
            checked = check_pictures(openers, name, self.method.traits, self.estimator, self.options, progress)
        except NotABloodFilmError as error:
            return [error]
        stream.flags += checked.flags
        if not checked.pictures:
            return [*checked.refused]
        return [*checked.refused, *count_pictures(stream, checked.pictures, self.method, self.options, progress)]

    def _add_video(self, stream: Stream, item: Input, progress: Progress) -> list[InputError]:
        from leukodiff.pipeline.video import count_video

        try:
            count_video(stream, item.path, item.name, self.method, self.estimator, self.options, progress)
        except PictureError as error:
            return [error]
        return []

    def _add_slides(self, stream: Stream, items: Sequence[Input], progress: Progress) -> list[InputError]:
        from leukodiff.pipeline.slide import count_slides

        with ExitStack() as stack:
            slides = [stack.enter_context(item.slide()) for item in items]
            return count_slides(stream, slides, self.method, self.estimator, self.options, progress)

    def _provenance(self) -> Provenance:
        traits = self.method.traits
        return Provenance(
            counted_at=datetime.now().astimezone().replace(microsecond=0),
            software_version=VERSION,
            method=traits.name,
            model_name=traits.model_name,
            model_checksum=traits.model_checksum,
            assessed=traits.labels,
            settings_name=self.settings.name,
            settings_toml=self.settings.toml,
            options=self.options.recorded(),
        )


def model_for(options: CountOptions, settings: Settings) -> Path | None:
    """Return the model that was named; else the laboratory's, which is for the default method; else None."""
    return options.model or (settings.model if options.method == CountOptions.method else None)


def count_specimen(
    inputs: Given, options: CountOptions, details: Details, progress: Progress = no_progress
) -> Specimen:
    return Pipeline(options).count(inputs, details, progress)


def count_to_folder(
    inputs: Given, out: Path, options: CountOptions, details: Details, progress: Progress = no_progress
) -> Result:
    """Count, and write the four files in `out`."""
    check_destination(out, details)
    return save_specimen(count_specimen(inputs, options, details, progress), out)


def _shortfall(stream: Stream) -> list[Flag]:
    message = f"The counted film holds only {stream.leukocytes} leukocytes, of the {stream.target} that were wanted."
    is_short = stream.target is not None and stream.leukocytes < stream.target
    return [Flag("target_not_reached", Severity.WARNING, message)] if is_short else []
