"""How often the arena's intervals hold the exact value, for bots that make that hard."""

from collections.abc import Callable
from itertools import count, product
from random import Random
from statistics import fmean

from benchmarks.common import Options
from kuhnbot import Deck, Policy, Rules, Strategy, Turn, make_strategy, solver
from kuhnbot.arena import Conditions, compare
from kuhnbot.strategies.names import BUILT_IN
from tests.teams import poor_reader, with_guesses, write_team

SEEDS, POOL_SEEDS = 1000, 50
RULES = Rules(Deck.of(3))
FIRST, SECOND, RIVAL = (
    make_strategy(name).policy for name in ("frozen-confidence", "top-card", "textbook")
)
MISREADS = 0.2
STOPS = {
    "20 matches": {"matches": 20},
    "stopping at 4 points": {"matches": None, "precision": 0.04},
    "2,000 matches": {"matches": 2000},
}


class Awkward(Strategy):
    def __init__(self, policy: Policy, rng: Random, misreads: float, hides: bool) -> None:
        self._table, self._rng, self._misreads, self._hides = policy.table, rng, misreads, hides
        self._error: str | None = None
        self.on_hand_end(None)

    def confidence(self, turn: Turn) -> float:
        chance = self._table[turn.spot][self._error or turn.card]
        return float(self._rng.random() < chance) if self._hides else chance

    def on_hand_end(self, hand: object) -> None:
        self._error = self._rng.choice("JQK") if self._rng.random() < self._misreads else None


def _exact(policy: Policy, misreads: float) -> float:
    return solver.win_rate(RULES, with_guesses(policy, misreads), RIVAL)


def _register(name: str, make: Callable[[int], Strategy]) -> None:
    numbers = count(-1)  # One is made when the player is opened.
    BUILT_IN[name] = lambda spec, rules: lambda: make(next(numbers))


def _covers(seed: int, stop: dict, misreads: float, hides: bool, changes: bool) -> bool:
    rng, switch = Random(seed), (stop["matches"] or 60) // 2 if changes else 10**9
    _register("a", lambda n: Awkward(FIRST if n < switch else SECOND, rng, misreads, hides))
    (pair,) = compare(["a", "textbook"], Conditions(RULES), seed=seed, **stop)
    share = min(1, switch / pair.matches)
    truth = share * _exact(FIRST, misreads) + (1 - share) * _exact(SECOND, misreads)
    return pair.win_rate.low <= truth <= pair.win_rate.high


def _twins_get_a_verdict(seed: int, stop: dict) -> bool:
    rng = Random(seed)
    for name in "ab":
        _register(name, lambda n: Awkward(FIRST, rng, 0, hides=True))
    return "better" in compare(["a", "b"], Conditions(RULES), seed=seed, **stop)[0].verdict


def intervals(options: Options) -> None:
    bots = {
        "misreads, draws its own moves and changes half-way": (MISREADS, True, True),
        "misreads": (MISREADS, False, False),
        "draws its own moves": (0, True, False),
        "changes half-way": (0, False, True),
    }
    for stopping, stop in STOPS.items():
        # The first bot has all the habits, and long runs are slow.
        for bot, habits in list(bots.items())[: 1 if stop["matches"] == 2000 else None]:
            covered = sum(_covers(seed, stop, *habits) for seed in range(SEEDS))
            print(f"{stopping}, a bot that {bot}: covered {covered} of {SEEDS}", flush=True)
        verdicts = sum(_twins_get_a_verdict(seed, stop) for seed in range(SEEDS))
        print(f"{stopping}, equal bots: a verdict in {verdicts} of {SEEDS}", flush=True)


def with_a_pool(options: Options) -> None:
    """Real agents, with long runs, so that most of the luck is that of the pool."""
    teams = list(product(("textbook", "top-card"), (0.1, 0.4)))
    held, widths = [], []
    for seed in range(POOL_SEEDS):
        policies = {}
        for name, guesses in teams:
            policy = make_strategy(name).policy
            agent = write_team(f"{name}-{guesses}", policy, poor_reader(guesses, salt=seed))
            policies[str(agent)] = with_guesses(policy, guesses)
        stop = {"matches": 200, "seconds": 1.5, "against": ["textbook"]}
        for pair in compare(list(policies), Conditions(RULES), seed=seed, **stop):
            exact = solver.win_rate(RULES, policies[pair.a], RIVAL)
            held.append(pair.win_rate.low <= exact <= pair.win_rate.high)
            widths.append(pair.win_rate.high - pair.win_rate.low)
    print(f"{sum(held)} of {len(held)} intervals hold; mean width {100 * fmean(widths):.1f} points")
