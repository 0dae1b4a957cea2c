"""Turn a name into a player for each simulated match."""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from time import monotonic
from typing import TYPE_CHECKING

import numpy as np

from kuhnbot.game import HandResult, Move, Result, Rules, Spot, Standing
from kuhnbot.players.faults import DEFAULT_MOVE_LIMIT, Fault, Tally, attempt, legal_move, safe_move
from kuhnbot.players.player import Deal, Player, StrategyPlayer
from kuhnbot.policy import Policy
from kuhnbot.protocol.wire import DEFAULT_NOISE, DEFAULT_ROTATION
from kuhnbot.strategies.base import FixedStrategy, Strategy
from kuhnbot.strategies.names import strategy_factory
from kuhnbot.strategies.spec import Spec
from kuhnbot.strategies.user_file import is_course_agent, seed_shared_generators

if TYPE_CHECKING:
    from kuhnbot.client.agent_process import AgentProcess


@dataclass(frozen=True)
class Conditions:
    """With a noise or a rotation, strategies read images. Course agents always do."""

    rules: Rules
    noise: float | None = None
    rotation: float | None = None
    model: str | None = None

    @property
    def uses_images(self) -> bool:
        return self.noise is not None or self.rotation is not None


class Entrant:
    """One side of a simulation. Its faults are counted, and a safe move stands in for a bad one."""

    def __init__(self, name: str, conditions: Conditions) -> None:
        self.faults = Tally()
        self._conditions, self._rules = conditions, conditions.rules
        self._process: AgentProcess | None = None
        self.policy: Policy | None = None
        """Set if the entrant always plays this policy, so that its figures can be exact."""
        self._is_users_code = Spec.parse(name).is_python_file
        if is_course_agent(name):
            from kuhnbot.client import agent_process

            self._process = agent_process.AgentProcess(Path(name), self._rules, simulation=True)
            return
        self._factory = strategy_factory(name, self._rules)
        if conditions.uses_images:
            from kuhnbot.cards.reader import CardReader

            self._reader = CardReader(conditions.model)
        elif type(strategy := self._factory()) is FixedStrategy:
            self.policy = strategy.policy

    def start_match(self, game_id: str, rng: Random) -> None:
        if self._is_users_code and not self._process:
            seed_shared_generators(game_id)
        self._images: np.random.Generator | None = None
        if self._process or self._conditions.uses_images:
            self._images = np.random.default_rng(rng.getrandbits(64))
        self._player = self._process or attempt(self.faults.add, self._new_player, rng) or Player()
        attempt(self.faults.add, self._player.start_match, game_id)

    def deal(self, standing: Standing, rank: str) -> None:
        self._standing, self._rank = standing, None if self._images else rank
        image = self._draw(rank, self._images) if self._images else None
        attempt(self.faults.add, self._player.deal, Deal(standing, image, self._rank))

    def move(self, spot: Spot) -> Move:
        """A late move still counts: bots run at their own pace, so results can be repeated."""
        started = monotonic()
        move = attempt(self.faults.add, legal_move, self._player, spot)
        if monotonic() - started > DEFAULT_MOVE_LIMIT:
            self.faults.add(Fault.late(DEFAULT_MOVE_LIMIT))
        return move or safe_move(self._rules.deck, self._standing, spot, self._rank)

    def end_hand(self, hand: HandResult) -> None:
        attempt(self.faults.add, self._player.end_hand, hand)

    def end_match(self, result: Result) -> None:
        attempt(self.faults.add, self._player.end_match, result)

    def close(self) -> None:
        if self._process:
            self._process.close()

    def _new_player(self, rng: Random) -> Player:
        strategy: Strategy = self._factory()
        if not self._conditions.uses_images:
            return StrategyPlayer(strategy, self._rules, rng)
        from kuhnbot.agent import PokerAgentHost

        return PokerAgentHost(lambda: strategy, self._rules, self._reader, rng)

    def _draw(self, rank: str, rng: np.random.Generator) -> bytes:
        from kuhnbot.cards.render import draw_card

        noise, rotation = self._conditions.noise, self._conditions.rotation
        noise = DEFAULT_NOISE if noise is None else noise
        return draw_card(
            rank, noise, DEFAULT_ROTATION if rotation is None else rotation, rng
        ).tobytes()
