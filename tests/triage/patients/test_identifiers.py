import pytest

from triage.models.identifiers import is_placeholder


@pytest.mark.parametrize(
    "text",
    [
        *("", "UNKNOWN", " Unknown ", "Anonymous", "anonymised", "N/A", "#N/A", "n.a.", "NULL"),
        *("0", "000000", "000-000-0000", "0.0", "-", "???", "XXXX", "9999999999", "No ID"),
        *("PatientID", "Unknown Patient", "not known", "anónimo", "\N{EN DASH}"),
    ],
)
def test_what_is_written_for_want_of_an_id_is_a_placeholder(text):
    assert is_placeholder(text)


@pytest.mark.parametrize(
    "text", ["1", "10", "007", "99", "NA1", "anon-017", "UNKNOWN-2", "X", "Nadia", "患者"]
)
def test_an_id_that_only_resembles_one_is_an_id(text):
    assert not is_placeholder(text)
