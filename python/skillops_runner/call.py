"""One call in progress, and the `ctx` that its handler sees."""

from __future__ import annotations

import itertools
import math
import queue
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from skillops_json import Encoder, dumps

from .channel import Channel, Message

current_call: ContextVar[Call | None] = ContextVar("current_call")

_ask_ids = itertools.count(1)
_answer_callbacks: dict[int, Callable[[Message], object]] = {}


def deliver_answer(answer: Message) -> None:
    # The event loop that waits for this answer may already be closed.
    with suppress(RuntimeError):
        _answer_callbacks.pop(answer["ask"])(answer)


def _in_event_loop() -> bool:
    try:
        sys.modules["asyncio"].get_running_loop()
    except (KeyError, AttributeError, RuntimeError):
        return False
    return True


class SkillCallError(Exception):
    """Raised by `ctx.call` when the other skill fails."""

    def __init__(self, error: Message) -> None:
        super().__init__(error["message"])
        self.message: str = error["message"]
        self.code: str = error["code"]
        self.reason: str | None = error.get("reason")
        self.hint: str | None = error.get("hint")
        self.retryable: bool = error["retryable"]


def data_or_raise(result: Message) -> Any:
    if result["ok"]:
        return result.get("data")
    raise SkillCallError(result["error"])


class Signal(threading.Event):
    """Set when the call has run out of time, or its caller has cancelled it."""

    @property
    def aborted(self) -> bool:
        return self.is_set()


class Context:
    def __init__(self, call: Call) -> None:
        self._call = call
        self.signal = Signal()
        self.shared: dict[str, Any] = call.message["shared"]
        self.trace_id = self.traceId = call.message["trace_id"]
        self.user: str | None = call.message["user"]
        self.idempotency_key = self.idempotencyKey = call.message["idempotency_key"]
        self.data_dir = self.dataDir = call.setup["data_dir"]

    def call(self, skill: str, params: Mapping[str, object] | None = None, /, **named: object) -> Any:
        """Returns another skill's data, or raises `SkillCallError`. In async code, await it."""
        return self._call.call_skill(skill, {**(params or {}), **named}, data_or_raise)

    def log(self, *values: object) -> None:
        self._call.print(" ".join(map(str, values)) + "\n")

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        """Tells the caller how far the call is, and starts its timeout again."""
        if not (math.isfinite(done) and math.isfinite(total or 0)):
            raise ValueError("ctx.progress takes a number, and then an optional total and message.")
        self._call.send_progress(float(done), None if total is None else float(total), message)


class Call:
    def __init__(self, message: Message, channel: Channel, setup: Message) -> None:
        self.id: int = message["id"]
        self.message = message
        self.setup = setup
        self.ctx = Context(self)
        self.cancel_task: Callable[[], object] | None = None
        self.is_serialized = False
        self._channel = channel
        # One character over the limit tells the pool that the output was truncated.
        self._print_chars_left: int = setup["limits"]["printed_chars"] + 1
        self._burst_began = 0.0
        self._burst_reports = 0

    def abort(self) -> None:
        self.ctx.signal.set()
        if self.cancel_task:
            # The task's event loop may already be closed.
            with suppress(RuntimeError):
                self.cancel_task()

    def print(self, text: str) -> None:
        kept = text[: max(self._print_chars_left, 0)]
        if kept:
            self._print_chars_left -= len(kept)
            self._channel.send(dumps({"type": "print", "id": self.id, "text": kept}))

    def send_progress(self, done: float, total: float | None, message: object) -> None:
        limits = self.setup["limits"]
        # A steady flood still gets a report through in each tenth of a second, so that it extends a short timeout too.
        if (now := time.monotonic()) - self._burst_began >= 0.1:
            self._burst_began, self._burst_reports = now, 0
        self._burst_reports += 1
        if self._burst_reports <= limits["progress_per_second"] / 10:
            text = None if message is None else str(message)[: limits["printed_chars"]]
            report = {"type": "progress", "id": self.id, "progress": done, "total": total, "message": text}
            self._channel.send(dumps(report))

    def send_shared(self) -> list[str]:
        """Sends `ctx.shared` to the pool, so that later skills see it. Returns the encoder's warnings."""
        if not self.ctx.shared:
            return []
        shared = Encoder(self.ctx.shared, "ctx.shared", self.setup["limits"], snapshot=True)
        self._channel.send(b'{"type":"share","id":%d,"shared":%s}' % (self.id, shared.to_bytes()))
        return shared.warnings

    def call_skill(self, skill: str, params: object, unwrap: Callable[[Message], Any]) -> Any:
        """Calls another skill and returns `unwrap(result)`. Inside an event loop, returns a coroutine instead."""
        if _in_event_loop():
            return self.call_skill_async(skill, params, unwrap)
        answers: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._send_ask(skill, Encoder(params, "input", self.setup["limits"]), answers.put)
        return unwrap(self._apply_answer(answers.get()))

    async def call_skill_async(self, skill: str, params: object, unwrap: Callable[[Message], Any]) -> Any:
        import asyncio

        loop = asyncio.get_running_loop()
        answers: asyncio.Queue[Message] = asyncio.Queue()
        encoder = Encoder(params, "input", self.setup["limits"])
        await encoder.await_pending()
        self._send_ask(skill, encoder, lambda answer: loop.call_soon_threadsafe(answers.put_nowait, answer))
        return unwrap(self._apply_answer(await answers.get()))

    def _send_ask(self, skill: str, params: Encoder, on_answer: Callable[[Message], object]) -> None:
        encoded = params.to_bytes()
        self.send_shared()
        ask_id = next(_ask_ids)
        _answer_callbacks[ask_id] = on_answer
        fields = (self.id, ask_id, dumps(str(skill)), encoded)
        self._channel.send(b'{"type":"ask","id":%d,"ask":%d,"skill":%s,"input":%s}' % fields)

    def _apply_answer(self, answer: Message) -> Message:
        self.ctx.shared.update(answer["shared"])
        result: Message = answer["result"]
        return result
