"""Telling a figure that we saved from any other file, so that only ours are ever removed."""

import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Literal, get_args

FigureKind = Literal["svg", "pdf"]
CREATOR = "rposat figure"
# A figure names its creator thus. The zeros keep a place for its seal, so that a PDF's offsets stay right.
UNSEALED = f"{CREATOR} {'0' * 16}"
_SEAL = re.compile(CREATOR.encode() + rb" [0-9a-f]{16}")
_LARGEST = 10**7


def sealed(image: bytes, name: str) -> bytes:
    """`image` with a digest of itself and of its file's name, which any edit or copy breaks."""
    blank = _SEAL.sub(UNSEALED.encode(), image)
    digest = sha256(ascii(name).encode() + blank).hexdigest()[:16]
    return _SEAL.sub(f"{CREATOR} {digest}".encode(), blank)


def figures_in(folder: Path) -> list[Path]:
    return sorted(path for kind in get_args(FigureKind) for path in folder.glob(f"*.{kind}"))


def is_untouched(path: Path) -> bool:
    """We saved it, under this name, and nobody has changed it since."""
    with suppress(OSError):
        if path.is_file() and not path.is_symlink() and path.stat().st_size < _LARGEST:
            image = path.read_bytes()
            return bool(_SEAL.search(image)) and sealed(image, path.name) == image
    return False
