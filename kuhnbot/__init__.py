"""A Kuhn poker bot that reads its card from a noisy image, and tools to judge your own."""

from kuhnbot.game import Deck, HandResult, Move, Rules, Spot
from kuhnbot.players.strategy_file import make_strategy
from kuhnbot.policy import Policy
from kuhnbot.strategies.base import Strategy, Turn
from kuhnbot.support.errors import InputError, KuhnbotError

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
