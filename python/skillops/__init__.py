"""Route to, call and report on the skills of a SkillOps install."""

from .client import AsyncSkillOps, SkillOps
from .thread import conversation
from .types import Approval, CallError, Envelope, Routed, SkillDisabled, SkillFields, SkillOpsError

__all__ = [
    "Approval",
    "AsyncSkillOps",
    "CallError",
    "Envelope",
    "Routed",
    "SkillDisabled",
    "SkillFields",
    "SkillOps",
    "SkillOpsError",
    "conversation",
]
