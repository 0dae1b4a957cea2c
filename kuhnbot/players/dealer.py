"""Hand a simulated player its card: as a rank, or as an image that it has to read."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from random import Random
from typing import TYPE_CHECKING

from kuhnbot.agent import Deal
from kuhnbot.game import Rules, Situation
from kuhnbot.players.guard import Guard
from kuhnbot.players.player import PlayerSettings
from kuhnbot.protocol.wire import DEFAULT_NOISE, DEFAULT_ROTATION

if TYPE_CHECKING:
    from numpy.random import Generator


@dataclass(frozen=True)
class Conditions:
    """The rules of simulated matches, and how their cards are shown to the players.

    Course agents always get images. Strategies get images only if `noise` or `rotation` is set.
    """

    rules: Rules
    noise: float | None = None
    rotation: float | None = None
    model: str | None = None
    """The card reader that strategies use for images."""
    betting_only: bool = False
    """Course agents are told their true rank by `model.identify`, and do not sleep."""
    in_place: bool = False
    """Course agents run in their real folders, and not in throw-away copies of them."""

    def player_settings(self) -> PlayerSettings:
        return PlayerSettings(
            self.rules, self.model, betting_only=self.betting_only, in_place=self.in_place
        )

    @property
    def uses_images(self) -> bool:
        return self.noise is not None or self.rotation is not None

    def image_of(self, rank: str, rng: "Generator") -> bytes:
        from kuhnbot.data_sets.drawing import draw_card

        noise = DEFAULT_NOISE if self.noise is None else self.noise
        rotation = DEFAULT_ROTATION if self.rotation is None else self.rotation
        return draw_card(rank, noise, rotation, rng).tobytes()


@lru_cache(4096)
def _revealed(situation: Situation, rank: str) -> Deal:
    return Deal(situation, None, rank)


@cache
def clean_image(rank: str) -> bytes:
    from kuhnbot.data_sets.drawing import SERVER_FONTS, YEARS, upright_letter

    return upright_letter(rank, SERVER_FONTS[0], YEARS[-1]).tobytes()


class Dealer:
    """Starts one player's match, and deals to that player."""

    def __init__(self, guard: Guard, conditions: Conditions, game_id: str, rng: Random) -> None:
        self._guard, self._conditions = guard, conditions
        self._deals_images = guard.reads_images or conditions.uses_images
        self._image_seed = rng.getrandbits(64) if self._deals_images else 0
        guard.start_match(game_id, rng)

    def deal(self, situation: Situation, rank: str) -> None:
        guard = self._guard
        if not self._deals_images:
            guard.deal(_revealed(situation, rank))
        elif guard.settings.betting_only:
            # The image is always the same, so only `identify` can tell the agent its card.
            guard.deal(Deal(situation, clean_image("J"), rank))
        elif pool := guard.pool.get(rank):
            guard.deal(Deal(situation, pool[int(self._image_rng.random() * len(pool))]))
        else:
            guard.deal(Deal(situation, self._conditions.image_of(rank, self._image_rng)))

    def check_reading(self, rank: str) -> None:
        """Count whether an agent's own reader read this hand's card right."""
        guard = self._guard
        if guard.reads_images and not guard.settings.betting_only:
            guard.readings[guard.reading.rank == rank if guard.reading else None] += 1

    @cached_property
    def _image_rng(self) -> "Generator":
        from numpy.random import default_rng

        return default_rng(self._image_seed)
