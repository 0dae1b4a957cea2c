"""The pages that change nothing. The teacher gets them under another path, with more on them.

They run on the web server's threads, so they copy what the event loop may be changing.
"""

import re
from collections.abc import Callable, Sequence
from math import ceil
from typing import Any, Generic, NamedTuple, TypeVar
from urllib.parse import urlsplit

from flask import Blueprint, abort, g, render_template, request

from kuhnbot.protocol.address import Address
from kuhnbot.server.contests.knock_out_organiser import KnockOutOrganiser
from kuhnbot.server.contests.organiser import Organiser
from kuhnbot.server.contests.standings import Standings
from kuhnbot.server.contests.states import Duty
from kuhnbot.server.contests.status import status_on_server
from kuhnbot.server.controls import why_it_cannot_be_removed
from kuhnbot.server.pages.addresses import hosts_to_show
from kuhnbot.server.pages.diagrams import bank_chart, cross_table, in_tree_order, rounds_reached
from kuhnbot.server.pages.replay import explain_forfeit, shown_hand
from kuhnbot.server.play.live_match import LiveMatch
from kuhnbot.server.results import ContestState, MatchRow
from kuhnbot.server.server import Server
from kuhnbot.server.teams.accounts import Account

_ROWS_ON_A_PAGE, _LATEST_RESULTS = 50, 8
_ROWS_OF_THE_LEADING_CONTEST = 10
_ABOVE_ANY_ID = 2**62
_Item = TypeVar("_Item")

public = Blueprint("public", __name__)


class Page(NamedTuple, Generic[_Item]):
    """The part of a long list that one page shows."""

    rows: Sequence[_Item]
    number: int
    pages: int
    skipped: int
    total: int


def current_server() -> Server:
    """The game server that these pages are about."""
    server: Server = g.server
    return server


def organiser_of(contest_id: str) -> Organiser:
    return current_server().lobby.organisers.get(contest_id) or abort(
        404, "There is no such contest."
    )


def player_of(id: int) -> Account:
    return current_server().store.players.get(id) or abort(404, "There is no such team.")


def with_the_whole_roster(standings: Standings) -> Standings:
    """For the teacher, add the teams that never joined, because they need a grade too."""
    if not g.is_teacher:
        return standings
    store = current_server().store
    on_roster = map(store.players.get, list(store.groups_in(standings.contest)))
    return standings.including(filter(None, on_roster))


def in_natural_order(players: Sequence[Account]) -> list[Account]:
    """Sort by name, so that "Group 2" comes before "Group 10"."""

    def text_and_numbers(player: Account) -> list[str | int]:
        name = player.roster_name if g.is_teacher and player.roster_name else player.shown_name
        parts = re.split(r"(\d+)", name.casefold())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    return sorted(players, key=text_and_numbers)


@public.app_context_processor
def _for_every_page() -> dict[str, Any]:
    server = current_server()
    return {
        "players": server.store.players,
        "contests": server.store.contests,
        "scoreboards": server.store.scoreboards,
        "connected": dict(server.service.seats),
        "is_kept": server.store.path is not None,
    }


@public.get("/")
def overview() -> str:
    server = current_server()
    newest_first = list(server.lobby.organisers.values())[::-1]
    teams = [team for team in server.accounts.teams if not team.left_empty_at]
    leading: dict[str, Any] = {}
    if organiser := _leading_contest(newest_first):
        standings = server.rankings.of_contest(organiser.contest)
        leading = {
            "organiser": organiser,
            "standings": standings,
            "page": _page(standings.records, _ROWS_OF_THE_LEADING_CONTEST, number=1),
            "reached": _rounds_reached(organiser),
        }
    return render_template(
        "overview.html",
        leading=leading,
        winners={o.contest.id: winners for o in newest_first if (winners := _winners_of(o))},
        organisers=sorted(newest_first, key=lambda organiser: organiser.contest.is_over),
        live_matches=_live_matches(lambda match: True),
        latest=server.store.latest(_LATEST_RESULTS, _ABOVE_ANY_ID),
        teams=len(teams),
        enabled_teams=sum(not team.is_disabled for team in teams),
    )


@public.get("/contests/<contest_id>")
def contest(contest_id: str) -> str:
    server, organiser = current_server(), organiser_of(contest_id)
    contest, standings = organiser.contest, server.rankings.of_contest(organiser.contest)
    ranked = [row.player for row in standings.records if row.player not in contest.withdrawn]
    standings = with_the_whole_roster(standings)
    page, present = _page(standings.records), organiser.ready
    cross = rounds = None
    if isinstance(organiser, KnockOutOrganiser):
        rounds = in_tree_order(organiser.rounds)
    else:
        rows = ranked[page.skipped : page.skipped + _ROWS_ON_A_PAGE]
        cross = cross_table(rows, ranked, server.store.scoreboards[contest.id])
    hosts = hosts_to_show(server.settings.host, urlsplit(request.host_url).hostname or "")
    return render_template(
        "contest.html",
        organiser=organiser,
        contest=contest,
        addresses=[Address(host, server.address.port) for host in hosts],
        standings=standings,
        page=page,
        present=present,
        absent=[] if contest.is_over else organiser.absent,
        not_here=[
            t
            for t in server.accounts.teams
            if not contest.entrants and organiser.need_of(t).duty is Duty.JOIN
        ],
        live_matches=_live_matches(lambda match: match.game.contest is contest),
        latest=server.store.latest(_LATEST_RESULTS, _ABOVE_ANY_ID, contest),
        ranked=ranked,
        cross=cross,
        rounds=rounds,
        reached=_rounds_reached(organiser),
    )


