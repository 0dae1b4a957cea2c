"""Class names are unique, and imports run one way."""

import ast
import re
import subprocess
import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import kuhnbot
from kuhnbot.players.opening import open_player
from kuhnbot.players.player import Player, PlayerSettings
from tests.helpers import THREE

PACKAGE = Path(kuhnbot.__file__).parent


def module_name(path):
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


PATHS = {module_name(path): path for path in sorted(PACKAGE.rglob("*.py"))}


@pytest.fixture(scope="module")
def trees():
    return {name: ast.parse(path.read_bytes()) for name, path in PATHS.items()}


def imports_of(module, tree):
    """Yield each of our modules that this one imports, even inside a function or only for types."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in PATHS)
        elif isinstance(node, ast.ImportFrom):
            source = node.module
            if node.level:  # It is a relative import, such as `from . import state`.
                package = module_name(PATHS[module].parents[node.level - 1])
                source = f"{package}.{node.module}" if node.module else package
            for alias in node.names:
                if f"{source}.{alias.name}" in PATHS:
                    yield f"{source}.{alias.name}"
                elif source in PATHS:
                    yield source


def test_no_two_public_classes_share_a_name(trees):
    homes = defaultdict(list)
    for module, tree in trees.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(module)
    assert homes["Policy"] == ["kuhnbot.policy"]
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def test_no_imports_run_in_a_circle(trees):
    imports = {module: set(imports_of(module, tree)) for module, tree in trees.items()}
    assert "kuhnbot.cli.main" in imports["kuhnbot.cli.start"]  # That import is inside a function.
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


FLOORS = [
    "support bot_process",
    "game hand_ins",
    "policy protocol",
    "solver data_sets",
    "strategies model",
    "agent",
    "players",
    "client server arena",
    "learning",
    "cli",
]


def test_a_package_imports_only_from_the_floors_below_it(trees):
    floor_of = {name: number for number, names in enumerate(FLOORS) for name in names.split()}
    for module, tree in trees.items():
        if module not in ("kuhnbot", "kuhnbot.__main__"):
            package = module.split(".")[1]
            for other in {name.split(".")[1] for name in imports_of(module, tree) if "." in name}:
                assert other == package or floor_of[other] < floor_of[package], (module, other)


def test_nothing_reaches_past_the_guard():
    guard = open_player("random", PlayerSettings(THREE))
    holding = [name for name, value in vars(guard).items() if isinstance(value, Player)]
    assert holding == ["_player"]
    reaching = re.compile(rb"(?<!self)\._player\b")
    assert [name for name, path in PATHS.items() if reaching.search(path.read_bytes())] == []


def test_the_commands_run_through_the_three_modules():
    loaded = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "kuhnbot", "play", "--seed", "1"],
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    assert {"kuhnbot.agent", "kuhnbot.model", "kuhnbot.data_sets"} <= set(loaded.split())
    assert "tensorflow" not in loaded.split()
