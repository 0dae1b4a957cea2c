"""Exact values, best responses and equilibria, of one hand and of a whole match."""

from kuhnbot.solver.equilibrium import hand_equilibrium, match_equilibrium, match_values
from kuhnbot.solver.hand import best_response, exploitability, hand_value
from kuhnbot.solver.leaks import find_leaks
from kuhnbot.solver.match import best_counter, win_rate, worst_case_win_rate

__all__ = [
    "best_counter",
    "best_response",
    "exploitability",
    "find_leaks",
    "hand_equilibrium",
    "hand_value",
    "match_equilibrium",
    "match_values",
    "win_rate",
    "worst_case_win_rate",
]
