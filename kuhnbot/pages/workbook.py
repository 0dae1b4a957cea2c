"""The standings as an Excel workbook, for the teacher.

A CSV file's commas and decimal points fail in a Dutch or German Excel, and a workbook's do not.
"""

import re
from collections.abc import Sequence
from io import BytesIO

from openpyxl import Workbook
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.worksheet import Worksheet

from kuhnbot.server.contests.standings import Standings

_PERCENTAGES = ("rating", "low", "high", "skill", "skill_low", "skill_high")
_NOT_COMPUTED = "not computed yet"
_WIDEST_COLUMN = 50
_NOT_ALLOWED_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MEANINGS = {
    "roster_name": "The team's name on the roster. 'name' is the name that it has now.",
    "joined": "False for a team that never joined this contest.",
    "place": "By rating, or in a knock-out, by the round reached. Empty without a match.",
    "forfeits": "Losses by leaving, being too slow or an illegal move. 'losses' includes them.",
    "opponents": "The number of different opponents that it has played.",
    "rating": "Its win rate over all opponents, after adding two wins and two losses.",
    "low": "With 'high', the 95% interval of the rating.",
    "ahead_of_next": "True if it is ahead of the next row by more than chance explains.",
    "unplayed": "Its matches that are not played. The rating estimates their results.",
    "disabled": "True if the teacher disabled it before the end.",
    "provisional": "True if any team has unplayed matches.",
    "skill": "Its win rate without the luck of the cards. Empty without a match.",
    "skill_low": "With 'skill_high', the 95% interval of the skill.",
}


def as_workbook(standings: Standings, title: str) -> bytes:
    """One sheet has a row for each team with its roster columns, and one explains the columns."""
    figures = [column for column in standings.columns(for_teacher=True) if column != "roster_name"]
    figures += ["joined"] if standings.contest else []
    players = [record.player for record in standings.records]
    roster_titles = list(dict.fromkeys(key for player in players for key in player.details))
    ours = ["roster_name", *figures]
    header = [
        "roster_name",
        *(f"{text} (roster)" if text.casefold() in ours else text for text in roster_titles),
        *figures,
    ]
    rows: list[Sequence[object]] = [header]
    for player, values in zip(players, standings.as_json(for_teacher=True), strict=True):
        values["joined"] = standings.has_joined(player)
        if standings.has_skills and values["matches"] and values["skill"] is None:
            # A formula takes an empty cell for zero, which would give the team a wrong grade.
            values |= dict.fromkeys(("skill", "skill_low", "skill_high"), _NOT_COMPUTED)
        details = [player.details.get(text) or None for text in roster_titles]
        rows.append([player.roster_name, *details, *(values[column] for column in figures)])

    workbook = Workbook()
    sheet = workbook.worksheets[0]
    sheet.title = "Provisional standings" if standings.is_provisional else "Standings"
    sheet.freeze_panes = "B2"
    _fill(sheet, rows)
    meanings = [(column, _MEANINGS[column]) for column in ours if column in _MEANINGS]
    _fill(workbook.create_sheet("About"), [("Standings of", title), *meanings])
    workbook.save(file := BytesIO())
    return file.getvalue()


def _fill(sheet: Worksheet, rows: Sequence[Sequence[object]]) -> None:
    for column, values in enumerate(zip(*rows, strict=True), start=1):
        for row, value in enumerate(values, start=1):
            cell = sheet.cell(row, column)
            if isinstance(value, str):
                cell.value = _NOT_ALLOWED_IN_XML.sub(" ", value)
                # Without these, a name such as "=1+1" would be a formula, now or after an edit.
                cell.data_type, cell.number_format = "s", "@"
            elif isinstance(value, int | float):
                cell.value = value
                if values[0] in _PERCENTAGES:
                    cell.number_format = "0.0%"
        sheet.cell(1, column).font = Font(bold=True)
        longest = max(len(str(value)) for value in values)
        sheet.column_dimensions[get_column_letter(column)].width = min(longest + 3, _WIDEST_COLUMN)
