"""Strategies, and the one way to name them."""

from kuhnbot.strategies.base import FixedStrategy, Strategy, Turn
from kuhnbot.strategies.names import make_strategy

__all__ = ["FixedStrategy", "Strategy", "Turn", "make_strategy"]