@public.get("/teams")
def teams() -> str:
    everyone = in_natural_order(current_server().accounts.teams)
    return render_template("teams.html", teams=_page(everyone), playing=_playing())


@public.get("/teams/<int:id>")
def team(id: int) -> str:
    server, player = current_server(), player_of(id)
    contests = [c for c in list(server.store.contests.values()) if player in c.entrants]
    all_standings = [server.rankings.of_contest(contest) for contest in reversed(contests)]
    organisers, playing = list(server.lobby.organisers.values()), _playing()
    return render_template(
        "team.html",
        team=player,
        status=status_on_server(player, organisers, player in playing),
        students=server.store.class_list.rows_of(player),
        reached={c.id: _rounds_reached(organiser_of(c.id)).get(player) for c in contests},
        is_removable=g.is_teacher and not why_it_cannot_be_removed(server, player),
        records=[
            (standings, record)
            for standings in all_standings
            for record in standings.records
            if record.player is player
        ],
        live_matches=_live_matches(lambda match: player in (s.account for s in match.sides)),
        playing=playing,
        **_history(server.store.latest_of(player, _ROWS_ON_A_PAGE + 1, _before())),
    )


@public.get("/matches")
def matches() -> str:
    contest_id = request.args.get("contest")
    contest = organiser_of(contest_id).contest if contest_id else None
    return render_template(
        "matches.html",
        contest=contest,
        live_matches=_live_matches(lambda match: contest in (None, match.game.contest)),
        **_history(current_server().store.latest(_ROWS_ON_A_PAGE + 1, _before(), contest)),
    )


@public.get(f"/matches/<int(max={_ABOVE_ANY_ID}):id>")
def match(id: int) -> str:
    store = current_server().store
    found = store.match(id) or abort(404, "There is no such match.")
    banks = store.winners_banks(found)
    page = _page(list(banks))
    hands = store.hands(id, _ROWS_ON_A_PAGE, page.skipped)
    last_hand = store.hands(id, 1, len(banks) - 1)[0] if banks and found.forfeit else None
    return render_template(
        "match.html",
        match=found,
        forfeit=found.forfeit and explain_forfeit(found, last_hand, g.is_teacher),
        chart=bank_chart(found, banks) if banks else None,
        page=page,
        hands=[shown_hand(found, hand, store.players, g.is_teacher) for hand in hands],
    )


def _leading_contest(newest_first: Sequence[Organiser]) -> Organiser | None:
    """The contest at the top of the front page. A result stays until the next contest starts."""
    states = ContestState.RUNNING, ContestState.FINISHED, ContestState.OPEN
    return next((o for state in states for o in newest_first if o.contest.state is state), None)


def _winners_of(organiser: Organiser) -> list[Account]:
    if organiser.contest.state is not ContestState.FINISHED:
        return []
    standings = current_server().rankings.of_contest(organiser.contest)
    return [] if standings.is_provisional else standings.leaders


def _rounds_reached(organiser: Organiser) -> dict[Account, str]:
    if not isinstance(organiser, KnockOutOrganiser):
        return {}
    return rounds_reached(organiser.rounds, organiser.contest.state is ContestState.CANCELLED)


def _page(rows: Sequence[_Item], size: int = _ROWS_ON_A_PAGE, number: int = 0) -> Page[_Item]:
    """The page with this number, or else the one that the visitor asked for."""
    pages = max(1, ceil(len(rows) / size))
    number = min(max(number or request.args.get("page", 1, int), 1), pages)
    skipped = (number - 1) * size
    return Page(rows[skipped : skipped + size], number, pages, skipped, len(rows))


def _before() -> int:
    """A list of matches goes back in time from the match with this id."""
    return min(max(request.args.get("before", _ABOVE_ANY_ID, int), 0), _ABOVE_ANY_ID)


def _history(matches: list[MatchRow]) -> dict[str, Any]:
    return {"matches": matches[:_ROWS_ON_A_PAGE], "has_older": len(matches) > _ROWS_ON_A_PAGE}


def _live_matches(is_wanted: Callable[[LiveMatch], bool]) -> list[LiveMatch]:
    return [match for match in list(current_server().referee.live_matches) if is_wanted(match)]


def _playing() -> set[Account]:
    return {
        seat.account
        for match in list(current_server().referee.live_matches)
        for seat in match.sides
    }
