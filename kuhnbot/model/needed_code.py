"""Find the part of a user's file that one function needs, so that a match imports no Keras."""

import ast
from collections.abc import Iterable


def part_needed_for(name: str, tree: ast.Module) -> ast.Module:
    """Leave out the imports, functions and classes that the file does not need to define `name`."""
    statements = [statement for statement in tree.body if not _is_main_block(statement)]
    used_names = {name} | _definitions_that_run_own_code(statements)
    while True:
        kept = [statement for statement in statements if _is_needed(statement, used_names)]
        if _names_in(kept) <= used_names:
            return ast.Module(kept, type_ignores=[])
        used_names |= _names_in(kept)


def _definitions_that_run_own_code(statements: list[ast.stmt]) -> set[str]:
    """Name the functions and classes whose decorator or base class comes from the file itself.

    That code may put them in a list of steps, so they can be needed without being named again.
    """
    definitions = [s for s in statements if isinstance(s, ast.FunctionDef | ast.ClassDef)]
    variables = _names_in(s for s in statements if isinstance(s, ast.Assign | ast.AnnAssign))
    own_names = variables | {definition.name for definition in definitions}
    found = set()
    for definition in definitions:
        heading: list[ast.AST] = [*definition.decorator_list]
        if isinstance(definition, ast.ClassDef):
            heading += [*definition.bases, *definition.keywords]
        if _names_in(heading) & own_names:
            found.add(definition.name)
    return found


def _names_in(trees: Iterable[ast.AST]) -> set[str]:
    return {node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _is_needed(statement: ast.stmt, used_names: set[str]) -> bool:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name in used_names
        case ast.ImportFrom(module="__future__") | ast.ImportFrom(names=[ast.alias(name="*")]):
            return True
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            names = {alias.asname or alias.name.partition(".")[0] for alias in aliases}
            return bool(names & used_names)
    return True


def _is_main_block(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"
