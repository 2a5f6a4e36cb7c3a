"""The files of a report: the folder that --out names, and figures for a paper."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from rposat.errors import printable
from rposat.files import is_json_with, make_folder, reading, refuse_unrelated, write_text, write_whole
from rposat.report import junit

if TYPE_CHECKING:
    from rposat.plugin.loaded import LoadedPaper
    from rposat.report.page.page import Page

RESULTS, JUNIT, PAGE = "results.json", "junit.xml", "report.html"
_PAGE_MARK = b'<meta name="generator" content="rposat">'
_MARK_WITHIN = 4096


def prepare_folder(folder: Path) -> None:
    """Make the folder, unless a file in it that is not ours would be written over."""
    make_folder(folder)
    results, tests = folder / RESULTS, folder / JUNIT
    refuse_unrelated(results, "results of rposat", lambda: is_json_with(results, "format", "document"))
    refuse_unrelated(tests, "a JUnit report of rposat", lambda: junit.is_ours(tests))
    _refuse_unless_page(folder / PAGE)


def write_folder(document: dict[str, Any], folder: Path, paper: "LoadedPaper | None" = None) -> None:
    # Again, as a run may take hours. The results go first, since the rest can be made from them.
    prepare_folder(folder)
    write_text(folder / RESULTS, json.dumps(document, allow_nan=False) + "\n")
    write_text(folder / JUNIT, junit.junit_xml(document))
    from rposat.report.page.render import html, page_for

    write_text(folder / PAGE, html(page_for(document, where=str(folder / RESULTS), paper=paper)))
    _say(f"Wrote {folder / PAGE}, with {RESULTS} and {JUNIT} beside it.")


def write_page(page: "Page", path: Path) -> None:
    from rposat.report.page.render import html

    make_folder(path.parent)
    _refuse_unless_page(path)
    write_text(path, html(page))
    _say(f"Wrote {path}.")


def write_figures(page: "Page", folder: Path, kind: Literal["svg", "pdf"]) -> None:
    from rposat.report.page.plot import CREATOR

    if not page.plots:
        _say("These results have no figures. A run or an audit keeps its curves only with --out.")
        return
    make_folder(folder)
    paths = {folder / f"{plot.name}.{kind}": plot for plot in page.plots}
    for path in paths:
        _refuse_unless_marked(path, "a figure of rposat", CREATOR.encode())
    for path, plot in paths.items():
        with write_whole(path) as file:
            file.write(plot.image(kind))
    _say(f"Wrote {len(paths)} {kind.upper()} figure{'s' * (len(paths) != 1)} to {folder}.")


def _refuse_unless_page(path: Path) -> None:
    _refuse_unless_marked(path, "a report of rposat", _PAGE_MARK)


def _refuse_unless_marked(path: Path, what: str, mark: bytes) -> None:
    """HTML and SVG name their maker near the start, and PDF near the end."""

    def ends() -> Iterable[bytes]:
        with reading(path), path.open("rb") as file:
            yield file.read(_MARK_WITHIN)
            if path.suffix == ".pdf":
                file.seek(max(path.stat().st_size - _MARK_WITHIN, 0))
                yield file.read()

    refuse_unrelated(path, what, lambda: any(mark in end for end in ends()))


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)
