"""Play strategies and course agents against each other, exactly or by simulation."""

from kuhnbot.arena.contest import Pairing, compare
from kuhnbot.arena.entrants import Conditions

__all__ = ["Conditions", "Pairing", "compare"]
