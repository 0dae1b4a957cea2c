"""Card images for the matches. They are drawn in batches, which is quicker."""

from collections import defaultdict

import numpy as np

from kuhnbot.data_sets.drawing import add_noise, server_letter
from kuhnbot.server.settings import ServerSettings

_LARGEST_BATCH = 32


class CardImages:
    """A stock of card images, each of which is used once.

    Players see the noise, so `seed` must be one that tells nothing about the deals.
    """

    def __init__(self, settings: ServerSettings, seed: int | None) -> None:
        self._noise, self._rotation = settings.noise, settings.rotation
        self._rng = np.random.default_rng(seed)
        self._stock: dict[str, list[bytes]] = defaultdict(list)
        self._batch = 0

    def image(self, rank: str) -> bytes:
        if not self._stock[rank]:
            self._batch = min(self._batch + 1, _LARGEST_BATCH)  # One short match needs few.
            letters = [server_letter(rank, self._rotation, self._rng) for _ in range(self._batch)]
            cards = add_noise(np.stack(letters), self._noise, self._rng)
            self._stock[rank] = [card.tobytes() for card in cards]
        return self._stock[rank].pop()
