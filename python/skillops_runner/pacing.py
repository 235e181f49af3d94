"""Holds back new calls while the running ones fill the memory. More threads would not compute any faster."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

_SAMPLE_SECONDS = 0.02
_M_ARENA_MAX = -8


def share_freed_memory() -> None:
    """Limits glibc to two heaps. By default each thread gets one, which keeps the memory of its last large result."""
    with suppress(ImportError, OSError, AttributeError):
        import ctypes

        ctypes.CDLL("libc.so.6").mallopt(_M_ARENA_MAX, 2)


def _resident_bytes() -> int:
    """0 where there is no /proc, so that nothing is held back."""
    with suppress(OSError), open("/proc/self/statm", "rb", buffering=0) as statm:
        return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return 0


class Pacer:
    def __init__(self, memory_bytes: int, wait_until_sent: Callable[[], None]) -> None:
        self._wait_until_sent = wait_until_sent
        self._memory_bytes = memory_bytes
        self._usual_bytes = _resident_bytes()
        self._running: set[int] = set()
        self._admission = threading.Lock()

    def enter(self, call_id: int) -> None:
        with self._admission:
            # Results that wait for the pool take memory too.
            self._wait_until_sent()
            while self._running and self._is_crowded():
                is_computing = self._is_computing()
                self._wait_until_sent()
                if not (is_computing and self._running):
                    # Waiting will free no more memory. What is left is a cache or a late import, so it is now usual.
                    self._usual_bytes = _resident_bytes()
                    break
            self._running.add(call_id)

    def leave(self, call_id: int) -> None:
        self._running.discard(call_id)

    def _is_crowded(self) -> bool:
        """Whether the running calls use over an eighth of the memory that is usually free."""
        return _resident_bytes() > self._usual_bytes + (self._memory_bytes - self._usual_bytes) // 8

    @staticmethod
    def _is_computing() -> bool:
        """False if the running calls only wait, for a service or for another call. Then a new call may start."""
        before = time.process_time()
        time.sleep(_SAMPLE_SECONDS)
        return time.process_time() - before > _SAMPLE_SECONDS / 20
