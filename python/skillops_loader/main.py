"""Answers the loader's questions, one JSON line for each, on a descriptor that skill code does not print to."""

from __future__ import annotations

import json
import os

from .classes import read_class
from .modules import read_module

CHANNEL_FD = 3


def main() -> None:
    os.set_inheritable(CHANNEL_FD, False)
    with open(CHANNEL_FD, "rb", closefd=False) as questions, open(CHANNEL_FD, "wb", closefd=False) as answers:
        for line in questions:
            question = json.loads(line)
            answer = read_class(**question) if "class_name" in question else read_module(**question)
            answers.write(json.dumps(answer).encode() + b"\n")
            answers.flush()
    # A thread that some import started must not keep the process alive.
    os._exit(0)
