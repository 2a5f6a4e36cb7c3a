"""How a command does its work, and then prints and writes the result."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from typer import Exit

from rposat.files import reserved
from rposat.report.blocks import Block


@contextmanager
def reserving(out: Path | None, kind: str) -> Iterator[None]:
    """Hold the folder for results of this kind. One that cannot take them is refused before the work."""
    if out is None:
        yield
        return
    from rposat.report.folder import refuse_unless_replaceable

    with reserved(out):
        refuse_unless_replaceable(out, kind)
        yield


def with_progress(description: str, work: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Call a function of the library, with a progress bar as its `progress`."""
    from rposat.report.console import progress_bar

    with progress_bar(description) as progress:
        return work(*arguments, **keywords, progress=progress)


@contextmanager
def partial_on_ctrl_c(as_json: bool, paper: Any = None, **view_options: Any) -> Iterator[None]:
    """On Ctrl-C, print the outcomes so far and exit. They are not written, so they replace no results."""
    from rposat.running.interrupts import Interrupted

    try:
        yield
    except Interrupted as interruption:
        finish(interruption.result, as_json, paper=paper, **view_options)


def finish(
    result: Any,
    as_json: bool,
    out: Path | None = None,
    paper: Any = None,
    beside: Mapping[Path, str] | None = None,
    **view_options: Any,
) -> NoReturn:
    """Print the result, write it to `out` with the files `beside` it, and exit with its code."""
    from rposat.report.folder import write_folder
    from rposat.report.results import show

    if as_json:
        _print_json(result.to_json())
    else:
        show(result, paper, **view_options)
    if out is not None:
        write_folder(result.to_write(), out, paper, beside)
    raise Exit(result.exit_code)


def print_either(document: dict[str, Any], view: Iterable[Block], as_json: bool) -> None:
    """Print an answer that is no result, such as the list of claims."""
    from rposat.report.console import print_blocks

    if as_json:
        _print_json(document)
    else:
        print_blocks(view)


def _print_json(document: dict[str, Any]) -> None:
    from rposat.report.console import console

    try:
        print(json.dumps(document, indent=2, allow_nan=False), flush=True)
    except BrokenPipeError:
        console().on_broken_pipe()
