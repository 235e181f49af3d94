"""Runs coroutines. Importing asyncio is slow, so only skills that have any load this module."""

from __future__ import annotations

import asyncio
import queue
import sys
import threading
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

from .call import Call, current_call

PICK_UP_SECONDS = 0.1


def main_loop() -> asyncio.AbstractEventLoop:
    """The loop that calls share, so that sessions and locks kept between calls go on working."""
    if sys.version_info < (3, 10):
        # There, a lock made at import is already bound to this loop, unless the import ran and closed one.
        with suppress(RuntimeError):
            return asyncio.get_event_loop()
    return asyncio.new_event_loop()


def wait_for(awaitable: Awaitable[Any], call: Call, shared: asyncio.AbstractEventLoop | None) -> Any:
    """Blocks this thread until the awaitable is done: on the shared loop or, if that is blocked, on a new one."""
    claim = threading.Lock()
    outcomes: queue.SimpleQueue[tuple[Any, BaseException | None]] = queue.SimpleQueue()

    async def attempt() -> None:
        if not claim.acquire(blocking=False):
            return
        current_call.set(call)
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        if task:
            call.cancel_task = lambda: loop.call_soon_threadsafe(task.cancel)
        try:
            outcomes.put((await awaitable, None))
        except BaseException as error:  # SystemExit would otherwise stop the loop for every call.
            outcomes.put((None, error))

    if shared:
        asyncio.run_coroutine_threadsafe(attempt(), shared)
    try:
        value, error = outcomes.get(timeout=PICK_UP_SECONDS if shared else 0)
    except queue.Empty:
        if not claim.locked():
            asyncio.run(attempt())
        value, error = outcomes.get()
    if error is not None:
        raise error
    return value
