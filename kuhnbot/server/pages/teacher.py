"""The teacher's pages and controls.

The secret link sets a cookie and redirects, so that it does not stay on a projector's address bar.
Each form also carries a secret, which another site cannot know.
"""

from base64 import b64decode, b64encode
from collections.abc import Coroutine
from secrets import compare_digest, token_urlsafe
from threading import Lock
from typing import Any

from flask import (
    Blueprint,
    abort,
    current_app,
    flash,
    g,
    redirect,
    render_template,
    request,
    session,
)
from werkzeug import Response

from kuhnbot.game import Deck
from kuhnbot.server import controls
from kuhnbot.server.pages.downloads import downloads
from kuhnbot.server.pages.public import current_server, organiser_of, player_of, public
from kuhnbot.server.results import ContestState
from kuhnbot.server.settings import ContestPlan, ServerLimits
from kuhnbot.server.teams.accounts import Account
from kuhnbot.server.teams.roster import gather_teams
from kuhnbot.server.teams.sheet import LARGEST_FILE, read_sheet
from kuhnbot.server.teams.titles import likeliest_key
from kuhnbot.support.errors import KuhnbotError, shortened

PREFIX = "/teacher"
_NO_ENTRY = "Open the teacher's link that kuhnbot serve printed. It is new at each start."

teacher = Blueprint("teacher", __name__, url_prefix=PREFIX)
teacher.register_blueprint(public)
teacher.register_blueprint(downloads)
_opening = Lock()


@teacher.before_request
def _admit() -> None:
    if request.endpoint == "teacher.enter":
        return
    if "secret" not in session:
        abort(403, _NO_ENTRY)
    if request.method == "POST":
        _require(request.form.get("secret", ""), session["secret"])
    g.is_teacher, g.root = True, PREFIX


@teacher.get("/enter/<secret>")
def enter(secret: str) -> Response:
    _require(secret, current_app.config["LINK"])
    session.setdefault("secret", token_urlsafe(24))
    return redirect(f"{PREFIX}/")


@teacher.post("/contests")
def open_contest() -> Response:
    form, limits = request.form, ServerLimits()
    is_league = form.get("kind") == "league"
    plan = ContestPlan(
        _whole("seats", 2, limits.contest_seats) if form.get("seats") else None,
        Deck.of(_whole("cards", 3, 4)),
        float(_whole("wait", 1, 10**6)) if form.get("wait") else None,
        _whole("matches", 1, limits.matches_per_pair) if is_league else None,
    )
    title = " ".join(form.get("title", "").split())[: limits.name_length]
    # A double click sends one form twice. Each form has an id, by which that is seen.
    opened, key = current_app.config["OPENED_CONTESTS"], (form.get("form_id"), plan, title)
    with _opening:
        contest_id = opened.get(key) or _attempt(
            controls.open_contest(current_server(), plan, title)
        )
        if "form_id" in form:
            opened[key] = contest_id
    return redirect(f"{PREFIX}/contests/{contest_id}" if contest_id else f"{PREFIX}/", 303)


@teacher.post("/contests/<contest_id>/<action>")
def press_button(contest_id: str, action: str) -> Response | str:
    server, organiser, form = current_server(), organiser_of(contest_id), request.form
    teams = form.getlist("may_forfeit", int) if action == "start" else None
    if "has_chosen" in form:
        teams = form.getlist("withdraw", int)
    try:
        if action == "seats":
            seats = _whole("seats", 1, ServerLimits.contest_seats)
            _attempt(controls.add_seats(server, organiser, seats))
        else:
            _attempt(controls.press_button(server, organiser, action, teams))
    except controls.UnconfirmedError:
        return render_template(
            f"before_{action}.html", organiser=organiser, contest=organiser.contest
        )
    return redirect(f"{PREFIX}/contests/{contest_id}", 303)


