"""The files to download: standings, and for the teacher, tokens and the database."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Blueprint, Response, abort, current_app, g, request, send_file

from kuhnbot.server.pages.public import current_server, organiser_of, with_the_whole_roster
from kuhnbot.server.results import ContestState
from kuhnbot.server.teams.token_list import token_list
from kuhnbot.support.errors import KuhnbotError
from kuhnbot.support.files import MIB
from kuhnbot.support.spreadsheets import as_csv

_SECONDS_FOR_SKILLS = 10
_TYPES = {
    "csv": "text/csv",
    "json": "application/json",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_NOT_FOR_A_FILE_NAME = re.compile(r"[^\w\-+&(), ]+")
_ONLY_THE_TEACHER = "Only the teacher can download this, from the teacher's pages."

downloads = Blueprint("downloads", __name__)


@downloads.get("/standings.<any(csv, json, xlsx):form>")
@downloads.get("/contests/<contest_id>/standings.<any(csv, json, xlsx):form>")
def standings(form: str, contest_id: str | None = None) -> Response:
    if form == "xlsx" and not g.is_teacher:
        abort(403, _ONLY_THE_TEACHER)
    rankings, title = current_server().rankings, "All matches"
    if contest_id:
        contest = organiser_of(contest_id).contest
        shown = with_the_whole_roster(rankings.of_contest(contest, _SECONDS_FOR_SKILLS))
        day = f"{datetime.fromtimestamp(contest.opened):%Y-%m-%d}" if contest.opened else ""
        # Two contests may have one title, so the name says which this is.
        facts = f"{day} {len(contest.plan.deck)} cards {contest.state} {contest.id[:4]}"
        title = f"{contest.title} ({facts.strip()})"
    else:
        shown = rankings.over_all_matches()

    if form == "json":
        content = json.dumps(shown.as_json(g.is_teacher)).encode()
    elif form == "csv":
        rows = [row.values() for row in shown.as_json(g.is_teacher)]
        content = as_csv([shown.columns(g.is_teacher), *rows])
    else:
        from kuhnbot.server.pages.workbook import standings_workbook  # openpyxl is slow to import.

        content = standings_workbook(shown, current_server().store)
    words = _NOT_FOR_A_FILE_NAME.sub(" ", title).split()
    name = " ".join([*words, "standings"]) + f".{form}"
    # One answer may serve many visitors, so it must not depend on a request's Range header.
    return send_file(BytesIO(content), _TYPES[form], form != "json", name, conditional=False)


@downloads.get("/grades.xlsx")
def grades() -> Response:
    from kuhnbot.server.pages.workbook import grades_workbook

    if not g.is_teacher:
        abort(403, _ONLY_THE_TEACHER)
    server = current_server()
    contests = [organiser_of(id).contest for id in dict.fromkeys(request.args.getlist("contest"))]
    if not contests or any(contest.state is ContestState.CANCELLED for contest in contests):
        abort(400, "Tick at least one contest. A cancelled contest is in no grade.")
    all_standings = [with_the_whole_roster(server.rankings.of_contest(c)) for c in contests]
    content = BytesIO(grades_workbook(all_standings, server.store))
    return send_file(content, _TYPES["xlsx"], True, "grades.xlsx", conditional=False)


@downloads.get("/tokens.csv")
def tokens() -> Response:
    if not g.is_teacher:
        abort(403, _ONLY_THE_TEACHER)
    server = current_server()
    content = BytesIO(token_list(server.accounts.teams, server.store.class_list))
    return send_file(content, _TYPES["csv"], True, "tokens.csv", conditional=False)


@downloads.get("/database.db")
def database() -> Response:
    """A copy of the whole database, which `kuhnbot serve --db` can open."""
    if not g.is_teacher:
        abort(403, _ONLY_THE_TEACHER)
    folder = TemporaryDirectory(dir=current_app.config["COPIES"].name, ignore_cleanup_errors=True)
    copy = Path(folder.name, "copy.db")
    try:
        current_server().store.database.copy_to(copy)
    except KuhnbotError as error:
        folder.cleanup()
        abort(503, str(error))

    def send_and_delete() -> Iterator[bytes]:
        with folder, copy.open("rb") as file:
            while piece := file.read(MIB):
                yield piece

    response = Response(send_and_delete(), mimetype="application/vnd.sqlite3")
    response.content_length = copy.stat().st_size
    name = f"kuhnbot-{datetime.now():%Y-%m-%d-%H%M%S}.db"
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response
