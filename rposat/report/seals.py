"""Tell a figure or an erratum that we saved from any other file. Only an untouched one is ever replaced.

Each names its maker in a mark that ends with a *seal*: a digest of the file and its name, which any edit or
copy breaks. A seal is written as zeros at first, so that a PDF's offsets stay right.
"""

import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

FIGURE, ERRATUM = "rposat figure", "rposat erratum, format 2,"
ERRATUM_FILES = ("erratum.md", "erratum.tex")
LINES_FILE = "erratum-lines.md"  # every line that the machine checked in the erratum's proofs
BLANK = "0" * 16
_MARK = re.compile(f"({FIGURE}|{ERRATUM}) [0-9a-f]{{16}}".encode())
_LARGEST = 10**7


def sealed(content: bytes, name: str) -> bytes:
    """Return `content` with its seal filled in, for a file of this name."""
    blank = _MARK.sub(rb"\1 " + BLANK.encode(), content)
    return _MARK.sub(rb"\1 " + _digest(ascii(name).encode() + blank), blank)


def is_untouched(path: Path) -> bool:
    """Whether we saved this file, under this name, and nobody has changed it since."""
    with suppress(OSError):
        if path.is_file() and not path.is_symlink() and path.stat().st_size < _LARGEST:
            content = path.read_bytes()
            is_sealed = bool(_MARK.search(content)) and sealed(content, path.name) == content
            return is_sealed or _is_erratum_of_format_1(content)
    return False


def _is_erratum_of_format_1(content: bytes) -> bool:
    """Whether the first line is a comment with a digest of the rest, as release 0.1 wrote it."""
    first, _, rest = content.replace(b"\r\n", b"\n").partition(b"\n")
    mark = b"rposat erratum, format 1, " + _digest(rest)
    return first in (b"<!-- " + mark + b" -->", b"% " + mark)


def _digest(content: bytes) -> bytes:
    return sha256(content).hexdigest()[:16].encode()
