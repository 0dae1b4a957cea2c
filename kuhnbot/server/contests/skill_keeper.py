"""Compute the skills of each finished league, without slowing other matches."""

import sys
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Lock
from time import monotonic

from kuhnbot.game import Rules
from kuhnbot.players.child_process import ChildProcess
from kuhnbot.server.events import Emit
from kuhnbot.server.results import Contest, ContestState
from kuhnbot.server.storage.store import Store
from kuhnbot.support.errors import KuhnbotError, quoted, reason
from kuhnbot.support.intervals import Estimate

_SECONDS_AFTER_A_FAILURE = 60


@dataclass
class _Kept:
    skills: Mapping[int, Estimate] = field(default_factory=dict)
    progress: tuple[int, set[int]] | None = None
    """The skills were computed for this number of matches, without these withdrawn teams."""
    job: Future[None] | None = None
    next_run_at: float = 0.0
    """This is set after a failure."""


class SkillKeeper:
    """Computes each league's skills on request, in a process of their own, and keeps them.

    A thread would not do: Python runs one thread at a time, so the matches would wait for it.
    """

    def __init__(self, store: Store, emit: Emit) -> None:
        self._store, self._emit = store, emit
        self._thread = ThreadPoolExecutor(1, "skills")
        self._kept: dict[Contest, _Kept] = {}
        self._lock = Lock()
        self._is_closed = False

    def of(self, league: Contest, seconds: float) -> Mapping[int, Estimate]:
        """The skills by team id. It is empty unless they are ready within `seconds`."""
        if league.state is not ContestState.FINISHED:
            return {}
        with self._lock, suppress(RuntimeError):  # The server may have stopped.
            kept = self._kept.setdefault(league, _Kept())
            is_idle = kept.job is None or kept.job.done()
            is_due = kept.progress != self._progress(league) and monotonic() > kept.next_run_at
            # A running job may have missed a withdrawal, so a caller who waits gets a new job.
            if is_due and (is_idle or seconds):
                kept.job = self._thread.submit(self._update, league, kept)
        if kept.job and seconds:
            wait([kept.job], seconds)
        return kept.skills if kept.progress == self._progress(league) else {}

    def close(self) -> None:
        self._is_closed = True
        self._thread.shutdown()

    def _progress(self, league: Contest) -> tuple[int, set[int]]:
        withdrawn = {team.id for team in list(league.withdrawn)}
        return self._store.scoreboards[league.id].matches, withdrawn

    def _update(self, league: Contest, kept: _Kept) -> None:
        progress = self._progress(league)
        if kept.progress == progress or self._is_closed:
            return
        try:
            kept.skills = self._compute(league, *progress) if progress[0] else {}
        except (KuhnbotError, EOFError, OSError) as error:
            if not (kept.next_run_at or self._is_closed):
                self._emit(f"Cannot compute the skills of {quoted(league.title)}: {reason(error)}")
            kept.next_run_at = monotonic() + _SECONDS_AFTER_A_FAILURE
            return
        kept.progress, kept.next_run_at = progress, 0

    def _compute(
        self, league: Contest, at_least: int, withdrawn: set[int]
    ) -> Mapping[int, Estimate]:
        # Not imported at the top: the solver is of no use to a server that has no league.
        from kuhnbot.server.contests import skill

        matches = self._store.matches_with_hands(league)
        if len(matches) < at_least:
            raise KuhnbotError("some of its matches are not stored yet.")
        rules = Rules(league.plan.deck, self._store.banks[league.id])
        counted = [match for match in matches if withdrawn.isdisjoint(match[:2])]
        process = ChildProcess(f"sys.path[:] = {sys.path!a}; from {skill.__name__} import serve")
        try:
            process.send(skill.PlayedLeague(rules, counted))
            while (answer := process.receive(0.1)) is None:
                if self._is_closed:
                    raise KuhnbotError("the server has stopped.")
        finally:
            process.end(seconds=0)
        if isinstance(answer, str):
            raise KuhnbotError(f"{answer}.")
        return dict(answer)
