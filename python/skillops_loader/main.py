"""Answers the loader's requests as JSON lines, on a separate descriptor because skill code may print."""

from __future__ import annotations

import json
import os

from .classes import read_class
from .inputs import Watcher, describe_interpreter
from .modules import read_module

CHANNEL_FD = 3


def main() -> None:
    os.set_inheritable(CHANNEL_FD, False)
    watcher: Watcher | None = None
    with open(CHANNEL_FD, "rb", closefd=False) as requests, open(CHANNEL_FD, "wb", closefd=False) as responses:
        for line in requests:
            request = json.loads(line)
            if "class_name" in request:
                watcher = watcher or Watcher()
                response = {**read_class(**request), "used": watcher.take()}
            elif "file" in request:
                response = read_module(**request)
            else:
                response = {"interpreter": describe_interpreter()}
            responses.write(json.dumps(response).encode() + b"\n")
            responses.flush()
    # A thread that some import started must not keep the process alive.
    os._exit(0)
