"""Says what the loader's answers depend on, so that the server knows how long it may keep them."""

from __future__ import annotations

import contextlib
import hashlib
import os
import sys
import sysconfig
from typing import Any

FILE_EVENTS = {"open", "os.listdir", "os.scandir"}
OUTSIDE_EVENTS = {
    "socket.connect",
    "socket.getaddrinfo",
    "socket.sendto",
    "sqlite3.connect",
    "subprocess.Popen",
    "os.system",
    "os.posix_spawn",
    "os.fork",
}


def describe_interpreter() -> str:
    """A hash that changes with the interpreter, and whenever a package is installed, upgraded or removed."""
    facts: list[object] = [sys.executable, sys.version, sys.path]
    for folder in sys.path:
        with contextlib.suppress(OSError):
            for name in sorted(set(os.listdir(folder)) - {"__pycache__"}):
                is_record = name.endswith(("-info", ".pth"))
                facts.append((name, is_record and os.lstat(os.path.join(folder, name)).st_ctime_ns))
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


class Watcher:
    """Notes the files, variables and outside services that imported code uses. Libraries' own files are left out."""

    def __init__(self) -> None:
        self._files: set[str] = set()
        self._variables: set[str] = set()
        self._reaches_outside = False
        self._libraries = (os.path.join(sysconfig.get_path("stdlib"), ""), os.path.dirname(__file__))
        sys.addaudithook(self._on_event)
        environment: Any = type(os.environ)
        get_variable = environment.__getitem__

        def noting(mapping: object, name: str | bytes) -> object:
            self._variables.add(os.fsdecode(name))
            return get_variable(mapping, name)

        environment.__getitem__ = noting

    def take(self) -> dict[str, Any]:
        """What has been used since the last call."""
        files, self._files = self._files, set()
        variables, self._variables = self._variables, set()
        return {"files": sorted(files), "variables": sorted(variables), "reaches_outside": self._reaches_outside}

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in OUTSIDE_EVENTS:
            self._reaches_outside = True
        if event not in FILE_EVENTS or isinstance(arguments[0], int):
            return
        file = os.path.abspath(os.fsdecode(arguments[0] or "."))
        if file.startswith(self._libraries) or "/site-packages/" in file or "/dist-packages/" in file:
            return
        is_import = sys._getframe(1).f_code.co_filename.startswith("<frozen importlib")
        if is_import and "/__pycache__/" in file:
            # Python trusts a compiled copy if the source has the same size and time. This makes it read the source.
            raise FileNotFoundError(file)
        # The server follows imports itself, so a folder that is only searched for a module does not count.
        if event == "open" or not is_import:
            self._files.add(file)
