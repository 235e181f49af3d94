"""JSON lines to and from the pool."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Iterator
from typing import Any

Message = dict[str, Any]

CHANNEL_FD = 3


class Channel:
    def __init__(self) -> None:
        os.set_inheritable(CHANNEL_FD, False)
        # Re-entrant, because a finalizer may print while its thread is sending.
        self._lock = threading.RLock()

    def messages(self) -> Iterator[Message]:
        with open(CHANNEL_FD, "rb", closefd=False) as lines:
            yield from map(json.loads, lines)

    def wait_until_sent(self) -> None:
        with self._lock:
            pass

    def send(self, line: bytes) -> None:
        unsent = memoryview(line + b"\n")
        with self._lock:
            while unsent:
                unsent = unsent[os.write(CHANNEL_FD, unsent) :]
