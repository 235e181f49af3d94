"""The `registry` that a skill class is built with."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .call import current_call, data_of
from .channel import Message


def _as_returned(result: Message) -> Any:
    """What the other skill's own code returned, `{"status": ...}` included."""
    return result["returned"] if "returned" in result else data_of(result)


class Registry:
    def __init__(self, is_async: bool) -> None:
        self._is_async = is_async

    def get_skill(self, name: str) -> RemoteSkill:
        return RemoteSkill(name, self._is_async)


class RemoteSkill:
    """Stands in for another skill's instance. Its calls take the same road as `ctx.call`."""

    def __init__(self, name: str, is_async: bool) -> None:
        self.name = name
        self._is_async = is_async

    def execute(self, params: Mapping[str, object] | None = None, /, **named: object) -> Any:
        if params is not None and not isinstance(params, Mapping):
            raise TypeError(f"Pass the parameters of {self.name} by name, as in execute(order_id=...).")
        call = current_call.get(None)
        if call is None:
            raise RuntimeError(f"{self.name} can be called only during a call; in a thread, use asyncio.to_thread.")
        ask = call.ask_async if self._is_async else call.ask
        return ask(self.name, {**(params or {}), **named}, _as_returned)
