"""The views of one MDP: its exact solution, a run on it, and the blocks that show claims."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rposat.claims.claim import Claim
from rposat.claims.outcomes import ClaimResult
from rposat.errors import several
from rposat.mdp import MDP, Solution
from rposat.plugin.paper import Paper
from rposat.report.blocks import GAP, Block, Cell, Heading, Paragraph, Table, Verdict, badge
from rposat.running.config import setting_words, short
from rposat.running.documents import document, versions
from rposat.running.result import Result

LEGEND = "Exercised counts the places where a claim could have failed. Usage is the most of its bound used."
READING = (
    "The verdict is computed from proofs, witnesses and runs. The derivation is our reading of the printed "
    "argument."
)
_MOST_ROWS, _MOST_VIOLATED, _MOST_STARTS = 7, 3, 20
_BRIEF_LEGEND = (
    "A claim is exercised at each place where it could have failed, and vacuous if there was none."
)
_TOLERATED = (
    "A violation fails no run if the claim is a known error of the paper, or needs the unscaled bonus."
)


def claim_description(claim: Claim) -> dict[str, Any]:
    described = ("statement", "cites", "exercised_where", "needs", "given", "cumulative", "known_false")
    return {field: getattr(claim, field) for field in described}


def catalogue_document(paper: Paper) -> dict[str, Any]:
    claims = {
        claim.id: {"family": name} | claim_description(claim)
        for name, family in paper.catalogue.families.items()
        for claim in family
    }
    return document("claims", paper=paper.id, claims=claims)


def catalogue_view(paper: Paper) -> list[Block]:
    groups = [
        [(claim.id, claim.cites, claim.worded(claim.statement, paper.in_rewards)) for claim in family]
        for family in paper.catalogue.families.values()
    ]
    return [Table(("Claim", "Paper", "Statement"), groups)]


def by_family(paper: Paper, ids: Collection[str]) -> dict[str, list[str]]:
    """Group the ids of claims under the headings of the paper's families."""
    families = {
        name: [claim.id for claim in family if claim.id in ids]
        for name, family in paper.catalogue.families.items()
    }
    families["Other claims"] = [id for id in ids if id not in paper.catalogue.claims]
    return {name: members for name, members in families.items() if members}


def outcomes(claims: Mapping[str, ClaimResult], paper: Paper) -> list[Block]:
    groups = [[_row(claims[id]) for id in family] for family in by_family(paper, claims).values()]
    headers = ("Claim", "Outcome", ">Exercised", ">Share", ">Usage", "Note")
    return [Table(headers, groups), GAP, Paragraph(LEGEND, tone="quiet")]


def counted(words: Iterable[str]) -> str:
    return ", ".join(f"{count} {word}" for word, count in Counter(words).most_common())


def in_order_of_blame(claims: Iterable[ClaimResult]) -> list[ClaimResult]:
    """Return the violated claims: those that fail the run first, and then the earliest."""
    violated = [claim for claim in claims if claim.outcome == "violated"]
    return sorted(violated, key=lambda one: (one.tolerated, getattr(one.first_violation, "episode", 0)))


def violations(claims: Iterable[ClaimResult], paper: Paper, rewards: bool = False) -> Iterator[Block]:
    """Say what each violated claim states, and where it failed. `rewards` words it in rewards."""
    for claim in in_order_of_blame(claims):
        known = paper.catalogue.claims.get(claim.id)
        statement = f": {known.worded(known.statement, rewards)}" if known else ""
        line = f"This is line {known.line} of the algorithm." if known and known.line else ""
        place = claim.first_violation.describe() if claim.first_violation else ""
        tone = "strong" if claim.tolerated else "violated"
        yield from (GAP, Paragraph(f"{claim.id} is violated{statement}", tone=tone))
        yield Paragraph("\n".join(filter(None, [line, claim.reason, place])), indent=2)


def usage_text(usage: float | None) -> str:
    if usage is None:
        return "-"
    if 1 < usage < 1.001:  # which would round to a bound that is only just met
        return "> 1.000"
    return f"{usage:.3f}" if usage == 0 or 0.001 <= usage < 1000 else f"{usage:.0e}"


def _row(claim: ClaimResult) -> tuple[str | Cell, ...]:
    share = "-" if not claim.exercised else f"{claim.share:.0%}" if claim.share >= 0.01 else "<1%"
    *opening, usage = _brief_row(claim)
    return *opening, share, usage, _note(claim)


def _note(claim: ClaimResult) -> str:
    notes = []
    if claim.first_violation:
        notes.append(f"from episode {claim.first_violation.episode:,}")
    if claim.tolerated:
        notes.append("fails no run")
    if claim.exercised:
        notes += [f"{name} {count:,}" for name, count in claim.branches.items()]
    if claim.episodes_needed:
        notes.append(f"needs about {short(claim.episodes_needed)} episodes")
    notes += [f"{name.replace('_', ' ')} {value:.3g}" for name, value in claim.figures.items()]
    return "; ".join(notes)


def run_view(result: Result, paper: Paper, verbose: bool = False, announced: bool = False) -> Iterator[Block]:
    """Give the verdict, unless it was `announced` already, and then what decides it."""
    if not announced:
        yield Verdict(result.verdict, result.exit_code)
    if result.next_step:
        yield Paragraph(result.next_step)
    if result.next_command:
        yield Paragraph("Run:", command=result.next_command, tone="strong")
    yield from (GAP, *_heading(result, paper))
    if not verbose:
        yield from _deciding_claims(result, paper)
        return
    yield GAP
    yield from outcomes({id: claim for id, claim in result.items() if claim.outcome != "skipped"}, paper)
    yield from violations(result.values(), paper, result.rewards)
    yield from _untested(result.values())


