"""Finds a module's imports, file paths, environment variables and definitions, without running it."""

from __future__ import annotations

import ast
import base64
import functools
import importlib.util
import re
import sys
import sysconfig
import warnings
from pathlib import Path
from typing import Any

from .paths import JOIN_FUNCTIONS, MODULE_FILE, UNKNOWN, PathEvaluator, dotted_name, last_name
from .state import find_state

OPEN_FUNCTIONS = {"open", "listdir", "scandir", "walk", "glob", "iglob", "FileSystemLoader"}
NEVER_ON_IMPORT = re.compile(r"(typing\.)?TYPE_CHECKING|__name__ == '__main__'")
CHANGES_SYS_PATH = {"sys.path.insert", "sys.path.append", "sys.path.extend", "site.addsitedir"}


@functools.cache
def _origin(name: str) -> str | None:
    """Where this interpreter finds a top-level module. The search imports nothing."""
    if name in getattr(sys, "stdlib_module_names", sys.builtin_module_names):
        return "standard"
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    file = spec.origin or ""
    return "standard" if file.startswith(sysconfig.get_path("stdlib")) and "-packages" not in file else "installed"


class ModuleReader(ast.NodeVisitor):
    def __init__(self, tree: ast.Module) -> None:
        self.imports: list[dict[str, Any]] = []
        self.mentions: list[dict[str, Any]] = []
        self.search_paths: list[str] = []
        self.variables: list[dict[str, Any]] = []
        self.assigned_variables: set[str] = set()
        self.defined: set[str] = set()
        self._paths = PathEvaluator(tree)
        self._certain = True
        self._top_level = True
        self.visit(tree)

    def visit(self, node: ast.AST) -> None:
        certain, top_level = self._certain, self._top_level
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            self._add_definition(node.name)
            self._top_level = False
        # An import inside any other statement (`if`, `try`, `def`) may never run, or may be allowed to fail.
        self._certain &= isinstance(node, (ast.Module, ast.Import, ast.ImportFrom))
        if isinstance(node, ast.If) and NEVER_ON_IMPORT.fullmatch(ast.unparse(node.test)):
            for statement in node.orelse:
                self.visit(statement)
        else:
            self._record(node)
            self.generic_visit(node)
        self._certain, self._top_level = certain, top_level

    def _record(self, node: ast.AST) -> None:
        if isinstance(node, ast.Import):
            for alias in node.names:
                self._add_import(alias.name, 0, [], node.lineno)
        elif isinstance(node, ast.ImportFrom):
            self._add_import(node.module or "", node.level, [alias.name for alias in node.names], node.lineno)
            for alias in node.names:
                self._add_definition(alias.asname or alias.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            self._add_definition(node.id)
        elif isinstance(node, (ast.Assign, ast.AugAssign)):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if ast.unparse(target).startswith("sys.path"):
                self._add_search_paths(node.value.left if isinstance(node.value, ast.BinOp) else node.value)
        elif isinstance(node, ast.Subscript) and last_name(node.value) == "environ":
            self._add_env_variable(node.slice, is_read=isinstance(node.ctx, ast.Load))
        elif isinstance(node, ast.Call) and node.args:
            self._record_call(node)

    def _add_definition(self, name: str) -> None:
        if self._top_level:
            self.defined.add(name)

    def _add_import(self, module: str, level: int, names: list[str], line: int) -> None:
        origin = None if level else _origin(module.partition(".")[0])
        self.imports.append(
            {"module": module, "level": level, "names": names, "line": line, "certain": self._certain, "origin": origin}
        )

    def _record_call(self, node: ast.Call) -> None:
        name = dotted_name(node.func)
        if name in CHANGES_SYS_PATH:
            self._add_search_paths(node.args[-1])
        elif re.search(r"(^|\.)(getenv|environ\.(get|pop|setdefault))$", name):
            self._add_env_variable(node.args[0], is_read=not name.endswith("setdefault"))
        elif last_name(node.func) in ("import_module", "__import__"):
            target = self._paths.evaluate(node.args[0])
            module, unknown, _ = target.lstrip(".").partition(UNKNOWN)
            level = len(target) - len(target.lstrip("."))
            # With a computed name, any module of the package may be imported.
            module = module.rpartition(".")[0] if unknown else module
            if module or level:
                self._add_import(module, level, ["*"] if unknown else [], node.lineno)

    def _add_search_paths(self, node: ast.expr) -> None:
        folders = node.elts if isinstance(node, (ast.List, ast.Tuple)) else [node]
        self.search_paths += [self._paths.evaluate(folder) for folder in folders]

    def _add_env_variable(self, node: ast.expr, is_read: bool) -> None:
        name = self._paths.evaluate(node)
        if not is_read:
            self.assigned_variables.add(name)
        elif re.fullmatch(r"\w+", name):
            self.variables.append({"name": name, "line": node.lineno})

    def find_mentions(self, node: ast.AST, is_opened: bool = False) -> None:
        """Records each expression that may be a path. The parts of a longer path are not recorded separately."""
        called = last_name(node.func) if isinstance(node, ast.Call) else ""
        if isinstance(node, ast.expr) and (is_opened or not isinstance(node, (ast.Name, ast.Attribute))):
            path = self._paths.evaluate(node)
            is_joined = called in JOIN_FUNCTIONS or (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div))
            is_path = is_opened or is_joined or path.startswith(MODULE_FILE)
            if path.strip("*/") and "\n" not in path and (is_path or re.search(r"\.\w{1,8}$", path)):
                self.mentions.append({"path": path, "line": node.lineno, "is_path": is_path})
                # An unknown part may still hold the name of a file, as in `folder / ("a.csv" if a else "b.csv")`.
                if UNKNOWN not in path.lstrip("*/"):
                    return
        opened = node.args[:1] if isinstance(node, ast.Call) and called in OPEN_FUNCTIONS else []
        for child in ast.iter_child_nodes(node):
            self.find_mentions(child, child in opened)


def read_module(file: str, base64_source: str | None = None) -> dict[str, Any]:
    """`base64_source` holds the bytes of a file that is not on disk."""
    try:
        source = Path(file).read_bytes() if base64_source is None else base64.b64decode(base64_source)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(source, file)
            # Some mistakes, such as `await` outside an async function, are found only by the compiler.
            compile(tree, file, "exec", dont_inherit=True)
        reader = ModuleReader(tree)
        reader.find_mentions(tree)
    except SyntaxError as error:
        return {"error": f"{type(error).__name__}: {error.msg}", "line": error.lineno or None}
    except (OSError, ValueError, RecursionError, MemoryError) as error:
        return {"error": f"{type(error).__name__}: {error}", "line": None}
    return {
        "imports": reader.imports,
        "mentions": reader.mentions,
        "search_paths": reader.search_paths,
        "variables": [variable for variable in reader.variables if variable["name"] not in reader.assigned_variables],
        "state": find_state(tree),
        "defined": sorted(reader.defined),
    }
