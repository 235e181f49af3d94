"""Route to, call and report on the skills of a SkillOps install."""

from .client import AsyncSkillOps, SkillOps
from .thread import conversation
from .types import CallError, Envelope, Routed, SkillDisabled, SkillOpsError

__all__ = [
    "AsyncSkillOps",
    "CallError",
    "Envelope",
    "Routed",
    "SkillDisabled",
    "SkillOps",
    "SkillOpsError",
    "conversation",
]
