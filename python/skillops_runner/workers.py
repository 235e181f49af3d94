"""A thread for each running call, so that none waits for another. The pool bounds how many there are."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable

from .call import Call

Inbox = queue.SimpleQueue[Call]


class Workers:
    def __init__(self, perform: Callable[[Call], bytes], send: Callable[[bytes], None]) -> None:
        self._perform = perform
        self._send = send
        self._idle: list[Inbox] = []
        self._lock = threading.Lock()
        self._main: Inbox | None = None

    def enlist_main_thread(self) -> Callable[[], None]:
        """Gives the function for the main thread to run. That thread is preferred whenever it is idle, since what a
        module made at import, such as a SQLite connection, may work only there."""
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
            line = self._perform(inbox.get())
            # Idle before answering, or the caller's next call could find this thread still busy.
            with self._lock:
                self._idle.insert(len(self._idle) if inbox is self._main else 0, inbox)
            self._send(line)
