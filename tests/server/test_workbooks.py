"""A roster can be an .xlsx workbook."""

from datetime import datetime
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from kuhnbot import InputError
from tests.helpers import modules_after
from tests.served import hosting
from tests.server.rosters import SERVE, listed_rows, read_roster, sizes, workbook_of

PATH = "teams.xlsx"
SHEET = "xl/worksheets/sheet1.xml"
STUDENTS = [["Team", "Student"], ["Red", "Student 1"], ["Red", "Student 2"], ["Blue", "Student 3"]]
RED_AND_BLUE = {"Red": 2, "Blue": 1}


def save_edited(rows, old, new):
    """Save a workbook with a change to its sheet's XML, as another program might write it."""
    workbook_of(Class=rows).save(PATH)
    edit(SHEET, old, new)


def edit(part, old, new):
    with ZipFile(PATH) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    parts[part] = parts[part].replace(" />", "/>").replace("<v></v>", "<v/>")
    assert old in parts[part]
    parts[part] = parts[part].replace(old, new)
    with ZipFile(PATH, "w", ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def test_numbers_and_dates_become_text_as_a_spreadsheet_shows_them():
    rows = [
        ["Groups of week 3"],
        [],
        [None, "Team", "Joined", "Mark"],
        [None, "Zoë & co", datetime(2026, 9, 1), 0.1 + 0.2],
        [None, 7.0, datetime(2026, 9, 1, 10, 30), True],
        [None, 8],
    ]
    workbook = workbook_of(Class=[*rows, [None, "Zoë & co", None, "late_x000D_"]])
    workbook["Class"]["B6"].number_format = "000"
    workbook.save(PATH)
    with hosting(0, "class.db", roster=PATH) as server:
        zoe, seven, eight = server.accounts.teams
    assert [zoe.name, seven.name, eight.name] == ["Zoë & co", "7", "008"]
    assert listed_rows()[:3] == [
        ["Zoë & co", "2026-09-01", "0.3", zoe.token],
        ["Zoë & co", "", "late", zoe.token],
        ["7", "2026-09-01 10:30:00", "TRUE", seven.token],
    ]


def test_a_merged_cell_names_the_team_of_each_of_its_rows():
    workbook = workbook_of(Class=[["Team"], *STUDENTS, [None, "Student 4"]])
    workbook["Class"].merge_cells("A1:B1")
    workbook["Class"].merge_cells("A3:A4")
    workbook.save(PATH)
    roster = read_roster(PATH)
    assert sizes(roster) == RED_AND_BLUE
    assert roster.rows_without_team == [6]


def test_a_formula_gives_its_saved_result_and_is_refused_without_one():
    rows = [["Team", "Student"], ["=3+4", "Student 1"]]
    save_edited(rows, "<v/>", "<v>7</v>")
    assert sizes(read_roster(PATH)) == {"7": 1}
    workbook_of(Class=rows).save(PATH)
    with pytest.raises(InputError, match="row 2: the team is a formula with no result"):
        read_roster(PATH)


def test_the_visible_sheet_with_teams_is_read_and_two_such_sheets_are_refused():
    workbook = workbook_of(
        Notes=[["Hand in by Friday"]],
        Old=[["Team"], ["Green"]],
        People=[["Name"], ["Student 1"]],
        Monday=STUDENTS,
        Tuesday=[["Team"], ["Pink"]],
    )
    workbook["Old"].sheet_state = "hidden"
    workbook.save(PATH)
    with pytest.raises(InputError, match=r"not clear which is the roster.*'Monday', 'Tuesday'"):
        read_roster(PATH)
    workbook["Tuesday"].sheet_state = "hidden"
    workbook.save(PATH)
    assert sizes(read_roster(PATH)) == RED_AND_BLUE


def test_a_strict_workbook_is_refused_by_that_name(kuhnbot):
    usual = "schemas.openxmlformats.org/spreadsheetml/2006/main"
    save_edited(STUDENTS, usual, "purl.oclc.org/ooxml/spreadsheetml/main")
    assert kuhnbot(SERVE, PATH).fails_with("Strict Open XML", "save it as a usual .xlsx")


@pytest.mark.parametrize("declared", ["A1", "A1:B1048576", "A1:XFD4", "A1:XFD1048576"])
def test_a_sheet_that_declares_the_wrong_size_is_read_whole(declared):
    save_edited(STUDENTS, 'ref="A1:B4"', f'ref="{declared}"')
    assert sizes(read_roster(PATH)) == RED_AND_BLUE


def row_with(cell, number=5):
    return f'<row r="{number}"><c r="{cell}{number}"><v>1</v></c></row>'


END = "</sheetData>"
TOO_LARGE = {
    "unpacked": (END, lambda: " " * 17 * 2**20 + END, "16 MiB"),
    "tags": (END, lambda: "<row/>" * 1_000_000 + END, "XML tags"),
    "merge": (END, lambda: f'{END}<mergeCells><mergeCell ref="B4:XFD99"/></mergeCells>', "merged"),
    "columns": (END, lambda: row_with("CW") + END, "100 columns"),
    "rows": (END, lambda: "".join(row_with("A", n) for n in range(5, 10_100)) + END, "10,000 rows"),
    "far row": (END, lambda: row_with("A", 10**12) + END, "4,000,000 cells"),
    "entity": ("<worksheet", lambda: '<!DOCTYPE w [<!ENTITY a "b">]><worksheet', "entities"),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", TOO_LARGE)
def test_a_small_file_that_holds_too_much_is_refused(kuhnbot, kind):
    old, new, cause = TOO_LARGE[kind]
    save_edited(STUDENTS, old, new())
    assert kuhnbot(SERVE, PATH).fails_with(PATH, cause)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data + bytes(2**20), "1 MiB"),
        (lambda data: data[:1000], "Cannot read teams.xlsx as an .xlsx workbook"),
        (lambda data: b"\xd0\xcf\x11\xe0" + data, "old .xls workbook, or has a password"),
    ],
)
def test_a_file_that_is_too_large_or_no_workbook_is_refused(kuhnbot, damage, cause):
    workbook_of(Class=STUDENTS).save(PATH)
    Path(PATH).write_bytes(damage(Path(PATH).read_bytes()))
    assert kuhnbot(SERVE, PATH).fails_with(cause)


def test_a_style_that_openpyxl_does_not_know_hides_no_cell():
    workbook_of(Class=STUDENTS).save(PATH)
    edit("xl/styles.xml", '<family val="2"/>', '<family val="34"/><odd/>')
    assert sizes(read_roster(PATH)) == RED_AND_BLUE


def test_the_server_starts_without_importing_openpyxl():
    assert "openpyxl" not in modules_after("import kuhnbot.server.server")
