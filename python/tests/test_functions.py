"""A wrapped function proposes itself and shows its released description, alone and under each framework."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Annotated

import agents
import pytest
from agents.tool_context import ToolContext
from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import InjectedState
from langgraph.types import Command, interrupt
from openai import AsyncOpenAI
from opentelemetry.sdk.trace import TracerProvider
from skillops import AsyncSkillOps, SkillDisabled, SkillOps, conversation
from skillops.langchain import SkillOpsMiddleware
from skillops.openai_agents import function_tool

PRIVATE = "session-token"
agents.set_tracing_disabled(True)
os.environ["LANGSMITH_TRACING"] = "false"


def eventually(read):
    deadline = time.monotonic() + 20
    while not (value := read()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


@pytest.fixture
def serve():
    servers = []

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                status, body = answer(self, self.rfile.read(int(self.headers.get("content-length", 0))))
                self.send_response(status)
                self.send_header("content-type", "application/json")
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST

            def log_message(self, *_): ...

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def model(serve):
    """It calls the first tool with each input in the user's message, and then repeats the tools and the last result."""

    def answer(_, body):
        request = json.loads(body)
        inputs = json.loads(request["messages"][0]["content"])
        results = [message["content"] for message in request["messages"] if message["role"] == "tool"]
        tools = [each["function"] for each in request.get("tools", [])]
        message = {"role": "assistant", "content": json.dumps({"tools": tools, "results": results})}
        if len(results) < len(inputs):
            function = {
                "name": tools[0]["name"] if tools else "switched_off",
                "arguments": json.dumps(inputs[len(results)]),
            }
            call = {"id": f"call_{len(results)}", "type": "function", "function": function}
            message = {"role": "assistant", "tool_calls": [call]}
        return 200, json.dumps({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}).encode()

    return serve(answer)


@pytest.fixture
def ops():
    with SkillOps() as client:
        yield client


def ship(admin, review, percent=100):
    admin.post(f"/reviews/{review}/approve", json={"comment": "Agreed."}).raise_for_status()
    admin.post(f"/reviews/{review}/release", json={"percent": percent}).raise_for_status()


def improve(admin, name, percent):
    """Releases what the code proposed, and then an improved description to a share of the subjects."""
    ship(admin, eventually(lambda: admin.get(f"/skills/{name}").json().get("pending"))["review_id"])
    parameters = admin.get(f"/skills/{name}").json()["parameters"]
    assert list(parameters["properties"]) == ["city"]
    parameters["properties"]["city"]["description"] = "Its name."
    changes = {"description": "Improved.", "parameters": parameters}
    ship(admin, admin.post(f"/skills/{name}/versions", json={"changes": changes}).json()["review_id"], percent)


def with_no_framework(ops, model, name):
    @ops.wrap(name)
    async def find(city: str, ctx=PRIVATE) -> str:
        """From the code."""
        return city

    async def ask(inputs):
        tools = [each["function"] for each in ops.function_tools()]
        return {"tools": tools, "results": [await find(**each) for each in inputs]}

    return ask


def with_openai_agents(ops, model, name):
    @function_tool(ops, name_override=name)
    def find(wrapper: agents.RunContextWrapper[str], city: str) -> str:
        """From the code."""
        assert wrapper.context == PRIVATE
        return city

    chat = agents.OpenAIChatCompletionsModel("scripted", AsyncOpenAI(base_url=model, api_key="none"))
    agent = agents.Agent(name="Assistant", model=chat, tools=[find])

    async def ask(inputs):
        return json.loads((await agents.Runner.run(agent, json.dumps(inputs), context=PRIVATE)).final_output)

    return ask


