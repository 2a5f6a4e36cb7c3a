"""The command line. Commands import the harness only when they run, so that --help is instant."""

import io
import re
import sys
import traceback
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from rposat.cli import paper, runs, studies
from rposat.cli.options import WithFlags, WithSnapshotOptions
from rposat.default import DEFAULT_PAPER
from rposat.errors import InputError, printable
from rposat.own_process import collect_seldom, may_fork

_SMALL = "river-swim:states=3,horizon=3"
# Each command with an example, by job. The main ones come first.
JOBS: dict[str, dict[Callable[..., None], str]] = {
    "Audit a paper": {
        paper.audit: "--out audit",
        paper.explain: "optimism audit",
        paper.report: "audit --figures pdf",
    },
    "Test an implementation": {
        runs.run: f"{_SMALL} --episodes auto",
        runs.check: "my_trace.npz --mdp my_mdp.json",
        studies.gate: "gate.toml --update",
    },
    "Look for a counterexample": {
        paper.falsify: "reference-bound-printed",
        paper.replay: "reference-bound-printed.witness.json",
        runs.snapshot: "random:states=10,actions=4,horizon=10 --out late.npz",
    },
    "Measure": {
        studies.compare: "bandit --episodes 2e4",
        studies.calibrate: "--runs 300",
        studies.sweep: "grid.toml",
        studies.mutants: "",
    },
    "Look something up": {paper.claims: "", runs.solve: _SMALL},
}
# The commands that take options from the paper too.
_KINDS = {"snapshot": WithSnapshotOptions} | dict.fromkeys(
    ("audit", "run", "check", "falsify", "compare", "calibrate"), WithFlags
)


def _summary(command: Callable[..., None]) -> str:
    return re.split(r"\.(?:\s|$)", command.__doc__ or "")[0]


def _example(command: Callable[..., None], arguments: str) -> str:
    return f"rposat {command.__name__} {arguments}".rstrip()


class _ByJob(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (EOFError, BrokenPipeError) as error:  # click would exit with 1, the code for a violation
            raise RuntimeError(repr(error)) from error

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, commands in JOBS.items():
            with formatter.section(job):
                for command, arguments in commands.items():
                    formatter.write(f"  {command.__name__:<11}{_summary(command)}\n")
                    formatter.write(f"{'':15}$ {_example(command, arguments)}\n")


app = typer.Typer(
    cls=_ByJob,
    help="Check a paper on tabular RL, and your implementation of it, on exactly solved MDPs. "
    f"The paper is {DEFAULT_PAPER}, unless --paper names another.",
    epilog="Exit codes: 0 all is well; 1 a violation or a changed verdict; 2 bad input; "
    "3 inconclusive, since a required claim was not put to the test; 4 rposat itself failed.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for commands in JOBS.values():
    for command, arguments in commands.items():
        epilog = f"\b\nExample: {_example(command, arguments)}"
        app.command(cls=_KINDS.get(command.__name__), epilog=epilog)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"rposat {version('rposat')}, with NumPy {version('numpy')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    may_fork.set(arguments is None)  # with arguments of its own, the caller is another program
    if arguments is None:
        collect_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that cannot show √ or π
    try:
        app(arguments, prog_name="rposat")
    except InputError as error:
        print("Error:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        sys.exit(2)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = "ran out of memory" if isinstance(error, MemoryError) else "failed"
        print(
            printable(
                f"Error: rposat itself {cause}, so this is no verdict. {type(error).__name__}: {error}"
            ),
            printable(f"(at {place.filename}, line {place.lineno}, in {place.name})"),
            file=sys.stderr,
        )
        sys.exit(4)
