"""The files of a report: the folder that --out names, figures for a paper, and CSV tables.

A folder holds one result. Its results.json says which, and every other file of ours there is drawn from that.
A table is safe to open in a spreadsheet.
"""

import csv
import io
import json
import os
import re
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rposat import files
from rposat.errors import InputError, printable, several
from rposat.report import junit
from rposat.report.seals import ERRATUM_FILES, FIGURE, LINES_FILE, is_untouched, sealed
from rposat.running.documents import plain
from rposat.running.interrupts import interrupt_deferred

if TYPE_CHECKING:
    from rposat.plugin.paper import Paper
    from rposat.report.page.plot import Page

RESULTS, JUNIT, PAGE, TABLE = "results.json", "junit.xml", "report.html", "results.csv"
_FIGURE_KINDS = ("svg", "pdf")
_PAGE_MARK = b'<meta name="generator" content="rposat">'
_MARK_WITHIN = 4096
_OPENING = re.compile(rb'{"format": \d+, "document": "([\w-]+)", "exit_code"')
_STARTS_A_FORMULA = ("=", "+", "-", "@")


def write_csv(
    path: files.StrPath, rows: Iterable[Mapping[str, Any]], columns: Sequence[str] | None = None
) -> None:
    """Write the rows, by default with their keys as the columns. What a row lacks is left empty."""
    rows = list(rows)
    columns = columns or list(dict.fromkeys(key for row in rows for key in row))
    refuse_other_table(path, columns)
    files.write_text(path, csv_text(rows, columns))


