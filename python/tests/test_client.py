import asyncio
import json
import socket
import time

import pytest
from skillops import AsyncSkillOps, SkillDisabled, SkillOps, SkillOpsError, conversation

ORDER = {"order_id": "ORD202601010001"}


def spans_of(admin, trace_id):
    return [
        (span["kind"], span["skill"], span["error_code"]) for span in admin.get(f"/traces/{trace_id}").json()["spans"]
    ]


def test_a_conversation_is_one_trace(admin):
    with SkillOps() as ops, conversation(subject="one") as trace_id:
        assert ops.route("where is my parcel")["candidates"][0]["name"] == "track_shipment"
        assert ops.execute("query_order", ORDER)["data"]["order_id"] == ORDER["order_id"]
        assert "order_id" in json.loads(ops.call_tool("query_order", "{}"))["hint"]
        assert "input_schema" in ops.tools(format="anthropic")[0]
        ops.feedback("completed")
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


def test_a_refusal_has_its_code():
    with pytest.raises(SkillOpsError) as refusal:
        SkillOps(key="wrong").execute("query_order")
    assert (refusal.value.code, refusal.value.status) == ("unauthenticated", 401)


def test_a_wrapped_function_obeys_the_switch_and_is_logged(admin):
    with SkillOps() as ops, conversation() as trace_id:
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


def test_a_wrapped_function_runs_while_skillops_hangs_and_its_log_is_bounded():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ops = SkillOps(f"http://127.0.0.1:{silent.getsockname()[1]}")
        echo = ops.wrap("echo")(lambda value: value)
        assert [echo(number) for number in range(10_005)] == list(range(10_005))
        assert ops.dropped == 5
