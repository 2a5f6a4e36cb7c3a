"""The page of `audit`, for the paper or for an agent in the place of its own."""

from collections import defaultdict
from typing import NamedTuple

from rposat.plugin.loaded import LoadedPaper
from rposat.report.page import graph
from rposat.report.page.page import Page
from rposat.report.page.plot import Plot
from rposat.report.page.run_page import by_family, is_over_episodes
from rposat.report.page.run_plots import bound_plot, milestones_of, overview, timeline
from rposat.report.page.wording import slug, usage, word
from rposat.report.stored_audit import StoredAudit
from rposat.running.curves import BoundCurve
from rposat.studies.audit.verdicts import is_full_size


class ShownBound(NamedTuple):
    """`tighter` is the run and usage of a closer call than the plotted one, if the suite has any."""

    claim: str
    run: str
    plot: Plot
    tighter: tuple[str, float] | None


def audit_page(audit: StoredAudit, paper: LoadedPaper) -> Page:
    outline, statements = paper.outline, paper.outline.statements
    from_start = {name: run for name, run in audit.runs.items() if run.curves and not run.from_episode}
    milestones = [timeline(paper, from_start)] if from_start and milestones_of(paper) else []
    overviews = {name: overview(paper, run, f"{slug(name)}-") for name, run in from_start.items()}
    bounds = _closest_calls(paper, audit)
    by_verdict = defaultdict(list)
    for id, found in audit.statements.items():
        by_verdict[word(found)].append(id)
    rests_on = {id: statements[id].rests_on if id in statements else () for id in audit.statements}
    context = {
        "audit": audit,
        "by_verdict": by_verdict,
        "without_cause": [
            id for id in by_verdict["refuted"] if not any(id in cause.statements for cause in audit.causes)
        ],
        "gaps": [
            id
            for id, found in audit.statements.items()
            if found.derivation == "gap" and found.verdict != "refuted"
        ],
        "graph": graph.lay_out(rests_on) if rests_on else None,
        "node": (graph.NODE_WIDTH, graph.NODE_HEIGHT),
        "used_by": {id: [other for other in rests_on if id in rests_on[other]] for id in rests_on},
        "statements": statements,
        "equations": {id for id in audit.statements if id.startswith("eq-")},
        "left_out": len(statements.keys() - audit.statements.keys()),
        "errata": [one for one in outline.errata.values() if set(one.statements) & audit.statements.keys()],
        "notation": paper.extra("notation", ()),
        "against": paper.base if paper.base and audit.inheritance else paper,
        "families": by_family(paper, audit.claims),
        "milestones": milestones,
        "overviews": overviews,
        "bounds": bounds,
    }
    plots = [
        *milestones,
        *(plot for some in overviews.values() for plot in some),
        *(one.plot for one in bounds),
    ]
    stand_in = f"{audit.agent} in the place of " if audit.agent and not audit.inheritance else ""
    title = f"An audit of {stand_in}{paper.algorithm}"
    return Page(paper, "audit.html", title, audit, context, plots)


def _closest_calls(paper: LoadedPaper, audit: StoredAudit) -> list[ShownBound]:
    """Each bound in one run: where it failed, or else came closest, among the runs that count most."""
    found: dict[tuple[str, str], list[tuple[str, BoundCurve]]] = defaultdict(list)
    for name, run in audit.runs.items():
        for bound in run.curves.bounds if run.curves else ():
            if bound.claim in audit.claims and is_over_episodes(paper, bound.claim):
                found[bound.claim, bound.part].append((name, bound))

    def telling(candidate: tuple[str, BoundCurve]) -> tuple[bool, bool, bool, bool, float]:
        run, (violated, exercised, used) = audit.runs[candidate[0]], candidate[1].rank(candidate[1].worst)
        return violated, exercised, not run.from_episode, is_full_size(run), used

    shown = []
    for (claim, _), candidates in found.items():
        name, bound = max(candidates, key=telling)
        other, worst = max(candidates, key=lambda candidate: candidate[1].rank(candidate[1].worst))
        closer = worst.rank(worst.worst) > bound.rank(bound.worst) and worst.exercised[worst.worst]
        differs = usage(worst.usage[worst.worst]) != usage(bound.usage[bound.worst])
        tighter = (other, worst.usage[worst.worst]) if closer and differs else None
        shown.append(ShownBound(claim, name, bound_plot(paper, audit.runs[name], bound), tighter))
    order = {id: place for place, id in enumerate(paper.catalogue.claims)}
    return sorted(shown, key=lambda one: order.get(one.claim, len(order)))
