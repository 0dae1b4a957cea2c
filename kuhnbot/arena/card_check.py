"""Prove that `--betting-only` tells an agent its card, before that agent is judged.

kuhnbot answers for the team's `identify`. If the agent does not understand those answers, it plays
blind, and its figures would be wrong. So it first plays a few trial matches.
"""

from contextlib import suppress
from math import inf
from typing import NamedTuple

import numpy as np

from kuhnbot.arena.watcher import Watcher
from kuhnbot.bot_process.stand_in import FORMS, OWN, PLAIN, SPY, CardUse
from kuhnbot.players.dealer import clean_image
from kuhnbot.players.faults import FaultCounts, FaultKind
from kuhnbot.players.guard import Guard
from kuhnbot.support.errors import InputError

_MOST_ROUNDS = 10
# A bot that ignores its card gets a larger chi-squared than this less than once in 10,000 trials.
_BEYOND_CHANCE = 45


class CannotTellCardError(InputError):
    """An agent cannot be judged by its betting alone."""


class _Trial(NamedTuple):
    """How an agent played with one form of the answer."""

    plays_by_its_card: bool
    use: CardUse
    faults: FaultCounts
    is_meaning_known: bool
    """False if kuhnbot does not know for sure which answer stands for which rank."""

    @property
    def is_clean(self) -> bool:
        """True if the agent played without many faults, and never read the image itself."""
        return not (self.faults.spoils_the_score or self.use.has_looked)


def tell_true_cards(guard: Guard, name: str) -> None:
    """Choose the form of answer that this agent understands. Any other player needs nothing."""
    if not (guard.settings.betting_only and guard.reads_images):
        return
    try:
        form = _form_understood(guard)
    except CannotTellCardError as why:
        raise CannotTellCardError(f"{name} gets no verdict. {why}") from None
    finally:
        guard.faults = FaultCounts()
    guard.set_up("use_form", form, _images(guard), False)


def _form_understood(guard: Guard) -> str:
    trials: dict[str, _Trial] = {}
    for form in FORMS:
        if form == OWN and any(t.use.has_recognized and t.is_clean for t in trials.values()):
            break  # It knows the ranks as text, so we need not load its reader, which is slow.
        if (trial := _try_form(guard, form)) is None:
            continue
        trials[form] = trial
        if form == PLAIN and not trial.use.has_asked:
            if trial.use.has_looked and not trial.faults.spoils_the_score:
                raise _cannot("It does not read its card through model.identify")
            return PLAIN  # It ignores its card, or its own faults will cost it the verdict.
        if trial.plays_by_its_card and not trial.faults.spoils_the_score:
            if not trial.is_meaning_known:
                raise _cannot("It is not known which answer of its identify means which rank")
            return form

    # It played all cards alike. It may have understood them, or it may never look at them.
    for form, trial in trials.items():
        is_understood = trial.use.has_recognized or (form == OWN and trial.is_meaning_known)
        if is_understood and trial.is_clean:
            return form
    plain, spy = trials[PLAIN], _try_form(guard, SPY)
    if plain.use.has_recognized or (spy and not (spy.use.has_examined or spy.use.has_looked)):
        return PLAIN
    raise _cannot("It did not understand kuhnbot's answers in the place of its identify")


def _cannot(cause: str) -> CannotTellCardError:
    return CannotTellCardError(
        f"{cause}, so kuhnbot cannot tell it its card. Run it without --betting-only."
    )


def _try_form(guard: Guard, form: str) -> _Trial | None:
    """Watch the agent with this form. Return None if the form needs what cannot be loaded."""
    guard.faults = FaultCounts()
    is_meaning_known = guard.set_up("use_form", form, _images(guard), True)
    if is_meaning_known is None and form != PLAIN:
        return None
    watcher, plays_by_its_card = Watcher(guard), False
    with suppress(TimeoutError):
        while watcher.rounds < _MOST_ROUNDS and not plays_by_its_card:
            watcher.play_a_round(f"trial-{watcher.rounds}", inf)
            counts = watcher.sample(by_card_read=False).totals()
            plays_by_its_card = _dependence_on_card(*counts.sum(axis=1)) > _BEYOND_CHANCE
            if guard.faults.counts.total() > guard.faults.moves / 2:
                break  # It fails on most moves, so more rounds would show nothing new.
    use = guard.ask("card_use")
    if guard.faults.is_beyond_help or use is None:
        fatal = guard.faults.first.get((FaultKind.LATE, True))
        fatal = fatal or next(fault for fault in guard.faults.first.values() if fault.is_fatal)
        raise CannotTellCardError(f"{fatal.message}.")
    return _Trial(plays_by_its_card, CardUse(*use), guard.faults, is_meaning_known)


def _images(guard: Guard) -> dict[str, bytes]:
    return {rank: clean_image(rank) for rank in guard.settings.rules.deck}


def _dependence_on_card(bets: np.ndarray, moves: np.ndarray) -> float:
    """Return Pearson's chi-squared for counts with the axes (spot, card)."""
    usual = (bets.sum(axis=1, keepdims=True) + 0.5) / (moves.sum(axis=1, keepdims=True) + 1)
    variances = moves * usual * (1 - usual)
    return float(((bets - moves * usual) ** 2 / np.maximum(variances, 0.5)).sum())
