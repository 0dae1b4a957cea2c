"""Keep what a team's reader answered for each image, so that it need not read any image twice."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import wraps
from math import isqrt
from typing import Any, Callable

from PIL import Image

_real_sleep = time.sleep


def image_of(pixels: bytes) -> Image.Image:
    side = isqrt(len(pixels))
    return Image.frombytes("L", (side, side), pixels)


class ReaderMemory:
    """While it `is_on`, the model is loaded once, answers are kept, and sleeps are skipped."""

    def __init__(self, is_on: bool) -> None:
        self.is_on = is_on
        self.dealt: tuple[Image.Image | None, bytes] = None, b""
        """This hand's image, and its pixels."""
        self.has_read_otherwise = False
        """True if `identify` got another image than the dealt one, or another model than before."""
        self.seconds: list[float] = []
        """How long each real reading took."""
        self.longest_sleep = 0.0
        self._answers: dict[bytes, object] = {}
        self._identify: Callable[..., object]
        self._arguments: dict[int | str, object] | None = None
        """The arguments of the first call, by their place or name. The image is left as `...`."""

    def sleep(self, seconds: float) -> None:
        """This takes the place of `time.sleep`."""
        # A background thread that never slept would take the processor from the agent.
        if self.is_on and threading.current_thread() is threading.main_thread():
            self.longest_sleep = max(self.longest_sleep, float(seconds))
        else:
            _real_sleep(seconds)

    def loading_once(self, load_model: Callable[..., object]) -> Callable[..., object]:
        models: dict[str, object] = {}

        @wraps(load_model)
        def load(*arguments: object, **keywords: object) -> object:
            key = repr((arguments, keywords))
            if not (self.is_on and key in models):
                models[key] = load_model(*arguments, **keywords)
            return models[key]

        return load

    def answer(self, identify: Callable[..., object], arguments: Any, keywords: Any) -> object:
        """Answer one of the agent's calls of `identify`."""
        if self.is_on:
            image, pixels = self.dealt
            given = {**dict(enumerate(arguments)), **keywords}
            given = {key: ... if value is image else value for key, value in given.items()}
            if self._arguments is None and any(value is ... for value in given.values()):
                self._identify, self._arguments = identify, given
            if self._arguments is not None and _are_the_same(given, self._arguments):
                answer = self._answers[pixels] if pixels in self._answers else self.read(pixels)
                return answer if isinstance(answer, str) else deepcopy(answer)
            self.has_read_otherwise = True
        with self._switched_off():
            return identify(*arguments, **keywords)

    def read(self, pixels: bytes) -> object:
        """Let the real reader read an image, in the way that the agent calls it."""
        assert self._arguments is not None, "The agent has called identify."
        filled = {key: image_of(pixels) if v is ... else v for key, v in self._arguments.items()}
        by_place = [value for key, value in filled.items() if isinstance(key, int)]
        by_name = {key: value for key, value in filled.items() if isinstance(key, str)}
        started = time.perf_counter()
        with self._switched_off():
            answer = self._identify(*by_place, **by_name)
        self.seconds.append(time.perf_counter() - started)
        self._answers[pixels] = deepcopy(answer)  # A reader may use the same list for each answer.
        return answer

    @contextmanager
    def _switched_off(self) -> Iterator[None]:
        was_on, self.is_on = self.is_on, False
        try:
            yield
        finally:
            self.is_on = was_on


def _are_the_same(ones: dict[Any, object], others: dict[Any, object]) -> bool:
    return ones.keys() == others.keys() and all(
        value is others[key] or (isinstance(value, (str, int, float)) and value == others[key])
        for key, value in ones.items()
    )
