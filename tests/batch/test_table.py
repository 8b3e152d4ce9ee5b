import unicodedata
from datetime import date, datetime
from pathlib import Path

import pytest

from leukodiff.batch.inbox import Entry, list_inbox
from leukodiff.batch.table import read_details
from leukodiff.errors import InputError

A = Entry("a", Path("a.svs"))
WHOLE_ROW = {
    "patient_id": "007",
    "patient_name": "Na Müller",
    "born": date(1961, 12, 25),
    "sex": "female",
    "collected": datetime(2026, 3, 14, 14, 5).astimezone(),
    "wbc": 7.5,
    "wbc_uncorrected": False,
    "haemoglobin": 132,
    "platelets": 250,
    "clinical_details": "Fever, ?malaria",
}


@pytest.fixture
def table_of(tmp_path):
    def read(text):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return read_details(tmp_path / "t.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "Specimen,Patient ID,Name,Date of birth,Sex,Collected,WBC,Hb,Platelets,Clinical details\n"
        'a,007,Na Müller,1961-12-25,female,2026-03-14 14:05,7.5,132,250,"Fever, ?malaria"\n',
        "ID;MRN;Surname;Forename;D.O.B.;Gender;Collection date;Collection time;WCC;HGB (g/dL);PLT (10^9/L);Clinical\n"
        'A.SVS;007;Müller;Na;25/12/1961;F;14.03.2026;2:05 PM;7,5;13,2;250;"Fever,\n?malaria"\n',
        "Slide,PID,Patient name,DOB,Sex,Collection time,WBC,Haemoglobin g/L,Platelet count,Clinical notes\n"
        'a,007\x00,Na Müller,25 Dec 1961,f,14/03/2026 14:05,7.5,132,250,"Fever, ?malaria"\n',
    ],
)
def test_every_detail_is_read_as_laboratories_type_it(table_of, text):
    table = table_of(text)
    assert (table.row_of(A), table.ignored) == (WHOLE_ROW, ())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("specimen,wbc\na,7500\n", "line 2: A WBC of 7500 seems to be in another unit"),
        ("specimen,hb\na,13.2\n", "line 2: .*g/L"),
        ("specimen,platelets\na,250000\n", "line 2: .*another unit"),
        ("specimen,dob\na,03/04/1980\n", "line 2: .*the day or the month first"),
        ("specimen,sex\na,1\n", "line 2: "),
        ("specimen,collection time\na,09:30\n", "line 2: .*is not a date"),
        ("specimen,wbc\na,7\nA,8\n", "line 3.*earlier row"),
        ("wbc,age\n7,8\n", "no header row"),
    ],
)
def test_a_wrong_table_is_refused_with_its_line(table_of, text, cause):
    with pytest.raises(InputError, match=cause):
        table_of(text)


def test_a_column_in_another_unit_is_named_and_not_misread(table_of):
    table = table_of("Slide,Age (months),Hb (mmol/L),WBC (10³/µL)\na,6,8.1,7.5\n")
    assert (table.row_of(A), table.ignored) == ({"wbc": 7.5, "wbc_uncorrected": False}, ("Age (months)", "Hb (mmol/L)"))


@pytest.mark.parametrize(("on_disk", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_name_as_macos_spells_it_matches_its_row(table_of, tmp_path, on_disk, typed):
    (tmp_path / "inbox" / unicodedata.normalize(on_disk, "Müller")).mkdir(parents=True)
    entries = list_inbox(tmp_path / "inbox", tmp_path / "out").entries
    table = table_of(unicodedata.normalize(typed, "Specimen,Patient\nMÜLLER,P1\n"))
    assert (entries[0].name, table.row_of(entries[0])) == ("Müller", {"patient_id": "P1"})
    assert table.unmatched(entries) == table.missing(entries) == []
