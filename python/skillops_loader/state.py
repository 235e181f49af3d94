"""Finds the module-level variables that hold state, which all calls in one runner share."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

from .paths import last_name

CONTAINERS = {"list", "dict", "set", "defaultdict", "OrderedDict", "Counter", "deque"}
LITERALS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)
MUTATORS = {"append", "appendleft", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "clear"}


def _is_container(value: ast.expr) -> bool:
    return isinstance(value, LITERALS) or (isinstance(value, ast.Call) and last_name(value.func) in CONTAINERS)


def _mutated_names(scope: ast.AST) -> Iterator[str]:
    """The variables whose contents change, as in `seen.append(x)` and `cache[key] = x`."""
    for node in ast.walk(scope):
        is_stored = isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load)
        if is_stored or (isinstance(node, ast.Attribute) and node.attr in MUTATORS):
            owner: ast.AST = node
            while isinstance(owner, (ast.Subscript, ast.Attribute)):
                owner = owner.value
            if isinstance(owner, ast.Name):
                yield owner.id


def find_state(tree: ast.Module) -> list[dict[str, Any]]:
    """A container that no function changes is a constant, unless it stays empty and so can only be meant for state."""
    rebound: set[str] = set()
    mutated: set[str] = set()
    for function in ast.walk(tree):
        if isinstance(function, (ast.FunctionDef, ast.AsyncFunctionDef)):
            nodes = list(ast.walk(function))
            declared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
            stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
            local = (stored | {node.arg for node in nodes if isinstance(node, ast.arg)}) - declared
            rebound |= declared & stored
            mutated |= set(_mutated_names(function)) - local
    ever_filled = set(_mutated_names(tree))

    lines: dict[str, int] = {}
    for statement in tree.body:
        if not isinstance(statement, (ast.Assign, ast.AnnAssign)) or statement.value is None:
            continue
        is_empty = ast.unparse(statement.value) in ("[]", "{}", "set()", "list()", "dict()")
        for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
            if not isinstance(target, ast.Name) or target.id.startswith("__"):
                continue
            name = target.id
            is_changed = name in rebound or (name in mutated and _is_container(statement.value))
            if is_changed or (is_empty and name not in ever_filled):
                lines.setdefault(name, statement.lineno)
    return [{"name": name, "line": line} for name, line in lines.items()]
