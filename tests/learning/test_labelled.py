import pytest

from leukodiff.cells import Box
from leukodiff.classes import Label, Subtype
from leukodiff.errors import InputError
from leukodiff.learning.labelled import read_for_training, read_labelled

TABLE = """image,split,group,um_per_px,label,x,y,width,height
a.png,train,p1,0.2,Band neutrophil,1,2,30,40
a.png,train,p1,0.2,leukocyte,50,60,30,40
b.png,test,,,none,,,,
c.png,outside,,,blast,,,,
d.png,val,,,smudge,,,,
"""


def labelled(folder, text=TABLE):
    (folder / "labels.csv").write_text(text, encoding="utf-8-sig")
    return folder


def test_rows_are_gathered_by_picture(tmp_path):
    first, second, *_ = read_labelled(labelled(tmp_path))
    assert [(cell.label, cell.subtype, cell.box) for cell in first.cells] == [
        (Label.NEUTROPHIL, Subtype.BAND, Box(1, 2, 30, 40)),
        (None, None, Box(50, 60, 30, 40)),
    ]
    assert (first.group, first.mpp, second.cells, second.mpp) == ("p1", 0.2, (), None)


def test_training_never_gets_test_or_outside_pictures(tmp_path):
    assert [picture.path.name for picture in read_for_training([labelled(tmp_path)])] == ["a.png", "d.png"]
    assert [picture.path.name for picture in read_for_training([tmp_path], [f"{tmp_path.name}:smudge"])] == ["a.png"]
    with pytest.raises(InputError, match="matches no cell"):
        read_for_training([tmp_path], ["other:smudge"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("blast", "blats"), "line 5: 'blats' is not a class"),
        (TABLE.replace("0.2", "fine"), "line 2"),
        (TABLE.replace("val,", "dev,"), "line 6: the split"),
        ("picture,kind\na.png,blast\n", "image"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_labelled(labelled(tmp_path, text))


def test_class_folders_take_plurals_and_leave_out_clutter(tmp_path):
    for name in ("Neutrophils/a.JPG", "Neutrophils/._a.JPG", "Neutrophils/Thumbs.db", "reactive lymphocyte/x/b.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [picture.cells[0].name for picture in read_labelled(tmp_path)] == ["neutrophil", "reactive_lymphocyte"]
