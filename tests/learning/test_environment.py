"""The Gymnasium environment passes the stock checker, and plays by the rules."""

from collections import defaultdict

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from kuhnbot import InputError
from kuhnbot.learning.environment import ENV_ID, KuhnMatchEnv


def aggressive_match(env, **reset):
    observation, info = env.reset(**reset)
    seen, done = [observation.tolist()], False
    while not done:
        assert info["action_mask"].dtype == np.int8
        assert np.array_equal(info["action_mask"], env.unwrapped.action_masks())
        action = np.flatnonzero(info["action_mask"])[-1]
        observation, reward, done, _, info = env.step(action)
        seen.append(observation.tolist())
    return seen, reward


@pytest.mark.parametrize("cards", [3, 4])
def test_it_passes_the_stock_checker(cards):
    env = gymnasium.make(ENV_ID, opponent="confidence", cards=cards)
    check_env(env.unwrapped)
    assert env.observation_space.shape == (cards + 4 + 9,)


def test_its_win_rate_is_the_solvers():
    env = KuhnMatchEnv("random")
    rewards = [aggressive_match(env, seed=seed)[1] for seed in range(1500)]
    assert (np.mean(rewards) + 1) / 2 == pytest.approx(0.807224723, abs=0.03)


def test_a_seeded_reset_repeats_the_match_and_keeps_the_options():
    env = KuhnMatchEnv()
    first = aggressive_match(env, seed=5, options={"opponent": "adaptive:risk=0.5", "seat": 1})
    assert aggressive_match(env, seed=5) == first != aggressive_match(KuhnMatchEnv(), seed=5)
    with pytest.raises(InputError, match="Did you mean 'opponent'"):
        env.reset(options={"oponent": "random"})


def test_each_info_set_has_one_observation_of_its_own():
    env, observations = KuhnMatchEnv(bank=2), defaultdict(set)
    env.action_space.seed(0)
    for seed in range(1500):
        (observation, info), done = env.reset(seed=seed), False
        while not done:
            episode = env._episode
            observations[episode.card, episode.spot, info["bank"]].add(observation.tobytes())
            observation, _, done, _, info = env.step(env.action_space.sample(info["action_mask"]))
    assert all(len(seen) == 1 for seen in observations.values())
    assert len(set.union(*observations.values())) == len(observations) == 3 * 4 * 3


def test_an_illegal_action_forfeits():
    env = KuhnMatchEnv()
    _, info = env.reset(seed=0)
    _, reward, terminated, truncated, info = env.step(np.argmin(info["action_mask"]))
    assert (reward, terminated, truncated, info["forfeit"]) == (-1, True, False, True)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
