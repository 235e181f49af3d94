"""Wrapped functions' descriptions: what the code says, what is released, and what each subject was shown."""

from __future__ import annotations

import hashlib
import json
import logging
import threading
from collections import OrderedDict
from typing import Any, NamedTuple

import httpx

from .types import Conversation, Definition, Schema, SkillFields

FUNCTIONS_PER_REQUEST = 100
MAX_REMEMBERED = 100_000
_HOLDS_VALUES = ("enum", "const", "default", "examples")

log = logging.getLogger("skillops")


class Shown(NamedTuple):
    """`text` is a released version, or None for the code's own text."""

    text: dict[str, Any] | None = None
    rollout_id: str | None = None


def _subject_of(conversation: Conversation) -> str | None:
    return conversation.get("subject") or conversation.get("trace_id")


def _is_in_share(rollout: dict[str, Any], subject: str) -> bool:
    digest = hashlib.sha256(f"{rollout['seed']}\0{subject}".encode(errors="replace")).digest()
    return bool(int.from_bytes(digest[:4], "big") / 2**32 * 100 < rollout["percent"])


def with_descriptions(own: Any, released: Any) -> Any:
    """The code's own schema, with the descriptions that the released schema has in the same places."""
    if isinstance(own, list) and isinstance(released, list) and len(own) == len(released):
        return [with_descriptions(*pair) for pair in zip(own, released)]
    if not isinstance(own, dict) or not isinstance(released, dict):
        return own
    merged: Schema = {}
    for key, value in own.items():
        if key in ("properties", "$defs", "definitions") and isinstance(value, dict):
            others = released.get(key) or {}
            merged[key] = {name: with_descriptions(schema, others.get(name)) for name, schema in value.items()}
        elif key != "description":
            merged[key] = value if key in _HOLDS_VALUES else with_descriptions(value, released.get(key))
    # OpenAI's strict mode refuses a description beside a reference.
    if "description" in released and ("$ref" not in own or "description" in own):
        merged["description"] = released["description"]
    return merged


class Functions:
    """Only `load` and `propose` make requests, on the reporter's thread."""

    def __init__(self) -> None:
        self.own: dict[str, Definition] = {}
        self.unproposed: dict[str, dict[str, Any]] = {}
        self._proposed: set[str] = set()
        self._released: dict[str, dict[str, Any]] = {}
        self._loaded_for: tuple[int, int] | None = None
        self._shown: OrderedDict[tuple[str, str | None], Shown] = OrderedDict()
        self.lock = threading.Lock()

    def add(self, definition: Definition, propose: bool, fields: SkillFields) -> None:
        """Only a name's first form is proposed, because code may wrap it again for each request."""
        name = definition["name"]
        if propose and definition["description"] and name not in self._proposed:
            self._proposed.add(name)
            try:
                self.unproposed[name] = json.loads(json.dumps({**definition, **fields}, allow_nan=False))
            except (TypeError, ValueError) as error:
                log.warning("%s was not proposed: %s", name, error)
        self.own[name] = definition

    def show(self, name: str, conversation: Conversation) -> bool:
        """Chooses the version for this conversation, and keeps the choice for the log. False if it is not offered."""
        released, subject = self._released.get(name), _subject_of(conversation)
        shown = Shown(released and released["stable"])
        if released and released["rollout"] and subject:
            rollout = released["rollout"]
            shown = Shown(rollout["candidate"] if _is_in_share(rollout, subject) else shown.text, rollout["id"])
        with self.lock:
            self._shown.pop((name, subject), None)
            self._shown[name, subject] = shown
            if len(self._shown) > MAX_REMEMBERED:
                self._shown.popitem(last=False)
        return not released or bool(released["offered"])

    def as_shown(self, own: Definition, conversation: Conversation) -> Definition:
        text = self._last_shown(own["name"], conversation).text
        if not text:
            return own
        parameters = with_descriptions(own["parameters"], text["parameters"])
        return {"name": own["name"], "description": text["description"], "parameters": parameters}

    def log_fields(self, name: str, conversation: Conversation) -> dict[str, Any]:
        text, rollout_id = self._last_shown(name, conversation)
        return {"version": text["version"], "rollout_id": rollout_id} if text else {}

    def load(self, http: httpx.Client, revision: int) -> None:
        names = list(self.own)
        if self._loaded_for != (revision, len(names)):
            answer = http.post("/functions/texts", content=json.dumps({"names": names})).raise_for_status().json()
            self._released = {each["name"]: each for each in answer["functions"]}
            self._loaded_for = (answer["revision"], len(names))

    def propose(self, http: httpx.Client) -> None:
        while functions := list(self.unproposed.values())[:FUNCTIONS_PER_REQUEST]:
            response = http.post("/functions", content=json.dumps({"functions": functions}))
            if response.status_code in (400, 403, 413):
                log.warning("No function was proposed: %s", response.text)
            else:
                for refused in response.raise_for_status().json()["refused"]:
                    log.warning("%s was not proposed: %s", refused["name"], refused["message"])
            for function in functions:
                del self.unproposed[function["name"]]

    def _last_shown(self, name: str, conversation: Conversation) -> Shown:
        with self.lock:
            return self._shown.get((name, _subject_of(conversation)), Shown())
