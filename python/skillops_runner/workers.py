"""A thread for each running call, so that calls do not wait for each other. The pool limits their number."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable

from .call import Call

Inbox = queue.SimpleQueue[Call]


class Workers:
    def __init__(self, run_call: Callable[[Call], bytes], send: Callable[[bytes], None]) -> None:
        self._run_call = run_call
        self._send = send
        self._idle: list[Inbox] = []
        self._lock = threading.Lock()
        self._main: Inbox | None = None

    def add_main_thread(self) -> Callable[[], None]:
        """Returns the function that the main thread must run. Calls prefer that thread when it is idle, because an
        object created at import, such as a SQLite connection, may work only there."""
        main = self._main = Inbox()
        self._idle.append(main)
        return lambda: self._work(main)

    def submit(self, call: Call) -> None:
        with self._lock:
            inbox = self._idle.pop() if self._idle else None
        if inbox is None:
            inbox = Inbox()
            threading.Thread(target=self._work, args=(inbox,), daemon=True).start()
        inbox.put(call)

    def _work(self, inbox: Inbox) -> None:
        while True:
            line = self._run_call(inbox.get())
            # Mark this thread idle before answering, or the caller's next call could find it still busy.
            with self._lock:
                self._idle.insert(len(self._idle) if inbox is self._main else 0, inbox)
            self._send(line)
            # An idle thread would keep its last result in memory.
            del line
