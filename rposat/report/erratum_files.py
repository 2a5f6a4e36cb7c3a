"""The erratum's two files. People edit them before sending, so one that has changed is never replaced."""

from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from rposat.files import write_text
from rposat.report.erratum import erratum
from rposat.report.manuscript import as_latex, as_markdown
from rposat.report.page.page import Page
from rposat.report.stored_audit import StoredAudit

# Each file opens with a comment that holds a digest of the rest.
_FILES = {"erratum.md": (as_markdown, "<!-- {} -->\n"), "erratum.tex": (as_latex, "% {}\n")}


def replace_erratum(page: Page, folder: Path) -> Iterator[str]:
    """Write that of these results, or remove that of earlier ones. It yields what to tell the user."""
    parts = erratum(page.judged, page.paper) if isinstance(page.judged, StoredAudit) else []
    written = []
    for name, (typeset, comment) in _FILES.items():
        path = folder / name
        if path.exists() and not _is_untouched(path, comment):
            if parts:
                yield f"{path} is not as rposat wrote it, and was left alone. Move it to get a new one."
        elif parts:
            write_text(path, _sealed(typeset(parts), comment))
            written.append(str(path))
        else:
            path.unlink(missing_ok=True)
    if written:
        yield f"Wrote an erratum for the authors: {' and '.join(written)}."


def _sealed(text: str, comment: str) -> str:
    return comment.format(f"rposat erratum, format 1, {sha256(text.encode()).hexdigest()[:16]}") + text


def _is_untouched(path: Path, comment: str) -> bool:
    with suppress(OSError, UnicodeDecodeError):
        text = path.read_text(encoding="utf-8")
        return text == _sealed(text.partition("\n")[2], comment)
    return False
