import pytest
from held_files import held_open

from leukodiff import files
from leukodiff.errors import InputError
from leukodiff.files import keep_current, out_of_date, write_atomically


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("new", [b"new", None])
def test_a_file_that_excel_holds_is_marked_and_holds_up_no_other(tmp_path, new):
    keep_current(tmp_path, {"cells.csv": b"old", "result.json": b"old"})
    with held_open(tmp_path / "cells.csv"):
        (fault,) = keep_current(tmp_path, {"cells.csv": new, "result.json": b"new"})
    assert "open in another program" in fault
    assert "disk" not in fault
    assert out_of_date(tmp_path) == {"cells.csv": fault}
    assert contents(tmp_path).keys() == {"cells.csv", "result.json", "OUT OF DATE - cells.csv.txt"}
    assert contents(tmp_path)["result.json"] == b"new"

    assert keep_current(tmp_path, {"cells.csv": b"new"}) == []
    assert contents(tmp_path) == {"cells.csv": b"new", "result.json": b"new"}


def test_a_crash_between_two_files_leaves_the_second_marked(tmp_path, monkeypatch):
    def crash(path, content):
        if path.name == "b":
            raise KeyboardInterrupt
        write_atomically(path, content)

    keep_current(tmp_path, {"a": b"old", "b": b"old"})
    monkeypatch.setattr(files, "write_atomically", crash)
    with pytest.raises(KeyboardInterrupt):
        keep_current(tmp_path, {"a": b"new", "b": b"new"})
    assert list(out_of_date(tmp_path)) == ["b"]


def test_an_export_over_an_open_file_names_the_cause_and_leaves_it_whole(tmp_path):
    write_atomically(tmp_path / "report.pdf", b"old")
    with held_open(tmp_path / "report.pdf"), pytest.raises(InputError, match=r"report\.pdf .* open in another program"):
        write_atomically(tmp_path / "report.pdf", b"new")
    assert contents(tmp_path) == {"report.pdf": b"old"}
