"""Call a course agent's methods as the course's own client would."""

from __future__ import annotations

import reprlib
import time
from statistics import median
from typing import Any

from PIL import Image

from .agent_builder import Builder, required_arguments
from .course_client import STAND_IN_TOKEN, game_state_class
from .failures import IllegalAnswerError
from .reader_memory import image_of
from .stand_in import RANKS, CardUse, note
from .team_model import TeamModel

_SECONDS_FOR_SPARES = 15
_HIDDEN = "?"


class LoadedAgent:
    """Runs in the bot's process, and turns kuhnbot's calls into the course's callbacks.

    It builds a new agent for each match. The state objects stay right even if a callback raises.
    """

    def __init__(self, builder: Builder, request: dict[str, Any], team_model: TeamModel) -> None:
        self._bank = request["bank"]
        self._team_model = team_model
        self.card_use = team_model.stand_in.card_use
        self._is_a_trial = self._has_started = False
        self._stated_rank: str | None = None
        self._on_image_takes_the_round: dict[type, bool] = {}
        self._build, self._agent, self.remark = builder
        self._state_class = game_state_class()
        if not callable(getattr(self._agent, "make_action", None)):
            raise TypeError(f"The agent is {reprlib.repr(self._agent)}, which has no make_action")
        # In a simulation each agent is built after its match's seed, so that the match repeats.
        self._spares = [self._agent] if request["occasion"] != "SIMULATION" else []

    def use_form(self, form: str, images: dict[str, bytes], is_a_trial: bool) -> bool:
        self._is_a_trial = is_a_trial
        return self._team_model.stand_in.use_form(form, images, is_a_trial)

    def keep_answers(self, is_on: bool, is_a_trial: bool) -> bool:
        """Switch the memory of its reader's answers. Return False if it can have no such reader."""
        self._team_model.memory.is_on, self._is_a_trial = is_on, is_a_trial
        return self._team_model.file.is_file()

    def reader_timing(self) -> tuple[float, float] | None:
        """After a trial, return the seconds for a card and its longest sleep.

        Return None unless it has read its cards, and only by giving each image to `identify`.
        """
        memory = self._team_model.memory
        if memory.has_read_otherwise or CardUse(*self.card_use()).has_looked or not memory.seconds:
            return None
        return median(memory.seconds), memory.longest_sleep

    def read_all(self, images: list[bytes]) -> list[str]:
        """Let its reader read these images, and describe each answer."""
        answers = []
        for pixels in images:
            try:
                answers.append(repr(self._team_model.memory.read(pixels)))
            except Exception as error:  # It raises again when this image is dealt.
                answers.append(type(error).__name__)
        return answers

    def prepare(self, matches: int) -> None:
        stop = time.monotonic() + _SECONDS_FOR_SPARES
        while len(self._spares) < matches and time.monotonic() < stop:
            self._spares.append(self._build())

    def start_match(self, game_id: str) -> None:
        self._state = self._state_class(game_id, STAND_IN_TOKEN, self._bank)
        try:
            self._agent = self._spares.pop(0) if self._spares else self._build()
            self._has_started = True
            self._tell("on_game_start")
        finally:
            self._new_round()

    def deal(self, situation: tuple[int, int, int], pixels: bytes | None, rank: str | None) -> None:
        self._stated_rank = self._team_model.last_answer = None
        if self._team_model.betting_only and rank:  # Only `identify` may tell the agent.
            self._team_model.stand_in.true_rank = rank
            rank = None
        _, _, seat = situation
        round = self._state.get_last_round_state()
        round.set_turn_order(seat + 1)
        round.set_card(rank or _HIDDEN)
        if pixels is None:
            return
        image = _noting_each_look(image_of(pixels)) if self._is_a_trial else image_of(pixels)
        self._team_model.memory.dealt = image, pixels
        if hasattr(round, "set_card_image"):  # The course's first version had no such method.
            round.set_card_image(image)
        if not (on_image := getattr(self._agent, "on_image", None)):
            return
        kind = type(self._agent)
        if kind not in self._on_image_takes_the_round:  # Looking at a signature is slow.
            self._on_image_takes_the_round = {kind: required_arguments(on_image) > 1}
        answer = on_image(image, round) if self._on_image_takes_the_round[kind] else on_image(image)
        self._stated_rank = among(RANKS, answer)
        if self._stated_rank is None and rank is None:
            self._stated_rank = among(RANKS, round.get_card())
        round.set_card(rank or self._stated_rank or round.get_card() or _HIDDEN)

    def reading(self) -> str | None:
        """Return the rank that the agent read in this hand, if that can be seen."""
        return self._stated_rank or rank_in(self._team_model.last_answer)

    def move(self, history: tuple[str, ...], offered: tuple[str, ...]) -> str:
        round = self._state.get_last_round_state()
        for earlier in history[len(round.get_moves_history()) :]:
            round.add_move_history(earlier)
        round.set_available_actions(list(offered))
        answer = self._agent.make_action(self._state, round)
        if move := among(offered, answer):
            return move
        choices = " or ".join(offered)
        raise IllegalAnswerError(f"The bot answered {reprlib.repr(answer)}, not {choices}")

    def end_hand(
        self,
        situation: tuple[int, int, int],
        moves: tuple[str, ...],
        card: str | None,
        opponent_card: str | None,
        chips: int,
    ) -> None:
        _, _, seat = situation
        round = self._state.get_last_round_state()
        own = card if opponent_card else round.get_card()
        cards = [str(own or _HIDDEN)[0], opponent_card or _HIDDEN]
        round.set_turn_order(seat + 1)
        round.set_cards("".join(reversed(cards) if seat else cards))
        round.set_moves_history(list(moves))
        round.set_outcome(chips)
        self._state.update_bank(chips)
        try:
            self._tell("on_round_end", self._state, round)
        finally:
            self._new_round()

    def end_match(self, result: str) -> None:
        self._tell("on_game_end", self._state, result)

    def error(self, message: str) -> None:
        if self._has_started:  # Until then, the course's client has built no agent to tell.
            self._tell("on_error", message)

    def _new_round(self) -> None:
        self._state.start_new_round()
        self._tell("on_new_round_request", self._state)

    def _tell(self, callback: str, *arguments: object) -> None:
        if method := getattr(self._agent, callback, None):
            method(*arguments)


def _noting_each_look(image: Image.Image) -> Image.Image:
    """Pillow calls `load` before anything reads the pixels, so that shows an agent's own reader."""
    load = image.load

    def noted_load() -> Any:
        note("has_looked")
        return load()

    image.load = noted_load  # type: ignore[method-assign]
    return image


def rank_in(answer: Any) -> str | None:
    """Return the rank in an answer of `identify`, or None if it holds none.

    A network predicts for a batch of images, so some teams answer with a list of one rank.
    """
    is_a_batch = isinstance(answer, (list, tuple)) or getattr(answer, "ndim", 0) == 1
    return among(RANKS, answer[0] if is_a_batch and len(answer) == 1 else answer)


def among(words: tuple[str, ...], answer: object) -> str | None:
    """Return the word that equals the answer, or None if there is none.

    The answer itself is not returned, because it may be of a class that cannot cross the pipe.
    """
    return words[words.index(answer)] if isinstance(answer, str) and answer in words else None
