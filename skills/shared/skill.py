from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Protocol


class Context(Protocol):
    """What a handler gets by naming a parameter `ctx`."""

    trace_id: str
    idempotency_key: str | None
    shared: dict[str, Any]
    data_dir: str

    def call(self, skill: str, params: Mapping[str, object], /) -> Any:
        """Gives the data of a skill listed under `dependencies`, or raises its error. In async code, await it."""

    def log(self, *values: object) -> None: ...


class SkillError(Exception):
    """The model sees `code` as `error.reason`, and `hint` as what to do next. Any error with these fields will do."""

    def __init__(self, code: str, message: str, hint: str) -> None:
        super().__init__(message)
        self.code = code
        self.hint = hint
