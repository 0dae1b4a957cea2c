"""Find each team's agent in a learning platform's download.

A *download* is a zip or a folder. Each folder or zip inside it is one *hand-in*.
"""

import logging
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from kuhnbot.hand_ins.bundles import (
    Bundle,
    Entry,
    checked,
    entries_in_folder,
    entries_in_zip,
    throw_away_copy,
)
from kuhnbot.support.errors import InputError, reason

_log = logging.getLogger(__name__)

AGENT_NAME = "agent.py"
_MOST_FILES_IN_A_DOWNLOAD = 1_000_000
_DEEPEST_ZIP = 3
_OTHER_ARCHIVES = (".rar", ".7z", ".tar", ".gz", ".tgz")
# Canvas puts all files in one folder, with names like "team_LATE_123_4567_agent-1.py".
_CANVAS_FILE = re.compile(r"(.+?)(?:_LATE)?(_\d+)_\d+_(.+?)(?:-\d+)?((?:\.\w+)?)", re.IGNORECASE)


class HandIn(NamedTuple):
    """One team's work. It has either a `problem`, or an `agent` at any depth in its `folder`."""

    name: str
    folder: Path = Path()
    agent: Path = Path()
    problem: str = ""


def hand_ins_in(download: Path, stack: ExitStack) -> list[HandIn]:
    """List the hand-ins. What is unpacked for that goes when the `stack` closes."""
    try:
        entries = _entries_in(download, stack)
    except InputError as error:
        return [HandIn(str(download), problem=str(error))]
    folder = download if download.is_dir() else None
    groups = _groups_in(entries)
    # A download is often packed with one folder around it.
    while len(groups) == 1 and (inner := next(iter(groups.values()))).is_folder:
        if not _holds_several(_groups_in(inner.entries)):
            break
        folder, entries = folder and folder / next(iter(groups)), inner.entries
        groups = _groups_in(entries)
    is_one_team = any(len(entry.parts) == 1 and _is_agent(entry) for entry in entries)
    if not groups or (is_one_team and not _holds_several(groups)):
        return [_hand_in(str(download), entries, folder, stack)]

    others = [name for name, group in groups.items() if not group.is_hand_in]
    if others:
        _log.warning("These files in %s are no hand-ins: %s", download, ", ".join(others))
    hand_ins = []
    for name, group in groups.items():
        if group.is_hand_in:
            on_disk = folder / name if folder and group.is_folder else None
            is_zip_with_free_name = _is_zip(name) and name[:-4] not in groups
            shown = name[:-4] if is_zip_with_free_name else name
            hand_ins.append(_hand_in(shown, group.entries, on_disk, stack))
    return hand_ins or [_hand_in(str(download), entries, folder, stack)]


def one_hand_in(path: Path, stack: ExitStack) -> HandIn:
    """Find the agent in a folder or zip that is known to be one team's."""
    try:
        entries = _entries_in(path, stack)
    except InputError as error:
        return HandIn(str(path), problem=str(error))
    return _hand_in(str(path), entries, path if path.is_dir() else None, stack)


def _entries_in(path: Path, stack: ExitStack) -> Bundle:
    found = entries_in_folder(path) if path.is_dir() else entries_in_zip(path, stack)
    entries = list(islice(found, _MOST_FILES_IN_A_DOWNLOAD + 1))
    if len(entries) > _MOST_FILES_IN_A_DOWNLOAD:
        raise InputError(f"It holds more than {_MOST_FILES_IN_A_DOWNLOAD:,} files.")
    return entries


class _Group(NamedTuple):
    """The entries that belong to one name at the top of a download."""

    entries: Bundle
    is_folder: bool
    is_hand_in: bool


def _groups_in(entries: Iterable[Entry]) -> dict[str, _Group]:
    folders, by_sender = defaultdict[str, Bundle](list), defaultdict[str, Bundle](list)
    groups = {}
    for entry in entries:
        top, *rest = entry.parts
        if top.startswith(".") and top != "..":  # Such as .DS_Store.
            continue
        if top in ("", ".."):
            folders[f"{top}/"].append(entry)  # It keeps its path, for which it will be refused.
        elif rest or entry.open is None:
            folders[top] += [entry._replace(parts=tuple(rest))] if rest else []
        elif canvas := _CANVAS_FILE.fullmatch(top):
            by_sender[canvas[1] + canvas[2]].append(entry._replace(parts=(canvas[3] + canvas[4],)))
        else:
            is_work = top.lower().endswith((".zip", ".py", ".ipynb", *_OTHER_ARCHIVES))
            groups[top] = _Group([entry], is_folder=False, is_hand_in=is_work)
    groups |= {name: _Group(its, True, True) for name, its in folders.items()}
    groups |= {name: _Group(its, False, True) for name, its in by_sender.items()}
    return dict(sorted(groups.items()))


def _holds_several(groups: dict[str, _Group]) -> bool:
    """Say whether these are the hand-ins of a class, and not the parts of one team's work."""
    works = [
        any(_is_agent(entry) or _is_zip(entry.parts[-1]) for entry in group.entries)
        for name, group in groups.items()
        if name.lower() != AGENT_NAME
    ]
    return sum(works) >= 2


def _is_agent(entry: Entry) -> bool:
    return entry.open is not None and entry.parts[-1].lower() == AGENT_NAME


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _hand_in(name: str, entries: Bundle, on_disk: Path | None, stack: ExitStack) -> HandIn:
    """Find the one agent among a team's files. `on_disk` is their folder, if they have one."""
    try:
        with ExitStack() as zips:
            for _ in range(_DEEPEST_ZIP):
                if any(map(_is_agent, entries)):
                    break
                entries, on_disk = _with_zips_opened(checked(entries), zips), None
            inside = _only_agent(entries)
            folder = on_disk or throw_away_copy(entries, "hand-in", stack)
    except InputError as error:
        return HandIn(name, problem=str(error))
    return HandIn(name, folder, folder.joinpath(*inside))


def _with_zips_opened(entries: Bundle, stack: ExitStack) -> Bundle:
    """Put a folder with its content in the place of each zip."""
    opened: Bundle = []
    for entry in entries:
        if not (entry.open and _is_zip(entry.parts[-1])):
            opened.append(entry)
            continue
        # It is copied out first, because jumping about in a packed file is slow.
        file = stack.enter_context(TemporaryFile())  # noqa: SIM115
        try:
            with entry.open() as source:
                shutil.copyfileobj(source, file)
        except Exception as error:  # zipfile raises many kinds of error on a damaged file.
            raise InputError(f"The zip file is damaged: {reason(error)}.") from error
        around = entry.parts if len(entries) > 1 else ()
        opened += [e._replace(parts=around + e.parts) for e in entries_in_zip(file, stack)]
    return checked(opened)


def _only_agent(entries: Bundle) -> tuple[str, ...]:
    agents = [entry.parts for entry in entries if _is_agent(entry)]
    if len(agents) == 1:
        return agents[0]
    if agents:
        first, second = ("/".join(parts) for parts in agents[:2])
        raise InputError(f"It holds two agents or more: {first} and {second}. Remove all but one.")
    names = [entry.parts[-1] for entry in entries]
    if archives := [name for name in names if name.lower().endswith(_OTHER_ARCHIVES)]:
        raise InputError(f"It holds no agent.py. Unpack {archives[0]}: kuhnbot opens only zips.")
    if notebooks := [name for name in names if name.lower().endswith(".ipynb")]:
        raise InputError(f"It holds no agent.py, only a notebook: {notebooks[0]}.")
    raise InputError("It holds no agent.py.")
