"""Loads the skill, then serves calls until the pool closes the channel."""

from __future__ import annotations

import contextvars
import inspect
import os
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from skillops_json import Encoder, NotJsonError, dumps

from .binding import Hook
from .call import Call, current_call, deliver_answer
from .channel import Channel, Message
from .faults import describe_fault, refusal_reason
from .handler import Hooks, load_hooks
from .pacing import Pacer, share_freed_memory
from .printing import capture_output, enable_logging
from .workers import Workers

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop


class Server:
    def __init__(self, channel: Channel, setup: Message, hooks: Hooks) -> None:
        self._channel = channel
        self._setup = setup
        self._hooks = hooks
        self._calls: dict[int, Call] = {}
        self._workers = Workers(self._run_in_own_context, channel.send)
        self._pacer = Pacer(setup["memory_bytes"], channel.wait_until_sent)
        self._loop: AbstractEventLoop | None = None
        self._context = contextvars.copy_context()

    def serve(self, messages: Iterator[Message]) -> None:
        if self._hooks.run.is_async:
            from .loops import main_loop

            self._loop = main_loop()
        work = self._loop.run_forever if self._loop else self._workers.add_main_thread()
        threading.Thread(target=self._listen, args=(messages,), daemon=True).start()
        self._channel.send(dumps({"type": "ready"}))
        work()

    def _listen(self, messages: Iterator[Message]) -> None:
        try:
            for message in messages:
                self._receive(message)
        except BaseException:
            sys.excepthook(*sys.exc_info())
        os._exit(1)

    def _receive(self, message: Message) -> None:
        if message["type"] == "call":
            call = self._calls[message["id"]] = Call(message, self._channel, self._setup)
            self._workers.submit(call)
        elif message["type"] == "answer":
            deliver_answer(message)
        elif aborted := self._calls.get(message["id"]):
            aborted.abort()

    def _run_in_own_context(self, call: Call) -> bytes:
        """Threads are reused, so each call gets its own copy of the context variables set at import."""
        try:
            self._pacer.enter(call.id)
            return self._context.copy().run(self._run_call, call)
        finally:
            self._pacer.leave(call.id)
            del self._calls[call.id]

    def _run_call(self, call: Call) -> bytes:
        """Runs a call, and returns the `done` or `failed` message for the pool."""

        def failed(fault: Message) -> bytes:
            return dumps({"type": "failed", "id": call.id, "fault": fault})

        current_call.set(call)
        mode, limits = call.message["mode"], self._setup["limits"]
        fault_kind = "validate_threw"
        try:
            if mode != "fallback" and self._hooks.validate:
                refusal = refusal_reason(self._invoke(self._hooks.validate, call))
                if refusal:
                    return failed({"kind": "refused", "message": refusal[: limits["message_chars"]]})
            fault_kind = "threw"
            hook = self._hooks.fallback if mode == "fallback" else self._hooks.run
            if hook is None:
                return failed({"kind": "no_fallback", "message": "The handler has no fallback."})
            data = None if mode == "check" else self._invoke(hook, call)
            fault_kind = "invalid_result"
            if self._hooks.serializer and mode != "check":
                data = self._hooks.serializer.apply(data, call, lambda value: self._await_if_needed(value, call))
            try:
                return self._done_message(data, call)
            except NotJsonError as error:
                # A generator's body runs during encoding, so this error may be the handler's own.
                if not (hook.is_generator and error.__cause__):
                    raise
                return failed(describe_fault("threw", error.__cause__, self._setup))
        except BaseException as error:
            return failed(describe_fault(fault_kind, error, self._setup))

    def _done_message(self, data: object, call: Call) -> bytes:
        result = Encoder(data, "result", self._setup["limits"])
        if result.has_pending:
            self._await_if_needed(result.await_pending(), call)
        encoded = result.to_bytes()
        try:
            warnings = result.warnings + call.send_shared()
        except NotJsonError as error:
            # The handler succeeded, so a `ctx.shared` that cannot be sent is only a warning.
            warnings = [*result.warnings, str(error)]
        return b'{"type":"done","id":%d,"data":%s,"warnings":%s}' % (call.id, encoded, dumps(warnings))

    def _invoke(self, hook: Hook, call: Call) -> Any:
        return self._await_if_needed(hook(call.message["input"], call.ctx), call)

    def _await_if_needed(self, value: Any, call: Call) -> Any:
        if not inspect.isawaitable(value):
            return value
        from .loops import wait_for

        return wait_for(value, call, self._loop)


def main() -> None:
    share_freed_memory()
    channel = Channel()
    messages = channel.messages()
    setup = next(messages)
    capture_output()
    try:
        hooks = load_hooks(setup)
    except BaseException as error:
        channel.send(dumps({"type": "broken", "fault": describe_fault("load_failed", error, setup)}))
        return
    enable_logging()
    Server(channel, setup, hooks).serve(messages)
