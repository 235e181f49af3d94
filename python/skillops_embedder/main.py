"""Answers lines of JSON on descriptor 3: `{model, texts}` with `{vectors}` in Base64, or with `{error}`."""

from __future__ import annotations

import base64
import json
import socket
from functools import cache
from pathlib import Path

from huggingface_hub import snapshot_download

from .encoder import FILES, Encoder


@cache
def load(model: str) -> Encoder:
    """`model` is a folder, or a name on Hugging Face."""
    return Encoder(Path(model if Path(model).is_absolute() else snapshot_download(model, allow_patterns=FILES)))


def answer(model: str, texts: list[str]) -> dict[str, object]:
    try:
        return {"vectors": [base64.b64encode(vector.tobytes()).decode() for vector in load(model).encode(texts)]}
    except Exception as error:
        return {"error": f"{model} could not be run: {error}"}


def main() -> None:
    channel = socket.socket(fileno=3)
    for line in channel.makefile(encoding="utf-8"):
        channel.sendall(json.dumps(answer(**json.loads(line))).encode() + b"\n")
