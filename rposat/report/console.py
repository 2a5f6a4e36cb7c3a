"""The terminal. Users' text is never read as markup, and its control characters never reach the screen."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout

from rich import box
from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.table import Table
from rich.text import Text

from rposat.errors import printable
from rposat.running.interrupts import Interrupted

COLOURS = {
    **dict.fromkeys(("held", "proved", "supported"), "green"),
    **dict.fromkeys(("vacuous", "undecided", "unexercised", "gap", "typo"), "yellow"),
    **dict.fromkeys(("violated", "refuted"), "bold red"),
    **dict.fromkeys(("skipped", "definition", "follows"), "dim"),
}
_WIDEST = 120


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """A reader such as `head` has left. The command goes on, to write its files and give its verdict."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def console(*, stderr: bool = False) -> Console:
    made = _Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    made.width = min(made.width, _WIDEST) if made.is_terminal else _WIDEST
    return made


def say(text: str = "", style: str = "", *, indent: int = 0) -> None:
    """Print paragraphs. A line that holds a command is left unbroken, so that it can be copied."""
    out = console()
    for line in text.split("\n"):
        whole = Text(printable(line), style)
        for piece in [whole] if ": rposat " in line else whole.wrap(out, max(out.width - indent, 20)):
            piece.rstrip()
            out.print(Text(" " * indent) + piece, soft_wrap=True)


def show_table(headers: Iterable[str], groups: Iterable[Iterable[Iterable[str | Text]]]) -> None:
    """A column headed ">" is set flush right, and one headed "…" is cut to fit. Groups are set apart."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for header in headers:
        if header.startswith("…"):
            table.expand = True
            table.add_column(header[1:], no_wrap=True, overflow="ellipsis", ratio=1)
        else:
            table.add_column(
                header.lstrip(">"), justify="right" if header[:1] == ">" else "left", overflow="fold"
            )
    for rows in groups:
        for row in rows:
            table.add_row(*(Text(printable(cell)) if isinstance(cell, str) else cell for cell in row))
        table.add_section()
    out = console()
    # Without the padding at the ends of lines, which would only be in the way in a file or a diff.
    for line in out.render_lines(table, pad=False):
        text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
        text.rstrip()
        out.print(text, soft_wrap=True)


def coloured(word: str) -> Text:
    return Text(word, COLOURS.get(word, ""))


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on standard error, if that is a terminal. It says what numba is compiling.

    Whatever a user's agent prints meanwhile goes there too, and so stays out of --json.
    """
    from rposat.compiled import on_compiling  # commands that never run an agent need no numba

    out = console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
    )
    with (
        Progress(
            *columns, console=out, transient=True, disable=not out.is_terminal, redirect_stdout=False
        ) as bar,
        _output_to_stderr(),
    ):
        task = bar.add_task(description, total=None)
        try:
            with on_compiling(
                lambda name: bar.update(task, description=f"Compiling {name}, once for this machine")
            ):
                yield lambda done, total: bar.update(
                    task, description=description, completed=done, total=total
                )
        except KeyboardInterrupt as interruption:
            if not isinstance(interruption, Interrupted):
                out.print("Interrupted before there was an outcome to show.")
            raise


@contextmanager
def _output_to_stderr() -> Iterator[None]:
    """That of subprocesses and compiled extensions too."""
    sys.stdout.flush()
    standard_output = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(standard_output, 1)
        os.close(standard_output)
