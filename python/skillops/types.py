from __future__ import annotations

from typing import Any, Literal, TypedDict

Outcome = Literal["completed", "failed", "wrong_skill"]
ToolFormat = Literal["openai", "openai_responses", "anthropic", "gemini", "mcp"]
Schema = dict[str, Any]


class Thread(TypedDict, total=False):
    """The fields that link the requests of a conversation. `conversation()` sets their defaults."""

    trace_id: str
    subject: str
    user: str


class Conversation(Thread, total=False):
    """`query` is what the end user said."""

    query: str


class CallOptions(Conversation, total=False):
    idempotency_key: str
    timeout_ms: int
    dry_run: bool
    version: str
    headers: dict[str, str]


class RouteOptions(Thread, total=False):
    top_k: int
    tags: list[str]
    group: str


class FeedbackOptions(TypedDict, total=False):
    trace_id: str
    expect_skill: str


class Definition(TypedDict):
    """A function as a model is shown it."""

    name: str
    description: str
    parameters: Schema


class SkillFields(TypedDict, total=False):
    """What a wrapped function proposes beside its description and schema."""

    read_only: bool
    tags: list[str]
    group: str


class _OptionalErrorFields(TypedDict, total=False):
    reason: str
    retry_after_seconds: int


class CallError(_OptionalErrorFields):
    code: str
    message: str
    retryable: bool
    hint: str | None


class _OptionalEnvelopeFields(TypedDict, total=False):
    approval_id: str
    approval_required: bool
    warnings: list[str]


class Envelope(_OptionalEnvelopeFields):
    """`approval_id` is there only if the call waits for a person, or has waited."""

    ok: bool
    skill: str
    version: str | None
    trace_id: str
    latency_ms: float
    data: Any
    fallback: bool
    replayed: bool
    error: CallError | None


class Approval(TypedDict):
    """A held call. `result` is None while it waits or runs. After a denial or an expiry, it holds that error."""

    id: str
    status: Literal["pending", "approved", "denied", "expired"]
    skill: str
    input: dict[str, Any] | None
    expires_at: str
    comment: str | None
    result: Envelope | None


class Candidate(TypedDict):
    name: str
    version: str
    score: float


class Routed(TypedDict):
    trace_id: str
    method: Literal["lexical", "hybrid"]
    candidates: list[Candidate]
    decision: str | None


class SkillOpsError(Exception):
    """SkillOps refused a request, or could not be reached. `retry_after` is in seconds."""

    def __init__(self, code: str, message: str, status: int = 0, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.status = status
        self.retry_after = retry_after

    def __reduce__(self) -> tuple[Any, ...]:
        """Process pools pickle errors. By default, unpickling would call `__init__` with the message alone."""
        return Exception.__new__, (type(self), *self.args), vars(self)


class SkillDisabled(SkillOpsError):
    """A wrapped function was not run, because its skill is switched off."""

    def __init__(self, skill: str) -> None:
        super().__init__("SKILL_DISABLED", f"{skill} is switched off. Do not make up its result.")
