"""Commands about a paper: its audit and the report of it, its claims, and witnesses against them."""

import atexit
import gc
import sys
from contextlib import redirect_stdout
from enum import StrEnum
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import rposat
from rposat.cli import options
from rposat.cli.options import Flag, Json, Out, Verbose, chosen_paper, taking
from rposat.cli.output import finish, partial_on_ctrl_c, print_either, reserving, with_progress
from rposat.errors import InputError, printable, unknown
from rposat.files import read_json, refuse_unwritable, reserved
from rposat.own_process import may_fork


@taking("paper assumes agent rewards spec lagged workers from_paper")
def audit(
    deep: Annotated[bool, Option("--deep", help="Add runs of tens of millions of episodes.")] = False,
    out: Out = None,
    coq: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write the proofs for Coq, and check them if it is installed."),
    ] = None,
    verbose: Verbose = False,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Say whether the paper's main theorem stands, and what its proof needs.

    It computes a verdict for every numbered statement, for the paper's own agent or for --agent.
    """
    keywords = options.keywords(deep=deep, curves=out is not None, coq=coq, **given)
    with reserving(out, "audit"):
        with partial_on_ctrl_c(as_json):
            result = with_progress("Proofs, runs and witnesses", rposat.audit, **keywords)
        if may_fork.get() and not (given["paper"] or given["agent"]):
            # Cleaning up after sympy and numba takes two seconds. Only a user's code could have left
            # something that needs it, such as an open file.
            from rposat.running.workers import kill_workers

            kill_workers()
            atexit.register(gc.freeze)
        finish(result, as_json, out, keywords["paper"], verbose=verbose, folder=out)


@taking("paper workers")
def explain(
    id: Annotated[
        str, Argument(metavar="ID", help="A statement, by its id in the audit, or a claim, as optimism.")
    ],
    results: Annotated[
        Path | None,
        Argument(metavar="[AUDIT]", help="A finished audit's folder. Without it, the evidence is computed."),
    ] = None,
    verbose: Verbose = False,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Show one statement or claim, with its evidence and repair."""
    from rposat.report.audit import explanation_document, explanation_view, finished_audit
    from rposat.report.folder import results_file

    with redirect_stdout(sys.stderr):  # importing the user's file may print
        audit = finished_audit(results_file(results), given["paper"]) if results else None
        loaded = audit.paper if audit else chosen_paper(given["paper"])
    id = loaded.outline.find(id, [*loaded.catalogue.claims, *loaded.all_lemmas])
    if audit is None:
        # The answer for a statement with a chain counts the false statements that its printed proof uses.
        ids = [id, *loaded.outline.foundations[id]] if id in loaded.all_chains else [id]
        audit = with_progress(
            "Checking its evidence", rposat.audit, ids, paper=loaded, workers=given["workers"]
        )
    if id in (*loaded.outline.statements, *loaded.all_lemmas) and id not in (
        *audit.statements,
        *audit.lemmas,
    ):
        raise InputError(f"The audit in {results} did not judge {id}. Leave the folder out, to judge it now.")
    print_either(explanation_document(id, audit), explanation_view(id, audit, verbose), as_json)
    raise Exit(1 if audit.failures else 0)


@taking("paper")
def claims(as_json: Json = False, **given: Any) -> None:
    """List the run-time claims."""
    from rposat.report.run import catalogue_document, catalogue_view

    paper = chosen_paper(given["paper"])
    print_either(catalogue_document(paper), catalogue_view(paper), as_json)


_CLAIM = "A statement or claim of the paper, or your own claim or lemma as file.py:name."


