"""What a function's signature and docstring become."""

from __future__ import annotations

import datetime
import enum
import functools
import sqlite3
from dataclasses import dataclass, field
from typing import Annotated, Literal, Optional, TypedDict

import pytest
from agents import RunContextWrapper
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolArg
from mcp.server.mcpserver import Context
from pydantic import BaseModel, Field
from skillops.docstrings import read_docstring
from skillops.functions import with_descriptions
from skillops.signatures import definition_of

TEXT = {"type": "string"}


class Unit(enum.Enum):
    CELSIUS = "c"


@dataclass
class Node:
    label: str
    children: list[Node] = field(default_factory=list)


class Span(TypedDict):
    start: datetime.date


class Street(BaseModel):
    name: str


class Address(BaseModel):
    street: Street


def test_types():
    def find(
        city: Annotated[str, "Its name."],
        days: Annotated[int, Field(description="How many.")],
        unit: Unit,
        mode: Literal["a", "b"],
        tree: Node,
        span: Span,
        address: Address,
        anything,
        later: NotDefinedYet,  # noqa: F821
        weights: dict[str, float] | None = None,
        flags: Optional[tuple[bool, ...]] = None,  # noqa: UP045
        api_key: str = "a secret",
    ): ...

    parameters = definition_of(find, "find", ())["parameters"]
    assert parameters["properties"].pop("address")["properties"] == {"street": {"$ref": "#/$defs/Street"}}
    assert list(parameters["$defs"]) == ["Street"]
    assert parameters["required"] == ["city", "days", "unit", "mode", "tree", "span", "address", "anything", "later"]
    assert parameters["properties"] == {
        "city": {**TEXT, "description": "Its name."},
        "days": {"type": "integer", "description": "How many."},
        "unit": {**TEXT, "enum": ["c"]},
        "mode": {**TEXT, "enum": ["a", "b"]},
        "tree": {
            "type": "object",
            "properties": {"label": TEXT, "children": {"type": "array", "items": {"type": "object"}}},
            "required": ["label"],
        },
        "span": {"type": "object", "properties": {"start": {**TEXT, "format": "date"}}, "required": ["start"]},
        "anything": {},
        "later": {},
        "weights": {"anyOf": [{"type": "object", "additionalProperties": {"type": "number"}}, {"type": "null"}]},
        "flags": {"anyOf": [{"type": "array", "items": {"type": "boolean"}}, {"type": "null"}]},
        "api_key": TEXT,
    }


def test_no_context_is_in_a_schema():
    def find(
        self,
        wrapper: RunContextWrapper[Node],
        settings: RunnableConfig,
        token: Annotated[str, InjectedToolArg],
        unresolved: Annotated[str, InjectedState("user")],  # noqa: F821
        request: Context | None,
        db: sqlite3.Connection | None,
        login: Node,
        ctx,
        city: str,
        *more,
        callbacks=None,
        **named,
    ):
        """Finds."""

    expected = {"type": "object", "properties": {"city": TEXT}, "required": ["city"]}
    for function in (find, functools.partial(find, None)):
        assert definition_of(function, "f", ["login"]) == {"name": "f", "description": "Finds.", "parameters": expected}


@pytest.mark.parametrize(
    "sections",
    [
        "Args:\n    city (str): Its name,\n        as in: Oslo.\n\nReturns:\n    sky: The sky.",
        "Parameters\n----------\ncity : str\n    Its name,\n    as in: Oslo.\n\nReturns\n-------\nstr\n    The sky.",
        ":param str city: Its name,\n    as in: Oslo.\n:returns: The sky.",
        "Args:\n    city: Its name, as in: Oslo.\n\nNote: it is slow.",
        "参数：\n    city：Its name, as in: Oslo.",
    ],
)
def test_docstrings(sections):
    description = "Gets the weather.\n\nReturns nothing for the sea."
    assert read_docstring(f"\n{description}\n\n{sections}\n") == (description, {"city": "Its name, as in: Oslo."})


def test_a_release_changes_only_the_descriptions_in_a_schema():
    own = {"description": {**TEXT, "description": "Old."}, "new": {"description": "Kept."}, "at": {"$ref": "#"}}
    released = {name: {"type": "integer", "description": "New."} for name in ("description", "gone", "at")}
    assert with_descriptions({"properties": own}, {"properties": released, "required": ["gone"]}) == {
        "properties": {**own, "description": {**TEXT, "description": "New."}}
    }
