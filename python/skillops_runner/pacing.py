"""Holds back new calls while the running ones fill the memory. Threads that compute at once end no sooner for it."""

from __future__ import annotations

import os
import threading
import time
from contextlib import suppress

_LOOK_SECONDS = 0.02


def _resident_bytes() -> int:
    """0 where there is no /proc, so that nothing is held back."""
    with suppress(OSError), open("/proc/self/statm", "rb", buffering=0) as statm:
        return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return 0


class Pacer:
    def __init__(self, memory_bytes: int) -> None:
        self._memory_bytes = memory_bytes
        self._usual_bytes = _resident_bytes()
        self._running: set[int] = set()
        self._door = threading.Lock()

    def enter(self, call_id: int) -> None:
        with self._door:
            while self._running and self._is_crowded():
                if not (self._is_computing() and self._running):
                    # Waiting frees no more. The rest is a cache or a late import, which must not hold back every call.
                    self._usual_bytes = _resident_bytes()
                    break
            self._running.add(call_id)

    def leave(self, call_id: int) -> None:
        self._running.discard(call_id)

    def _is_crowded(self) -> bool:
        return _resident_bytes() > self._usual_bytes + (self._memory_bytes - self._usual_bytes) // 8

    @staticmethod
    def _is_computing() -> bool:
        """Calls that wait for a service or for another call hold back nobody."""
        before = time.process_time()
        time.sleep(_LOOK_SECONDS)
        return time.process_time() - before > _LOOK_SECONDS / 20
