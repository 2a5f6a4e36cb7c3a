"""Commands that play many runs: the experiments, the mutants, the gate and sweeps."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, NoReturn

from typer import Argument, Option

import rposat
from rposat.cli import options
from rposat.cli.options import Flag, Json, Out, chosen_paper, taking
from rposat.cli.output import finish, partial_on_ctrl_c, reserving, with_progress
from rposat.errors import InputError
from rposat.files import make_folder, reading, refuse_unwritable

Mdp = Annotated[
    str | None,
    Argument(metavar="[MDP]", help="As for run. By default a small random one, on which all is exercised."),
]
_AGENTS = "One of the paper's, PAPER/NAME, module:Class or file.py:Class. May be repeated."
Agents = Annotated[list[str] | None, Option("--agent", metavar="AGENT", help=_AGENTS)]
Rewards = Annotated[bool, Option("--rewards", help="Your own agents maximise the rewards 1 − cost.")]
Csv = Annotated[
    Path | None,
    Option(metavar="FILE", help="Write a row for each observation. --out writes these to results.csv too."),
]


@taking(
    "paper assumes horizon start seed delta bonus_scale lagged settings workers from_paper",
    episodes=Flag(str, "The longest runs. By default 1e6; 2e4 with a Python agent.", "K"),
    seeds=Flag(int, "Independent trials of each agent.", "N", default=8),
    confidence=Flag(float, "Of the intervals.", default=0.95),
)
def compare(
    mdp: Mdp = None,
    agents: Agents = None,
    rewards: Rewards = False,
    csv: Csv = None,
    out: Out = None,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Compare agents on exact regret and SAT: by default the paper's own, and its rivals."""
    from rposat.studies.experiments import comparison

    given["paper"] = chosen_paper(given["paper"]).assuming(given["assumes"])
    given["mdp"] = given["paper"].default_mdp(comparison.DEFAULT_MDP) if mdp is None else mdp
    given["agents"] = _chosen(agents, rewards, given["paper"])
    _measure("compare", comparison.compare, given, comparison.COLUMNS, csv, out, as_json)


