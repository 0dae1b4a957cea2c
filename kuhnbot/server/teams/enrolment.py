"""This module gives each team on a roster its account. A team that has one keeps it."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from kuhnbot.server.teams.accounts import Account, Accounts
from kuhnbot.server.teams.names import name_key
from kuhnbot.server.teams.roster import ListedTeam, Roster
from kuhnbot.server.teams.sheet import first_few
from kuhnbot.support.errors import InputError, quoted


class Enrolment(NamedTuple):
    """An enrolment ties a team on the roster to its account."""

    listed: ListedTeam
    account: Account
    has_changed: bool
    """This says whether the team's rows differ from those at the last start."""


def enrol(roster: Roster, accounts: Accounts, warn: Callable[[str], None]) -> list[Enrolment]:
    """Enrol the roster's teams. A team is new unless an earlier roster or a tokens file had it."""
    source = roster.sheet.source
    listed_names = {name_key(team.name) for team in roster.teams}
    by_name = {name_key(team.name): team for team in reversed(accounts.teams)}
    by_roster_name = {name_key(t.roster_name): t for t in accounts.teams if t.roster_name}
    dropped = [team for key, team in by_roster_name.items() if key not in listed_names]
    enrolments = []
    for listed in roster.teams:
        key, details = name_key(listed.name), roster.details_of(listed)
        # An earlier kuhnbot kept the quotation marks of a CSV cell that follows a space.
        account = by_roster_name.get(key) or by_roster_name.get(f'"{key}"') or by_name.get(key)
        if account is None:
            if accounts.is_kept_for_bots(listed.name):
                raise InputError(f"{source}: {quoted(listed.name)} is the name of a bot.")
            account = accounts.add(listed.name)
        elif account.roster_name and name_key(account.roster_name) not in (key, f'"{key}"'):
            # A team from another row has renamed itself to this row's name.
            if account not in dropped:
                accounts.rename(account, _free_name(account.roster_name, accounts, listed_names))
                warn(
                    f"{quoted(account.name)} had renamed itself {quoted(listed.name)}, a new team."
                )
                account = accounts.add(listed.name)
            elif _filled(account.details) != _filled(details):
                # These may be other people, who must not get its token.
                raise InputError(
                    f"{source}: {quoted(account.roster_name)} has renamed itself "
                    f"{quoted(listed.name)}. List it by its old name, even if this row is new."
                )
        enrolments.append(Enrolment(listed, account, _filled(account.details) != _filled(details)))
        account.roster_name, account.details = listed.name, details
    enrolled = {enrolment.account for enrolment in enrolments}
    gone = [quoted(t.roster_name) for t in dropped if not t.is_disabled and t not in enrolled]
    if gone:
        warn(
            f"{source} no longer lists {first_few(gone)}. A token works until you disable its team."
        )
    return enrolments


def _filled(details: Mapping[str, str]) -> dict[str, str]:
    return {title: text for title, text in details.items() if text}


def _free_name(roster_name: str, accounts: Accounts, listed_names: set[str]) -> str:
    """Return the roster name, with a number after it if another team has taken it meanwhile."""
    if not accounts.is_taken(roster_name):
        return roster_name
    number = 2
    while True:
        name = f"{roster_name[:100]} {number}"
        if name_key(name) not in listed_names and not accounts.is_taken(name):
            return name
        number += 1
