from __future__ import annotations

import asyncio
import atexit
import functools
import inspect
import json
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from typing import Any
from uuid import uuid4

import httpx

from .functions import Functions, log
from .payloads import LOGGED_CHARS, SentArguments, snapshot  # noqa: F401  Programs may import these from here.
from .thread import active_otel_trace_id, current
from .types import Conversation, Definition, SkillDisabled, SkillFields

SYNC_SECONDS = 1
TIMEOUT_SECONDS = 5
FIRST_LOAD_SECONDS = 1
ROWS_PER_REQUEST = 100
MAX_WAITING = 10_000
_NO_GOOD_ANSWER = (httpx.HTTPError, ValueError, KeyError, TypeError)


def _body_of(rows: list[dict[str, Any]]) -> bytes:
    """With escapes for Chinese text, the rows could exceed the size limit. An id such as a UUID becomes text."""
    return json.dumps({"executions": rows}, ensure_ascii=False, default=str).encode(errors="backslashreplace")


class Reporter:
    """Reads switches and texts, and sends proposals and logs, on a thread. In an outage it keeps what it read."""

    def __init__(self, url: str, headers: dict[str, str]) -> None:
        self.dropped = 0
        self.functions = Functions()
        self._url, self._headers = url, headers
        self._disabled: set[str] = set()
        self._closing = threading.Event()
        # How many functions have had their one wait for a text. Functions are only ever added.
        self._settled = 0
        self._is_away = False
        self._start()
        # A worker that gunicorn or Celery forks inherits no thread. Windows has no fork.
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._start)
        atexit.register(self.close)

    def declare(self, definition: Definition, propose: bool, fields: SkillFields | None) -> None:
        self.functions.add(definition, propose, fields or {})

    def show(self, name: str, conversation: Conversation) -> bool:
        """Whether to offer a function to this conversation's model. `functions.as_shown` then gives its text."""
        return self.functions.show(name, conversation) and name not in self._disabled

    def until_loaded(self) -> None:
        """Waits briefly, and only once, for the texts of new functions, so that a short process shows them too."""
        if self._is_loading():
            count = len(self.functions.own)
            self._wake.set()
            with self._progress:
                self._progress.wait_for(lambda: not self._is_loading(), FIRST_LOAD_SECONDS)
            self._settle(count)

    async def until_loaded_async(self) -> None:
        if self._is_loading():
            await asyncio.to_thread(self.until_loaded)

    def logged(
        self, function: Callable[..., Any], name: str, payloads: bool, ignore: Collection[str]
    ) -> Callable[..., Any]:
        """The same function, with each call inside `call`."""
        sent_arguments = SentArguments(function, ignore)

        def wrapper(*args: Any, **kwargs: Any) -> Any:
            with self.call(name, sent_arguments(args, kwargs) if payloads else None) as row:
                result = function(*args, **kwargs)
                row["output"] = snapshot(result) if payloads else None
                return result

        async def async_wrapper(*args: Any, **kwargs: Any) -> Any:
            with self.call(name, sent_arguments(args, kwargs) if payloads else None) as row:
                result = await function(*args, **kwargs)
                row["output"] = snapshot(result) if payloads else None
                return result

        return functools.wraps(function)(async_wrapper if inspect.iscoroutinefunction(function) else wrapper)

    @contextmanager
    def call(self, skill: str, given: Any, unlogged: tuple[type[Exception], ...] = ()) -> Iterator[dict[str, Any]]:
        """Refuses a skill that is switched off, and logs how the body ended. It may set `output` or `error_code`."""
        started = time.perf_counter()
        trace_id = active_otel_trace_id() or uuid4().hex
        row: dict[str, Any] = {"trace_id": trace_id, **current(), "id": uuid4().hex, "skill": skill, "ok": False}
        row.update(started_at=datetime.now(timezone.utc).isoformat(timespec="milliseconds"), input=snapshot(given))
        row.update(self.functions.log_fields(skill, current()))
        try:
            if skill in self._disabled:
                row["error_code"] = "SKILL_DISABLED"
                raise SkillDisabled(skill)
            yield row
            row["ok"] = "error_code" not in row
        except unlogged:
            row.clear()
            raise
        finally:
            if row and len(self._queue) < MAX_WAITING:
                self._queue.append({**row, "latency_ms": (time.perf_counter() - started) * 1000})
            elif row:
                self._drop(1, f"{MAX_WAITING} calls are already waiting to be sent.")

    def close(self) -> None:
        self._closing.set()
        self._wake.set()
        self._thread.join(2 * TIMEOUT_SECONDS)

    def _drop(self, count: int, reason: str) -> None:
        """Warns only the first time, because the same cause tends to return with every call."""
        if not self.dropped:
            log.warning("A call was not logged: %s", reason)
        self.dropped += count

    def _is_loading(self) -> bool:
        return self._settled < len(self.functions.own) and not self._is_away and not self._closing.is_set()

    def _settle(self, count: int) -> None:
        with self._progress:
            self._settled = max(self._settled, count)
            self._progress.notify_all()

    def _start(self) -> None:
        # After a fork, a lock may be held by a thread that is gone.
        self.functions.lock = threading.Lock()
        self._progress, self._wake = threading.Condition(), threading.Event()
        self._queue: deque[dict[str, Any]] = deque()
        self._thread = threading.Thread(target=self._run, name="skillops", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        with httpx.Client(base_url=self._url, headers=self._headers, timeout=TIMEOUT_SECONDS) as http:
            # Proposals wait for the next turn, so that the functions of one program go together.
            self._read(http)
            while not self._closing.is_set():
                self._wake.wait(SYNC_SECONDS)
                self._wake.clear()
                if not self._closing.is_set():
                    self._sync(http)
            if self._queue or (self.functions.unproposed and not self._is_away):
                self._sync(http)

    def _read(self, http: httpx.Client) -> int | None:
        """Returns the revision of the install. A server from before functions were proposed has none."""
        revision, count, is_away = None, 0, True
        with suppress(*_NO_GOOD_ANSWER):
            answer = http.get("/switches").raise_for_status().json()
            self._disabled, is_away = set(answer["disabled"]), False
            revision, count = answer.get("revision"), len(self.functions.own)
            if revision is not None:
                self.functions.load(http, revision)
        self._is_away = is_away
        self._settle(count)
        return revision

    def _sync(self, http: httpx.Client) -> None:
        # A team's key may log only its team's skills, so a new function is proposed before its calls are sent.
        if self._read(http) is not None:
            with suppress(*_NO_GOOD_ANSWER):
                self.functions.propose(http)
        if not self._is_away:
            with suppress(*_NO_GOOD_ANSWER):
                self._send_logs(http)

    def _send_logs(self, http: httpx.Client) -> None:
        for _ in range(0, len(self._queue), ROWS_PER_REQUEST):
            rows = [self._queue[index] for index in range(min(ROWS_PER_REQUEST, len(self._queue)))]
            # Each row has an id, so sending it again after a lost response creates no duplicate.
            response = http.post("/executions", content=_body_of(rows))
            if response.status_code in (400, 413):
                self._drop(len(rows), response.text)
            elif rejected := response.raise_for_status().json().get("rejected"):
                self._drop(len(rejected), rejected[0]["message"])
            for _ in rows:
                self._queue.popleft()
