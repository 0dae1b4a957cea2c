"""Do on the pages what a teacher does with a roster."""

import csv
import re
from base64 import b64encode
from io import BytesIO

from openpyxl import load_workbook

FIRST = """Name,Email,Group
Student 1,s1@example.org,Red Queens
Student 2,s2@example.org,Red Queens
Student 3,s3@example.org,Blue Jacks
Student 4,s4@example.org,Blue Jacks
Student 5,s5@example.org,Green Kigns
Student 6,s6@example.org,Green Kigns
"""
CORRECTED = FIRST.replace("Kigns", "Kings").replace(
    "2@example.org,Red Queens", "2@example.org,Blue Jacks"
)
LATE = "Name,Email,Group\nStudent 7,s7@example.org,Red Queens\n"


def preview(teacher, text, **form):
    data = text if isinstance(text, bytes) else text.encode()
    form = {"source": "teams.csv", "data": b64encode(data), "column": 2, "key": 1} | form
    return teacher.post("/roster", **form)


def fingerprint_on(page):
    return re.search(r'name="shown" value="(.*?)"', page)[1]


def upload(teacher, text, **form):
    """Look at the differences, and confirm them. Returns the page that showed them."""
    page = preview(teacher, text, **form)
    assert "is stored." in preview(teacher, text, shown=fingerprint_on(page), confirm="", **form)
    return page


def enrol(teacher, names):
    upload(teacher, "\n".join(["team", *names]), column=0, key="")


def token_rows(teacher):
    return list(csv.DictReader(teacher.get("/teacher/tokens.csv").splitlines()))


def rows_in(content, sheet):
    header, *rows = load_workbook(BytesIO(content))[sheet].values
    return [dict(zip(header, row, strict=True)) for row in rows]


def grades(teacher, *contests):
    query = "&".join(f"contest={id}" for id in contests)
    return rows_in(teacher.download(f"/teacher/grades.xlsx?{query}"), "Grades")


def workbook_rows(teacher, contest):
    return rows_in(teacher.download(f"/teacher/contests/{contest}/standings.xlsx"), "Students")
