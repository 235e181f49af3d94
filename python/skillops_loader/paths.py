"""Works out, without running anything, which path an expression builds.

A path is text in which `HERE` is the module's own file and `*` is whatever only a run would tell. A step up stays a
`..`, because the loader must keep every folder that the path passes through.
"""

from __future__ import annotations

import ast
import re
from collections import defaultdict

HERE = "<here>"
UNKNOWN = "*"
MAX_LENGTH = 1000

JOINS = {"Path", "PurePath", "PosixPath", "join", "joinpath"}
KEEPS_ARGUMENT = {"str", "fspath", "abspath", "realpath", "normpath"}
KEEPS_OBJECT = {"resolve", "absolute", "as_posix"}


def dotted(node: ast.AST) -> str:
    """`os.path.join` for that expression; a part that is not a name is left empty."""
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def last_name(node: ast.AST) -> str:
    return dotted(node).rpartition(".")[2]


def _join(parts: list[str]) -> str:
    start = max((index for index, part in enumerate(parts) if part.startswith((HERE, "/"))), default=0)
    return "/".join(parts[start:]) or "."


class Paths:
    def __init__(self, tree: ast.Module) -> None:
        self._assigned: dict[str, list[ast.expr]] = defaultdict(list)
        self._known: dict[ast.AST, str] = {}
        for node in ast.walk(tree):
            if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    self._assigned[last_name(target)].append(node.value)

    def of(self, node: ast.expr) -> str:
        if node not in self._known:
            # What a value that refers to itself comes to.
            self._known[node] = UNKNOWN
            path = self._evaluate(node)
            self._known[node] = path if len(path) <= MAX_LENGTH else UNKNOWN
        return self._known[node]

    def _evaluate(self, node: ast.expr) -> str:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return node.value
        if isinstance(node, ast.JoinedStr):
            return "".join(
                self.of(part.value if isinstance(part, ast.FormattedValue) else part) for part in node.values
            )
        if isinstance(node, ast.BinOp):
            return self._of_operation(node)
        if isinstance(node, ast.BoolOp):
            return self.of(node.values[-1])
        if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Attribute) and node.value.attr == "parents":
            steps = node.slice.value if isinstance(node.slice, ast.Constant) else None
            return self.of(node.value.value) + "/.." * (min(steps, 99) + 1) if isinstance(steps, int) else UNKNOWN
        if isinstance(node, ast.Call):
            return self._of_call(node)
        return self._of_name(node) if isinstance(node, (ast.Name, ast.Attribute)) else UNKNOWN

    def _of_operation(self, node: ast.BinOp) -> str:
        if isinstance(node.op, ast.Div):
            return _join([self.of(node.left), self.of(node.right)])
        if isinstance(node.op, ast.Add):
            return self.of(node.left) + self.of(node.right)
        return re.sub(r"%[sd]", UNKNOWN, self.of(node.left)) if isinstance(node.op, ast.Mod) else UNKNOWN

    def _of_name(self, node: ast.Name | ast.Attribute) -> str:
        if isinstance(node, ast.Attribute) and node.attr == "parent":
            return self.of(node.value) + "/.."
        fixed = {"__file__": HERE, "os.pardir": "..", "os.path.pardir": "..", "os.sep": "/", "ctx.data_dir": "/"}
        if dotted(node) in fixed:
            return fixed[dotted(node)]
        # Scopes are not told apart: the assignment just above is nearly always the one that counts.
        values = self._assigned.get(last_name(node), [])
        above = [value for value in values if (value.end_lineno or 0) < node.lineno]
        return self.of(max(above or values, key=lambda value: value.lineno)) if values else UNKNOWN

    def _of_call(self, node: ast.Call) -> str:
        name = last_name(node.func)
        args = [self.of(arg) for arg in node.args]
        owner = self.of(node.func.value) if isinstance(node.func, ast.Attribute) else UNKNOWN
        if name in ("getcwd", "cwd"):
            return "."
        if name in KEEPS_OBJECT:
            return owner
        if name == "format":
            return re.sub(r"\{[^{}]*\}", UNKNOWN, owner)
        if not args:
            return UNKNOWN
        if name in JOINS:
            return _join([owner, *args] if name == "joinpath" else args)
        if name in ("getenv", "get") and len(args) > 1:
            return args[1]
        if name in KEEPS_ARGUMENT:
            return args[0]
        return {
            "dirname": f"{args[0]}/..",
            "with_name": f"{owner}/../{args[0]}",
            "glob": f"{owner}/{args[0]}",
            "files": args[0].replace(".", "/"),
        }.get(name, UNKNOWN)
