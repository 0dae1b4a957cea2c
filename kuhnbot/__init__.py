"""kuhnbot is a Kuhn poker bot that reads its card from a noisy image, with tools to judge yours."""

# The names are imported on first use, so that the command can catch Ctrl-C from its first moment.
# Not even `typing` or `lazy_loader` is imported here, because a student's token.py would break
# them until `__main__` has changed the import path. Type checkers take this name to be true.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from kuhnbot.game import Deck, HandResult, Move, Rules, Spot
    from kuhnbot.policy import Policy
    from kuhnbot.strategies.base import Strategy, Turn
    from kuhnbot.strategies.files import make_strategy
    from kuhnbot.support.errors import InputError, KuhnbotError
else:
    # These modules hold the public names. The quickest to import come first.
    _HOMES = ("support.errors", "game", "policy", "strategies.base", "strategies.files")

    def __getattr__(name):
        from importlib import import_module

        if name in __all__:
            for home in _HOMES:
                module = import_module(f"kuhnbot.{home}")
                if hasattr(module, name):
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
