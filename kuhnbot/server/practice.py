"""A private server on loopback, for one player against one bot."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kuhnbot.game import Rules
from kuhnbot.players.faults import Fault
from kuhnbot.protocol.address import Address
from kuhnbot.server.server import Server
from kuhnbot.server.settings import ServerSettings
from kuhnbot.server.teams.accounts import Accounts


@contextmanager
def practice_server(
    rules: Rules,
    bot: str,
    noise: float,
    rotation: float,
    seed: int | None,
    on_fault: Callable[[Fault], None],
) -> Iterator[tuple[Address, str]]:
    """Yields the address and the player's token. There is no clock."""
    settings = ServerSettings(
        port=0,
        bot=bot,
        noise=noise,
        rotation=rotation,
        decks=(rules.deck,),
        bank=rules.bank,
        move_timeout=None,
        seed=seed,
    )

    def announce(news: object) -> None:
        if isinstance(news, Fault):
            on_fault(news)

    with Server(settings, Accounts(players=1), announce) as server:
        yield server.address, server.accounts.tokens[0]
