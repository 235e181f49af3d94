"""One turn of an agent on the OpenAI SDK.

Usage: SKILLOPS_KEY=... OPENAI_API_KEY=... OPENAI_MODEL=... python examples/openai_agent.py "Where is ORD202601010001?"
"""

from __future__ import annotations

import os
import sys
from typing import Any

from openai import OpenAI, omit
from skillops import SkillOps, conversation

MAX_STEPS = 8


def reply(ops: SkillOps, question: str) -> str:
    model = OpenAI()
    # The list is empty if no skill fits, and some providers refuse an empty list.
    tools = ops.tools(question) or omit
    messages: list[Any] = [{"role": "user", "content": question}]
    for _ in range(MAX_STEPS):
        completion = model.chat.completions.create(model=os.environ["OPENAI_MODEL"], messages=messages, tools=tools)
        message = completion.choices[0].message
        if not message.tool_calls:
            ops.feedback("completed")
            return message.content or ""
        messages.append(message)
        for call in message.tool_calls:
            if call.type == "function":
                content = ops.call_tool(call.function.name, call.function.arguments)
                messages.append({"role": "tool", "tool_call_id": call.id, "content": content})
    ops.feedback("failed")
    return "I could not finish this."


if __name__ == "__main__":
    with SkillOps() as ops, conversation(subject="customer-42", user="ada") as trace_id:
        print(f"{reply(ops, ' '.join(sys.argv[1:]))}\n\nTrace: {trace_id}")
