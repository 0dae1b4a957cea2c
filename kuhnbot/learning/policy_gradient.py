"""PPO with action masking (Schulman et al., 2017), against an opponent or in self-play.

An *info set*, or information set, is all that a player knows when it decides. Each has a number,
which is a row of the network's inputs.
"""

from collections.abc import Sequence
from itertools import product
from random import Random
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from kuhnbot.arena.estimation import tables_of
from kuhnbot.game import ENDINGS, SPOTS, Rules, Spot, decisions
from kuhnbot.learning import networks
from kuhnbot.learning.encoding import ACTIONS, action_mask, observation
from kuhnbot.learning.episode import Episode
from kuhnbot.learning.learner import AveragingLearner, Learner, State
from kuhnbot.learning.sampling import sample_hands
from kuhnbot.players.guard import Guard
from kuhnbot.policy import Policy
from kuhnbot.solver.match import policy_of, win_rate
from kuhnbot.solver.sequences import ROW, SPOTS_OF, Array, plan_of

_CLIP = 0.2
_EPOCHS = 8
_LEARNING_RATE = 1e-3
_ILLEGAL_LOGIT = -1e4

_DECISIONS_PER_ITERATION = 16_000
_LOOK_AHEAD = 0.7  # This is lambda in generalized advantage estimation.
_HANDS_PER_ITERATION = 8000
_ITERATIONS_AT_FULL_RATE = 30


class Actor:
    """An actor's network gives each info set a value, and a probability for each legal action."""

    def __init__(
        self, observations: NDArray[np.float32], spots: Sequence[Spot], rng: np.random.Generator
    ) -> None:
        self._penalty = np.float32(_ILLEGAL_LOGIT) * (1 - np.array([action_mask(s) for s in spots]))
        self._aggressive = np.array([ACTIONS.index(spot.aggressive) for spot in spots])
        self.network = networks.DecisionNetwork(
            observations, len(ACTIONS) + 1, self._loss, _LEARNING_RATE, rng
        )

    def evaluate(self) -> tuple[Array, Array]:
        """Return each info set's probability to bet or call, and each info set's value."""
        probabilities, values = self._outputs()
        return probabilities[np.arange(len(values)), self._aggressive], values

    def update(self, info_sets: Any, actions: Any, returns: Array, entropy_bonus: float) -> None:
        """Train on sampled decisions, each with its info set, its action and what it earned."""
        old, values = self._outputs()
        gains = returns - values[info_sets]

        def summed(amounts: Array | int) -> Array:
            """Add up the samples' amounts for each info set and action."""
            sums = np.zeros(old.shape)
            np.add.at(sums, (info_sets, actions), amounts)
            return sums

        # PPO clips gains and losses differently, so they are summed apart.
        good, bad = summed(gains.clip(min=0)), summed(gains.clip(max=0))
        visits = summed(1).sum(axis=1)
        targets = summed(returns).sum(axis=1) / visits.clip(min=1)
        shares = (array / len(returns) for array in (good, bad, visits))
        self.network.train(_EPOCHS, old.clip(min=1e-8), *shares, targets, np.array(entropy_bonus))

    def _outputs(self) -> tuple[Array, Array]:
        outputs = self.network.predict()
        logits = outputs[:, :-1] + self._penalty
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True), outputs[:, -1]

    def _loss(
        self, outputs: Any, old: Any, good: Any, bad: Any, visits: Any, targets: Any, bonus: Any
    ) -> Any:
        log_probabilities = tf.nn.log_softmax(outputs[:, :-1] + self._penalty)
        probabilities = tf.exp(log_probabilities)
        ratio = probabilities / old
        # PPO's clipped objective limits the ratio from above for gains, and from below for losses.
        gain = good * tf.minimum(ratio, 1 + _CLIP) + bad * tf.maximum(ratio, 1 - _CLIP)
        entropy = -tf.reduce_sum(probabilities * log_probabilities, axis=1)
        value_error = tf.square(outputs[:, -1] - targets)
        return tf.reduce_sum(visits * (value_error / 2 - bonus * entropy)) - tf.reduce_sum(gain)


