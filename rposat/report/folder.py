"""The files of a report: the folder that --out names, and figures for a paper."""

import json
import os
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from rposat.errors import InputError, printable
from rposat.files import (
    is_json_with,
    make_folder,
    read_json,
    reading,
    refuse_unrelated,
    refuse_unwritable,
    write_text,
    write_whole,
)
from rposat.report import junit
from rposat.report.page.saved_figures import CREATOR, FigureKind, figures_in, is_untouched, sealed

if TYPE_CHECKING:
    from rposat.plugin.loaded import LoadedPaper
    from rposat.report.page.page import Page

RESULTS, JUNIT, PAGE = "results.json", "junit.xml", "report.html"
_PAGE_MARK = b'<meta name="generator" content="rposat">'
_MARK_WITHIN = 4096


def results_file(results: Path) -> Path:
    """A folder stands for the results in it."""
    return results / RESULTS if os.path.isdir(results) else results  # noqa: PTH112 (False for a bad name)


def prepare_folder(folder: Path) -> None:
    """Make the folder, unless a file in it that is not ours would be written over."""
    make_folder(folder)
    results, tests = folder / RESULTS, folder / JUNIT
    refuse_unrelated(results, "results of rposat", lambda: is_json_with(results, "format", "document"))
    refuse_unrelated(tests, "a JUnit report of rposat", lambda: junit.is_ours(tests))
    _refuse_unless_page(folder / PAGE)
    for name in (RESULTS, JUNIT, PAGE):
        refuse_unwritable(folder / name)


def has_whole_results(folder: Path) -> bool:
    with suppress(InputError):
        return not read_json(folder / RESULTS).get("partial")
    return False


def write_folder(document: dict[str, Any], folder: Path, paper: "LoadedPaper | None" = None) -> None:
    # Again, as a run may take hours. The results go first, since the rest can be made from them.
    prepare_folder(folder)
    write_text(folder / RESULTS, json.dumps(document, allow_nan=False) + "\n")
    write_text(folder / JUNIT, junit.junit_xml(document))
    from rposat.report.erratum_files import replace_erratum
    from rposat.report.page.render import html, page_for

    page = page_for(document, where=str(folder / RESULTS), paper=paper)
    write_text(folder / PAGE, html(page))
    remove_figures(folder)
    _say(f"Wrote {folder / PAGE}, with {RESULTS} and {JUNIT} beside it.")
    for message in replace_erratum(page, folder):
        _say(message)


def write_page(page: "Page", path: Path) -> None:
    from rposat.report.page.render import html

    make_folder(path.parent)
    _refuse_unless_page(path)
    text = html(page)
    with reading(path):
        is_new = not path.is_file() or path.read_bytes() != text.encode()
    write_text(path, text)
    if is_new:
        remove_figures(path.parent)
    _say(f"Wrote {path}.")


def write_figures(page: "Page", folder: Path, kind: FigureKind) -> None:
    """Afterwards every figure of ours in the folder is of this page, in whichever format it was saved."""
    plots = page.plots_by_name()
    for name in plots:
        _refuse_unless_marked(folder / f"{name}.{kind}", "a figure of rposat", CREATOR.encode())
    wanted = {
        path: (plot, one)
        for name, plot in plots.items()
        for one in get_args(FigureKind)
        if is_untouched(path := folder / f"{name}.{one}") or one == kind
    }
    _remove_all_but(wanted, folder)
    if others := [path.name for path in figures_in(folder) if path not in wanted]:
        _say(f"These in {folder} are not from this command, and were left alone: {', '.join(others)}.")
    if not plots:
        _say("These results have no figures. A run or an audit keeps its curves only with --out.")
        return
    make_folder(folder)
    for path, (plot, one) in wanted.items():
        with write_whole(path) as file:
            file.write(sealed(plot.image(one), path.name))
    _say(f"Wrote {len(plots)} {kind.upper()} figure{'s' * (len(plots) != 1)} to {folder}.")


def remove_figures(folder: Path) -> None:
    """Those that were saved for the earlier results in this folder, and for single runs of them."""
    runs = [run for run in folder.glob("run-*") if not (run.is_symlink() or (run / RESULTS).exists())]
    for one in (folder, *runs):
        _remove_all_but((), one / "figures")


def _remove_all_but(kept: Collection[Path], folder: Path) -> None:
    removed = 0
    for path in figures_in(folder):
        if path not in kept and is_untouched(path):
            with suppress(OSError):
                path.unlink()
                removed += 1
    if removed:
        _say(f"Removed {removed} figure{'s' * (removed != 1)} of an earlier report from {folder}.")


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