def with_langchain(ops, model, name):
    @tool(name)
    async def find(city: str, runtime: ToolRuntime, state: Annotated[dict, InjectedState], config: RunnableConfig):
        """From the code."""
        assert config["configurable"]["token"] == PRIVATE and state["messages"] and runtime.tool_call_id
        return city

    chat = ChatOpenAI(model="scripted", base_url=model, api_key="none")
    agent = create_agent(chat, [find], middleware=[SkillOpsMiddleware(ops, [find])])

    async def ask(inputs):
        state = await agent.ainvoke({"messages": [json.dumps(inputs)]}, {"configurable": {"token": PRIVATE}})
        return json.loads(state["messages"][-1].text)

    return ask


@pytest.mark.parametrize("build", [with_no_framework, with_openai_agents, with_langchain])
def test_one_agent_shows_each_conversation_its_own_version(build, ops, admin, model):
    name, loop = build.__name__, asyncio.new_event_loop()
    ask = build(ops, model, name)

    async def converse(subject, *inputs):
        with conversation(trace_id=subject):
            return await ask(inputs)

    def shown(subject):
        return [each["description"] for each in loop.run_until_complete(converse(subject))["tools"]]

    assert shown("early") == ["From the code."]
    improve(admin, name, 50)
    subjects = [f"{name}-{number}" for number in range(30)]
    by_version = {admin.get(f"/skills/{name}", params={"subject": one}).json()["version"]: one for one in subjects}
    stable, candidate = by_version["1.0.0"], by_version["1.0.1"]
    eventually(lambda: shown(candidate)[0].startswith("Improved."))

    invalid = [] if build is with_no_framework else [{"town": "Oslo"}]

    async def at_once():
        return await asyncio.gather(converse(stable, {"city": "Rome"}), converse(candidate, *invalid, {"city": "Oslo"}))

    old, new = loop.run_until_complete(at_once())
    assert old["tools"][0]["description"].startswith("From the code.")
    assert new["tools"][0]["parameters"]["properties"]["city"]["description"] == "Its name."
    assert (old["results"], new["results"][-1]) == (["Rome"], "Oslo")

    admin.patch(f"/skills/{name}", json={"enabled": False})
    eventually(lambda: shown(stable) == [])
    loop.close()
    ops.close()
    spans = [span for one in (stable, candidate) for span in admin.get(f"/traces/{one}").json()["spans"]]
    assert [(span["version"], span["arm"], span["error_code"], span["input"]) for span in spans] == [
        ("1.0.0", "stable", None, {"city": "Rome"}),
        *[("1.0.1", "candidate", "INVALID_PARAMS", None if build is with_openai_agents else {}) for _ in invalid],
        ("1.0.1", "candidate", None, {"city": "Oslo"}),
    ]
    assert PRIVATE not in json.dumps(spans)


def test_a_call_after_a_switch_off_tells_the_model_why(ops, admin, model):
    def switched_off(city: str):
        """Must not run."""
        pytest.fail("It ran.")

    own, tools = function_tool(ops)(switched_off), [tool(switched_off)]
    chat = ChatOpenAI(model="scripted", base_url=model, api_key="none")
    agent = create_agent(chat, tools, middleware=[SkillOpsMiddleware(ops, tools)])
    improve(admin, "switched_off", 100)
    admin.patch("/skills/switched_off", json={"enabled": False})
    eventually(lambda: not ops.reporter.show("switched_off", {}))
    sent = '{"city": "Oslo"}'
    context = ToolContext(None, tool_name=own.name, tool_call_id="1", tool_arguments=sent)
    said = str(SkillDisabled("switched_off"))
    assert asyncio.run(own.on_invoke_tool(context, sent)) == said
    assert json.loads(agent.invoke({"messages": [f"[{sent}]"]})["messages"][-1].text)["results"] == [said]


def test_a_langchain_interrupt_is_no_failure(ops, admin, model):
    @tool
    def confirm() -> str:
        """Asks a person."""
        return interrupt("Sure?")

    chat = ChatOpenAI(model="scripted", base_url=model, api_key="none")
    middleware = [SkillOpsMiddleware(ops, [confirm], propose=False)]
    agent = create_agent(chat, [confirm], middleware=middleware, checkpointer=InMemorySaver())
    with conversation() as trace_id:
        for message in ({"messages": ["[{}]"]}, Command(resume="yes")):
            agent.invoke(message, {"configurable": {"thread_id": "1"}})
    ops.close()
    assert [(span["ok"], span["output"]) for span in admin.get(f"/traces/{trace_id}").json()["spans"]] == [
        (True, "yes")
    ]
    assert admin.get("/skills/confirm").status_code == 404


