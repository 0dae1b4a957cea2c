"""Hand a simulated player its card: as a rank, or as an image where it has to read one."""

from dataclasses import dataclass
from functools import lru_cache
from random import Random

from kuhnbot.game import Rules, Standing
from kuhnbot.players.guard import Guard
from kuhnbot.players.player import Deal
from kuhnbot.protocol.wire import DEFAULT_NOISE, DEFAULT_ROTATION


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


@lru_cache(4096)
def _revealed(standing: Standing, rank: str) -> Deal:
    return Deal(standing, None, rank)


class Dealer:
    """Starts one player's match, and deals to that player."""

    def __init__(self, guard: Guard, conditions: Conditions, game_id: str, rng: Random) -> None:
        self._guard, self._images = guard, None
        if guard.player.reads_images or conditions.uses_images:
            from numpy.random import default_rng

            noise, rotation = conditions.noise, conditions.rotation
            self._images = (
                DEFAULT_NOISE if noise is None else noise,
                DEFAULT_ROTATION if rotation is None else rotation,
                default_rng(rng.getrandbits(64)),
            )
        guard.start_match(game_id, rng)

    def deal(self, standing: Standing, rank: str) -> None:
        if self._images is None:
            self._guard.deal(_revealed(standing, rank))
            return
        from kuhnbot.cards.render import draw_card

        self._guard.deal(Deal(standing, draw_card(rank, *self._images).tobytes()))
