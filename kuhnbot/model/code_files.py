"""Load a user's Python file, together with the files beside it that it imports.

A reader keeps that file as `card_reader.py`, and the others in the folder `card_reader_imports`.
"""

import ast
import sys
import traceback
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, chdir, contextmanager, nullcontext
from hashlib import sha256
from importlib import import_module, invalidate_caches
from pathlib import Path, PurePosixPath
from shutil import copytree, rmtree
from tempfile import mkdtemp
from threading import RLock
from types import ModuleType

from kuhnbot.bot_process.failures import describe
from kuhnbot.model.needed_code import part_needed_for
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import MIB, read_bytes, write_files

_MOST_FILES = 100
_IMPORT_LOCK = RLock()


def imports_folder(stored_file: Path) -> Path:
    return stored_file.with_name(f"{stored_file.stem}_imports")


class CodeFiles:
    """The file at `path`, and the user's other files that it imports.

    Code that `is_stored` with a reader runs in a throw-away copy, so that it changes no real file.
    """

    def __init__(self, path: Path, is_stored: bool = False) -> None:
        self.path, self.source = path, read_bytes(path, limit=MIB)
        self._tree = _parsed(self.source, path)
        self._home = imports_folder(path) if is_stored else path.parent
        self.imported: dict[str, bytes] = {}
        """The content of each imported file, by its path below the folder that holds them all."""
        self._add_files_imported_by(self._tree)
        self._is_stored = is_stored
        self._folder = self._copy() if is_stored else self._home.resolve()
        self._module_names = {name for file in self.imported for name in _modules_for(file)}
        self._modules: dict[str, ModuleType] = {}
        self._results: dict[str | None, ModuleType] = {}

    @property
    def fingerprint(self) -> str:
        # Git may change the line endings of a file that it copies to another computer.
        lines = self.source.splitlines()
        for name, source in sorted(self.imported.items()):
            lines += [name.encode(), *source.splitlines()]
        return sha256(b"\n".join(lines)).hexdigest()[:16]

    def in_its_folder(self) -> AbstractContextManager[object]:
        """Make stored code write its files in the copy. No other thread may use a relative path."""
        return chdir(self._folder) if self._is_stored else nullcontext()

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Let the files import each other. Another reader may have files with the same names."""
        with _IMPORT_LOCK:
            others = _take_out_of_python(self._module_names)
            sys.modules.update(self._modules)
            sys.path.insert(0, str(self._folder))
            try:
                yield
            finally:
                sys.path.remove(str(self._folder))
                self._modules = _take_out_of_python(self._module_names)
                sys.modules.update(others)

    def run(self, only_for: str | None) -> ModuleType:
        """Run the file once, or just the part of it that defines the function `only_for`."""
        if only_for not in self._results:
            tree = part_needed_for(only_for, self._tree) if only_for else self._tree
            module = ModuleType(f"own_{only_for or 'training'}_{self.fingerprint}")
            module.__file__ = str(self._folder / self.path.name)
            sys.modules[module.__name__] = module  # A dataclass looks for its module there.
            with self._loading():
                exec(compile(tree, module.__file__, "exec", dont_inherit=True), vars(module))
            self._results[only_for] = module
        return self._results[only_for]

    def imported_module_with(self, function: str) -> ModuleType | None:
        """Return the imported module that defines this function, or None if none does."""
        files = [
            file
            for file, source in self.imported.items()
            for statement in ast.parse(source).body
            if isinstance(statement, ast.FunctionDef) and statement.name == function
        ]
        if len(set(files)) > 1:
            raise InputError(
                f"{' and '.join(files)} each define {function}. "
                f"Import the one that you want in {self.path}."
            )
        with self._loading():
            return import_module(_modules_for(files[0])[-1]) if files else None

    def place_of(self, error: BaseException) -> str:
        """Name the last line of the user's files that ran before the error."""
        known = {str(self._folder / file): self._home / file for file in self.imported}
        known[str(self._folder / self.path.name)] = self.path
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if frame.filename in known:
                return f"{known[frame.filename]}, line {frame.lineno}"
        return str(self.path)

    @contextmanager
    def _loading(self) -> Iterator[None]:
        invalidate_caches()  # Python may have listed the folder before these files were saved.
        try:
            with self.importable(), self.in_its_folder():
                yield
        except (Exception, SystemExit) as error:
            message = f"Cannot load {self.place_of(error)}: {describe(error)}"
            if self._is_stored and isinstance(error, OSError):
                message += "\nA reader keeps only Python files. Give any other file's full path."
            raise InputError(message) from error

    def _add_files_imported_by(self, tree: ast.Module) -> None:
        for package in sorted(_packages_imported(tree) - {"kuhnbot"}):
            for path in (self._home / f"{package}.py", *(self._home / package).rglob("*.py")):
                name = path.relative_to(self._home).as_posix()
                if name in self.imported or not path.is_file():
                    continue
                if len(self.imported) == _MOST_FILES:
                    raise InputError(f"{self.path} imports over {_MOST_FILES} files of its own.")
                self.imported[name] = read_bytes(path, limit=MIB)
                self._add_files_imported_by(_parsed(self.imported[name], path))

    def _copy(self) -> Path:
        folder = Path(mkdtemp(prefix="kuhnbot-")).resolve()
        weakref.finalize(self, rmtree, folder, ignore_errors=True)
        if self._home.is_dir():  # A user may have added the data files that the code opens.
            copytree(self._home, folder, dirs_exist_ok=True)
        write_files(folder, {**self.imported, self.path.name: self.source})
        return folder


def _parsed(source: bytes, path: Path) -> ast.Module:
    try:
        return ast.parse(source, str(path))
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path} is not valid Python: {describe(error)}") from error


def _packages_imported(tree: ast.Module) -> set[str]:
    modules = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.append(node.module)
    return {module.partition(".")[0] for module in modules}


def _modules_for(file: str) -> list[str]:
    """List the modules that an import of this file loads, such as `a` and `a.b` for `a/b.py`."""
    parts = [part for part in PurePosixPath(file).with_suffix("").parts if part != "__init__"]
    return [".".join(parts[:length]) for length in range(1, len(parts) + 1)]


def _take_out_of_python(names: set[str]) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in names if name in sys.modules}
