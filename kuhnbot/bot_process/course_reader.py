"""Call a team's `model.py` as the course does: `load_model()`, then `identify(image, model)`."""

from __future__ import annotations

import reprlib
from types import ModuleType

from .agent_builder import OptionError, required_arguments
from .course_agent import rank_in
from .failures import IllegalAnswerError
from .reader_memory import image_of


class LoadedReader:
    """Runs in the reader's process, and answers the calls of a `TeamReader`."""

    remark = ""

    def __init__(self, module: ModuleType) -> None:
        functions = [getattr(module, name, None) for name in ("load_model", "identify")]
        if not all(map(callable, functions)) or required_arguments(module.load_model):
            raise OptionError("it must define load_model() and identify(image, model).")
        self._identify, self._model = module.identify, module.load_model()

    def identify(self, pixels: bytes) -> str | None:
        answer = self._identify(image_of(pixels), self._model)
        rank = rank_in(answer)
        if answer is not None and rank is None:
            raise IllegalAnswerError(f"identify() returned {reprlib.repr(answer)}, not a rank")
        return rank
