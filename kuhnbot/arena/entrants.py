"""Expand the names that stand for several entrants: `field`, a download, a pattern, `--vary`."""

import re
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from glob import glob
from itertools import product
from math import prod
from os.path import exists, expanduser, isdir
from pathlib import Path
from typing import NamedTuple

from kuhnbot.hand_ins.bundles import AGENT_NAME, fingerprint_of, is_unwanted
from kuhnbot.hand_ins.downloads import HandIn, hand_ins_in, one_hand_in
from kuhnbot.hand_ins.pythons import OWN_PYTHON, python_named, take_python
from kuhnbot.players.bot_files import BotFile
from kuhnbot.strategies.names import BUILT_IN, TEST_BOTS
from kuhnbot.strategies.syntax import StrategyName
from kuhnbot.support.errors import InputError, quoted

FIELD = "field"
_PATH_AND_OPTIONS = re.compile(r"(.+?)(?::(\w+\s*=.*))?")
_MOST_VARIANTS = 100


class Entrant(NamedTuple):
    """A bot in the arena. It is opened by its `name`, unless it has a `file` or a `problem`."""

    name: str
    file: BotFile | None = None
    options: dict[str, str] | None = None
    """The options that go with `file`."""
    problem: str = ""
    """Why this hand-in cannot be judged."""
    copies: tuple[str, ...] = ()
    """The names of the hand-ins that are identical to this one, and for which it plays."""

    @property
    def is_users_bot(self) -> bool:
        try:
            return bool(self.file) or StrategyName.parse(self.name).is_python_file
        except InputError:  # It is reported when the entrant is loaded.
            return False


def with_the_field(opponents: Sequence[str]) -> list[str]:
    """Replace `field` by the six test bots, and drop any name that is repeated."""
    names: list[str] = []
    for name in opponents:
        names += TEST_BOTS if name.lower() == FIELD else [name]
    return list(dict.fromkeys(names))


def is_download(name: str) -> bool:
    """Say whether the name is that of a zip or a folder, with or without options after it."""
    path, _ = _path_and_options(name)
    return path.lower().endswith(".zip") or (isdir(path) and path.lower() not in BUILT_IN)


def entrants_named(names: Sequence[str], stack: ExitStack) -> list[Entrant]:
    """Expand each download and pattern. What is unpacked for that goes when the `stack` closes."""
    entrants = []
    for name in names:
        path, options = _path_and_options(name)
        if _has_wildcard(path) and not exists(path):
            entrants += _matching(path, options, stack)
        elif is_download(name):
            if not exists(path):
                raise InputError(f"Cannot read {path}: there is no such file.")
            entrants += [_entrant(hand_in, options) for hand_in in hand_ins_in(Path(path), stack)]
        else:
            entrants.append(Entrant(name))
    return _without_copies(entrants)


def _without_copies(entrants: list[Entrant]) -> list[Entrant]:
    """A group may hand in one copy for each member, which must not weigh more in others' grades."""
    firsts: dict[object, Entrant] = {}
    for number, entrant in enumerate(entrants):
        file = entrant.file
        key: object = number
        if file and file.hand_in:
            with suppress(InputError):  # That is reported when the entrant is loaded.
                key = fingerprint_of(file.hand_in), file.path.name, repr(entrant.options)
        first = firsts.get(key)
        firsts[key] = first._replace(copies=(*first.copies, entrant.name)) if first else entrant
    return list(firsts.values())


def _path_and_options(name: str) -> tuple[str, str]:
    parts = _PATH_AND_OPTIONS.fullmatch(name.strip())
    return (expanduser(parts[1]), parts[2] or "") if parts else (name, "")


def _entrant(hand_in: HandIn, options: str, file_name: str = "") -> Entrant:
    parsed = StrategyName.parse(f"{AGENT_NAME}:{options}").options
    if (python := take_python(dict(parsed))) and python.lower() != OWN_PYTHON:
        python_named(python)  # A wrong environment is the user's mistake, and not each team's.
    name, folder, agent, problem = hand_in
    file = BotFile(file_name or str(name / agent.relative_to(folder)), agent, folder)
    return Entrant(name, None if problem else file, parsed, problem)


def _matching(pattern: str, options: str, stack: ExitStack) -> list[Entrant]:
    """Expand a pattern such as `teams/*/agent.py`, and add each team's folder that it missed.

    No shell expands a pattern that has options after it, and Windows expands none at all.
    """
    files = _paths_like(pattern)
    parts = Path(pattern).parts
    depth = next(number for number, part in enumerate(parts, start=1) if _has_wildcard(part))
    teams = []
    if depth < len(parts) and pattern.lower().endswith(".py"):
        folders = _paths_like(str(Path(*parts[:depth])).replace("**", "*"))
        teams = [
            p for p in folders if p.suffix.lower() == ".zip" or (p.is_dir() and not is_unwanted(p))
        ]
    entrants = []
    for file in files:
        name = f"{file}:{options}" if options else str(file)
        team = next((team for team in teams if file.is_relative_to(team)), None)
        if team:
            entrants.append(_entrant(HandIn(name, team, file), options, str(file)))
        elif is_download(name):
            entrants.append(_entrant(one_hand_in(file, stack), options))
        else:
            entrants.append(Entrant(name))
    for team in teams:
        if any(file.is_relative_to(team) for file in files):
            continue
        if parts[-1].lower() == AGENT_NAME:
            entrants.append(_entrant(one_hand_in(team, stack), options))
        else:
            entrants.append(Entrant(str(team), problem=f"It holds no {Path(*parts[depth:])}."))
    if not entrants:
        raise InputError(f"No file matches {quoted(pattern)}.")
    return entrants


def _paths_like(pattern: str) -> list[Path]:
    literal_brackets = pattern.replace("[", "[[]")
    return [Path(path) for path in sorted(glob(literal_brackets, recursive=True))]


def _has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text


class Variation(NamedTuple):
    """One option of a strategy, and the values to try for it."""

    key: str
    values: tuple[str, ...]

    @staticmethod
    def parse(text: str) -> "Variation":
        """Read text such as `bluff=0,0.1,0.2`. A repeated value counts once."""
        key, _, rest = (part.strip() for part in text.partition("="))
        listed = [value.strip() for value in rest.split(",") if value.strip()]
        values = tuple(dict.fromkeys(listed))
        if not key or not values or "=" in rest:
            raise InputError("--vary takes one option and its values, as in bluff=0,0.1,0.2.")
        return Variation(key, values)


def variants_of(name: str, variations: Sequence[Variation]) -> list[str]:
    """Return the strategy's name once for each combination of the values."""
    varied_keys = [variation.key.lower() for variation in variations]
    if len(set(varied_keys)) < len(varied_keys):
        raise InputError("--vary names the same option twice. Give all its values at once.")
    if (count := prod(len(variation.values) for variation in variations)) > _MOST_VARIANTS:
        raise InputError(f"--vary takes up to {_MOST_VARIANTS} combinations, not {count:,}.")
    parsed = StrategyName.parse(name)
    kept = {key: text for key, text in parsed.options.items() if key.lower() not in varied_keys}
    keys = [variation.key for variation in variations]
    return [
        _with_options(parsed.name, kept | dict(zip(keys, values, strict=True)))
        for values in product(*(variation.values for variation in variations))
    ]


def _with_options(name: str, options: dict[str, str]) -> str:
    listed = ",".join(f"{key}={text}" for key, text in options.items())
    return f"{name}:{listed}" if listed else name
