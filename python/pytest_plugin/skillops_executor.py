"""The pytest plugin that `skillops test` loads. It supplies the `executor` fixture, and runs async tests."""

from __future__ import annotations

import asyncio
import inspect
import json
import os
from typing import Any

import pytest

MAX_ANSWER_BYTES = 2**26


class Answer(dict[str, Any]):
    """A call's outcome. `answer["ok"]` and `answer.ok` are the same."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class Executor:
    """Calls the skills of the folder through the real pipeline, with validation, rules, retries and fallbacks."""

    def __init__(self, socket_path: str) -> None:
        self._socket_path = socket_path

    async def execute_skill(self, name: str, /, **params: object) -> Answer:
        request = json.dumps({"skill": name, "input": params}).encode() + b"\n"
        reader, writer = await asyncio.open_unix_connection(self._socket_path, limit=MAX_ANSWER_BYTES)
        try:
            writer.write(request)
            envelope = json.loads(await reader.readline())
        finally:
            writer.close()
        error = envelope["error"] or {}
        return Answer(
            ok=envelope["ok"],
            result=envelope.get("data"),
            error=error.get("code"),
            message=error.get("message"),
            reason=error.get("reason"),
            fallback=envelope.get("fallback", False),
        )


@pytest.fixture(scope="session")
def executor() -> Executor:
    return Executor(os.environ["SKILLOPS_EXECUTOR_SOCKET"])


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "asyncio: an async test")


def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    """Runs an async test that no other plugin has taken, so that pytest-asyncio is not needed."""
    test = pyfuncitem.obj
    if not inspect.iscoroutinefunction(test):
        return None
    names = inspect.signature(test).parameters
    asyncio.run(test(**{name: value for name, value in pyfuncitem.funcargs.items() if name in names}))
    return True
