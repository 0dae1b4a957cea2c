"""Check that a hand-in runs on a clean machine. Each step works in a copy of it."""

import os
import re
from collections.abc import Callable
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from textwrap import indent
from typing import NamedTuple, TypeAlias
from xml.etree import ElementTree

from kuhnbot.hand_ins.bundles import AGENT_NAME, entries_in_folder, throw_away_copy
from kuhnbot.hand_ins.commands import Command, clean_variables, last_lines
from kuhnbot.hand_ins.downloads import HandIn, one_hand_in
from kuhnbot.hand_ins.environments import environment_for
from kuhnbot.hand_ins.missing_files import why_missing
from kuhnbot.hand_ins.pythons import activated
from kuhnbot.hand_ins.repositories import clone_of, not_committed, repository_around
from kuhnbot.support.errors import InputError, KuhnbotError, shortened
from kuhnbot.support.plurals import count_of

STEPS = ("files", "install", "set-up", "tests", "play")
SECONDS_FOR_SET_UP, SECONDS_FOR_TESTS = 120, 600
_MOST_NAMES = 5
# The course's init.py starts protoc, and ends well whatever became of that.
_SET_UP_HAS_FAILED = re.compile(r"^Traceback|No module named|\.proto:(?!.*warning)", re.MULTILINE)
_FRAME_OF_A_LIBRARY = re.compile(r'^  File ".*site-packages.*\n(    .*\n)*', re.MULTILINE)
_ADVICE = {
    "Descriptors cannot": "The stubs in proto/ are too old for this protobuf. Add an init.py that "
    "generates them with grpcio-tools, or ask for protobuf<3.21.",
    "No module named": "Add that package to the requirements. If it is your own file, hand it in.",
    "object has no attribute 'on_": "The course's client calls seven methods of PokerAgent. Add "
    "this one, as the example agent in docs/test-your-teams-bot.md has it.",
    "'game_type'": "Give the agent its deck in main.py, as in 'lambda: PokerAgent(args.cards)'.",
}


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_RUN = "not run"


class Step(NamedTuple):
    """The result of one step. `log` has its whole output."""

    name: str
    status: Status
    message: str
    log: Path | None = None

    @property
    def needs_attention(self) -> bool:
        """True if it gives a cause, or has passed with a remark on its second line."""
        return "\n" in self.message if self.status is Status.PASSED else bool(self.message)

    def as_json(self) -> dict[str, object]:
        return self._asdict() | {"log": self.log and str(self.log)}


class Bot:
    """A copy of a hand-in, with the Python that runs it."""

    def __init__(self, hand_in: Path, folder: Path, original: Path | None) -> None:
        self.hand_in, self.folder, self._original = hand_in, folder, original
        self.python = Path()

    def start(self, arguments: list[str], log: Path, folder: Path | None = None) -> Command:
        """Start its Python, as a teacher would after activating its environment."""
        variables = activated(self.python, clean_variables() | {"no_grpc_proxy": "localhost"})
        return Command([self.python, *arguments], folder or self.folder, variables, log)

    def failure(self, headline: str, output: str) -> InputError:
        """Describe a failure by the end of its traceback, and add the likely remedy."""
        output = _FRAME_OF_A_LIBRARY.sub("", output).replace(f"{self.folder}{os.sep}", "")
        # The advice that follows an error may be long, so the lines end at the error itself.
        errors = list(re.finditer(r"^[\w.]*(Error|Exception)\b.*", output, re.MULTILINE))
        end = last_lines(output[: errors[-1].end()] if errors else output, 5)
        printed = end and f"It printed:\n{indent(end, '  ')}"
        return InputError("\n".join(filter(None, (headline, printed, self.advice_on(end)))))

    def advice_on(self, error: str) -> str:
        known = next((advice for words, advice in _ADVICE.items() if words in error), "")
        return why_missing(error, self.folder, self._original) or known


Play: TypeAlias = Callable[[Bot, Path], str]
"""It lets a bot play, with its output in a log. It returns a summary, or raises InputError."""


