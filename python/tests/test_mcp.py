import asyncio
import os

import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_official_client_lists_and_calls(mode, admin):
    async def talk():
        http = create_mcp_http_client(headers={"authorization": f"Bearer {os.environ['SKILLOPS_KEY']}"})
        transport = streamable_http_client(f"{os.environ['SKILLOPS_URL']}/mcp", http_client=http)
        async with http, Client(transport, mode=mode) as client:
            assert (client.protocol_version >= "2026") == (mode == "auto")
            assert "query_order" in [tool.name for tool in (await client.list_tools()).tools]
            assert (await client.call_tool("query_order", {})).is_error
            return await client.call_tool("query_order", {"order_id": "ORD202601010001"}, meta={"trace_id": mode})

    assert asyncio.run(talk()).structured_content["order_id"] == "ORD202601010001"
    assert len(admin.get(f"/traces/{mode}").json()["spans"]) == 1
