"""The pages that only look. The teacher gets the same ones under another path, with more on them.

They run on the web server's threads, so they copy what the event loop may be changing.
"""

import json
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar
from urllib.parse import urlsplit

from flask import Blueprint, Response, abort, g, render_template, request

from kuhnbot.pages.diagrams import bank_chart, cross_table, in_tree_order
from kuhnbot.pages.replay import shown_hand
from kuhnbot.protocol.address import Address
from kuhnbot.server.contests.knock_out import bracket
from kuhnbot.server.contests.organiser import Organiser
from kuhnbot.server.controls import actions_for
from kuhnbot.server.play.table import LiveMatch
from kuhnbot.server.results import MatchRow
from kuhnbot.server.server import Server
from kuhnbot.server.teams.accounts import Account
from kuhnbot.support.spreadsheets import as_csv

_ROWS, _LATEST = 50, 8
_NEWEST = 2**62
_Item = TypeVar("_Item")

public = Blueprint("public", __name__)


class Page(NamedTuple, Generic[_Item]):
    rows: Sequence[_Item]
    number: int
    pages: int
    skipped: int
    total: int


def hosted() -> Server:
    server: Server = g.server
    return server


def organiser_of(contest_id: str) -> Organiser:
    return hosted().lobby.organisers.get(contest_id) or abort(404, "There is no such contest.")


def player_of(id: int) -> Account:
    return hosted().store.players.get(id) or abort(404, "There is no such team.")


@public.app_context_processor
def _everywhere() -> dict[str, Any]:
    server = hosted()
    return {
        "players": server.store.players,
        "contests": server.store.contests,
        "standings_of": server.store.scoreboards,
        "connected": dict(server.service.seats),
        "actions_for": actions_for,
        "is_kept": server.store.path is not None,
    }


@public.get("/")
def overview() -> str:
    server = hosted()
    organisers = list(server.lobby.organisers.values())[::-1]
    return render_template(
        "overview.html",
        standings=_page(server.rankings.records(None)),
        organisers=sorted(organisers, key=lambda organiser: organiser.contest.is_over),
        tables=_tables(lambda table: True),
        latest=server.store.latest(_LATEST, _NEWEST),
        teams=len(server.accounts.teams),
    )


@public.get("/contests/<contest_id>")
def contest(contest_id: str) -> str:
    store, organiser = hosted().store, organiser_of(contest_id)
    contest, standings = organiser.contest, store.scoreboards[contest_id]
    rows, entrants = hosted().rankings.records(contest), list(contest.entrants)
    page = _page(rows)
    ranked = list(dict.fromkeys([*(row.player for row in rows), *entrants]))
    is_league = bool(contest.plan.matches)
    return render_template(
        "contest.html",
        organiser=organiser,
        contest=contest,
        address=Address(urlsplit(request.host_url).hostname or "HOST", hosted().address.port),
        standings=page,
        present=organiser.ready,
        bank=hosted().settings.bank,
        tables=_tables(lambda table: table.game.contest is contest),
        latest=store.latest(_LATEST, _NEWEST, contest),
        ranked=ranked,
        cross=is_league and cross_table(ranked[page.skipped :][:_ROWS], ranked, standings),
        rounds=not is_league and in_tree_order(bracket(entrants, store.of_contest(contest))),
    )


@public.get("/standings.<any(csv, json):form>")
@public.get("/contests/<contest_id>/standings.<any(csv, json):form>")
def download(form: str, contest_id: str | None = None) -> Response:
    server = hosted()
    if contest_id:
        contest = organiser_of(contest_id).contest
        standings = server.rankings.of_contest(contest, 10 if contest.is_over else 0)
    else:
        standings = server.rankings.over_all_matches()
    columns, records = standings.columns(g.is_teacher), standings.as_json(g.is_teacher)
    if form == "json":
        return Response(json.dumps(records), mimetype="application/json")
    return Response(as_csv([columns, *(r.values() for r in records)]), mimetype="text/csv")


@public.get("/teams")
def teams() -> str:
    everyone = sorted(hosted().accounts.teams, key=lambda team: team.name.casefold())
    return render_template("teams.html", teams=_page(everyone), playing=_playing())


@public.get("/teams/<int:id>")
def team(id: int) -> str:
    store, player = hosted().store, player_of(id)
    return render_template(
        "team.html",
        team=player,
        row=next((row for row in hosted().rankings.records(None) if row.player is player), None),
        tables=_tables(lambda table: any(seat.account is player for seat in table.sides)),
        playing=_playing(),
        **_history(store.latest_of(player, _ROWS + 1, _before())),
    )


@public.get("/matches")
def matches() -> str:
    contest_id = request.args.get("contest")
    contest = organiser_of(contest_id).contest if contest_id else None
    return render_template(
        "matches.html",
        contest=contest,
        tables=_tables(lambda table: contest in (None, table.game.contest)),
        **_history(hosted().store.latest(_ROWS + 1, _before(), contest)),
    )


@public.get(f"/matches/<int(max={_NEWEST}):id>")
def match(id: int) -> str:
    store = hosted().store
    found = store.match(id) or abort(404, "There is no such match.")
    banks = store.winners_banks(found)
    page = _page(list(banks))
    hands = store.hands(id, _ROWS, page.skipped)
    return render_template(
        "match.html",
        match=found,
        chart=bank_chart(found, banks) if banks else None,
        page=page,
        hands=[shown_hand(found, hand, store.players, g.is_teacher) for hand in hands],
    )


def _page(rows: Sequence[_Item]) -> Page[_Item]:
    pages = max(1, -(-len(rows) // _ROWS))
    number = min(max(request.args.get("page", 1, int), 1), pages)
    skipped = (number - 1) * _ROWS
    return Page(rows[skipped : skipped + _ROWS], number, pages, skipped, len(rows))


def _before() -> int:
    return min(max(request.args.get("before", _NEWEST, int), 0), _NEWEST)


def _history(matches: list[MatchRow]) -> dict[str, Any]:
    return {"matches": matches[:_ROWS], "has_older": len(matches) > _ROWS}


def _tables(is_wanted: Callable[[LiveMatch], bool]) -> list[LiveMatch]:
    return list(filter(is_wanted, list(hosted().referee.live_matches)))


def _playing() -> set[Account]:
    return {seat.account for table in list(hosted().referee.live_matches) for seat in table.sides}
