"""Decide where a user's file runs, and whether it holds a course agent or a strategy."""

import ast
import os
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple
from zipfile import is_zipfile

from kuhnbot.hand_ins.bundles import entries_in_folder, throw_away_copy
from kuhnbot.hand_ins.pythons import OWN_PYTHON, python_named, take_python
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import read_bytes

_AGENT = "PokerAgent"


class BotFile(NamedTuple):
    """A user's file, and where it is run."""

    name: str
    """Its path as the user knows it."""
    path: Path
    """The file that is run, which may lie in a throw-away copy."""
    hand_in: Path | None = None
    """The folder that a team handed in, if that is known. The file may lie at any depth in it."""

    @staticmethod
    def named(name: str) -> "BotFile":
        return BotFile(name, Path(name))

    def in_a_copy(self, stack: ExitStack) -> "BotFile":
        """Copy the file's hand-in, or else its own folder, until the `stack` closes."""
        folder = (self.hand_in or self.path.parent).absolute()
        try:
            copy = throw_away_copy(entries_in_folder(folder), folder.resolve().name or "bot", stack)
        except InputError as error:
            raise InputError(
                f"Cannot copy the folder of {self.name}. {error} Give the bot a folder of its own, "
                "or add --in-place to run it where it is."
            ) from error
        return self._replace(path=copy / self.path.absolute().relative_to(folder))

    def python_for(self, options: dict[str, str]) -> Path | None:
        """Remove `python=` from the options, and return the interpreter that it names."""
        text = take_python(options)
        if text is None or text.lower() != OWN_PYTHON:
            return python_named(text) if text else None
        from kuhnbot.hand_ins.environments import environment_for

        read_bytes(self.path)  # This names a file that is not there, before the long wait.
        folder = self.path.absolute().parent
        try:
            return environment_for(folder, (self.hand_in or folder).absolute()).python
        except InputError as error:
            raise InputError(f"{self.name} gets no environment of its own. {error}") from error

    def as_known(self, text: str) -> str:
        """Put the user's own path into a message that names the file that was run."""
        if self.path == Path(self.name):
            return text
        folder = Path(self.name).parent
        start = f"{folder}{os.sep}" if folder.parts else ""
        return text.replace(f"{self.path.resolve().parent}{os.sep}", start)


def read_python(file: BotFile) -> ast.Module | None:
    """Parse the file, or return None for wrong syntax. Refuse a file that is no Python at all."""
    if is_zipfile(file.path):
        raise InputError(f"{file.name} is a zip file. Unpack it, and name the .py file inside it.")
    source = read_bytes(file.path)
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return None
    match tree.body:
        case [ast.Expr(ast.Dict())]:
            kind = "a notebook" if b'"cells"' in source else "JSON"
            raise InputError(f"{file.name} is {kind}, and not Python. Put the code in a .py file.")
    return tree


def is_agent_file(file: BotFile, has_own_python: bool, prefers_agent: bool) -> bool:
    """Say whether the file holds a course agent.

    This must be known before the file runs, because the two kinds start in different folders.
    An agent's file defines or imports the name PokerAgent. But a file that only imports that name,
    and defines a Strategy, is a strategy unless the user `prefers_agent`.
    """
    tree = read_python(file)
    if tree is None:  # The bot's own Python may be newer than ours. If not, it names the mistake.
        return has_own_python
    uses_kuhnbot = "kuhnbot" in ast.dump(tree)
    defined, imported, strategies, classes = (set[str]() for _ in range(4))
    for node in ast.walk(tree):
        match node:
            case ast.ClassDef(name=name, bases=bases):
                is_strategy = any(ast.unparse(base).endswith("Strategy") for base in bases)
                (strategies if is_strategy and uses_kuhnbot else classes).add(name)
            case ast.FunctionDef(name=name) | ast.Name(id=name, ctx=ast.Store()):
                defined.add(name)
            case ast.alias(name=name, asname=alias):
                imported.add(alias or name)
    if _AGENT in defined | classes:
        return True
    if _AGENT in imported:
        return prefers_agent or not strategies
    return "*" in imported and not (strategies or classes)
