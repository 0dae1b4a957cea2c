"""Find the hand-ins in a *download*, which is a zip or a folder from a learning platform.

Each folder or zip inside it is one hand-in. Loose files are grouped only if they all have the names
that one platform gives them. Otherwise it stops.
"""

import logging
import re
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from kuhnbot.hand_ins.bundles import (
    AGENT_NAME,
    Bundle,
    Entry,
    UnreadableZipError,
    checked,
    entries_in,
    entries_in_zip,
    throw_away_copy,
)
from kuhnbot.support.errors import InputError

_log = logging.getLogger(__name__)

_DEEPEST_ZIP = 3
_OTHER_ARCHIVES = (".rar", ".7z", ".tar", ".gz", ".tgz")
_ARCHIVES, _CODE = (".zip", *_OTHER_ARCHIVES), (".py", ".ipynb")
_TOP_OF_A_PROJECT = re.compile(r"(requirements|environment).*|main\.py|pyproject\.toml|\.gitignore")
# These follow the platforms' own source: mod/assign/classes/downloader.php in Moodle, and
# lib/content_zipper.rb in Canvas. Canvas writes a sender's name, its number, and the file's number.
_MOODLE = re.compile(r"(?P<sender>.+?)_assignsubmission_[a-z]+_(?P<file>.+)")
_CANVAS = r"(?P<sender>(?:LATE_)?anon_[a-zA-Z0-9]{5}|\w%s_\d+)_(?P<number>\d+)_(?P<file>.+)"
_CANVAS_SHORTEST, _CANVAS_LONGEST = re.compile(_CANVAS % "*?"), re.compile(_CANVAS % r"*?(?:_\d+)?")
_SENT_AGAIN = re.compile(r"-\d+(?=\.\w+$)")  # Canvas renames a second agent.py to agent-1.py.


class HandIn(NamedTuple):
    """One team's work. It has either a `problem`, or an `agent` at any depth in its `folder`."""

    name: str
    folder: Path = Path()
    agent: Path = Path()
    problem: str = ""


def hand_ins_in(download: Path, stack: ExitStack, expects_one: bool = False) -> list[HandIn]:
    """List the hand-ins. What is unpacked for that goes when the `stack` closes.

    If the caller `expects_one`, a download with only one agent is one hand-in.
    """
    everything = entries = entries_in(download, stack)
    top = folder = download if download.is_dir() else None
    folders, files = _folders_and_files(entries)
    while len(folders) == 1 and not any(map(_is_part_of_a_project, files)):
        ((name, entries),) = folders.items()  # A download often has one folder around it.
        folder, (folders, files) = folder and folder / name, _folders_and_files(entries)
    agents = [entry for entry in everything if entry.is_agent]
    has_zips = any(name.lower().endswith(_ARCHIVES) for name in files)
    is_a_project = expects_one or any(_TOP_OF_A_PROJECT.fullmatch(name.lower()) for name in files)
    if AGENT_NAME in map(str.lower, files) or (len(agents) == 1 and is_a_project and not has_zips):
        return [_hand_in(str(download), everything, top, download, stack)]
    loose = _hand_ins_among(files, download)
    hand_ins = [
        _hand_in(name, its, folder and folder / name, download, stack)
        for name, its in folders.items()
    ]
    for name, its in loose.items():
        name = its[0].parts[0] if name in folders else name
        hand_ins.append(_hand_in(name, its, None, download, stack))
    hand_ins.sort(key=lambda hand_in: hand_in.name)
    return hand_ins or [_hand_in(str(download), everything, top, download, stack)]


def one_hand_in(path: Path, stack: ExitStack) -> HandIn:
    """Find the agent in a folder or zip that is known to be one team's."""
    try:
        entries = entries_in(path, stack)
    except InputError as error:
        return HandIn(str(path), problem=str(error))
    return _hand_in(str(path), entries, path if path.is_dir() else None, None, stack)


def _folders_and_files(entries: Bundle) -> tuple[dict[str, Bundle], dict[str, Entry]]:
    """Sort the entries by the names at the top. A hidden folder counts only if it has an agent."""
    folders, files = defaultdict[str, Bundle](list), {}
    for entry in entries:
        top, *rest = entry.parts
        if top in ("", ".."):
            folders[f"{top}/"].append(entry)  # It keeps its path, for which it will be refused.
        elif rest or entry.open is None:
            folders[top] += [entry._replace(parts=tuple(rest))] if rest else []
        else:
            files[top] = entry
    is_hidden = {name: name.startswith(".") for name in folders}
    return {
        name: its
        for name, its in folders.items()
        if not is_hidden[name] or any(entry.is_agent for entry in its)
    }, files


def _is_part_of_a_project(name: str) -> bool:
    return name.lower().endswith(_ARCHIVES + _CODE) or bool(_TOP_OF_A_PROJECT.fullmatch(name))


