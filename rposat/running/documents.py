"""Records as strict JSON."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from math import isfinite
from typing import Any

from rposat.claims.outcomes import ClaimResult

FORMAT = 1


def plain(value: Any) -> Any:
    """Dataclasses become objects, and a number that is not finite becomes null."""
    if is_dataclass(value):
        members = {field.name: plain(getattr(value, field.name)) for field in fields(value)}
        return members | {"share": value.share} if isinstance(value, ClaimResult) else members
    if isinstance(value, Mapping):
        return {key: plain(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [plain(member) for member in value]
    return None if isinstance(value, float) and not isfinite(value) else value


def document(kind: str, /, **members: Any) -> dict[str, Any]:
    """Return the JSON document of a result. Its `kind` tells a reader which command produced it."""
    return plain({"format": FORMAT, "document": kind, **members})
