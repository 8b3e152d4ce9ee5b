"""Turn what the page sends into an action on the specimen. Nothing that it sends is taken on trust."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    TypeAdapter,
    ValidationError,
)

from leukodiff.cells import Point
from leukodiff.classes import DEBRIS, CellClass
from leukodiff.differential.details import parse_detail
from leukodiff.errors import InputError
from leukodiff.morphology import FEATURES, Finding, Grade, Lineage
from leukodiff.review.adding import cell_at_cross, check_not_parted, example_at, is_clump, listed_cell_at
from leukodiff.review.originals import Originals
from leukodiff.specimen import SmudgeRule
from leukodiff.store import Author, Editor
from leukodiff.store.log import Action

# Those on the page's form. The specimen id is not among them: it is the slide's label.
EditableDetail = Literal[
    "wbc", "age_years", "patient_id", "wbc_uncorrected", "patient_name", "born", "sex", "collected",
    "haemoglobin", "platelets", "clinical_details", "comment",
]  # fmt: skip


def _known_feature(name: str) -> str:
    if name not in FEATURES:
        raise ValueError(name)
    return name


FeatureId = Annotated[str, AfterValidator(_known_feature)]


class Strict(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)


class Sent(Strict):
    """Each subclass is one thing that a reviewer can do, named by its `do`."""

    reviewer: str
    run: str
    seen: NonNegativeInt  # the revision that the reviewer was looking at
    since: NonNegativeInt  # the revision that the page holds now
    request: Annotated[str, Field(max_length=100)] | None = None  # the same again when an answer was lost

    @property
    def by(self) -> Author:
        return Author(self.reviewer, self.run, self.seen, self.request)

    def perform(self, editor: Editor, originals: Originals) -> Action | None:
        raise NotImplementedError


class Classify(Sent):
    do: Literal["classify"]
    cells: list[int]
    classes: list[CellClass]
    overrule: bool = False

    def perform(self, editor: Editor, originals: Originals) -> Action | None:
        if len(self.cells) != len(self.classes):
            raise _unusable("classes")
        chosen = dict(zip(self.cells, self.classes, strict=True))
        for cell in filter(None, map(editor.state.cells.get, self.cells)):
            if is_clump(cell) and chosen[cell.id] not in DEBRIS:
                check_not_parted(editor, cell)
        choices = {number: (choice.label, choice.subtype) for number, choice in chosen.items()}
        return editor.classify(choices, self.by, overrule=self.overrule)


class TakeOutOrPutBack(Sent):
    do: Literal["take_out", "put_back"]
    cells: list[int]

    def perform(self, editor: Editor, originals: Originals) -> Action | None:
        return (editor.take_out if self.do == "take_out" else editor.put_back)(self.cells, self.by)


class Place(Strict):
    source: NonNegativeInt
    x: float
    y: float

    @property
    def point(self) -> Point:
        return Point(self.x, self.y)


class Add(Sent, Place):
    do: Literal["add"]
    cell_class: CellClass = Field(alias="class")

    def perform(self, editor: Editor, originals: Originals) -> Action | None:
        cell = cell_at_cross(editor, originals, self.source, self.point)
        return editor.add(replace(cell, label=self.cell_class.label, subtype=self.cell_class.subtype), self.by)


class SetDetail(Sent):
    do: Literal["details"]
    name: EditableDetail
    value: str | bool

    def perform(self, editor: Editor, originals: Originals) -> Action | None:
        typed = self.value if isinstance(self.value, str) else "yes" if self.value else "no"
        return editor.set_details({self.name: parse_detail(self.name, typed)}, self.by)


class SetSmudgeRule(Sent):
    do: Literal["smudge_rule"]
    rule: SmudgeRule | None

    def perform(self, editor: Editor, originals: Originals) -> Action | None:
        return editor.set_smudge_rule(self.rule, self.by)


class SetFinding(Sent):
    do: Literal["finding"]
    feature: FeatureId
    grade: Grade | None = None
    cell: int | Place | None = None  # to pin it to

    def perform(self, editor: Editor, originals: Originals) -> Action | None:
        cell = self._cell_at(self.cell, editor, originals) if isinstance(self.cell, Place) else self.cell
        return editor.set_finding(Finding(self.feature, self.grade, cell), self.by)

    def _cell_at(self, place: Place, editor: Editor, originals: Originals) -> int | None:
        lineage = FEATURES[self.feature].lineage
        if listed := listed_cell_at(editor, place.source, place.point):
            return listed.id
        example = example_at(editor, originals, place.source, place.point, lineage)
        added = editor.add(example, replace(self.by, request_id=self.request and f"{self.request} cell"))
        return added.changes[0].cell if added else None


class RemoveFinding(Sent):
    do: Literal["remove_finding"]
    feature: FeatureId

    def perform(self, editor: Editor, originals: Originals) -> Action | None:
        return editor.remove_finding(self.feature, self.by)


class SetNormal(Sent):
    do: Literal["normal"]
    lineage: Lineage
    normal: bool

    def perform(self, editor: Editor, originals: Originals) -> Action | None:
        return editor.set_normal(self.lineage, self.normal, self.by)


class Refer(Sent):
    do: Literal["refer"]
    question: str

    def perform(self, editor: Editor, originals: Originals) -> Action | None:
        return editor.refer(self.question, self.by)


class CancelReferral(Sent):
    do: Literal["cancel_referral"]

    def perform(self, editor: Editor, originals: Originals) -> Action | None:
        return editor.cancel_referral(self.by)


class RecordCall(Sent):
    do: Literal["call"]
    told: str
    at: AwareDatetime | None = None  # None for now
    note: str = ""

    def perform(self, editor: Editor, originals: Originals) -> Action | None:
        return editor.record_call(self.told, self.by, self.at, self.note)


class Undo(Sent):
    do: Literal["undo"]

    def perform(self, editor: Editor, originals: Originals) -> Action | None:
        return editor.undo(self.by)


class Sign(Sent):
    do: Literal["sign"]

    def perform(self, editor: Editor, originals: Originals) -> Action | None:
        return editor.sign(self.by)


_ABOUT_CELLS = Classify | TakeOutOrPutBack | Add
_ABOUT_THE_REPORT = SetDetail | SetSmudgeRule | SetFinding | RemoveFinding | SetNormal | Refer | CancelReferral
_ANY: TypeAdapter[Sent] = TypeAdapter(
    Annotated[_ABOUT_CELLS | _ABOUT_THE_REPORT | RecordCall | Undo | Sign, Field(discriminator="do")]
)


def parse(body: bytes) -> Sent:
    try:
        return _ANY.validate_json(body)
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["loc"]:
            raise _unusable(str(fault["loc"][1])) from None
        raise _unusable("do") if "tag" in fault["type"] else InputError("An action must be a JSON object.") from None


def _unusable(name: str) -> InputError:
    return InputError(f"The request has no usable {name!r}. Reload the page.")
