import io
from zipfile import ZipFile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.formatting.rule import Rule
from openpyxl.styles.differential import DifferentialStyle
from openpyxl.styles.numbers import NumberFormat

from scoring.errors import InputError
from tests.scoring.readers.build import image_bytes, zipped
from tests.support.manifests import patient_ids, read, upload, workbook
from triage.intake.manifests.number_formats import show_number

HEADER = ["file", "patient_id", "eye"]


def book_of(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    return book


def saved(book, **edits):
    """`edits` replace bytes, for what other programs write and openpyxl does not."""
    book.save(file := io.BytesIO())
    with ZipFile(file) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    for old, new in edits.values():
        assert any(old in part for part in parts.values())
        parts = {name: part.replace(old, new) for name, part in parts.items()}
    return zipped(parts)


def ids(content):
    return [entry["patient_id"] for entry in read(content).entries]


@pytest.mark.parametrize(
    ("value", "layout", "shown"),
    [
        (42, '"N"0000', "N0042"),
        (42, r"\S0000", "S0042"),
        (1234567, r"000\/0000", "123/4567"),
        (1234567, "00-00", "12345-67"),
        (9434765919, r"000\ 000\ 0000", "943 476 5919"),
        (42, '"0"000"-X"', "0042-X"),
        (1234567, "#,##0", "1,234,567"),
        (42, "0.00", "42.00"),
        (42, r"[Red][$-409]00000_);\(0\)", "00042"),
        (42, '"a;b"0;-0;"none";@', "a;b42"),
        (42, '[<100]"A"000;"B"000', "A042"),
        (420, '[<10]"A"0;[<100]"B"0;"C"0', "C420"),
        (42, '"P-"General', "P-42"),
        (42, "@", "42"),
        (123456789012345, "General", "123456789012345"),
        ("0042", '"N"@', "N0042"),
        ("ab", '0;0;0;"T"@', "Tab"),
        ("ab", '"N"0000', "ab"),
    ],
)
def test_an_id_is_read_as_it_is_shown(value, layout, shown):
    assert ids(workbook(HEADER, ["a", value], id_format=layout)) == [shown]


@pytest.mark.parametrize("layout", ["0%", "0.00E+00", "# ?/?", ";;;", '"Patient"', "[>99]0"])
def test_a_format_that_loses_the_id_is_refused(layout):
    with pytest.raises(InputError, match=r"Line 2: the patient_id '42'.*Enter it as text"):
        read(workbook(HEADER, ["a", 42], id_format=layout))


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*"0#?,.-; ", '"N"', r"\/", "_)", "[Red]"]), max_size=8),
    st.integers(1, 10**14),
)
def test_no_format_drops_a_digit(tokens, number):
    shown = show_number(number, "".join(tokens))
    assert shown is None or str(number) in "".join(filter(str.isdecimal, shown))


def test_a_conditional_number_format_is_not_guessed_at():
    book = book_of([HEADER, ["a", 42, "R"]])
    style = DifferentialStyle(numFmt=NumberFormat(200, '"N"0000'))
    rule = Rule("expression", dxf=style, formula=['$C2="R"'])
    book.active.conditional_formatting.add("B2:B1048576", rule)
    with pytest.raises(InputError, match="number format"):
        read(saved(book))


def test_a_merged_id_covers_its_rows_and_a_merged_title_stays_a_title():
    book = book_of([["Scan"], HEADER, ["a", 42, "R"], ["b", None, "L"], [], ["c", None, "R"]])
    book.active["B3"].number_format = '"N"0000'
    book.active.merge_cells("A1:C1")
    book.active.merge_cells("B3:B5")
    assert ids(saved(book)) == ["N0042", "N0042", ""]


def test_a_value_left_under_a_merged_cell_is_not_read():
    merge = b'</sheetData><mergeCells><mergeCell ref="B2:B3"/></mergeCells>'
    book = book_of([HEADER, ["a", "42"], ["b", "43"]])
    assert ids(saved(book, merge=(b"</sheetData>", merge))) == ["42", "42"]


@pytest.mark.parametrize(
    ("kind", "value", "asks_to_calculate", "expected", "is_reported"),
    [
        ("str", "P42", False, "P42", False),
        ("n", "42", True, "42", False),
        ("str", "", False, "", False),
        ("n", "", False, "", True),
        ("n", "0", True, "", True),
        ("e", "#N/A", False, "", False),
    ],
)
def test_a_formula_is_read_by_its_saved_value(
    kind, value, asks_to_calculate, expected, is_reported
):
    book = book_of([HEADER, ["a", 1]])
    book.calculation.fullCalcOnLoad = asks_to_calculate
    formula = f't="{kind}"><f>D2</f><v>{value}</v>'.encode()
    manifest = read(saved(book, formula=(b't="n"><v>1</v>', formula)))
    assert (manifest.entries[0]["patient_id"], bool(manifest.problems)) == (expected, is_reported)


def test_each_visible_sheet_with_a_header_gives_its_rows(admin):
    book = book_of(
        [["How to fill this in"]],
        [HEADER, ["a.png", "1"]],
        [["MRN", "Image"], ["2", "b.png"], ["3", "c.png"]],
        [HEADER],
        [HEADER, ["a.png", "9"]],
    )
    book.worksheets[-1].sheet_state = "hidden"
    files = {"a.png": image_bytes(50), "b.png": image_bytes(60)}
    warning = upload(admin, files, saved(book), each_image=True)["warning"]
    assert patient_ids() == ["1", "2"]
    assert "sheet 1 has no header" in warning
    assert "line 3 of sheet 3: there is no file or folder 'c.png'" in warning


def test_sheets_that_disagree_file_the_scan_under_neither(admin):
    book = book_of([HEADER, ["a.png", "1"]], [HEADER, ["a.png", "2"]])
    result = upload(admin, {"a.png": image_bytes(50)}, saved(book))
    assert (result["needs_attention"], patient_ids()) == (True, [""])