class Check:
    """The steps for one hand-in. Each returns its message, or raises an error with the cause."""

    python: str | None = None
    """The version of the hand-in's Python, once that is known."""

    def __init__(self, hand_in: HandIn, play: Play, logs: Path, stack: ExitStack) -> None:
        self._hand_in, self._play, self._logs, self._stack = hand_in, play, logs, stack
        self.is_stopped = False

    def run(self, name: str) -> Step:
        """Run one of STEPS, after those before it. Only failing tests let the next step run."""
        if self.is_stopped:
            return Step(name, Status.NOT_RUN, "")
        actions = self._copy, self._install, self._set_up, self._test, self._let_it_play
        log = self._logs / f"{name}.txt"
        try:
            status, message = Status.PASSED, actions[STEPS.index(name)](log)
        except InputError as error:
            status, message = Status.FAILED, str(error)
        except KuhnbotError as error:
            status, message = Status.NOT_RUN, f"{error}\nThat is no fault of the hand-in."
        self.is_stopped = status is not Status.PASSED and name != "tests"
        return Step(name, status, message, log if log.exists() else None)

    def _copy(self, log: Path) -> str:
        found, remark, original = self._hand_in, "", None
        if found.problem:
            raise InputError(found.problem)
        if repository := repository_around(found.agent, found.folder):
            original = found.agent.parent
            if others := not_committed(repository):
                remark = f"\nOnly what is committed is checked, and not: {_some_of(others)}"
            found = one_hand_in(clone_of(repository, self._stack), self._stack)
            if found.problem:
                raise InputError(f"{found.problem}{remark}")
        copy = throw_away_copy(entries_in_folder(found.folder), "hand-in", self._stack)
        self._bot = Bot(copy, copy / found.agent.parent.relative_to(found.folder), original)
        for name in ("main.py", AGENT_NAME):
            if not (self._bot.folder / name).is_file():
                why = why_missing(f"No such file: '{name}'", self._bot.folder, original)
                raise InputError(f"The bot's folder has no {name}. {why}".strip() + remark)
        return f"It has main.py and agent.py.{remark}"

    def _install(self, log: Path) -> str:
        environment = environment_for(self._bot.folder, self._bot.hand_in, log)
        self._bot.python, self.python = environment.python, environment.version
        return f"{environment.lists.names}, on Python {environment.version}."

    def _set_up(self, log: Path) -> str:
        if not (self._bot.folder / "init.py").is_file():
            return "It has no init.py to run."
        with self._bot.start(["init.py"], log) as command:
            code = command.wait(SECONDS_FOR_SET_UP)
        if code is None:
            raise self._bot.failure(f"init.py took over {SECONDS_FOR_SET_UP} s.", command.output())
        if code or _SET_UP_HAS_FAILED.search(command.output()):
            raise self._bot.failure("init.py failed.", command.output())
        return "init.py ran."

    def _test(self, log: Path) -> str:
        bot, report = self._bot, log.with_suffix(".xml")
        # Tests may train a model or delete files, and the bot must play as it was handed in.
        copy = throw_away_copy(entries_in_folder(bot.hand_in), "hand-in", self._stack)
        folder = copy / bot.folder.relative_to(bot.hand_in)
        folder = folder if any(folder.rglob("*test*.py")) else copy
        with bot.start(["-m", "pytest", f"--junitxml={report}"], log, folder) as command:
            code = command.wait(SECONDS_FOR_TESTS)
        output = command.output()
        if code is None or not report.exists():
            how = f"took over {SECONDS_FOR_TESTS} s" if code is None else "did not run"
            raise bot.failure(f"pytest {how}.", output)
        cases = [c for c in ElementTree.parse(report).iter("testcase") if c.find("skipped") is None]
        failed = {name: error for name, error in map(_name_and_error, cases) if error}
        if failed:
            text = "\n".join(f"{name}: {error}" for name, error in failed.items())
            lines = text.replace(f"{folder}{os.sep}", "").splitlines()
            shown = [shortened(line, 200) for line in lines[:_MOST_NAMES]]
            headline = f"{len(failed)} of {count_of(len(cases), 'test')} failed."
            raise InputError("\n".join([headline, *shown, bot.advice_on("\n".join(lines))]).strip())
        if code or not cases:
            raise bot.failure("pytest failed." if cases else "pytest has run no test.", output)
        return f"{count_of(len(cases), 'test')} passed."

    def _let_it_play(self, log: Path) -> str:
        return self._play(self._bot, log)


def _name_and_error(case: ElementTree.Element) -> tuple[str, str]:
    """Read one test in pytest's report. A test that has passed has no error."""
    name = ".".join(filter(None, (case.get("classname"), case.get("name"))))
    for problem in (*case.iter("failure"), *case.iter("error")):
        errors = re.findall(r"^E +(\w.*)", problem.text or "", re.MULTILINE)
        return name, errors[0] if errors else problem.get("message") or "It failed."
    return name, ""


def _some_of(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more
