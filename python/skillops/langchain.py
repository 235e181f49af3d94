"""For LangChain's `create_agent`: a middleware that has the tools' descriptions reviewed and released in SkillOps."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ToolCallRequest
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.errors import GraphBubbleUp

from .base import Base
from .payloads import snapshot
from .thread import current
from .types import Definition, SkillDisabled, SkillFields


class SkillOpsMiddleware(AgentMiddleware):
    """Acts on `tools`, and leaves the agent's other tools alone. The other arguments are as in `wrap`."""

    def __init__(
        self,
        ops: Base,
        tools: Sequence[BaseTool],
        *,
        payloads: bool = True,
        propose: bool = True,
        fields: SkillFields | None = None,
    ) -> None:
        self._reporter, self._payloads = ops.reporter, payloads
        self._own: dict[str, Definition] = {}
        for tool in tools:
            # This is what LangChain shows a model, so it has no injected argument.
            parameters = convert_to_openai_tool(tool)["function"]["parameters"]
            self._own[tool.name] = {"name": tool.name, "description": tool.description, "parameters": parameters}
            self._reporter.declare(self._own[tool.name], propose, fields)

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], Any]) -> Any:
        self._reporter.until_loaded()
        return handler(self._with_released_texts(request))

    async def awrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[Any]]) -> Any:
        await self._reporter.until_loaded_async()
        return await handler(self._with_released_texts(request))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        if request.tool_call["name"] not in self._own:
            return handler(request)
        try:
            with self._logged(request) as note:
                return note(handler(request))
        except SkillDisabled as error:
            return ToolMessage(str(error), tool_call_id=request.tool_call["id"], status="error")

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        if request.tool_call["name"] not in self._own:
            return await handler(request)
        try:
            with self._logged(request) as note:
                return note(await handler(request))
        except SkillDisabled as error:
            return ToolMessage(str(error), tool_call_id=request.tool_call["id"], status="error")

    def _with_released_texts(self, request: ModelRequest) -> ModelRequest:
        tools: list[BaseTool | dict[str, Any]] = []
        for tool in request.tools:
            if not isinstance(tool, BaseTool) or tool.name not in self._own:
                tools.append(tool)
            elif self._reporter.show(tool.name, current()):
                own = self._own[tool.name]
                shown = self._reporter.functions.as_shown(own, current())
                update = {"description": shown["description"], "args_schema": shown["parameters"]}
                tools.append(tool if shown is own else tool.model_copy(update=update))
        return request.override(tools=tools)

    @contextmanager
    def _logged(self, request: ToolCallRequest) -> Iterator[Callable[[Any], Any]]:
        name, arguments = request.tool_call["name"], request.tool_call["args"]
        # Another middleware may have added arguments that no model sent.
        known = self._own[name]["parameters"].get("properties", {})
        sent = {key: value for key, value in arguments.items() if key in known}
        # An interrupt is no failure. The tool is called again when the graph resumes.
        with self._reporter.call(name, sent if self._payloads else None, unlogged=(GraphBubbleUp,)) as row:

            def note(result: Any) -> Any:
                if isinstance(result, ToolMessage) and result.status == "error":
                    is_invalid = str(result.content).startswith("Error invoking tool")
                    row["error_code"] = "INVALID_PARAMS" if is_invalid else "EXECUTION_FAILED"
                elif isinstance(result, ToolMessage) and self._payloads:
                    row["output"] = snapshot(result.content)
                return result

            yield note