def csv_text(rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> str:
    return _lines(chain([columns], (map(row.get, columns) for row in rows)))


def refuse_other_table(path: files.StrPath, columns: Sequence[str]) -> None:
    """Raise unless the file is absent or has these columns. One that somebody added to is theirs."""
    header = _lines([columns]).encode().rstrip()

    def has_header() -> bool:
        with files.reading(path), Path(path).open("rb") as file:
            return file.readline(len(header) + 2).rstrip() == header

    files.refuse_unrelated(path, "a table with the same columns", has_header)


def _lines(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, Real):
        return str(value).lower()  # true and false, as in JSON
    text = printable(str(value))
    return f"'{text}" if text.lstrip().startswith(_STARTS_A_FORMULA) else text


def results_file(results: Path) -> Path:
    """Return the path of a results file. A folder stands for the results in it."""
    return results / RESULTS if os.path.isdir(results) else results  # noqa: PTH112 (False for a bad name)


def refuse_unless_replaceable(folder: Path, kind: str) -> None:
    """Raise if results of this `kind` would replace another kind of results, or a file that is not ours."""
    results, tests = folder / RESULTS, folder / JUNIT
    found = _kind_in(folder)
    files.refuse_unrelated(results, "results of rposat", lambda: found is not None)
    if found is None and any(folder.glob(f"jobs/{'[0-9a-f]' * 32}.json")):
        found = "sweep"  # which was stopped, and can resume only here
    if found not in (None, kind):
        raise InputError(
            f"{folder} holds results of another kind ({found!s:.40}, not {kind}), and was left alone. "
            "Choose another folder."
        )
    files.refuse_unrelated(tests, "a JUnit report of rposat", lambda: junit.is_ours(tests))
    _refuse_unless_page(folder / PAGE)
    for path in (results, tests, folder / PAGE, *_untouched_errata(folder)):
        files.refuse_unwritable(path)


def refuse_other_results(folder: Path, document: dict[str, Any]) -> None:
    """Raise if a page of `document` in this folder would contradict the results.json there."""
    if _results_in(folder) not in ({}, document):
        raise InputError(
            f"{folder / RESULTS} holds other results, which the page would contradict. "
            "Choose another folder with --out."
        )


def refuse_part_of_results(table: Path, out: Path | None) -> None:
    """Raise if a CSV file would take the place of a result's file, other than the table of `out` itself."""
    is_own = out is not None and table.parent.resolve() == out.resolve()
    taken = (RESULTS, JUNIT, PAGE) if is_own else (TABLE,) if _kind_in(table.parent) else ()
    if table.name in taken:
        raise InputError(f"{table} belongs to the results in {table.parent}. Choose another name for --csv.")


def has_whole_results(folder: Path) -> bool:
    results = _results_in(folder)
    return bool(results) and not results.get("partial")


def write_folder(
    document: dict[str, Any],
    folder: Path,
    paper: "Paper | None" = None,
    beside: Mapping[Path, str] | None = None,
) -> None:
    """Replace the results in a `reserved` folder. `beside` has the text of the command's further files."""
    from rposat.report.page.render import html, page_of
    from rposat.report.results import read_result

    files.make_folder(folder)
    refuse_unless_replaceable(folder, document["document"])  # again, as a run may take hours
    for path, text in (beside or {}).items():
        if path.suffix == ".csv":  # Someone may have added a column to the earlier table meanwhile.
            refuse_other_table(path, text.partition("\n")[0].split(","))
    texts = {folder / RESULTS: json.dumps(document, allow_nan=False, default=plain) + "\n", **(beside or {})}
    with interrupt_deferred():
        try:
            result, paper = read_result(document, where=str(folder / RESULTS), paper=paper)
            texts[folder / JUNIT] = junit.junit_xml(result)
            texts[folder / PAGE] = html(page_of(result, paper))
            errata = {folder / name: text for name, text in _erratum_texts(result).items()}
            edited = {path for path in errata if path.exists()} - {*_untouched_errata(folder)}
            texts |= {path: text for path, text in errata.items() if path not in edited}
        finally:  # The results are kept even if they cannot be drawn.
            _remove_figures(folder)
            outdated = [*_untouched_errata(folder), *_pages_of_runs(folder)]
            files.write_together(texts, [*outdated, *({folder / PAGE, folder / JUNIT} - texts.keys())])
    _say(f"Wrote {folder / PAGE}, with {RESULTS} and {JUNIT} beside it.")
    for path in sorted(edited):
        _say(f"{path} is not as rposat wrote it, and was left alone. Move it to get a new one.")
    if written := [str(path) for path in errata if path not in edited and path.name != LINES_FILE]:
        _say(f"Wrote an erratum for the authors: {' and '.join(written)}.")
    if folder / LINES_FILE in errata.keys() - edited:
        _say(f"Wrote the lines that the machine checked in its proof: {folder / LINES_FILE}.")


def write_page(page: "Page", folder: Path) -> None:
    """Write report.html to a `reserved` folder, after removing what was drawn for a different page."""
    from rposat.report.page.render import html

    path = folder / PAGE
    files.make_folder(folder)
    _refuse_unless_page(path)
    files.refuse_unwritable(path)
    text = html(page)
    with files.reading(path):
        earlier = path.read_bytes() if path.is_file() else None
    differs = earlier != text.encode(errors="backslashreplace")
    if differs:
        _remove_figures(folder)
    files.write_together({path: text}, _pages_of_runs(folder) if earlier and differs else [])
    _say(f"Wrote {path}.")


def write_figures(page: "Page", folder: Path, kind: str) -> None:
    """Save the page's figures. Afterwards each of ours in the folder is of this page, in any format."""
    plots = page.plots_by_name()
    for name in plots:
        path = folder / f"{name}.{kind}"
        files.refuse_unrelated(path, "a figure of rposat", partial(_is_marked, path, FIGURE.encode()))
    wanted = {
        path: (plot, one)
        for name, plot in plots.items()
        for one in _FIGURE_KINDS
        if is_untouched(path := folder / f"{name}.{one}") or one == kind
    }
    _remove_untouched(folder, kept=wanted)
    if others := [path.name for path in _figures_in(folder) if path not in wanted]:
        _say(f"These in {folder} are not from this command, and were left alone: {', '.join(others)}.")
    if not plots:
        _say("These results have no figures. A run or an audit keeps its curves only with --out.")
        return
    files.make_folder(folder)
    for path, (plot, one) in wanted.items():
        with files.write_whole(path) as file:
            file.write(sealed(plot.image(one), path.name))
    _say(f"Wrote {several(len(plots), f'{kind.upper()} figure')} to {folder}.")


def _kind_in(folder: Path) -> Any:
    """Return the kind of the folder's results, or None. Those of a sweep may be too large to read whole."""
    if os.path.isfile(folder / RESULTS):  # noqa: PTH113
        with suppress(OSError), (folder / RESULTS).open("rb") as file:
            is_too_large = os.fstat(file.fileno()).st_size > files.MAX_TEXT_BYTES
            if is_too_large and (opening := _OPENING.match(file.read(_MARK_WITHIN))):
                return opening[1].decode()
    return _results_in(folder).get("document")


def _results_in(folder: Path) -> dict[str, Any]:
    """Return the document in the folder's results.json, or {} if it has none of ours."""
    with suppress(InputError):
        found = files.read_json(folder / RESULTS) if os.path.isfile(folder / RESULTS) else None  # noqa: PTH113
        if isinstance(found, dict) and {"format", "document"} <= found.keys():
            return found
    return {}


def _erratum_texts(result: Any) -> dict[str, str]:
    if result.document != "audit":
        return {}
    from rposat.report.erratum import erratum_texts  # which brings in sympy

    return erratum_texts(result)


def _untouched_errata(folder: Path) -> list[Path]:
    """Return the erratum's files that are as we wrote them. People edit them before sending."""
    return [folder / name for name in (*ERRATUM_FILES, LINES_FILE) if is_untouched(folder / name)]


def _figures_in(folder: Path) -> list[Path]:
    return sorted(path for kind in _FIGURE_KINDS for path in folder.glob(f"*.{kind}"))


def _folders_of_runs(folder: Path) -> list[Path]:
    """Return the folders that `report --run` made. One with a JSON file may show results of its own."""
    return [run for run in folder.glob("run-*") if not (run.is_symlink() or any(run.glob("*.json")))]


def _pages_of_runs(folder: Path) -> list[Path]:
    pages = (run / PAGE for run in _folders_of_runs(folder))
    return [page for page in pages if os.path.isfile(page) and _is_marked(page, _PAGE_MARK)]  # noqa: PTH113


def _remove_figures(folder: Path) -> None:
    """Remove the figures that were saved for the earlier results in this folder, and for their runs."""
    for one in (folder, *_folders_of_runs(folder)):
        _remove_untouched(one / "figures")


def _remove_untouched(folder: Path, kept: Collection[Path] = ()) -> None:
    for kind in _FIGURE_KINDS:
        files.remove_partials(folder, f"*.{kind}")
    removed = 0
    for path in _figures_in(folder):
        if path not in kept and is_untouched(path):
            with files.replacing_files():
                path.unlink()
            removed += 1
    if removed:
        _say(f"Removed {several(removed, 'figure')} of an earlier report from {folder}.")


def _refuse_unless_page(path: Path) -> None:
    files.refuse_unrelated(path, "a report of rposat", partial(_is_marked, path, _PAGE_MARK))


def _is_marked(path: Path, mark: bytes) -> bool:
    """Whether the file names us as its maker: near the start in HTML and SVG, and near the end in PDF."""
    with suppress(OSError), path.open("rb") as file:
        ends = file.read(_MARK_WITHIN)
        if path.suffix == ".pdf":
            file.seek(max(path.stat().st_size - _MARK_WITHIN, 0))
            ends += file.read()
        return mark in ends
    return False


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)
