"""Search an augmentation policy for your images, prove it, and train with it."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from augsearch.api import evaluate, resume, search
    from augsearch.augment.mix import PolicyMix
    from augsearch.augment.transform import PolicyTransform
    from augsearch.augment.views import PolicyViews
    from augsearch.errors import InputError
    from augsearch.policy.ops import register_op
    from augsearch.policy.policy import Policy, Step

__all__ = [
    "InputError",
    "Policy",
    "PolicyMix",
    "PolicyTransform",
    "PolicyViews",
    "Step",
    "evaluate",
    "register_op",
    "resume",
    "search",
]

# Loaded on first use, so that the command starts without torch and a transform without Lightning or Hydra.
_HOMES = {
    "InputError": "errors",
    "Policy": "policy.policy",
    "PolicyMix": "augment.mix",
    "PolicyTransform": "augment.transform",
    "PolicyViews": "augment.views",
    "Step": "policy.policy",
    "evaluate": "api",
    "register_op": "policy.ops",
    "resume": "api",
    "search": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'augsearch' has no attribute '{name}'")
    return getattr(importlib.import_module(f"augsearch.{_HOMES[name]}"), name)
