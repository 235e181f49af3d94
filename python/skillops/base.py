"""The parts of a client that do not wait for the network: settings, `wrap`, and the form of requests."""

from __future__ import annotations

import copy
import json
import os
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar, cast

import httpx

from .functions import log
from .reporter import Reporter
from .signatures import definition_of
from .thread import current, current_headers
from .types import Conversation, Definition, Envelope, RouteOptions, SkillFields, SkillOpsError, ToolFormat

Function = TypeVar("Function", bound=Callable[..., Any])
TIMEOUT_SECONDS = 130
_SCHEMA_KEYS = {"anthropic": "input_schema", "gemini": "parametersJsonSchema", "mcp": "inputSchema"}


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
        # By function: what reads its signature. That waits until the program asks for its description.
        self._undeclared: dict[str, Callable[[bool], None]] = {}
        # By tool: the skill's own name for each parameter that a model was shown under an alias.
        self._parameter_names: dict[str, dict[str, str]] = {}

    @property
    def dropped(self) -> int:
        """How many calls of wrapped functions could not be logged."""
        return self._reporter.dropped if self._reporter else 0

    @property
    def reporter(self) -> Reporter:
        """What `wrap` and the adapters are built on. Its thread starts at the first use."""
        self._reporter = self._reporter or Reporter(self._url, self._headers)
        return self._reporter

    def wrap(
        self,
        skill: str | None = None,
        *,
        payloads: bool = True,
        ignore: Collection[str] = (),
        propose: bool | None = None,
        fields: SkillFields | None = None,
    ) -> Callable[[Function], Function]:
        """Makes a function of your own obey its skill's switch and be logged. A call never waits for SkillOps.

        A function with a docstring is proposed as a skill when `function_tools` first lists it, or at once with
        `fields` or `propose=True`. The schema and the log hold the arguments that a model sends. `ignore` names more
        parameters to leave out.
        """
        reporter = self.reporter

        def decorate(function: Function) -> Function:
            name = skill or function.__name__

            def declare(by_default: bool) -> None:
                try:
                    definition = definition_of(function, name, ignore)
                    reporter.declare(definition, by_default if propose is None else propose, fields)
                except Exception as error:
                    log.warning("The signature of %s could not be read, so it is only logged: %s", name, error)

            if propose or fields is not None:
                declare(True)
            else:
                self._undeclared[name] = declare
            self._wrapped[name] = reporter.logged(function, name, payloads, ignore)
            return cast(Function, self._wrapped[name])

        return decorate

    def _declare_all(self) -> None:
        for name, declare in list(self._undeclared.items()):
            declare(True)
            self._undeclared.pop(name, None)

    def _wrapped_among(self, tools: list[Any]) -> set[str]:
        """The wrapped functions that the server has listed. They are skills already, so this proposes none."""
        names = {tool.get("function", tool)["name"] for tool in tools} & self._wrapped.keys()
        for name in names:
            if name not in self.reporter.functions.own and (declare := self._undeclared.get(name)):
                declare(False)
        return names

    def _offered_functions(self, format: ToolFormat) -> list[Any]:
        functions = self.reporter.functions
        offered = [
            name for name in list(self._wrapped) if name in functions.own and self.reporter.show(name, current())
        ]
        return [_in_format(functions.as_shown(functions.own[name], current()), format) for name in offered]

    def _note_listed(self, names: set[str], options: RouteOptions) -> None:
        """The server chooses versions as the client does, so later calls are logged with the listed ones."""
        for name in names:
            self.reporter.show(name, cast(Conversation, {**current(), **options}))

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


def _in_format(definition: Definition, format: ToolFormat) -> dict[str, Any]:
    tool: dict[str, Any] = {"name": definition["name"], "description": definition["description"]}
    tool[_SCHEMA_KEYS.get(format, "parameters")] = copy.deepcopy(definition["parameters"])
    if format == "openai":
        return {"type": "function", "function": tool}
    return {"type": "function", **tool, "strict": False} if format == "openai_responses" else tool


def answer_of(response: httpx.Response) -> Any:
    try:
        answer = response.json()
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        raise SkillOpsError("unexpected", f"HTTP {response.status_code}", response.status_code)
    if response.is_success:
        return answer
    wait = response.headers.get("retry-after", "")
    code, detail = answer.get("code", "unexpected"), answer.get("detail", response.text)
    raise SkillOpsError(code, detail, response.status_code, int(wait) if wait.isdecimal() else None)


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
