"""What the log keeps of a wrapped function's arguments and result."""

from __future__ import annotations

import dataclasses
import enum
import inspect
import json
import re
import types
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

from skillops_json import Encoder
from skillops_json.objects import as_text, has_method
from typing_extensions import get_args, get_type_hints

LOGGED_CHARS = 16_384
_LIMITS = {"result_bytes": 4 * LOGGED_CHARS, "result_depth": 100, "warnings": 0}

# Frameworks fill these by name: LangChain, Google's ADK and Swarm.
_INJECTED_NAMES = ("self", "cls", "callbacks", "run_manager", "tool_context", "context_variables")
_INJECTED_ANNOTATION = re.compile(
    r"\b(Injected[A-Z]\w*|RunnableConfig|RunContext\w*|ToolContext|ToolRuntime)\b|\bDepends\("
)
_FRAMEWORK_CONTEXT = re.compile(
    r"(agents\.(run|tool)_context|pydantic_ai|langchain\w*|langgraph|mcp|fastmcp|google\.adk|llama_index|strands|agno)"
    r"\..*(Context(Wrapper)?|Runtime)"
)


def snapshot(value: object) -> Any:
    """A copy for the log, or None if the value is too large or not JSON."""
    with suppress(Exception):
        text = Encoder(value, "", _LIMITS, snapshot=True).to_bytes().decode()
        return json.loads(text) if len(text) <= LOGGED_CHARS else None
    return None


def _class_names(value: object) -> list[str]:
    return [kind.__name__ for kind in (value if isinstance(value, type) else type(value)).__mro__]


def _is_injected(parameter: inspect.Parameter, hint: object) -> bool:
    """Whether a framework fills the parameter. Compares names, because an unresolved annotation is a string."""
    class_names = [name for item in (hint, *get_args(hint), parameter.default) for name in _class_names(item)]
    has_provider = not {"Dependency", "Depends"}.isdisjoint(class_names)
    return has_provider or bool(_INJECTED_ANNOTATION.search(" ".join([str(hint), *class_names])))


def _could_be_sent(name: str, value: object) -> bool:
    """A model sends JSON, which a framework may have parsed into the parameter's type."""
    if name in _INJECTED_NAMES:
        return False
    if isinstance(value, dict):
        return name != "ctx" and "configurable" not in value
    if value is None or isinstance(value, (str, int, float, list, tuple, set, frozenset, enum.Enum)):
        return True
    if as_text(value) is not None:
        return True
    is_model = dataclasses.is_dataclass(value) or has_method(value, "model_dump", "parse_obj")
    return is_model and not is_context_class(type(value))


def is_context_class(given: type) -> bool:
    """Matches only the context classes of frameworks. A model may send the application's own `SearchContext`."""
    return any(_FRAMEWORK_CONTEXT.fullmatch(f"{kind.__module__}.{kind.__name__}") for kind in given.__mro__)


def is_for_model(parameter: inspect.Parameter, hint: object) -> bool:
    return parameter.name not in _INJECTED_NAMES and not _is_injected(parameter, hint)


def hints_of(function: Callable[..., Any]) -> dict[str, Any]:
    """Each parameter's annotation. One that cannot be resolved stays a string, and does not affect the others."""
    namespace = getattr(inspect.unwrap(getattr(function, "func", function)), "__globals__", {})
    hints = {name: parameter.annotation for name, parameter in inspect.signature(function).parameters.items()}
    for name, annotation in hints.items():
        with suppress(Exception):
            holder = types.SimpleNamespace(__annotations__={name: annotation})
            hints[name] = get_type_hints(holder, namespace, include_extras=True)[name]
    return hints


class SentArguments:
    """Selects the arguments that a model sent, without those that a framework added."""

    def __init__(self, function: Callable[..., Any], ignore: Collection[str]) -> None:
        self._signature = inspect.signature(function)
        hints = hints_of(function)
        parameters = self._signature.parameters.items()
        injected = (name for name, each in parameters if _is_injected(each, hints[name]))
        self._ignored = {*ignore, *injected}

    def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        arguments = dict(kwargs)
        for index, (name, parameter) in enumerate(self._signature.parameters.items()):
            if index >= len(args):
                break
            if parameter.kind is parameter.VAR_POSITIONAL:
                arguments[name] = [each for each in args[index:] if _could_be_sent("", each)]
                break
            arguments[name] = args[index]
        return {
            name: each for name, each in arguments.items() if name not in self._ignored and _could_be_sent(name, each)
        }