def _heading(result: Result, paper: Paper) -> Iterator[Block]:
    sizes = f"S={result.states}, A={result.actions}, H={result.horizon}"
    yield Heading(0, f"{result.agent} on {result.mdp or 'an MDP'} ({sizes})")
    length = several(result.episodes, "episode")
    if result.partial:
        length += f" of {result.settings.episodes - result.from_episode:,} (PARTIAL)"
    seed = [] if result.seed is None else [f"seed {result.seed}"]
    described = filter(None, [length, *seed, f"spec {result.spec}", " ".join(setting_words(result.settings))])
    figures = f"Regret {result.regret:,.1f}, in {'rewards' if result.rewards else 'costs'}."
    if paper.sat_bound and result.sat_sums:
        figures += f" The largest {paper.figures.distance_sum} sum is {max(result.sat_sums):,.1f}."
    yield Paragraph(f"{', '.join(described)}. {figures}")
    yield from (Paragraph(f"Notice: {notice}", tone="notice") for notice in result.notices)


def _deciding_claims(result: Result, paper: Paper) -> Iterator[Block]:
    required = [result[id] for id in result.required]
    # Later violations mostly follow from the first.
    first = (result.failed or [claim for claim in required if claim.outcome == "violated"])[:1]
    yield from (*violations(first, paper, result.rewards), GAP)
    deciding = result.failed[:_MOST_VIOLATED] or (result.unexercised or required)[:_MOST_ROWS]
    if result.unexercised and not result.failed:
        yield Table(("Untested claim", ">Episodes", "…Why"), [list(map(_waiting_row, deciding))])
    elif deciding and deciding != result.failed[:1]:  # a lone violation has been shown
        heading = "Violated claim" if result.failed else "Required claim"
        headers = (heading, "Outcome", ">Exercised", ">Usage of its bound")
        yield Table(headers, [list(map(_brief_row, deciding))])
    invariants = {
        name: claims
        for name, ids in paper.invariants.items()
        if (claims := [result[id] for id in ids if id in result])
    }
    if invariants:
        width = max(map(len, invariants)) + 2
        yield GAP
        for name, claims in invariants.items():
            yield Paragraph(f"{name + ':':<{width}}{_summary(claims)}")
    shown = {claim.id for claims in (deciding, *invariants.values()) for claim in claims}
    if rest := [claim for id, claim in result.items() if id not in shown]:
        yield Paragraph(f"The other claims: {_summary(rest)}. --verbose lists them all.")
    if not result.failed:
        yield Paragraph(_BRIEF_LEGEND, tone="quiet")
        if any(claim.tolerated for claim in result.values()):
            yield Paragraph(_TOLERATED, tone="quiet")


def _brief_row(claim: ClaimResult) -> tuple[str | Cell, ...]:
    return claim.id, badge(claim.outcome), f"{claim.exercised:,}", usage_text(claim.usage)


def _waiting_row(claim: ClaimResult) -> tuple[str, ...]:
    """Say how many episodes the claim needs and where it counts, or else give the whole reason."""
    needed = short(claim.episodes_needed) if claim.episodes_needed else ""
    why = f"Counts where {claim.exercised_where}." if needed and claim.exercised_where else claim.reason
    return claim.id, needed, why or ""


def _summary(claims: Sequence[ClaimResult]) -> str:
    return counted("violated without failing the run" if one.tolerated else one.outcome for one in claims)


def _untested(claims: Iterable[ClaimResult]) -> Iterator[Block]:
    by_reason = defaultdict(list)
    for claim in claims:
        if claim.reason and claim.outcome != "violated":
            by_reason[claim.outcome, claim.reason].append(claim.id)
    if by_reason:
        yield GAP
    for (outcome, reason), ids in by_reason.items():
        yield from (Paragraph(f"{', '.join(ids)}: {outcome}", tone="strong"), Paragraph(reason, indent=2))


def solution_document(mdp: MDP, solution: Solution) -> dict[str, Any]:
    return {
        "format": 1,
        "mdp": mdp.name,
        "states": mdp.states,
        "actions": mdp.actions,
        "horizon": mdp.horizon,
        "optimal_cost": solution.optimal_cost,
        "optimal_value": solution.optimal_value,
        "notices": list(mdp.notices),
        "versions": versions([mdp.name]),
    }


def solution_view(mdp: MDP, solution: Solution) -> Iterator[Block]:
    yield Heading(0, f"{mdp.name} (S={mdp.states}, A={mdp.actions}, H={mdp.horizon})")
    yield from (Paragraph(f"Notice: {notice}", tone="notice") for notice in mdp.notices)
    units = "rewards" if mdp.maximises else "costs"
    yield Paragraph(f"Optimal value  {solution.optimal_value:.12g}  (in the source's own {units})")
    yield Paragraph(f"Optimal cost   {solution.optimal_cost:.12g}  (with each step's cost in [0, 1])")
    yield GAP
    starts = np.flatnonzero(mdp.start)
    rows = []
    for s in starts[:_MOST_STARTS]:
        value, action = mdp.to_source_units(solution.v[0, s]), mdp.action_labels[solution.policy[0, s]]
        rows.append((str(mdp.state_labels[s]), f"{mdp.start[s]:.4g}", f"{value:.10g}", str(action)))
    yield Table(("Start state", ">Probability", ">Value", "First action"), [rows])
    if len(starts) > _MOST_STARTS:
        yield Paragraph(f"… and {len(starts) - _MOST_STARTS:,} more start states.")
