from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from uuid import uuid4

from .types import Conversation

_current: ContextVar[Conversation] = ContextVar("skillops_thread")
# Kept apart from the fields above, which are sent in bodies and logged.
_headers: ContextVar[Mapping[str, str]] = ContextVar("skillops_headers")


def current() -> Conversation:
    return _current.get({})


def current_headers() -> Mapping[str, str]:
    return _headers.get({})


def active_otel_trace_id() -> str | None:
    """Uses OpenTelemetry only if the program has imported it."""
    with suppress(KeyError, AttributeError):
        trace_id = sys.modules["opentelemetry.trace"].get_current_span().get_span_context().trace_id
        return f"{trace_id:032x}" if trace_id else None
    return None


@contextmanager
def conversation(
    *,
    subject: str | None = None,
    trace_id: str | None = None,
    user: str | None = None,
    query: str | None = None,
    headers: Mapping[str, str] | None = None,
) -> Iterator[str]:
    """All requests inside the block share one trace, and one subject for rollouts. Yields the trace id.

    `user` is the end user for whom the agent acts, and `query` is what they said. `headers` are sent with each
    call of a skill, for its `forward_headers`.
    """
    fields: Conversation = {"trace_id": trace_id or uuid4().hex}
    if subject:
        fields["subject"] = subject
    if user:
        fields["user"] = user
    if query:
        fields["query"] = query
    token, headers_token = _current.set(fields), _headers.set(headers or {})
    try:
        yield fields["trace_id"]
    finally:
        _current.reset(token)
        _headers.reset(headers_token)