@taking(
    "paper assumes agent rewards lagged settings seed from_paper",
    bonus_scale=Flag(float, "Try only this scale of the bonus. By default, all at which the claim is owed."),
    seconds=Flag(float, "Stop searching and shrinking after this long.", default=45),
    examples=Flag(int, "Stop after this many tries. By default 2,000 runs, or 6,000 for a lemma.", "N"),
    counts=Flag(str, "Try only snapshots with these counts, as for rposat snapshot.", "KIND"),
    least_states=Flag(int, "Try only MDPs with this many states or more.", "S", default=1),
)
def falsify(
    claim: Annotated[str, Argument(metavar="ID", help=_CLAIM)],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Where to save a witness. By default CLAIM.witness.json.")
    ] = None,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Search for a witness against a claim, or report the closest call."""
    from rposat.plugin.lemmas import lemmas_for
    from rposat.running.interrupts import Interrupted
    from rposat.running.replay import refuse_unless_witness, save_witness
    from rposat.studies.falsify import claims_for

    keywords = options.keywords(**given)
    with redirect_stdout(sys.stderr):  # importing the user's file may print
        lemmas, of_runs = lemmas_for(keywords["paper"], claim)
        if lemmas and not of_runs:
            id = lemmas[0].id if len(lemmas) == 1 else keywords["paper"].outline.find(claim, ())
        else:
            id = claims_for(keywords["paper"], claim)[0].id
    out = out or Path(f"{id.replace('/', '-')}.witness.json")
    refuse_unwritable(out)
    refuse_unless_witness(out)
    try:
        search = with_progress("Searching", rposat.falsify, claim, **keywords)
    except Interrupted as interruption:
        search, wanted = interruption.result, out
        # The witness of a partial search may be larger than an earlier one, so it replaces no file.
        names = (wanted.with_suffix(f".partial-{n}{wanted.suffix}") if n else wanted for n in count())
        out = next(name for name in names if not name.exists())
    if search.witness:
        save_witness(search.witness, out)
        if as_json and search.partial:
            print(f"Wrote {printable(str(out))}.", file=sys.stderr)
    own = {"--paper": given["paper"], "--agent": given["agent"], "--extra-claim": claim}
    flags = [word for flag, name in own.items() if name and ":" in name for word in (flag, name)]
    finish(search, as_json, saved_as=str(out), flags=flags)


@taking("paper agent rewards extra_claims")
def replay(
    witness: Annotated[
        str, Argument(metavar="FILE", help="A witness file, or the name of one of the paper's.")
    ],
    no_limit: Annotated[
        bool, Option("--no-limit", help="Replay it even if it is past the limit on episodes and work.")
    ] = False,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Check a witness again, so that rounding cannot decide it.

    One for your own code needs that code named.
    """
    with redirect_stdout(sys.stderr):  # importing the user's file may print
        agent = rposat.maximising(given["agent"]) if given["agent"] and given["rewards"] else given["agent"]
    own = {"paper": given["paper"], "agent": agent, "extra_claims": given["extra_claims"] or ()}
    finish(with_progress("Replaying", rposat.replay, witness, **own, no_limit=no_limit), as_json)


class FigureKind(StrEnum):
    SVG = "svg"
    PDF = "pdf"


@taking("paper")
def report(
    results: Annotated[
        Path,
        Argument(metavar="RESULTS", help="A results.json, the folder that holds it, or saved --json output."),
    ],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to write report.html. By default beside the results.")
    ] = None,
    figures: Annotated[
        FigureKind | None, Option(case_sensitive=False, help="Also save every figure, in figures/ there.")
    ] = None,
    run: Annotated[
        str | None, Option(metavar="NAME", help="Draw this one run of an audit, in run-NAME/ there.")
    ] = None,
    **given: Any,
) -> None:
    """Draw the HTML report of stored results, without running anything."""
    from rposat.report.folder import refuse_other_results, results_file, write_figures, write_page
    from rposat.report.page.render import page_for
    from rposat.report.page.run_page import run_page
    from rposat.report.wording import slug

    path = results_file(results)
    document, home = read_json(path), out or path.parent
    page, folder = page_for(document, where=str(path), paper=given["paper"]), home
    if run is not None:
        runs = page.judged.runs if page.judged.document == "audit" else {}  # type: ignore[attr-defined]
        if not runs:
            raise InputError(f"--run chooses among the runs of an audit, and {path} holds none.")
        if run not in runs:
            raise unknown("run", run, runs)
        page, folder = run_page(runs[run], page.paper), folder / f"run-{slug(run)}"
    with reserved(home):
        for one in {home, folder}:
            refuse_other_results(one, document)
        write_page(page, folder)
        if figures:
            write_figures(page, folder / "figures", figures.value)