def test_processes_that_start_and_end_together_open_one_review(admin):
    code = "import skillops\n@skillops.SkillOps().wrap(propose=True)\ndef short_lived(day: str):\n    'Ends at once.'"
    for process in [subprocess.Popen([sys.executable, "-c", code]) for _ in range(3)]:
        assert process.wait() == 0
    assert len(admin.get("/reviews", params={"skill": "short_lived"}).json()["items"]) == 1


def test_a_program_that_lists_no_function_proposes_none(ops, admin, caplog):
    @ops.wrap()
    def only_logged():
        """Has a docstring."""

    @ops.wrap()
    def query_order():
        """Has the name of a skill in the folder."""

    only_logged()
    ops.tools()
    ops.close()
    assert admin.get("/skills/only_logged").status_code == 404
    assert len(admin.get("/traces", params={"skill": "only_logged"}).json()["items"]) == 1
    assert "not proposed" not in caplog.text


def test_a_call_outside_a_conversation_joins_the_opentelemetry_trace(ops, admin):
    with TracerProvider().get_tracer("agent").start_as_current_span("run") as span:
        ops.wrap("traced")(lambda: None)()
    ops.close()
    spans = admin.get(f"/traces/{span.get_span_context().trace_id:032x}").json()["spans"]
    assert [each["skill"] for each in spans] == ["traced"]


def test_a_refusal_is_a_warning(ops, caplog):
    @ops.wrap()
    def query_order():
        """Has the name of a skill in the folder."""
        return "local"

    assert (query_order(), ops.function_tools(format="anthropic")[0]["description"]) == ("local", query_order.__doc__)
    ops.close()
    assert "query_order was not proposed: A skill from another source" in caplog.text


def test_the_last_known_text_and_switch_hold_while_skillops_is_away(admin, serve):
    is_away, refused = threading.Event(), []

    def forward(request, body):
        if is_away.is_set():
            refused.append(request.path)
            return 503, b"<html>"
        answer = admin.request(request.command, request.path.removeprefix("/api/v1"), content=body)
        return answer.status_code, answer.content

    def find(city: str):
        """From the code."""
        return city

    is_away.set()
    with SkillOps(serve(forward)) as ops:
        kept, stopped = ops.wrap("kept")(find), ops.wrap("stopped")(find)
        assert [each["description"] for each in ops.function_tools(format="mcp")] == ["From the code."] * 2
        is_away.clear()
        for name in ("kept", "stopped"):
            improve(admin, name, 100)
        admin.patch("/skills/stopped", json={"enabled": False})
        known = eventually(lambda: len(tools := ops.function_tools()) == 1 and "Improved." in str(tools) and tools)
        refused.clear()
        is_away.set()
        eventually(lambda: refused)
        assert (ops.function_tools(), kept("Oslo")) == (known, "Oslo")
        with pytest.raises(SkillDisabled):
            stopped("Oslo")


def test_a_server_that_hangs_is_waited_for_once_and_stops_no_other_task():
    async def main(url):
        ops = AsyncSkillOps(url)
        ops.wrap("echo")(lambda text: text)
        first = asyncio.create_task(ops.function_tools())
        await asyncio.sleep(0.05)
        assert not first.done()
        tools = await asyncio.wait_for(first, 4)
        # The second list is ready without any waiting.
        with pytest.raises(StopIteration) as finished:
            ops.function_tools().send(None)
        assert finished.value.value == tools

    with socket.create_server(("127.0.0.1", 0)) as silent:
        asyncio.run(main(f"http://127.0.0.1:{silent.getsockname()[1]}"))
