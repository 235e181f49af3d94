"""The parts of a client that do not wait for the network: settings, `wrap`, and the form of requests."""

from __future__ import annotations

import functools
import inspect
import json
import os
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar, cast

import httpx

from .payloads import SentArguments, snapshot
from .reporter import Reporter
from .thread import current, current_headers
from .types import Envelope, RouteOptions, SkillOpsError, ToolFormat

Function = TypeVar("Function", bound=Callable[..., Any])
TIMEOUT_SECONDS = 130


class Base:
    def __init__(self, url: str | None = None, key: str | None = None) -> None:
        key = key or os.environ.get("SKILLOPS_KEY")
        if not key:
            raise SkillOpsError("unauthenticated", "Give a key, or set SKILLOPS_KEY.")
        url = url or os.environ.get("SKILLOPS_URL") or "http://127.0.0.1:3000"
        self._url = re.sub(r"(/api/v1)?/*$", "", url.strip()) + "/api/v1"
        self._headers = {"authorization": f"Bearer {key.strip()}"}
        self._reporter: Reporter | None = None
        self._wrapped: dict[str, Callable[..., Any]] = {}
        # By tool: the skill's own name for each parameter that a model was shown under an alias.
        self._parameter_names: dict[str, dict[str, str]] = {}

    @property
    def dropped(self) -> int:
        """How many calls of wrapped functions could not be logged."""
        return self._reporter.dropped if self._reporter else 0

    def wrap(
        self, skill: str | None = None, *, payloads: bool = True, ignore: Collection[str] = ()
    ) -> Callable[[Function], Function]:
        """Makes a function of your own obey its skill's switch and be logged. It never waits for SkillOps.

        The log holds the arguments that a model sent. `ignore` names more parameters to leave out.
        """
        reporter = self._reporter = self._reporter or Reporter(self._url, self._headers)

        def decorate(function: Function) -> Function:
            name = skill or function.__name__
            sent_arguments = SentArguments(function, ignore)

            def logged_input(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any] | None:
                return sent_arguments(args, kwargs) if payloads else None

            def wrapper(*args: Any, **kwargs: Any) -> Any:
                with reporter.call(name, logged_input(args, kwargs)) as row:
                    result = function(*args, **kwargs)
                    row["output"] = snapshot(result) if payloads else None
                    return result

            async def async_wrapper(*args: Any, **kwargs: Any) -> Any:
                with reporter.call(name, logged_input(args, kwargs)) as row:
                    result = await function(*args, **kwargs)
                    row["output"] = snapshot(result) if payloads else None
                    return result

            is_async = inspect.iscoroutinefunction(function)
            self._wrapped[name] = functools.wraps(function)(async_wrapper if is_async else wrapper)
            return cast(Function, self._wrapped[name])

        return decorate

    def _post(self, path: str, fields: Mapping[str, Any]) -> dict[str, Any]:
        timeout = TIMEOUT_SECONDS + fields.get("timeout_ms", 0) / 1000
        body: dict[str, Any] = {**current(), **fields}
        headers = httpx.Headers(current_headers() if path == "/execute" else {})
        for more in (body.pop("headers", None), self._headers):
            headers.update(more)
        return {"method": "POST", "url": path, "content": json.dumps(body), "headers": headers, "timeout": timeout}

    def _tools_request(self, query: str | None, format: ToolFormat, options: RouteOptions) -> dict[str, Any]:
        if query:
            return self._post("/route", {"query": query, "format": format, **options})
        fields = {**current(), **options}
        subject = fields.get("subject") or fields.get("trace_id") or ""
        return {"method": "GET", "url": "/tools", "params": {"format": format, "subject": subject}}


def answer_of(response: httpx.Response) -> Any:
    if "json" not in response.headers.get("content-type", ""):
        raise SkillOpsError("unexpected", f"HTTP {response.status_code}", response.status_code)
    answer = response.json()
    if response.is_success:
        return answer
    raise SkillOpsError(answer.get("code", "unexpected"), answer.get("detail", response.text), response.status_code)


def with_own_names(value: Any, names: Mapping[str, str] | None) -> Any:
    """Replaces the aliases among the keys, at any depth."""
    if names and isinstance(value, Mapping):
        return {names.get(key, key): with_own_names(child, names) for key, child in value.items()}
    if names and isinstance(value, list):
        return [with_own_names(item, names) for item in value]
    return value


def arguments_of(given: str | Mapping[str, Any]) -> Any:
    return json.loads(given or "{}") if isinstance(given, str) else given


def for_model(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def result_of(envelope: Envelope) -> str:
    error = envelope["error"]
    if not error:
        return for_model(envelope["data"])
    held = {"approval_id": envelope["approval_id"]} if "approval_id" in envelope else {}
    return for_model({"error": error["message"], "hint": error["hint"], **held})