def _hand_ins_among(files: dict[str, Entry], download: Path) -> dict[str, Bundle]:
    """Group the loose files of a download by who sent them."""
    names = [name for name in files if not name.startswith(".")]
    code = [name for name in names if name.lower().endswith(_CODE)]
    archives = [name for name in names if name.lower().endswith(_ARCHIVES)]
    for senders in (_by_moodle(names), _by_canvas(names)):
        has_all_work = senders.keys() >= {*code, *archives}
        if has_all_work and (code or len({sender for sender, _ in senders.values()}) > 1):
            break
    else:
        if code:
            raise InputError(
                f"kuhnbot cannot tell whose file {code[0]} is in {download}. Download the hand-ins "
                "in folders (in Moodle, tick 'Download submissions in folders'), or put each "
                "team's files in a folder of its own."
            )
        senders = {name: (re.sub(r"(?i)\.zip$", "", name), name) for name in archives}
    if others := [name for name in names if name not in senders]:
        _log.warning("These files in %s are no hand-ins: %s", download, ", ".join(others))
    groups = defaultdict[str, Bundle](list)
    for name, (sender, own_name) in senders.items():
        groups[sender].append(files[name]._replace(parts=(own_name,)))
    is_from_canvas = not any(map(_MOODLE.fullmatch, senders)) and code
    return {name: _as_first_sent(its) if is_from_canvas else its for name, its in groups.items()}


def _by_moodle(names: list[str]) -> dict[str, tuple[str, str]]:
    return {m.string: (m["sender"], m["file"]) for m in map(_MOODLE.fullmatch, names) if m}


def _by_canvas(names: list[str]) -> dict[str, tuple[str, str]]:
    """Three numbers in a row are unclear: the sender's name may end in one, or the file's start.

    It is the file's name only if the same sender has another file, whose name is clear.
    """
    readings = [(_CANVAS_SHORTEST.fullmatch(n), _CANVAS_LONGEST.fullmatch(n)) for n in names]
    both = [(short, long) for short, long in readings if short and long]
    clear = {short["sender"] for short, long in both if short["sender"] == long["sender"]}
    chosen = [short if short["sender"] in clear else long for short, long in both]
    if len({match["number"] for match in chosen}) < len(chosen):
        return {}  # Canvas gives each file a number of its own.
    return {m.string: (re.sub("(?<![^_])LATE_", "", m["sender"]), m["file"]) for m in chosen}


def _as_first_sent(entries: Bundle) -> Bundle:
    """Undo Canvas's renaming. A data file may really end in a number, so it gets both names."""
    first_names = [_SENT_AGAIN.sub("", entry.parts[0]) for entry in entries]
    counts, bundle = Counter(first_names), []
    for entry, name in zip(entries, first_names, strict=True):
        is_renamed = name != entry.parts[0] and counts[name] == 1 and not _is_zip(entry)
        bundle += [entry._replace(parts=(name,))] if is_renamed else []
        bundle += [] if is_renamed and name.endswith(".py") else [entry]
    return bundle


def _is_zip(entry: Entry) -> bool:
    return entry.open is not None and entry.parts[-1].lower().endswith(".zip")


def _hand_in(
    name: str, entries: Bundle, on_disk: Path | None, download: Path | None, stack: ExitStack
) -> HandIn:
    """Find the one agent among a team's files. `on_disk` is their folder, if they have one."""
    name = name.encode(errors="replace").decode()  # On Linux, a name need not be valid text.
    try:
        with ExitStack() as zips:
            entries = checked(entries)
            for _ in range(_DEEPEST_ZIP):
                if not any(entry.is_agent for entry in entries):
                    entries, on_disk = checked(_with_zips_opened(entries, zips)), None
            inside = _only_agent(entries)
            folder = on_disk or throw_away_copy(entries, "hand-in", stack)
    except InputError as error:
        if isinstance(error, UnreadableZipError) and error.zip_name == str(download):
            raise  # No team is to blame for the download itself.
        return HandIn(name, problem=str(error))
    return HandIn(name, folder, folder.joinpath(*inside))


def _with_zips_opened(entries: Bundle, stack: ExitStack) -> Bundle:
    """Put a folder with its content in the place of each zip."""
    opened = [entry for entry in entries if not _is_zip(entry)]
    for entry in filter(_is_zip, entries):
        # It is copied out first, because jumping about in a packed file is slow.
        file = throw_away_copy([entry._replace(parts=("inner.zip",))], "zip", stack) / "inner.zip"
        around = entry.parts if len(entries) > 1 else ()
        inner = entries_in_zip(file, entry.parts[-1], stack)
        opened += [each._replace(parts=around + each.parts) for each in inner]
    return opened


def _only_agent(entries: Bundle) -> tuple[str, ...]:
    agents = [entry.parts for entry in entries if entry.is_agent]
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
