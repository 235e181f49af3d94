"""The two clients. Each request is written once, in `AsyncSkillOps`, and `SkillOps` runs the same code blocking."""

from __future__ import annotations

import asyncio
import functools
import inspect
import time
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, TypeVar, cast
from urllib.parse import quote

import httpx
from typing_extensions import Concatenate, ParamSpec, Unpack

from .base import TIMEOUT_SECONDS, Base, answer_of, arguments_of, for_model, result_of, with_own_names
from .types import (
    Approval,
    CallOptions,
    Envelope,
    FeedbackOptions,
    Outcome,
    Routed,
    RouteOptions,
    SkillOpsError,
    ToolFormat,
)

_Params = ParamSpec("_Params")
_Result = TypeVar("_Result")
_APPROVAL_POLL_SECONDS = 1.0


class AsyncSkillOps(Base):
    """A client for asyncio. `url` and `key` default to SKILLOPS_URL and SKILLOPS_KEY."""

    def __init__(self, url: str | None = None, key: str | None = None) -> None:
        super().__init__(url, key)
        self._http = httpx.AsyncClient(base_url=self._url, headers=self._headers, timeout=TIMEOUT_SECONDS)

    async def route(self, query: str, **options: Unpack[RouteOptions]) -> Routed:
        """Ranks the skills that fit a query."""
        return cast(Routed, await self._send(self._post("/route", {"query": query, **options})))

    async def execute(self, skill: str, input: Any = None, **options: Unpack[CallOptions]) -> Envelope:
        """Calls a skill. A skill's failure is in the envelope. Only a refused or lost request raises."""
        return cast(Envelope, await self._send(self._post("/execute", {"skill": skill, "input": input, **options})))

    async def approval(self, id: str, *, wait_ms: int = 0) -> Approval:
        """Reads the request of a held call. With `wait_ms`, it waits up to that long for the result."""
        deadline = time.monotonic() + wait_ms / 1000
        while True:
            approval = cast(Approval, await self._send({"method": "GET", "url": f"/approvals/{quote(id, safe='')}"}))
            time_left = deadline - time.monotonic()
            if approval["result"] or time_left <= 0:
                return approval
            await self._resolve(self._sleep(min(time_left, _APPROVAL_POLL_SECONDS)))

    async def feedback(self, outcome: Outcome, **options: Unpack[FeedbackOptions]) -> None:
        """Reports how a conversation ended."""
        await self._send(self._post("/feedback", {"outcome": outcome, **options}))

    async def tools(
        self, query: str | None = None, *, format: ToolFormat = "openai", **options: Unpack[RouteOptions]
    ) -> list[Any]:
        """Returns the definitions of the tools that fit a query. Without a query, returns all offered tools."""
        answer = await self._send(self._tools_request(query, format, options))
        for tool, aliases in answer.get("parameter_names", {}).items():
            self._parameter_names.setdefault(tool, {}).update(aliases)
        tools = list(answer["tools" if query else "items"])
        if self._wrapped and (names := self._wrapped_among(tools)):
            await self._resolve(self._until_loaded())
            self._note_listed(names, options)
        return tools

    async def function_tools(self, *, format: ToolFormat = "openai") -> list[Any]:
        """Returns the wrapped functions as tools, with the descriptions that are released for this conversation.

        It answers from memory, so it also works while SkillOps is away.
        """
        self._declare_all()
        await self._resolve(self._until_loaded())
        return self._offered_functions(format)

    async def call_tool(self, name: str, arguments: str | Mapping[str, Any], **options: Unpack[CallOptions]) -> str:
        """Runs a model's tool call and returns the text to send back. A wrapped function runs in this process."""
        if name not in self._wrapped:
            return result_of(await self._resolve(self.execute(name, arguments, **options)))
        try:
            own = with_own_names(arguments_of(arguments), self._parameter_names.get(name))
            return for_model(await self._resolve(self._wrapped[name](**own)))
        except Exception as error:
            return for_model({"error": str(error)})

    async def close(self) -> None:
        """Sends the logs that are still queued, and closes the connections."""
        if self._reporter:
            await asyncio.to_thread(self._reporter.close)
        await self._http.aclose()

    async def __aenter__(self) -> AsyncSkillOps:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _send(self, request: dict[str, Any]) -> Any:
        try:
            return answer_of(await self._resolve(self._http.request(**request)))
        except httpx.HTTPError as error:
            raise SkillOpsError("unreachable", f"No answer from {self._url}: {error}") from error

    _sleep = staticmethod(asyncio.sleep)

    async def _until_loaded(self) -> None:
        await self.reporter.until_loaded_async()

    async def _resolve(self, value: Any) -> Any:
        """The methods that `SkillOps` shares must do all their waiting through this method."""
        return await value if inspect.isawaitable(value) else value


def _blocking(
    method: Callable[Concatenate[Any, _Params], Coroutine[Any, Any, _Result]],
) -> Callable[Concatenate[SkillOps, _Params], _Result]:
    """Turns an async method into a plain one. On `SkillOps` the coroutine never suspends, so it needs no event loop."""

    @functools.wraps(method)
    def run(self: SkillOps, /, *args: _Params.args, **kwargs: _Params.kwargs) -> _Result:
        try:
            method(self, *args, **kwargs).send(None)
        except StopIteration as finished:
            return cast(_Result, finished.value)
        raise RuntimeError(f"{method.__name__} awaited something without `_resolve`")

    run.__qualname__ = f"SkillOps.{method.__name__}"
    # Tools such as `unittest.mock` follow `__wrapped__`, and would treat the method as async.
    vars(run)["__signature__"] = inspect.signature(vars(run).pop("__wrapped__"))
    return run


class SkillOps(Base):
    """A blocking client. `url` and `key` default to SKILLOPS_URL and SKILLOPS_KEY."""

    def __init__(self, url: str | None = None, key: str | None = None) -> None:
        super().__init__(url, key)
        self._http = httpx.Client(base_url=self._url, headers=self._headers, timeout=TIMEOUT_SECONDS)

    route = _blocking(AsyncSkillOps.route)
    execute = _blocking(AsyncSkillOps.execute)
    approval = _blocking(AsyncSkillOps.approval)
    feedback = _blocking(AsyncSkillOps.feedback)
    tools = _blocking(AsyncSkillOps.tools)
    function_tools = _blocking(AsyncSkillOps.function_tools)
    call_tool = _blocking(AsyncSkillOps.call_tool)

    def close(self) -> None:
        """Sends the logs that are still queued, and closes the connections."""
        if self._reporter:
            self._reporter.close()
        self._http.close()

    def __enter__(self) -> SkillOps:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    _send = AsyncSkillOps._send
    _sleep = staticmethod(time.sleep)

    def _until_loaded(self) -> None:
        self.reporter.until_loaded()

    async def _resolve(self, value: Any) -> Any:
        return asyncio.run(value) if inspect.iscoroutine(value) else value
