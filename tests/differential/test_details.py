from datetime import UTC, date, datetime

import pytest

from leukodiff.differential.details import check_details, parse_detail
from leukodiff.errors import InputError
from leukodiff.specimen import Details, Sex


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("wbc", " 7,5 ", 7.5),
        ("wbc", "", None),
        ("haemoglobin", "13.5 g/dL", 135),
        ("haemoglobin", "135 g/L", 135),
        ("born", "31/01/1960", date(1960, 1, 31)),
        ("born", "1960-01-31", date(1960, 1, 31)),
        ("collected", "2026-03-14T09:30Z", datetime(2026, 3, 14, 9, 30, tzinfo=UTC)),
        ("sex", "F", Sex.FEMALE),
        ("patient_id", " ", None),
    ],
)
def test_a_detail_is_read_as_people_type_it(name, text, value):
    assert parse_detail(name, text) == value


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("wbc", "7,500", "could mean 7.500 or 7500"),
        ("wbc", "inf", "not a plain number"),
        ("born", "01/02/1960", "Date of birth: .* day or the month first"),
        ("collected", "0001-01-01", "impossible year"),
        ("sex", "yes", "female, male or other"),
    ],
)
def test_what_could_be_read_in_two_ways_is_refused(name, text, cause):
    with pytest.raises(InputError, match=cause):
        parse_detail(name, text)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"wbc": 7500}, "is 7.5"),
        ({"wbc": 0}, "WBC"),
        ({"wbc": float("nan")}, "WBC"),
        ({"age_years": -1}, "age"),
        ({"haemoglobin": 13.5}, "g/dL is 135"),
        ({"platelets": 250_000}, "is 250"),
        ({"platelets": float("nan")}, "not possible"),
        ({"born": date(2999, 1, 1)}, "in the future"),
        ({"born": date(2020, 1, 2), "collected": datetime(2020, 1, 1, tzinfo=UTC)}, "after the collection"),
    ],
)
def test_impossible_details_are_refused(wrong, cause):
    with pytest.raises(InputError, match=cause):
        check_details(Details("S-1", **wrong))
