"""A private server on loopback, for one player against one bot."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kuhnbot.game import Rules
from kuhnbot.players.faults import Fault
from kuhnbot.protocol.address import Address
from kuhnbot.server.server import Server
from kuhnbot.server.settings import ServerSettings


@contextmanager
def practice_server(
    rules: Rules,
    bot: str,
    noise: float,
    rotation: float,
    seed: int | None,
    on_fault: Callable[[Fault], None],
) -> Iterator[tuple[Address, str]]:
    """Run a server with no time limit on moves, and yield its address and the player's token."""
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

    def receive(event: object) -> None:
        if isinstance(event, Fault):
            on_fault(event)

    with Server(settings, receive, players=1) as server:
        yield server.address, str(server.accounts.teams[0].token)
