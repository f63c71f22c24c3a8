import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoring.errors import InputError
from scoring.thresholds import read_reviews, table

HEADER = "patient_id,score,label\n"
CLEAN = HEADER + "007,0.25,0\n7,1.5,1\n007,-2,1\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "reviews.csv").write_bytes(text.encode(encoding))
        return read_reviews(tmp_path / "reviews.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n,,,,\n\n"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        'Patient, score and "label; March\n,,\n\n' + CLEAN,
        CLEAN.replace("7,1.5", HEADER + "7,1.5"),
        HEADER + '"007","0,25",0.0\n7, "1,5",1.0\n007,\N{MINUS SIGN}2,"1,00"\n',
        HEADER + "007,25%,FALSE\n7,1.5E+00,TRUE\n007,-2.00,Yes\n",
        ',Label,Note, Patient ID ,SCORE\n0,Normal,"a,\nb",007,.25\n1,abnormal,,7,1.5\n2,1,,007,-2',
    ],
)
def test_spreadsheet_forms_read_alike(read, text):
    reviews = read(text)
    assert reviews.patient.tolist() == [0, 1, 0]
    assert reviews.score.tolist() == [0.25, 1.5, -2]
    assert reviews.abnormal.tolist() == [False, True, True]
    assert reviews.weight.tolist() == [1, 1, 1]


@pytest.mark.parametrize("cell", ["-1,234,567.5", "-1.234.567,5", "-1\xa0234\xa0567,5"])
def test_thousands_separators_are_read_where_they_are_certain(read, cell):
    assert read(f'{HEADER}a,"{cell}",1').score.tolist() == [-1234567.5]


def test_ids_in_a_windows_encoding_stay_distinct(read):
    assert read(HEADER + "Å1,1,1\nÄ1,1,1\nÅ1,1,0", "cp1252").patient.tolist() == [0, 1, 0]


@pytest.mark.parametrize("heading", ["chance", "Chance of being read", "read_chance"])
def test_chances_become_weights(read, heading):
    reviews = read(f"patient_id;score;label;{heading}\na;1,250;1;1\nb;2,500;0;0,25\nc;3,125;0;10%")
    assert reviews.weight.tolist() == [1, 4, 10]
    assert reviews.score.tolist() == [1.25, 2.5, 3.125]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "No header"),
        ("a,0.5,1\n", "No header"),
        ("Title\npatient_id,risk,label\n", "Line 2: the header has no score column"),
        ("patient_id,score,Score,label\n", "Line 1: there is more than one score column"),
        (CLEAN + "a,0,1,1\n", "Line 5: there are more cells"),
        (CLEAN + "\na,1\n", "Line 6: the label is empty"),
        (CLEAN + ",1,1\n", "Line 5: the patient_id is empty"),
        (CLEAN + "1.23E+11,1,1\n", "Line 5: the patient_id .* rounded"),
        (CLEAN + "a,NaN,1\n", "Line 5: the score 'NaN' is not a number"),
        (CLEAN + "a,1e999,1\n", "Line 5: .* too large"),
        (CLEAN + 'a,"1,23.5",1\n', "Line 5: .* not a number"),
        (HEADER + 'a,"1,234.5",1\nb,"1,234",1', "Line 3: the score '1,234' could be 1234"),
        (CLEAN + 'a,"1,234",1\n', "Line 5: the score '1,234' could be 1234"),
        ("patient_id;score;label\na;950;0\nb;1.234;1", "Line 3: the score '1.234' could be 1234"),
        (CLEAN + "a,1,ungradable\n", "Line 5: the label 'ungradable' is neither"),
        (CLEAN + 'a,"1,1\nb,2,1\n', "Line 5: a quotation mark"),
        ("patient_id,score,label,chance\na,1,1,10\n", "Line 2: the chance '10' is not from"),
        ("patient_id,score,label,chance\na,1,1,\n", "Line 2: the chance is empty"),
        ("patient_id,score,label,Weight\na,1,1,10\n", "Line 1: .*'Weight'.* chance"),
    ],
)
def test_a_refusal_names_the_line_and_cause(read, text, words):
    with pytest.raises(InputError, match=words):
        read(text)


def test_utf16_is_refused_with_the_remedy(read):
    with pytest.raises(InputError, match="save it as CSV UTF-8"):
        read(CLEAN, "utf-16")


def test_a_missing_or_oversized_file_is_refused(read, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="No such file"):
        read_reviews(tmp_path / "absent.csv")
    monkeypatch.setattr(table, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="over the limit"):
        read(CLEAN)


@given(
    st.lists(
        st.tuples(st.text('a0é,;"\t', max_size=4), st.floats(-1e30, 1e30), st.booleans()),
        min_size=1,
    ),
    st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_saves_is_read_back(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.mktemp("table") / "reviews.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerows([table.REQUIRED, *((f"<{key}>", *rest) for key, *rest in rows)])
    keys, scores, labels = map(list, zip(*rows, strict=True))
    reviews = read_reviews(path)
    assert (reviews.score.tolist(), reviews.abnormal.tolist()) == (scores, labels)
    assert reviews.patients == len(set(keys))
