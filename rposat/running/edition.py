"""Telling one edition of the harness from another. Installs from git share a version number, and differ."""

import hashlib
from functools import cache
from pathlib import Path

# These only show results. Any other module may change them.
_SHOWING = ("cli", "report")


@cache
def edition() -> str:
    package = Path(__file__).parents[1]
    paths = (path for path in package.rglob("*.py") if path.relative_to(package).parts[0] not in _SHOWING)
    sources = sorted(path.read_text("utf-8") for path in paths)
    return hashlib.sha256("\0".join(sources).encode()).hexdigest()[:12]
