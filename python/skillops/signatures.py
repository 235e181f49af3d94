"""Makes a tool's JSON Schema from a function's signature. It holds no default values, since one could be a secret."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import enum
import inspect
import pathlib
import types
import uuid
from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any, Literal, Union

import typing_extensions
from typing_extensions import get_args, get_origin, get_type_hints, is_typeddict

from .docstrings import read_docstring
from .payloads import hints_of, is_context_class, is_for_model
from .types import Definition, Schema

# In order, because `bool` is an `int`, and `datetime` is a `date`.
_SIMPLE: dict[type, Schema] = {
    type(None): {"type": "null"},
    bool: {"type": "boolean"},
    int: {"type": "integer"},
    float: {"type": "number"},
    decimal.Decimal: {"type": "number"},
    str: {"type": "string"},
    bytes: {"type": "string"},
    pathlib.PurePath: {"type": "string"},
    datetime.datetime: {"type": "string", "format": "date-time"},
    datetime.date: {"type": "string", "format": "date"},
    datetime.time: {"type": "string", "format": "time"},
    uuid.UUID: {"type": "string", "format": "uuid"},
}
_UNIONS = (Union, getattr(types, "UnionType", Union))


def _described(schema: Schema, description: object) -> Schema:
    return {**schema, "description": description} if description and isinstance(description, str) else schema


def _object(properties: Mapping[str, Schema | None], required: Collection[str]) -> Schema:
    kept = {name: schema for name, schema in properties.items() if schema is not None}
    needed = [name for name in kept if name in required]
    return {"type": "object", "properties": kept, **({"required": needed} if needed else {})}


def _choices(values: list[Any]) -> Schema:
    values = [value.value if isinstance(value, enum.Enum) else value for value in values]
    kinds = {type(value) for value in values}
    return {**(_SIMPLE.get(kinds.pop(), {}) if len(kinds) == 1 else {}), "enum": values}


def _schema_of(hint: Any, definitions: Schema, inside: tuple[type, ...] = ()) -> Schema | None:
    """None for a type that no model can send, such as a database session."""

    def of(inner: Any) -> Schema | None:
        return _schema_of(inner, definitions, inside)

    origin, args = get_origin(hint), get_args(hint)
    if origin is Annotated:
        schema, said = of(args[0]), [getattr(note, "description", note) for note in args[1:]]
        text = next((one for one in said if isinstance(one, str)), None)
        return None if schema is None else _described(schema, text)
    if origin in (Literal, typing_extensions.Literal):
        return _choices(list(args))
    if origin in _UNIONS:
        members = [schema for schema in map(of, args) if schema is not None]
        return None if members in ([], [_SIMPLE[type(None)]]) else {"anyOf": members}
    kind = origin or hint
    if hint in (Any, object, inspect.Parameter.empty) or not isinstance(kind, type):
        return {}
    if is_context_class(kind):
        return None
    if issubclass(kind, enum.Enum):
        return _choices(list(kind))
    for simple, known in _SIMPLE.items():
        if issubclass(kind, simple):
            return known
    if hasattr(kind, "model_json_schema"):
        model: Schema = kind.model_json_schema()
        definitions.update(model.pop("$defs", {}))
        return model
    if dataclasses.is_dataclass(kind) or is_typeddict(kind):
        return {"type": "object"} if kind in inside else _record(kind, definitions, (*inside, kind))
    if issubclass(kind, Mapping):
        values = of(args[1]) if len(args) == 2 else None
        return {"type": "object", **({"additionalProperties": values} if values else {})}
    if issubclass(kind, Collection) or kind.__name__ == "Iterable":
        items = of(args[0]) if len({repr(arg) for arg in args if arg is not ...}) == 1 else {}
        return None if items is None else {"type": "array", "items": items}
    return None


def _record(kind: Any, definitions: Schema, inside: tuple[type, ...]) -> Schema:
    hints = get_type_hints(kind)
    if dataclasses.is_dataclass(kind):
        fields = [field for field in dataclasses.fields(kind) if field.init]
        hints = {field.name: hints[field.name] for field in fields}
        required = [field.name for field in fields if field.default is field.default_factory is dataclasses.MISSING]
    else:
        required = kind.__required_keys__
    return _object({name: _schema_of(hint, definitions, inside) for name, hint in hints.items()}, required)


def definition_of(function: Callable[..., Any], name: str, ignore: Collection[str]) -> Definition:
    # A `functools.partial` has the docstring of its class.
    description, described = read_docstring(getattr(function, "func", function).__doc__ or "")
    definitions: Schema = {}
    properties: dict[str, Schema | None] = {}
    required = []
    hints = hints_of(function)
    for key, parameter in inspect.signature(function).parameters.items():
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if is_variadic or key in ignore or key == "ctx" or not is_for_model(parameter, hints[key]):
            continue
        schema = _schema_of(hints[key], definitions)
        properties[key] = None if schema is None else _described(schema, described.get(key))
        if parameter.default is parameter.empty:
            required.append(key)
    parameters = {**_object(properties, required), **({"$defs": definitions} if definitions else {})}
    return {"name": name, "description": description, "parameters": parameters}
