from __future__ import annotations

import asyncio
import inspect
from collections.abc import Mapping
from typing import Any, cast

import httpx
from typing_extensions import Unpack

from .base import TIMEOUT_SECONDS, Base, answer_of, arguments_of, for_model, result_of
from .types import CallOptions, Envelope, FeedbackOptions, Outcome, Routed, RouteOptions, ToolFormat


class SkillOps(Base):
    """A client of one install. `url` and `key` default to SKILLOPS_URL and SKILLOPS_KEY."""

    def __init__(self, url: str | None = None, key: str | None = None) -> None:
        super().__init__(url, key)
        self._http = httpx.Client(base_url=self._url, headers=self._headers, timeout=TIMEOUT_SECONDS)

    def route(self, query: str, **options: Unpack[RouteOptions]) -> Routed:
        return cast(Routed, self._send(self._post("/route", {"query": query, **options})))

    def execute(self, skill: str, input: Any = None, **options: Unpack[CallOptions]) -> Envelope:
        """A skill's failure is in the envelope. Only a refused or lost request raises."""
        return cast(Envelope, self._send(self._post("/execute", {"skill": skill, "input": input, **options})))

    def feedback(self, outcome: Outcome, **options: Unpack[FeedbackOptions]) -> None:
        self._send(self._post("/feedback", {"outcome": outcome, **options}))

    def tools(
        self, query: str | None = None, *, format: ToolFormat = "openai", **options: Unpack[RouteOptions]
    ) -> list[Any]:
        """The definitions of the tools that fit a query or, without one, of all that are offered."""
        return list((self._send(self._ask_for_tools(query, format, options)))["tools" if query else "items"])

    def call_tool(self, name: str, arguments: str | Mapping[str, Any], **options: Unpack[CallOptions]) -> str:
        """Runs a model's tool call, here if its function is wrapped, and gives the text to send back."""
        if name not in self._local:
            return result_of(self.execute(name, arguments, **options))
        try:
            result = self._local[name](**arguments_of(arguments))
            return for_model(asyncio.run(result) if inspect.iscoroutine(result) else result)
        except Exception as error:
            return for_model({"error": str(error)})

    def close(self) -> None:
        """Sends the logs that are still waiting."""
        if self._reporter:
            self._reporter.close()
        self._http.close()

    def __enter__(self) -> SkillOps:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, request: dict[str, Any]) -> Any:
        try:
            return answer_of(self._http.request(**request))
        except httpx.HTTPError as error:
            raise self._unreachable(error) from error


class AsyncSkillOps(Base):
    """The same as `SkillOps`, for asyncio."""

    def __init__(self, url: str | None = None, key: str | None = None) -> None:
        super().__init__(url, key)
        self._http = httpx.AsyncClient(base_url=self._url, headers=self._headers, timeout=TIMEOUT_SECONDS)

    async def route(self, query: str, **options: Unpack[RouteOptions]) -> Routed:
        return cast(Routed, await self._send(self._post("/route", {"query": query, **options})))

    async def execute(self, skill: str, input: Any = None, **options: Unpack[CallOptions]) -> Envelope:
        return cast(Envelope, await self._send(self._post("/execute", {"skill": skill, "input": input, **options})))

    async def feedback(self, outcome: Outcome, **options: Unpack[FeedbackOptions]) -> None:
        await self._send(self._post("/feedback", {"outcome": outcome, **options}))

    async def tools(
        self, query: str | None = None, *, format: ToolFormat = "openai", **options: Unpack[RouteOptions]
    ) -> list[Any]:
        return list((await self._send(self._ask_for_tools(query, format, options)))["tools" if query else "items"])

    async def call_tool(self, name: str, arguments: str | Mapping[str, Any], **options: Unpack[CallOptions]) -> str:
        if name not in self._local:
            return result_of(await self.execute(name, arguments, **options))
        try:
            result = self._local[name](**arguments_of(arguments))
            return for_model(await result if inspect.isawaitable(result) else result)
        except Exception as error:
            return for_model({"error": str(error)})

    async def close(self) -> None:
        if self._reporter:
            await asyncio.to_thread(self._reporter.close)
        await self._http.aclose()

    async def __aenter__(self) -> AsyncSkillOps:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _send(self, request: dict[str, Any]) -> Any:
        try:
            return answer_of(await self._http.request(**request))
        except httpx.HTTPError as error:
            raise self._unreachable(error) from error
