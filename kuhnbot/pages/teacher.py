"""The teacher's pages and controls.

The secret link sets a cookie and redirects, so that it does not stay on a projector's address bar.
Each form also carries a secret, which another site cannot know.
"""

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
from kuhnbot.pages.downloads import downloads
from kuhnbot.pages.public import current_server, organiser_of, player_of, public
from kuhnbot.server import controls
from kuhnbot.server.settings import ContestPlan, ServerLimits
from kuhnbot.support.errors import KuhnbotError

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
        float(_whole("wait", 1, 10**6)),
        _whole("matches", 1, limits.matches_per_pair) if is_league else None,
        starts_itself=False,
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
    organiser, may_forfeit = organiser_of(contest_id), request.form.getlist("may_forfeit", int)
    try:
        _attempt(controls.press_button(current_server(), organiser, action, may_forfeit))
    except controls.UnconfirmedForfeitsError:
        return render_template("question.html", organiser=organiser, contest=organiser.contest)
    return redirect(f"{PREFIX}/contests/{contest_id}", 303)


@teacher.post("/teams/<int:id>/<any(disable, enable, token):action>")
def manage(id: int, action: str) -> Response:
    if not (team := player_of(id)).token:
        abort(400, "That is one of the server's bots.")
    if action == "token":
        _attempt(controls.replace_token(current_server(), team))
        flash("The team has a new token, and the old one no longer works.")
    else:
        _attempt(controls.set_disabled(current_server(), team, action == "disable"))
    return redirect(f"{PREFIX}/teams/{id}", 303)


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