class Ppo(Learner):
    """One actor plays whole matches, seeing its bank. Only the result is rewarded."""

    measure = "win_rate"

    def __init__(self, rules: Rules, seed: int, opponent: Guard) -> None:
        super().__init__(rules)
        self._opponent = opponent
        self._opponent_policy = tables_of(self._opponent, seed).as_dealt(rules)
        info_sets = list(product(rules.banks, SPOTS, rules.deck))
        self._index = {info_set: index for index, info_set in enumerate(info_sets)}
        seen = np.array([observation(rules, rank, spot, bank) for bank, spot, rank in info_sets])
        self._actor = Actor(seen, [spot for _, spot, _ in info_sets], np.random.default_rng(seed))

    def step(self, iteration: int, rng: np.random.Generator) -> None:
        confidence, values = (array.tolist() for array in self._actor.evaluate())
        luck = Random(int(rng.integers(2**63)))
        samples: list[tuple[int, int, float]] = []
        while len(samples) < _DECISIONS_PER_ITERATION:
            episode, steps = Episode(self._opponent, luck), []
            while not episode.match.is_over:
                info_set = self._index[episode.situation.bank, episode.spot, episode.card]
                move = episode.spot.draw(confidence[info_set], luck)
                steps.append((info_set, ACTIONS.index(move)))
                episode.play(move)
            # Going backwards, each decision's outlook mixes the result with the later values.
            outlook = episode.reward
            for info_set, action in reversed(steps):
                samples.append((info_set, action, outlook))
                outlook = _LOOK_AHEAD * outlook + (1 - _LOOK_AHEAD) * values[info_set]
        info_sets, actions, returns = map(np.array, zip(*samples, strict=True))
        self._actor.update(info_sets, actions, returns, entropy_bonus=0.1 / (iteration + 4))

    def policy(self) -> Policy:
        grids = self._actor.evaluate()[0].reshape(len(self.rules.banks), len(SPOTS), -1)
        return policy_of(grids, self.rules)

    def score(self, policy: Policy) -> float:
        return win_rate(self.rules, policy, self._opponent_policy)

    def state(self) -> State:
        return networks.state_of([self._actor.network])

    def restore(self, state: State) -> None:
        networks.restore([self._actor.network], state)

    def close(self) -> None:
        self._opponent.close()


class SelfPlay(AveragingLearner):
    """An actor for each seat plays single hands for chips.

    Plain self-play circles the equilibrium for ever. A fading entropy bonus damps the circling, as
    long as the learning rate fades faster. The result is the average of the policies played.
    """

    def __init__(self, rules: Rules, seed: int) -> None:
        super().__init__(rules)
        rng = np.random.default_rng(seed)
        self._actors = []
        for spots in SPOTS_OF:
            info_sets = list(product(spots, rules.deck))
            seen = np.array([observation(rules, rank, spot) for spot, rank in info_sets])
            self._actors.append(Actor(seen, [spot for spot, _ in info_sets], rng))

    def step(self, iteration: int, rng: np.random.Generator) -> None:
        deck = self.rules.deck
        for seat, actor in enumerate(self._actors):
            grid = self._current_grid()
            self.plan_sums[seat] += iteration * plan_of(grid, seat)
            cards, endings, chips = sample_hands(deck, grid, _HANDS_PER_ITERATION, rng)
            info_sets, actions, returns = [], [], []
            for index, ending in enumerate(ENDINGS):
                hands = endings == index
                for spot, move in decisions(ending):
                    if spot.seat == seat:
                        info_sets.append(
                            SPOTS_OF[seat].index(spot) * len(deck) + cards[hands, seat]
                        )
                        actions.append(np.full(hands.sum(), ACTIONS.index(move)))
                        returns.append(-chips[hands] if seat else chips[hands])
            samples = np.concatenate(info_sets), np.concatenate(actions), np.concatenate(returns)
            fading = min(1, _ITERATIONS_AT_FULL_RATE / iteration)
            actor.network.learning_rate.assign(_LEARNING_RATE * fading)
            actor.update(*samples, entropy_bonus=0.6 / iteration**0.5)

    def state(self) -> State:
        return {**networks.state_of([a.network for a in self._actors]), "plan_sums": self.plan_sums}

    def restore(self, state: State) -> None:
        networks.restore([actor.network for actor in self._actors], state)
        self.plan_sums[...] = state["plan_sums"]

    def _current_grid(self) -> Array:
        grid = np.empty((len(SPOTS), len(self.rules.deck)))
        for spots, actor in zip(SPOTS_OF, self._actors, strict=True):
            grid[[ROW[spot] for spot in spots]] = actor.evaluate()[0].reshape(len(spots), -1)
        return grid