@teacher.post("/contests/<contest_id>/teams/<int:id>/<any(withdraw, restore):action>")
def withdraw(contest_id: str, id: int, action: str) -> Response:
    league, team = organiser_of(contest_id), player_of(id)
    _attempt(controls.set_withdrawn(current_server(), league, team, action == "withdraw"))
    return redirect(f"{PREFIX}/contests/{contest_id}", 303)


@teacher.post("/teams")
def add_team() -> Response:
    name = " ".join(request.form.get("name", "").split())
    id = _attempt(controls.add_team(current_server(), name))
    return redirect(f"{PREFIX}/teams/{id}" if id else f"{PREFIX}/teams", 303)


@teacher.post("/roster")
def import_roster() -> Response | str:
    """Show a roster's columns, then its differences, and store it only when the teacher confirms.

    The file travels with each form, so that the server keeps nothing until then.
    """
    server, form = current_server(), request.form
    if upload := request.files.get("file"):
        source, data = shortened(upload.filename or "The roster"), upload.read(LARGEST_FILE + 1)
    else:
        source, data = form.get("source", ""), form.get("data", b"", b64decode)
    try:
        sheet = read_sheet(source, data)
    except KuhnbotError as error:
        flash(str(error))
        return redirect(f"{PREFIX}/teams", 303)
    column, key = form.get("column", type=int), form.get("key", type=int)
    positions, differences, problem = range(len(sheet.header)), None, None
    if column is not None and column in positions:
        title = sheet.header[key] if key is not None and key in positions else None
        try:
            roster = gather_teams(sheet, column, server.accounts.teams)
            if title == roster.title:
                raise KuhnbotError("The teams' column cannot also tell the students apart.")
            differences = server.registrar.compare(roster, title)
            if "confirm" in form:
                shown, finished = form.get("shown", ""), form.getlist("finished")
                server.run(controls.import_roster(server, roster, title, shown, finished))
                flash("The roster is stored. Send a token to each student who is new or has moved.")
                return redirect(f"{PREFIX}/teams", 303)
        except controls.UnconfirmedError:
            problem = "Nothing is stored yet, because this is not what you were shown. Check it."
        except KuhnbotError as error:
            differences, problem = None, str(error)
    else:
        likely = sheet.columns_titled(None)
        column, key = likely[0] if len(likely) == 1 else None, likeliest_key(sheet.header)
    contests = list(server.store.contests.values())
    return render_template(
        "roster.html",
        source=source,
        data=b64encode(data).decode(),
        sheet=sheet,
        column=column,
        key=key,
        problem=problem,
        differences=differences,
        finished=[contest for contest in contests if contest.state is ContestState.FINISHED],
    )


@teacher.post("/teams/<int:id>/remove")
def remove_team(id: int) -> Response:
    _attempt(controls.remove_team(current_server(), _team_of(id)))
    return redirect(f"{PREFIX}/teams", 303)


@teacher.post("/teams/<int:id>/<any(disable, enable, token):action>")
def manage(id: int, action: str) -> Response:
    team = _team_of(id)
    if action == "token":
        _attempt(controls.replace_token(current_server(), team))
        flash("The team has a new token, and the old one no longer works.")
    else:
        _attempt(controls.set_disabled(current_server(), team, action == "disable"))
    return redirect(f"{PREFIX}/teams/{id}", 303)


def _team_of(id: int) -> Account:
    team = player_of(id)
    return team if team.token else abort(400, "That is one of the server's bots.")


def _require(given: str, secret: str) -> None:
    if not compare_digest(given.encode(), secret.encode()):
        abort(403, _NO_ENTRY)


def _whole(field: str, low: int, high: int) -> int:
    number = request.form.get(field, type=int)
    if number is None or not low <= number <= high:
        abort(400, f"'{field}' must be a whole number from {low} to {high:,}.")
    return number


def _attempt(control: Coroutine[Any, Any, str | None]) -> str | None:
    try:
        return current_server().run(control)
    except KuhnbotError as error:
        flash(str(error))
        return None
