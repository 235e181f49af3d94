"""Gives what is printed or logged to the call that wrote it."""

from __future__ import annotations

import io
import os
import sys
from typing import Any

from .call import current_call


class _Output(io.RawIOBase):
    def __init__(self, fd: int) -> None:
        self._fd = fd
        self.name = fd

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._fd

    def close(self) -> None:
        """Stays open: scripts wrap `sys.stdout.buffer` anew, and the wrapper that they drop would close it."""

    def write(self, data: Any) -> int:
        call = current_call.get(None)
        if call is None:
            return os.write(self._fd, data)
        call.print(bytes(data).decode("utf-8", "replace"))
        return len(data)


def capture_printing() -> None:
    # A forked child must stay off the channel, whose lock it cannot share.
    os.register_at_fork(after_in_child=lambda: current_call.set(None))
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(_Output(fd), encoding="utf-8", errors="backslashreplace", write_through=True) for fd in (1, 2)
    )


def show_logging() -> None:
    """Does what the skill's host application used to do, unless the skill has set logging up itself."""
    if "logging" in sys.modules:
        import logging

        logging.basicConfig(level=logging.INFO)
