"""The two state objects that a course agent is handed. The course fixes their method names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL import Image


@dataclass
class ClientGameRoundState:
    """One hand, as far as it has gone."""

    coordinator_id: str
    round_id: int
    card: str | None = None
    card_image: Image.Image | None = None
    turn_order: int | None = None
    moves_history: list[str] = field(default_factory=list)
    available_actions: list[str] = field(default_factory=list)
    outcome: int | None = None
    cards: str | None = None

    def get_coordinator_id(self) -> str:
        return self.coordinator_id

    def get_round_id(self) -> int:
        return self.round_id

    def get_card(self) -> str | None:
        return self.card

    def set_card(self, card: str) -> None:
        self.card = card

    def get_card_image(self) -> Image.Image | None:
        return self.card_image

    def set_card_image(self, card_image: Image.Image) -> None:
        self.card_image = card_image

    def get_turn_order(self) -> int | None:
        """Return 1 if we move first in this hand, and otherwise 2."""
        return self.turn_order

    def set_turn_order(self, order: int) -> None:
        self.turn_order = order

    def get_moves_history(self) -> list[str]:
        """Return both players' moves, in order."""
        return self.moves_history

    def set_moves_history(self, moves_history: Sequence[str]) -> None:
        self.moves_history = [str(move) for move in moves_history]

    def add_move_history(self, move: str) -> None:
        self.moves_history.append(move)

    def get_available_actions(self) -> list[str]:
        return self.available_actions

    def set_available_actions(self, available_actions: Sequence[str]) -> None:
        self.available_actions = [str(action) for action in available_actions]

    def get_outcome(self) -> int | None:
        """Return the chips that we won, which is negative for a loss."""
        return self.outcome

    def set_outcome(self, outcome: int) -> None:
        self.outcome = outcome

    def get_cards(self) -> str | None:
        """Return both cards in seat order, with `?` for one that was not shown."""
        return self.cards

    def set_cards(self, cards: str) -> None:
        self.cards = cards

    def is_ended(self) -> bool:
        return self.outcome is not None


@dataclass
class ClientGameState:
    """One match, as far as it has gone."""

    coordinator_id: str
    player_token: str = field(repr=False)
    player_bank: int
    rounds: list[ClientGameRoundState] = field(default_factory=list)

    def get_coordinator_id(self) -> str:
        return self.coordinator_id

    def get_player_token(self) -> str:
        return self.player_token

    def get_player_bank(self) -> int:
        return self.player_bank

    def get_rounds(self) -> list[ClientGameRoundState]:
        """Return the hands in which a move has been made."""
        return [round for round in self.rounds if round.moves_history]

    def get_last_round_state(self) -> ClientGameRoundState:
        return self.rounds[-1]

    def update_bank(self, outcome: int | str) -> None:
        self.player_bank += int(outcome)

    def start_new_round(self) -> None:
        self.rounds.append(ClientGameRoundState(self.coordinator_id, len(self.rounds) + 1))