@taking(
    "paper assumes horizon start seed delta lagged workers from_paper",
    episodes=Flag(str, "Of each run. By default 2e4.", "K"),
    runs=Flag(str, "By default 1000. With --least-scale, 10/(1 − share) at each scale.", "N"),
    radius_scale=Flag(float, "Shrinks the radii of the failure events, to see the test fail."),
    share=Flag(float, "With --least-scale, the share of runs that must keep it. By default 0.9."),
    confidence=Flag(float, "Of each interval. By default 0.99; 0.95 with --least-scale."),
    bonus_scale=Flag(float, "Multiplies the bonus."),
)
def calibrate(
    mdp: Mdp = None,
    least_scale: Annotated[
        bool, Option("--least-scale", help="Find each agent's least bonus scale that keeps optimism.")
    ] = False,
    agents: Agents = None,
    rewards: Rewards = False,
    csv: Csv = None,
    out: Out = None,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Count the failure events over independent runs, or find how little bonus is enough."""
    from rposat.studies.experiments import calibration
    from rposat.studies.experiments import least_scale as search

    if least_scale and (given["radius_scale"], given["bonus_scale"]) != (None, None):
        raise InputError("--least-scale chooses the scale, so it takes no --radius-scale or --bonus-scale.")
    if not least_scale and given["share"] is not None:
        raise InputError("--share is for --least-scale.")
    if not least_scale and len(agents or ()) > 1:
        raise InputError("calibrate takes one --agent. Only --least-scale takes several.")
    paper = chosen_paper(given["paper"], agents[0] if agents and not least_scale else None)
    given["paper"] = paper = paper.assuming(given["assumes"])
    given["mdp"] = calibration.default_mdp(paper) if mdp is None else mdp
    chosen = _chosen(agents, rewards, given["paper"])
    if least_scale:
        given["agents"] = chosen
        _measure("least-scale", search.least_scale, given, search.COLUMNS, csv, out, as_json)
    given["agent"] = next(iter(chosen), None)
    _measure("calibrate", calibration.calibrate, given, calibration.COLUMNS, csv, out, as_json)


def _chosen(agents: list[str] | None, rewards: bool, paper: Any) -> list[Any]:
    """Return the agents, with the user's own in rewards if --rewards says so."""
    if rewards and not any(":" in agent for agent in agents or ()):
        raise InputError(
            "--rewards is for an --agent of your own. The built-in ones are in their paper's units."
        )
    return [options.in_rewards(one, paper) if rewards and ":" in one else one for one in agents or ()]


def _measure(
    kind: str,
    study: Callable[..., Any],
    given: dict[str, Any],
    columns: Sequence[str],
    csv: Path | None,
    out: Path | None,
    as_json: bool,
) -> NoReturn:
    """Run a study, then show and write it. Bad places to write are refused before it runs."""
    from rposat.report.folder import TABLE, csv_text, refuse_other_table, refuse_part_of_results, write_csv

    tables = [path for path in (out and out / TABLE, csv) if path]
    keywords = options.keywords(**given)
    with reserving(out, kind):
        if csv is not None:
            make_folder(csv.parent)
            if csv.is_dir():
                raise InputError(f"--csv takes a file, and {csv} is a folder.")
            refuse_part_of_results(csv, out)
        for table in tables:
            refuse_other_table(table, columns)
            refuse_unwritable(table)
        with partial_on_ctrl_c(as_json, keywords["paper"]):
            outcome = with_progress("Runs", study, **keywords)
        try:
            beside = dict.fromkeys(tables, csv_text(outcome.rows(), columns)) if out else {}
            finish(outcome, as_json, out, keywords["paper"], beside)
        finally:  # The table is printed first, since a write can still fail, as on a full disk.
            if csv is not None and out is None:
                write_csv(csv, outcome.rows(), columns)


_MUTANTS = "Run only these mutants or variants, and show every claim that objects."


@taking("paper assumes workers")
def mutants(
    names: Annotated[list[str] | None, Argument(metavar="[NAME]...", help=_MUTANTS)] = None,
    out: Out = None,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Check faulty versions of the paper's agent, and show which claim catches each.

    Correct ones must pass.
    """
    keywords = options.keywords(**given)
    with reserving(out, "mutants"):
        with partial_on_ctrl_c(as_json, keywords["paper"], in_full=bool(names)):
            outcome = with_progress("Mutants and variants", rposat.mutants, names or None, **keywords)
        finish(outcome, as_json, out, keywords["paper"], in_full=bool(names))


@taking(
    "paper workers scheduler",
    update=Flag(bool, "Write a new baseline, unless a claim is violated.", default=False),
    baseline=Flag(Path, "The baseline, in place of the one that the suite names.", "FILE"),
    drift=Flag(str, "How far usage and regret may rise, as 0.1 or 10%.", "SHARE"),
    cases=Flag(list[str], "Run only this case. May be repeated.", "NAME", spelling="--case"),
)
def gate(
    suite: Annotated[
        Path | None,
        Argument(metavar="[FILE]", help="A TOML file. By default [tool.rposat] in pyproject.toml."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="Write summary.md, junit.xml, results.json and report.html to this folder."
        ),
    ] = None,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Run a suite of cases, and fail on a violation or on what got worse since its baseline."""
    from rposat.report.suites import gate_summary, refuse_unless_summary

    with reserving(out, "gate"):
        if out:
            refuse_unless_summary(out / "summary.md")
            refuse_unwritable(out / "summary.md")
        with partial_on_ctrl_c(as_json):
            outcome = with_progress("Runs", rposat.gate, suite, **given | {"cases": given["cases"] or None})
        summary = {out / "summary.md": gate_summary(outcome)} if out else {}
        finish(outcome, as_json, out, outcome.paper, summary)


@taking("paper workers scheduler")
def sweep(
    grid: Annotated[Path, Argument(metavar="FILE", help="A TOML file of MDPs, agents, settings and seeds.")],
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="Where results go, and resume from. By default NAME-results, beside FILE."
        ),
    ] = None,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Run every combination of MDPs, agents, settings and seeds. The same command resumes."""
    from rposat.report.folder import TABLE, csv_text
    from rposat.studies.suites.sweep import Grid, default_folder

    def play(paper: str | None, out: Path, **keywords: Any) -> Any:
        return Grid(grid, paper).play(out, **keywords)

    out = out or default_folder(grid)
    with reserving(out, "sweep"):
        _refuse_other_table(out / TABLE)
        refuse_unwritable(out / TABLE)
        with partial_on_ctrl_c(as_json):
            outcome = with_progress("Jobs", play, out=out, **given)
        _refuse_other_table(out / TABLE, outcome.flags)
        table = {out / TABLE: csv_text(outcome.sparse_rows(), outcome.columns)}
        finish(outcome, as_json, out, outcome.paper, table)


def _refuse_other_table(table: Path, flags: Sequence[str] | None = None) -> None:
    """Refuse to replace a file that no sweep wrote. Which `flags` have columns is known only afterwards."""
    from rposat.plugin.load import load_paper
    from rposat.report.folder import refuse_other_table
    from rposat.studies.suites.sweep_result import AFTER_FLAGS, BEFORE_FLAGS

    found: list[str] = []
    if table.is_file():
        with reading(table), table.open(encoding="utf-8", errors="replace") as file:
            found = file.readline(10_000).split(",")[len(BEFORE_FLAGS) : -len(AFTER_FLAGS)]
    if flags is not None and not set(found) <= set(flags):
        # Earlier releases gave every table the default paper's flags.
        found = list(load_paper().settings.own_flags())
    refuse_other_table(table, [*BEFORE_FLAGS, *found, *AFTER_FLAGS])
