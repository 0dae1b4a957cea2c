"""A Kuhn poker bot that reads its card from a noisy image, and tools to judge your own."""

# The names are imported on first use, so that the command can catch Ctrl-C from its first moment.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from kuhnbot.game import Deck, HandResult, Move, Rules, Spot
    from kuhnbot.players.strategy_file import make_strategy
    from kuhnbot.policy import Policy
    from kuhnbot.strategies.base import Strategy, Turn
    from kuhnbot.support.errors import InputError, KuhnbotError
else:

    def __getattr__(name):
        from importlib import import_module

        homes = ("support.errors", "game", "policy", "strategies.base", "players.strategy_file")
        for home in homes if name in __all__ else ():
            if hasattr(module := import_module(f"kuhnbot.{home}"), name):
                globals()[name] = getattr(module, name)
                return globals()[name]
        raise AttributeError(f"module 'kuhnbot' has no attribute '{name}'")

    def __dir__():
        return sorted({*globals(), *__all__})


__all__ = [
    "Deck",
    "HandResult",
    "InputError",
    "KuhnbotError",
    "Move",
    "Policy",
    "Rules",
    "Spot",
    "Strategy",
    "Turn",
    "make_strategy",
]
