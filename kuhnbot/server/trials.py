"""Let a hand-in's own `main.py` play on a server, for the last step of `kuhnbot check`."""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kuhnbot.game import STARTING_BANK, Deck
from kuhnbot.hand_ins.check import Bot, Play
from kuhnbot.hand_ins.commands import Command
from kuhnbot.protocol.address import Address
from kuhnbot.protocol.wire import BOT, DEFAULT_PORT
from kuhnbot.server import controls
from kuhnbot.server.results import Forfeit, MatchRow
from kuhnbot.server.server import Server, bound_socket
from kuhnbot.server.settings import ContestPlan, ServerSettings
from kuhnbot.server.teams.accounts import Account
from kuhnbot.support.errors import KuhnbotError, MachineError

COURSE_ADDRESS = Address("127.0.0.1", DEFAULT_PORT)
SECONDS_FOR_A_MATCH = 180
_CONTEST_MATCHES = 3
_SECONDS_TO_END = 3  # A client that has crashed may hang, after it has printed its traceback.

_SLOW_START = (
    "The course's client builds the agent while the clock runs. So load the model only once, at "
    "the top of agent.py, and not in PokerAgent()."
)
_WRONG_BANK = (
    "Warning: in a contest, state.get_player_bank() gave the agent a bank that no match has. The "
    "course's client never resets it. Set your own count to 5 in on_game_start, and add each "
    "round's outcome to it."
)
# This is added to the copy's client/state.py. It notes a move that rests on an impossible bank.
_BANK_WATCH = f"""
def _watched_bank(state, get_bank=ClientGameState.get_player_bank):
    import traceback
    bank = get_bank(state)
    if not 0 < int(bank) < {2 * STARTING_BANK}:
        if any(frame.name == "make_action" for frame in traceback.extract_stack()):
            open({{marker!a}}, "w").close()
    return bank
ClientGameState.get_player_bank = _watched_bank
"""


@contextmanager
def trial_server() -> Iterator[Play]:
    """Listen where the course's client connects, and yield a function that lets one bot play."""
    host, port = COURSE_ADDRESS
    try:
        bound_socket(COURSE_ADDRESS).close()
        is_taken = False
    except OSError:
        is_taken = True
    # The client asks for "localhost", which may lead to a program on IPv6 first.
    with suppress(OSError), socket.create_connection(("::1", port), timeout=0.2):
        is_taken = True
    if is_taken:
        raise KuhnbotError(
            f"Port {port} is in use, and the course's client connects to no other. "
            "Stop the server or the other check that uses it."
        )
    # Only a server with pages keeps the matches that were played outside a contest.
    settings = ServerSettings(host, port, has_pages=True)
    with Server(settings, lambda event: None, players=0) as server:
        yield lambda bot, log: _Trials(server, bot, log).play()


class _Trials:
    """The matches of one bot."""

    def __init__(self, server: Server, bot: Bot, log: Path) -> None:
        self._server, self._bot, self._log = server, bot, log

    def play(self) -> str:
        for cards in (3, 4):
            self._play(f"In a match with {cards} cards", BOT, cards, matches=1)
        wrong_bank_marker = self._watch_the_bank()
        with self._contest() as contest_id:
            self._play("In a contest", contest_id, 3, _CONTEST_MATCHES)
        summary = (
            f"It played a match with 3 cards, one with 4 cards, and {_CONTEST_MATCHES} matches in "
            "a contest. It was run with --local, so its --server and --global were not tried."
        )
        return f"{summary}\n{_WRONG_BANK}" if wrong_bank_marker.exists() else summary

    def _play(self, where: str, game: str, cards: int, matches: int) -> None:
        team, store = self._new_team(), self._server.store

        def played() -> list[MatchRow]:
            return store.latest_of(team, matches, store.last_match_id + 1)

        def is_decided() -> bool:
            rows = played()
            return len(rows) == matches or any(row.forfeit for row in rows)

        flags = ["--token", str(team.token), "--play", game, "--cards", str(cards), "--local"]
        with self._bot.start(["main.py", *flags], self._log) as command:
            command.wait(matches * SECONDS_FOR_A_MATCH, until=is_decided)
            code = command.wait(_SECONDS_TO_END)
        store.database.flush()
        output, rows = command.output(), played()
        for row in rows:
            if row.forfeit and row.winner == team.id:
                raise MachineError("kuhnbot's own opponent has forfeited. Run the check again.")
            if row.forfeit:
                is_slow_to_start = row.forfeit == Forfeit.STALLED and row.hands == 0
                has_crashed_and_hung = code is None and "Traceback" in output
                headline = f"{where}, it forfeited: it {row.forfeit}. {row.evidence}"
                if row.forfeit == Forfeit.LEFT and code is not None:
                    headline = f"{where}, it forfeited, because main.py stopped during the match."
                if is_slow_to_start and "next hand" in row.evidence and not has_crashed_and_hung:
                    headline += f"\n{_SLOW_START}"
                raise self._bot.failure(headline, output)
        if code is None and len(rows) < matches:
            seconds = matches * SECONDS_FOR_A_MATCH
            raise self._bot.failure(f"{where}, main.py had not finished in {seconds} s.", output)
        if code or len(rows) < matches:
            how = f"ended with code {code}" if code else "ended before play was over"
            raise self._bot.failure(f"{where}, main.py {how}.", output)

    def _new_team(self) -> Account:
        server = self._server

        async def add() -> Account:
            team = server.accounts.add(f"Team {len(server.accounts.by_id)}")
            server.store.save_players([team])
            return team

        return server.run(add())

    @contextmanager
    def _contest(self) -> Iterator[str]:
        """Open a league of two, in which kuhnbot itself is the other team, and yield its id."""
        server, plan = self._server, ContestPlan(2, Deck.of(3), matches=_CONTEST_MATCHES)
        contest_id = server.run(controls.open_contest(server, plan, ""))
        rival = [sys.executable, "-P", "-m", "kuhnbot", "play", "--strategy", "random"]
        rival += ["--server", str(server.address), "--play", contest_id]
        variables = {**os.environ, "KUHNBOT_TOKEN": str(self._new_team().token)}
        log = self._log.with_name("opponent.txt")
        with Command(rival, log.parent, variables, log):
            yield contest_id

    def _watch_the_bank(self) -> Path:
        """Return the file that will exist if the agent decides by a bank that cannot be right."""
        marker, state = self._log.with_name("wrong-bank.txt"), self._bot.folder / "client/state.py"
        if state.is_file() and b"def get_player_bank" in (source := state.read_bytes()):
            state.write_bytes(source + b"\n" + _BANK_WATCH.format(marker=str(marker)).encode())
        return marker
