from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from uuid import uuid4

from .types import Thread

_current: ContextVar[Thread] = ContextVar("skillops_thread")


def current() -> Thread:
    return _current.get({})


@contextmanager
def conversation(*, subject: str | None = None, trace_id: str | None = None) -> Iterator[str]:
    """Everything inside shares one trace, whose id this gives, and one subject for gray releases."""
    thread: Thread = {"trace_id": trace_id or uuid4().hex}
    if subject:
        thread["subject"] = subject
    token = _current.set(thread)
    try:
        yield thread["trace_id"]
    finally:
        _current.reset(token)
