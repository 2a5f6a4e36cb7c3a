"""The command line. Commands import the harness only when they run, so that --help is instant."""

import io
import sys

import typer

from rposat.cli import mutants, paper, reports, runs, studies, suites
from rposat.default import DEFAULT_PAPER
from rposat.errors import InputError, printable

app = typer.Typer(
    help="Check a paper on tabular RL, and your implementation of it, on exactly solved MDPs. "
    f"The paper is {DEFAULT_PAPER}, unless --paper names another.",
    epilog="Exit codes: 0 all is well; 1 a violation or a changed verdict; 2 bad input; "
    "3 nothing violated, but a required claim was vacuous or skipped.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for module in (paper, runs, suites, mutants, studies, reports):
    for command in module.COMMANDS:
        app.command(short_help=(command.__doc__ or "").partition(". ")[0].rstrip("."))(command)


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that cannot show √ or π
    try:
        app(arguments, prog_name="rposat")
    except InputError as error:
        print("Error:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        sys.exit(2)
