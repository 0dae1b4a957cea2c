"""Play strategies and course agents against each other, exactly or by simulation."""

from kuhnbot.arena.comparison import compare
from kuhnbot.arena.pairing import Pairing
from kuhnbot.players.dealer import Conditions

__all__ = ["Conditions", "Pairing", "compare"]
