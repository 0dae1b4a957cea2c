"""Offer a match against any player as a Gymnasium environment, which is registered on import."""

from random import Random
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from numpy.typing import NDArray

from kuhnbot.game import SEATS, STARTING_BANK, Deck, Rules, Spot
from kuhnbot.learning.encoding import ACTIONS, action_mask, observation
from kuhnbot.learning.episode import Episode, open_opponent
from kuhnbot.support.errors import InputError, suggest

ENV_ID = "kuhnbot/KuhnMatch-v0"

Observation: TypeAlias = NDArray[np.float32]


class KuhnMatchEnv(gymnasium.Env[Observation, np.int64]):
    """Each episode of this environment is one match.

    Actions 0 to 3 are CHECK, BET, FOLD and CALL. The reward is 1 or -1 when the match ends. `reset`
    takes the options `opponent` and `seat` (0, 1, or None for either), and they stay in force for
    later matches too.
    """

    def __init__(self, opponent: str = "random", cards: int = 3, bank: int = STARTING_BANK) -> None:
        self._rules = Rules(Deck.of(cards), bank)
        self._opponent = open_opponent(opponent, self._rules)
        self._seat: int | None = None
        self._episode: Episode | None = None
        self._shape = observation(self._rules, "J", Spot.OPEN, bank).shape
        self.observation_space = gymnasium.spaces.Box(0, 1, self._shape, np.float32)
        self.action_space = gymnasium.spaces.Discrete(len(ACTIONS))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        for name, value in (options or {}).items():
            if name == "opponent":
                opponent = open_opponent(value, self._rules)
                self.close()
                self._opponent = opponent
            elif name == "seat":
                if value not in (None, *SEATS):
                    raise InputError(f"'seat' must be 0, 1 or None, not {value!r}.")
                self._seat = value
            else:
                raise InputError(f"Unknown option '{name}'. {suggest(name, ['opponent', 'seat'])}")
        rng = Random(int(self.np_random.integers(2**63)))
        self._episode = Episode(self._opponent, rng, self._seat)
        return self._observation(), self._info(self._episode)

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Make one move. An illegal action forfeits the match."""
        episode = self._episode
        if episode is None:
            raise gymnasium.error.ResetNeeded("No match is being played. Call reset().")
        forfeits = not (0 <= action < len(ACTIONS) and ACTIONS[action] in episode.spot.moves)
        if not forfeits:
            episode.play(ACTIONS[action])
        terminated = forfeits or episode.situation.is_over
        truncated = episode.match.is_over and not terminated
        if terminated or truncated:
            seen = np.zeros(self._shape, np.float32)
            self._episode = None
        else:
            seen = self._observation()
        info = self._info(episode) | {"forfeit": forfeits}
        return seen, -1.0 if forfeits else episode.reward, terminated, truncated, info

    def close(self) -> None:
        self._opponent.close()

    def action_masks(self) -> NDArray[np.bool_]:
        """Say which actions are legal. sb3-contrib looks for a method with this name."""
        if self._episode is None:
            return np.ones(len(ACTIONS), bool)  # Samplers reject a mask that allows nothing.
        return action_mask(self._episode.spot).astype(bool)

    def _observation(self) -> Observation:
        episode = self._episode
        assert episode
        return observation(self._rules, episode.card, episode.spot, episode.situation.bank)

    def _info(self, episode: Episode) -> dict[str, Any]:
        return {"action_mask": self.action_masks().astype(np.int8), "bank": episode.situation.bank}


gymnasium.register(ENV_ID, entry_point=f"{__name__}:KuhnMatchEnv")
