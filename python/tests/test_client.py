"""Each test that takes `connect` runs against both clients."""

import asyncio
import inspect
import json
import os
import pickle
import socket
import time
from contextlib import contextmanager
from functools import partial
from unittest.mock import Mock
from uuid import uuid4

import httpx
import pytest
from skillops import AsyncSkillOps, SkillDisabled, SkillOps, SkillOpsError, conversation
from skillops.reporter import LOGGED_CHARS, ROWS_PER_REQUEST, _body_of

ORDER = {"order_id": "ORD202601010001"}


class AwaitingProxy:
    """Lets a test call `AsyncSkillOps` with the same code as `SkillOps`."""

    def __init__(self, client, loop):
        self._client, self._loop = client, loop

    def __getattr__(self, name):
        member = getattr(self._client, name)
        if name in ("wrap", "dropped"):
            return member
        return lambda *args, **kwargs: self._loop.run_until_complete(member(*args, **kwargs))


@contextmanager
def connect_async(loop, *args, **kwargs):
    client = loop.run_until_complete(AsyncSkillOps(*args, **kwargs).__aenter__())
    try:
        yield AwaitingProxy(client, loop)
    finally:
        loop.run_until_complete(client.__aexit__(None, None, None))


@pytest.fixture(params=["sync", "async"])
def connect(request):
    loop = asyncio.new_event_loop()
    yield SkillOps if request.param == "sync" else partial(connect_async, loop)
    loop.close()


def spans_of(admin, trace_id):
    return [
        (span["kind"], span["skill"], span["error_code"]) for span in admin.get(f"/traces/{trace_id}").json()["spans"]
    ]


def test_headers_go_with_each_call_of_a_skill_and_into_no_body():
    sent = []
    with SkillOps() as ops, conversation(headers={"X-User-Token": "ada", "Authorization": "other"}):
        ops._http.event_hooks = {"request": [sent.append]}
        ops.route("where is it")
        assert ops.execute("query_order", ORDER)["ok"]
        ops.call_tool("query_order", ORDER, headers={"x-user-token": "bob"})
    assert [request.headers.get("x-user-token") for request in sent] == [None, "ada", "bob"]
    assert not any(b"headers" in request.content for request in sent)


def test_a_conversation_has_an_end_user_and_a_query(connect, admin):
    with connect() as ops, conversation(user="张三", query="where is it") as trace_id:
        ops.execute("query_order", ORDER)
        ops.call_tool("query_order", ORDER, user="bob", query="and mine")
    spans = admin.get(f"/traces/{trace_id}").json()["spans"]
    assert [(span["user"], span["query"]) for span in spans] == [("张三", "where is it"), ("bob", "and mine")]


def test_a_conversation_is_one_trace(connect, admin):
    with connect() as ops, conversation(subject="one") as trace_id:
        assert ops.route("where is my parcel")["candidates"][0]["name"] == "track_shipment"
        assert ops.execute("query_order", ORDER)["data"]["order_id"] == ORDER["order_id"]
        assert "order_id" in json.loads(ops.call_tool("query_order", "{}"))["hint"]
        assert "input_schema" in ops.tools(format="anthropic")[0]
        assert ops.feedback("completed") is None
    assert spans_of(admin, trace_id)[1:] == [("call", "query_order", None), ("call", "query_order", "INVALID_PARAMS")]


def test_async_conversations_do_not_mix(admin):
    async def talk(ops):
        with conversation() as trace_id:
            await ops.tools("where is my parcel")
            assert (await ops.execute("query_order", ORDER))["trace_id"] == trace_id
            assert await ops.call_tool("double", '{"number": 4}') == "8"
            await ops.feedback("completed")
            return trace_id

    async def main():
        async with AsyncSkillOps() as ops:

            @ops.wrap()
            async def double(number):
                return 2 * number

            return await asyncio.gather(talk(ops), talk(ops))

    for trace_id in asyncio.run(main()):
        assert [skill for kind, skill, _ in spans_of(admin, trace_id) if kind == "call"] == ["query_order", "double"]


def test_options_reach_the_server(connect):
    with connect() as ops:
        assert [tool["function"]["name"] for tool in ops.tools("where is my parcel", top_k=1)] == ["track_shipment"]
        assert ops.execute(skill="query_order", input=ORDER, trace_id="chosen")["trace_id"] == "chosen"


def test_a_tool_call_runs_a_wrapped_function_of_either_kind(connect):
    with connect() as ops:
        ops.wrap("invert")(lambda number: 1 / number)

        @ops.wrap()
        async def double(number):
            await asyncio.sleep(0)
            return 2 * number

        assert ops.call_tool("invert", {"number": 4}) == "0.25"
        assert ops.call_tool("double", '{"number": 4}') == "8"
        assert json.loads(ops.call_tool("invert", {"number": 0})) == {"error": "division by zero"}


