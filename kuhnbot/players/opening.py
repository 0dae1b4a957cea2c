"""Turn a name into a player, for every command and for the learners."""

from collections.abc import Callable

from kuhnbot.players.guard import Guard
from kuhnbot.players.player import Player, PlayerSettings
from kuhnbot.players.strategy_player import StrategyPlayer
from kuhnbot.strategies.names import HUMAN, built_in_factory
from kuhnbot.strategies.syntax import StrategyName


def open_player(
    name: str,
    settings: PlayerSettings,
    *,
    prefers_agent: bool = False,
    human: Callable[[], Player] | None = None,
) -> Guard:
    """Open a built-in strategy, a policy file, a strategy file, a course agent or a person.

    All checks and slow loading happen here. Close the player by using it in a `with` block.
    """
    if human and not prefers_agent and StrategyName.parse(name).name.lower() == HUMAN:
        return Guard(human(), settings)
    return player_opener(name, settings, prefers_agent)()


def player_opener(
    name: str, settings: PlayerSettings, prefers_agent: bool = False
) -> Callable[[], Guard]:
    """Return a function that opens a new copy of the player. Copies share their slow set-up."""
    parsed = StrategyName.parse(name)
    if parsed.is_python_file or prefers_agent:
        from kuhnbot.players.process_player import ProcessPlayer

        return lambda: Guard(ProcessPlayer(parsed, settings, prefers_agent), settings)
    factory = built_in_factory(parsed, settings.rules)
    return lambda: Guard(StrategyPlayer(factory, settings), settings)
