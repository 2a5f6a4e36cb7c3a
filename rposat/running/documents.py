"""Records as strict JSON."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from importlib import metadata
from math import isfinite
from typing import Any

import numpy as np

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
    members = plain(members)
    return {"format": FORMAT, "document": kind, **members, "versions": versions(_mdp_names(members))}


def versions(mdp_names: Iterable[str] = ()) -> dict[str, str]:
    """Return the versions that a result on these MDPs depends on. NumPy's decides what a seed draws."""
    found = {"rposat": _installed("rposat"), "numpy": np.__version__}
    if any(name.startswith("gym:") for name in mdp_names):
        found["gymnasium"] = _installed("gymnasium")
    return found


@cache
def _installed(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:  # as in a checkout that is only on the path
        return "unknown"


def _mdp_names(value: Any) -> Iterator[str]:
    """Yield the name of the MDP of a document, or those of the runs and cases inside it."""
    if isinstance(value, dict) and isinstance(value.get("mdp"), str):
        yield value["mdp"]
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _mdp_names(member)