def test_the_blocking_client_works_inside_an_event_loop():
    async def main():
        with SkillOps() as ops:
            return ops.call_tool("query_order", ORDER)

    assert json.loads(asyncio.run(main()))["order_id"] == ORDER["order_id"]


def test_a_tool_call_uses_the_execute_of_a_subclass():
    class Stub(SkillOps):
        def execute(self, skill, input=None, **options):
            return {"error": None, "data": skill}

    with Stub() as ops:
        assert ops.call_tool("anything", {}) == "anything"


def test_the_clients_have_the_same_methods():
    names = {name for name in vars(AsyncSkillOps) if not name.startswith("_")}
    assert names == {name for name in vars(SkillOps) if not name.startswith("_")}
    for name in names:
        blocking, awaited = getattr(SkillOps, name), getattr(AsyncSkillOps, name)
        assert (inspect.signature(blocking), blocking.__doc__) == (inspect.signature(awaited), awaited.__doc__)
        assert inspect.iscoroutinefunction(awaited)
        assert not inspect.iscoroutinefunction(inspect.unwrap(blocking))
        assert not inspect.isawaitable(getattr(Mock(spec=SkillOps), name)())


def test_a_server_that_is_down_is_unreachable(connect):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        with connect(url) as ops, pytest.raises(SkillOpsError) as failure:
            ops.call_tool("query_order", ORDER)
    assert (failure.value.code, failure.value.status) == ("unreachable", 0)


def test_a_refusal_has_its_code(connect):
    with connect(key="wrong") as ops, pytest.raises(SkillOpsError) as refusal:
        ops.execute("query_order")
    assert (refusal.value.code, refusal.value.status) == ("unauthenticated", 401)


def test_a_wrapped_function_obeys_the_switch_and_is_logged(connect, admin):
    with connect() as ops, conversation() as trace_id:
        policy = ops.wrap("check_return_policy")(lambda status: 1 / status)
        assert policy(2) == 0.5
        with pytest.raises(ZeroDivisionError):
            policy(0)
        admin.patch("/skills/check_return_policy", json={"enabled": False})
        with pytest.raises(SkillDisabled):
            for _ in range(400):
                policy(1)
                time.sleep(0.05)
    admin.patch("/skills/check_return_policy", json={"enabled": True})
    spans = admin.get(f"/traces/{trace_id}").json()["spans"]
    assert {span["error_code"] for span in spans} == {None, "EXECUTION_FAILED", "SKILL_DISABLED"}
    assert ({"status": 2}, 0.5) in [(span["input"], span["output"]) for span in spans]


@pytest.mark.parametrize("body", [b"", b'"Bad gateway"'])
def test_a_proxy_that_answers_in_place_of_skillops_is_unexpected(body):
    answer = httpx.Response(502, content=body, headers={"content-type": "application/json"})
    with SkillOps() as ops, pytest.raises(SkillOpsError) as failure:
        ops._http.request = Mock(return_value=answer)
        ops.execute("query_order", ORDER)
    assert (failure.value.code, failure.value.status) == ("unexpected", 502)


@pytest.mark.parametrize("error", [SkillOpsError("rate_limited", "Wait.", 429, 2), SkillDisabled("refund")])
def test_an_error_can_pass_between_processes(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))


def test_a_function_can_be_wrapped_where_there_is_no_fork(monkeypatch):
    monkeypatch.delattr(os, "register_at_fork")
    with SkillOps() as ops:
        assert ops.wrap("echo")(lambda value: value)(1) == 1


def test_a_call_that_skillops_will_not_log_is_counted_and_the_reason_is_given(caplog):
    with SkillOps() as ops:
        echo = ops.wrap("echo")(lambda value: value)
        with conversation(subject="x" * 300):
            echo(1)
        echo(2)
    assert ops.dropped == 1
    assert "not logged: subject" in caplog.text


def test_a_user_that_is_a_uuid_does_not_block_the_log(admin):
    user = uuid4()
    with SkillOps() as ops, conversation(user=user) as trace_id:
        ops.wrap("echo")(lambda value: value)("\ud83d 灯")
    assert [span["user"] for span in admin.get(f"/traces/{trace_id}").json()["spans"]] == [str(user)]


def test_a_full_batch_of_long_chinese_payloads_fits_in_a_request():
    assert (
        len(_body_of([{"input": "灯" * LOGGED_CHARS, "output": "灯" * LOGGED_CHARS}] * ROWS_PER_REQUEST)) < 16 * 2**20
    )


@pytest.mark.parametrize("client", [SkillOps, AsyncSkillOps])
def test_a_wrapped_function_runs_while_skillops_hangs_and_its_log_is_bounded(client):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ops = client(f"http://127.0.0.1:{silent.getsockname()[1]}")
        echo = ops.wrap("echo")(lambda value: value)
        assert [echo(number) for number in range(10_005)] == list(range(10_005))
        assert ops.dropped == 5
