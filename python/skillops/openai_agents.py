"""For the OpenAI Agents SDK: a `function_tool` whose description is reviewed and released in SkillOps."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

import agents
from agents import FunctionTool, ModelBehaviorError, RunContextWrapper

from .base import Base
from .thread import current
from .types import Definition, SkillDisabled, SkillFields


def function_tool(
    ops: Base,
    *,
    payloads: bool = True,
    ignore: Collection[str] = (),
    propose: bool = True,
    fields: SkillFields | None = None,
    **options: Any,
) -> Callable[[Callable[..., Any]], FunctionTool]:
    """Takes the place of the SDK's decorator, and passes `options` on to it. The other arguments are as in `wrap`."""
    reporter = ops.reporter
    own_check = options.pop("is_enabled", True)
    own_failure = options.pop("failure_error_function", agents.default_tool_error_function)

    def decorate(function: Callable[..., Any]) -> FunctionTool:
        name = options.get("name_override") or function.__name__

        async def is_enabled(context: RunContextWrapper[Any], agent: Any) -> bool:
            await reporter.until_loaded_async()
            allowed = own_check(context, agent) if callable(own_check) else own_check
            return bool(await allowed if inspect.isawaitable(allowed) else allowed) and reporter.show(name, current())

        def on_failure(context: RunContextWrapper[Any], error: Exception) -> Any:
            # The SDK refuses bad arguments before the function runs. A worse description causes more of them.
            if isinstance(error, ModelBehaviorError) and str(error).startswith(f"Invalid JSON input for tool {name}"):
                with suppress(SkillDisabled), reporter.call(name, None) as row:
                    row["error_code"] = "INVALID_PARAMS"
            return str(error) if isinstance(error, SkillDisabled) else own_failure(context, error)

        logged = reporter.logged(function, name, payloads, ignore)
        failure = on_failure if own_failure else None
        tool: FunctionTool = agents.function_tool(
            logged, is_enabled=is_enabled, failure_error_function=failure, **options
        )
        own: Definition = {"name": name, "description": tool.description, "parameters": tool.params_json_schema}
        reporter.declare(own, propose, fields)

        def released(field: str) -> property:
            # One agent serves many conversations at once, so the text is looked up each time that the SDK reads it.
            return property(
                lambda _: dict(reporter.functions.as_shown(own, current()))[field],
                lambda _, value: None,
            )

        texts = {"description": released("description"), "params_json_schema": released("parameters")}
        tool.__class__ = type("FunctionTool", (type(tool),), texts)
        return tool

    return decorate
