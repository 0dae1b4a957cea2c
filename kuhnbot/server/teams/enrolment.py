"""Give each team on a roster its account. A team that has one keeps it."""

from collections.abc import Callable
from itertools import count

from kuhnbot.server.teams.accounts import Account, Accounts
from kuhnbot.server.teams.names import name_key
from kuhnbot.server.teams.roster import Roster
from kuhnbot.support.errors import InputError, quoted


def accounts_for(roster: Roster, accounts: Accounts) -> dict[str, Account | None]:
    """Find each listed team's account, or None for a new team. This changes nothing."""
    teams, listed = accounts.teams, set(map(name_key, roster.teams))
    by_name = {name_key(team.name): team for team in reversed(teams)}
    by_roster_name = {name_key(team.roster_name): team for team in teams if team.roster_name}
    found = {}
    for name in roster.teams:
        key = name_key(name)
        # Stored teams may have kept the quotation marks of a CSV cell that follows a space.
        account = by_roster_name.get(key) or by_roster_name.get(f'"{key}"')
        if account is None and accounts.is_kept_for_bots(name):
            raise InputError(f"{roster.sheet.source}: {quoted(name)} is the name of a bot.")
        if account is None and (namesake := by_name.get(key)):
            if namesake.roster_name is None:
                account = namesake  # It came from a tokens file.
            elif name_key(namesake.roster_name) not in listed:
                # These may be other people, who must not get its token.
                raise InputError(
                    f"{roster.sheet.source}: {quoted(namesake.roster_name)} has renamed itself "
                    f"{quoted(name)}. List it by its old name, even if this row is new."
                )
        found[name] = account
    return found


def enrol(roster: Roster, accounts: Accounts, warn: Callable[[str], None]) -> list[Account]:
    """Add the roster's new teams, update the members of the others, and return them all."""
    enrolled, by_name = [], {name_key(team.name): team for team in accounts.teams}
    for name, account in accounts_for(roster, accounts).items():
        if account is None and (namesake := by_name.get(name_key(name))):
            accounts.rename(namesake, _free_name(str(namesake.roster_name), accounts, roster))
            warn(f"{quoted(namesake.name)} had renamed itself {quoted(name)}, which is a new team.")
        account = account or accounts.add(name)
        account.roster_name, account.members = name, roster.teams[name]
        enrolled.append(account)
    return enrolled


def _free_name(roster_name: str, accounts: Accounts, roster: Roster) -> str:
    """Return the roster name, with a number after it if another team has taken it meanwhile."""
    if not accounts.is_taken(roster_name):
        return roster_name
    listed = set(map(name_key, roster.teams))
    names = (f"{roster_name[:100]} {number}" for number in count(2))
    return next(name for name in names if not (name_key(name) in listed or accounts.is_taken(name)))
