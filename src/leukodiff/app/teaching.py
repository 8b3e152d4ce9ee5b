"""Teach the model from reviewed films. No model is ever replaced, so there is always a way back."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel
from starlette.requests import Request
from starlette.routing import Route

from leukodiff.app.jobs import Job, Jobs
from leukodiff.app.names import numbered
from leukodiff.app.routing import Nothing, get, post
from leukodiff.demo.showcase import DRAWN
from leukodiff.differential.settings import load_settings, save_settings, usual_file
from leukodiff.errors import InputError, ModelError
from leukodiff.files import write_atomically
from leukodiff.images.inputs import printable
from leukodiff.methods.registry import load_method
from leukodiff.model_folder import MANIFEST, open_model
from leukodiff.pipeline.options import CountOptions
from leukodiff.review.desk import Desk
from leukodiff.review.messages import Message
from leukodiff.store import read_specimen

MOST_FILMS = 200  # the latest
USED_BEFORE = "used-before.txt"  # models kept elsewhere that the settings once named


class Chosen(BaseModel):
    checksum: str


class Teaching:
    def __init__(self, desk: Desk, jobs: Jobs) -> None:
        self._desk, self._jobs = desk, jobs
        self._job = Job()

    def routes(self) -> list[Route]:
        return [
            get("/models", lambda _: self._models()),
            post("/models/teach", Nothing, self._teach),
            post("/models/use", Chosen, self._use),
        ]

    def _models(self) -> Message:
        in_use, models = load_settings().model, []
        for path in _known_models():
            with suppress(ModelError):
                model = open_model(CountOptions.method, path)
                models.append(
                    {
                        "name": printable(path.name) if path else "The model that came with leukodiff",
                        "checksum": model.checksum,
                        "is_in_use": path == in_use,
                        "gain": next(reversed(model.manifest.get("adapted", [])), None),
                    }
                )
        return {"models": models, "job": self._job.id if self._jobs.running(self._job.id) else None}

    def _use(self, _: Request, sent: Chosen) -> Message:
        for path in _known_models():
            with suppress(ModelError):
                if open_model(CountOptions.method, path).checksum == sent.checksum:
                    break
        else:
            raise InputError("That model is no longer there. Reload the page.")
        load_method(CountOptions.method, path)  # a damaged one would stop every count
        elsewhere = [str(one) for one in _known_models() if one and one.parent != _models_folder()]
        write_atomically(_models_folder() / USED_BEFORE, "\n".join(elsewhere).encode(errors="replace"))
        save_settings(usual_file(), model=path)
        return self._models()

    def _teach(self, request: Request, _: Nothing) -> Message:
        if not self._jobs.running(self._job.id):
            job = self._job = Job()
            self._jobs.start(job, "teach", lambda: self._adapt(job))
        return self._job.message()

    def _adapt(self, job: Job) -> Message:
        """The new model is only written. The user sees the gain, and then chooses it."""
        from leukodiff.learning.adapt.adapting import FEWEST_CELLS, adapt
        from leukodiff.learning.adapt.examples import gather_examples

        model, examples = load_settings().model, []
        present = open_model(CountOptions.method, model)
        is_taught, films = bool(present.manifest.get("adapted")), self._reviewed_films()
        for number, folder in enumerate(films):
            job.progress("Reading the reviewed films", number, len(films))
            specimen = read_specimen(folder, pictures=False)
            # A taught model may have learnt the films that others counted, and would be judged on what it learnt.
            is_new_to_it = not is_taught or specimen.provenance.model_checksum == present.checksum
            if is_new_to_it and DRAWN.code not in [flag.code for flag in specimen.flags]:
                examples += gather_examples([folder], model)[0]
        if len(examples) < FEWEST_CELLS:
            which = "films that the model in use has counted" if is_taught else "reviewed films"
            raise InputError(
                f"Teaching needs at least {FEWEST_CELLS} cells that someone has confirmed or corrected, and the "
                f"{which} hold {len(examples)}. Accept or correct more cells in review: 100 is a good number."
            )
        job.progress(f"Learning from {len(examples):,} cells")
        names = numbered(f"taught {datetime.now():%Y-%m-%d %H.%M}")
        out = next(path for name in names if not (path := _models_folder() / name).exists())
        adapt(examples, out, model)
        return {"name": out.name}

    def _reviewed_films(self) -> list[Path]:
        listed = [(one.summary, one.folder) for one in self._desk.listing.specimens() if one.summary]
        listed.sort(key=lambda pair: pair[0].counted_at, reverse=True)
        return [folder for one, folder in listed if not one.awaiting_review and not one.withdrawn][:MOST_FILMS]


def _models_folder() -> Path:
    return usual_file().absolute().parent / "models"


def _known_models() -> list[Path | None]:
    """Newest first. None is the shipped one."""
    taught = sorted((manifest.parent for manifest in _models_folder().glob(f"[!.]*/{MANIFEST}")), reverse=True)
    listed = _models_folder() / USED_BEFORE
    before = map(Path, listed.read_text(encoding="utf-8").splitlines()) if listed.exists() else ()
    return list(dict.fromkeys([*taught, *before, load_settings().model, None]))
