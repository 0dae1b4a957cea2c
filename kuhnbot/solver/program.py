"""Solve one hand for one seat, as a linear program."""

from functools import cache
from threading import Lock

import highspy
import numpy as np

from kuhnbot.solver.sequences import CHOICES, PARENT, SEQUENCES, SPOTS_OF, Array
from kuhnbot.support.errors import KuhnbotError

_INFINITY = highspy.kHighsInf
_TOLERANCE = 1e-10
# With the floor at the equilibrium value, very few plans are allowed, and rounding can rule out
# all of them. So each new attempt lowers the floor a little more.
_SLACKS = (1e-10, 1e-9, 1e-8, 1e-7)


@cache
def _flow(seat: int, cards: int) -> tuple[Array, Array]:
    """Return the equations that make a plan valid: a spot's two moves add up to its reach."""
    rows = np.zeros((len(SPOTS_OF[seat]), SEQUENCES))
    for row, spot in zip(rows, SPOTS_OF[seat], strict=True):
        row[list(CHOICES[spot])] = 1
        if (parent := PARENT[spot]) is not None:
            row[parent] = -1
    is_root = [float(PARENT[spot] is None) for spot in SPOTS_OF[seat]]
    return np.kron(np.eye(cards), rows).astype(np.float64), np.tile(is_root, cards)


def _run_alone(highs: highspy.Highs) -> None:
    """Solve, and reset HiGHS's threads before and after.

    HiGHS keeps the thread count of its first solve, and refuses a later solve with another count.
    A user's bot may use HiGHS too, with a count of its own.
    """
    highspy.Highs.resetGlobalScheduler(True)
    highs.run()
    highspy.Highs.resetGlobalScheduler(True)


class HandProgram:
    """Finds plans by their worst-case value (Koller, Megiddo and von Stengel, 1994).

    The variables are our plan, and a lower bound on our value at each of the opponent's decisions.
    Each solve starts from the last one's basis, which makes a repeat several times quicker.
    """

    def __init__(self, matrix: Array, seat: int) -> None:
        cards = len(matrix)
        self._size = size = cards * SEQUENCES
        ours, our_roots = _flow(seat, cards)
        theirs, their_roots = _flow(1 - seat, cards)
        self._worst_case = np.append(np.zeros(size), their_roots)
        self._columns = np.arange(len(self._worst_case), dtype=np.int32)
        self._lock = Lock()

        self._highs = highs = highspy.Highs()  # type: ignore[no-untyped-call]
        highs.setOptionValue("output_flag", False)
        highs.setOptionValue("presolve", "off")
        highs.setOptionValue("threads", 1)
        highs.setOptionValue("primal_feasibility_tolerance", _TOLERANCE)
        highs.setOptionValue("dual_feasibility_tolerance", _TOLERANCE)
        lowest = np.append(np.zeros(size), np.full(len(theirs), -_INFINITY))
        highs.addVars(len(lowest), lowest, np.full(len(lowest), _INFINITY))
        self._add_rows(self._worst_case[np.newaxis], -_INFINITY, _INFINITY)
        self._add_rows(ours, our_roots, our_roots)
        self._add_rows(np.hstack([matrix.reshape(size, size).T, -theirs.T]), 0, _INFINITY)

    def safest(self) -> tuple[Array, float]:
        """Return an equilibrium plan, and its worst-case value."""
        solution = self._maximize(self._worst_case, floor=-_INFINITY)
        return self._plan_in(solution), float(solution @ self._worst_case)

    def best(self, scores: Array, floor: float, caution: float = 0.0) -> Array:
        """Return the plan that scores most, among those whose worst case is at least `floor`.

        `caution` adds that many times the worst-case value to the objective.
        """
        objective = caution * self._worst_case
        objective[: self._size] = scores.ravel()
        return self._plan_in(self._maximize(objective, floor))

    def _add_rows(self, rows: Array, low: Array | float, high: Array | float) -> None:
        count = len(rows)
        at, columns = np.nonzero(rows)
        starts = np.searchsorted(at, np.arange(count))
        sparse = starts.astype(np.int32), columns.astype(np.int32), rows[at, columns]
        self._highs.addRows(count, np.full(count, low), np.full(count, high), len(at), *sparse)

    def _maximize(self, objective: Array, floor: float) -> Array:
        highs = self._highs
        with self._lock:
            highs.changeColsCost(len(objective), self._columns, -objective)
            for slack in _SLACKS:
                highs.changeRowBounds(0, floor - slack, _INFINITY)
                _run_alone(highs)
                if (status := highs.getModelStatus()) == highspy.HighsModelStatus.kOptimal:
                    return np.array(highs.getSolution().col_value)
                highs.clearSolver()
        raise KuhnbotError(f"The hand's linear program has no solution: {status.name}.")

    def _plan_in(self, solution: Array) -> Array:
        plan = solution[: self._size].reshape(-1, SEQUENCES)
        return np.minimum(np.maximum(plan, 0.0), 1.0)  # Several times quicker than `clip`.
