"""The pages of `gate`, `sweep` and `mutants`, which each judge many runs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from rposat.claims.outcomes import ClaimResult
from rposat.errors import several
from rposat.plugin.paper import Paper
from rposat.report.page.plot import BLUE, INK, Answer, Page, Plot, listing, plot_by_rows
from rposat.report.run import by_family
from rposat.studies.mutation import WRONG, Mutation
from rposat.studies.suites.gate_result import Gate
from rposat.studies.suites.suite_file import is_supplied
from rposat.studies.suites.sweep_result import Sweep

_MOST_PLOTTED = 40


class Across(NamedTuple):
    """One claim over a suite. `claim` is its result in `where`, the case or job where it fared worst."""

    where: str
    claim: ClaimResult
    outcomes: Counter[str]


def gate_page(gate: Gate, paper: Paper) -> Page:
    page = Page(paper, f"The gate of {gate.suite}", gate)
    trouble = f"{several(len(gate.failures), 'finding')} against the gate." if gate.failures else ""
    # The small bonuses of the standard suite break some claims in any agent, which says nothing of this one.
    claims = (
        (name, {id: one for id, one in case.claims.items() if not (one.tolerated and is_supplied(name))})
        for name, case in gate.cases.items()
    )
    page = _with_claims(page, "case", claims, trouble)
    # A page whose figures moved leads with them, and not with the count of the claims that held.
    moved = any(change.kind in ("drift", "improved") for change in gate.changes)
    return replace(page, answers=()) if moved else page


def sweep_page(sweep: Sweep, paper: Paper) -> Page:
    regrets = {
        name: finished
        for name, jobs in sweep.series.items()
        if (finished := [job.result.regret for job in jobs if job.result is not None])
    }
    plots = [_regret_plot(regrets)] if 1 < len(regrets) <= _MOST_PLOTTED else []
    results = [(job.name, job.result) for job in sweep.jobs if job.result is not None]
    missing = len(sweep.jobs) - len(results)
    trouble = f"{several(missing, 'job')} gave no result." if missing else ""
    return _with_claims(Page(paper, f"The sweep {sweep.grid}", sweep, plots), "job", results, trouble)


def mutants_page(found: Mutation, paper: Paper) -> Page:
    missed = [name for name, one in found.mutants.items() if one.outcome in WRONG]
    alarmed, idle, quiet = (
        [name for name, one in found.variants.items() if one.outcome in outcomes]
        for outcomes in (WRONG, ["unexercised"], ["quiet"])
    )
    well = (
        f"The paper's inequalities alone would catch {found.counts['by_inequalities']}, and "
        f"{found.counts['by_inequalities_in_a_plain_run']} in a run from episode 1 with the paper's bonus. "
        f"{several(len(quiet), 'correct variant')} raised no alarm."
    )
    caught = len(found.mutants) - len(missed)
    wrong = listing("", missed, "mutants") + listing("", alarmed, "variants")
    answers = [
        Answer("held", "Caught where they should be", caught, "mutant", [(well, {})]),
        Answer("violated", "Missed or misjudged", len(missed + alarmed), "version", wrong),
        Answer("vacuous", "Never put to the test", len(idle), "variant", listing("", idle, "variants")),
    ]
    lead = (
        f"{several(len(found.mutants), 'faulty version')} of {paper.algorithm} and "
        f"{several(len(found.variants), 'correct one')}, "
        f"each checked on the same {several(len(found.cases), 'case')}."
    )
    return Page(paper, "What the checks catch", found, [], answers, {"in_full": True}, context={"lead": lead})


def _with_claims(
    page: Page, unit: str, results: Iterable[tuple[str, Mapping[str, ClaimResult]]], trouble: str
) -> Page:
    """Add each claim over all the cases or jobs. `trouble` says what else went wrong."""
    found = defaultdict(list)
    for where, claims in results:
        for id, claim in claims.items():
            found[id].append((where, claim))
    across = {
        id: Across(*max(some, key=lambda one: _gravity(one[1])), Counter(claim.outcome for _, claim in some))
        for id, some in found.items()
    }
    worst = {id: one.claim for id, one in across.items()}
    held, violated, idle = (
        [id for id in worst if worst[id].outcome in outcomes]
        for outcomes in (["held"], ["violated"], ["vacuous", "skipped"])
    )
    well = listing(f"Each could have failed in some {unit}, and failed in none.", held)
    wrong = listing("Violated.", [id for id in violated if not worst[id].tolerated])
    wrong += listing("Violated without failing a run.", [id for id in violated if worst[id].tolerated])
    failed, untested = page.judged.exit_code in (1, 2), listing(f"Vacuous or skipped in every {unit}.", idle)
    answers = [
        Answer("held", "What held", len(held), "claim", well),
        Answer("violated", "What did not", len(violated), "claim", [*wrong, (trouble, {})], failed),
        Answer("vacuous", "What was never put to the test", len(idle), "claim", untested),
    ]
    context = {"claims": worst, "across": across, "families": by_family(page.paper, worst), "unit": unit}
    return replace(page, answers=answers, context=context)


def _gravity(claim: ClaimResult) -> tuple[int, bool, float]:
    order = ("skipped", "vacuous", "held", "violated")
    return order.index(claim.outcome), not claim.tolerated, claim.usage or 0


def _regret_plot(regrets: Mapping[str, list[float]]) -> Plot:
    def draw(axes: Axes, rows: np.ndarray) -> None:
        series = [np.sort(seeds) for seeds in regrets.values()]
        # At most 30 seeds are drawn, and the extremes are among them.
        shown = [row[np.unique(np.linspace(0, len(row) - 1, 30).astype(int))] for row in series]
        heights = rows.repeat([*map(len, shown)])
        axes.plot(np.concatenate(shown), heights, "o", color=BLUE, ms=4, alpha=0.5, label="a seed")
        axes.plot([row.mean() for row in series], rows, "|", color=INK, ms=12, mew=1.5, label="their mean")
        axes.set(xlim=(0, None), xlabel="cumulative regret at the last episode", ylabel="job")

    caption = (
        "At the end of each job, in costs. Jobs on different MDPs, or of different lengths, do not compare."
    )
    return plot_by_rows("regret", "Regret", caption, regrets, draw)
