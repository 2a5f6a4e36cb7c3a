"""What the checks are worth: every mutant and every correct variant, on the same few cases."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from inspect import getdoc

from rposat.claims.specs import SPECS
from rposat.errors import InputError, unknown
from rposat.paper.agent_suite import U_MAGNIFIED, U_TRIPLED
from rposat.paper.suite import Case
from rposat.running.jobs import run_jobs
from rposat.running.judge import Progress
from rposat.running.result import Result
from rposat.studies.faults import MUTANTS, VARIANTS
from rposat.studies.faults.declare import Mutant, Variant
from rposat.studies.faults.findings import CaseSummary, Catch, MutantResult, Mutation, VariantResult

# S, A and H differ, so that one put for another shows. With A = 2, several wrong projections are right.
UNEVEN = "random:states=5,actions=3,horizon=4"
CASES = (
    # Q leaves 0 at once. S³AH³ = 192, so line 18 first fires in episode 192.
    Case("small-bonus", "random:states=2,actions=3,horizon=2", 400, options={"bonus_scale": 0.01}),
    # The run that one would write first. Of the first ten seeds, Q leaves 0 soonest with this one.
    Case("paper-bonus", "random:states=2,actions=2,horizon=2,seed=8", 2500),
    Case("classic", UNEVEN, 20, {"episode": 10**6, "policy": "random"}),
    # The parts of u are at their largest. Tripled, they stand clear of the tolerance for float32 too.
    replace(U_TRIPLED, name="early-u"),
    # Where u wins, n is so large that n − 1 for n moves b by a tolerance or less. This magnifies it.
    replace(U_MAGNIFIED, name="magnified-u"),
    Case("late-u", UNEVEN, 20, {"episode": 10**9, "policy": "optimal"}),
    # At the edge of the good event, the inequalities have their best chance against a small bonus.
    Case("edge", UNEVEN, 1, {"episode": 10**11, "counts": "edge"}),
)


def mutants(
    names: str | Iterable[str] | None = None, *, workers: int | None = None, progress: Progress | None = None
) -> Mutation:
    """Check faulty and correct versions of RPO-SAT, and say which claims object to each, and when.

    names  the mutants and variants to run; by default all
    """
    return examine(_chosen(names), CASES, workers=workers, progress=progress)


def examine(
    subjects: Sequence[Mutant | Variant],
    cases: Sequence[Case],
    *,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Mutation:
    found = run_jobs([partial(_examined, one, cases) for one in subjects], workers=workers, progress=progress)
    return Mutation(
        cases={case.name: _described(case) for case in cases},
        mutants={one.name: one for one in found if isinstance(one, MutantResult)},
        variants={one.name: one for one in found if isinstance(one, VariantResult)},
    )


def _chosen(names: str | Iterable[str] | None) -> list[Mutant | Variant]:
    known: dict[str, Mutant | Variant] = {**MUTANTS, **VARIANTS}
    if names is None:
        return list(known.values())
    entries = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    wanted = [name.strip() for entry in entries for name in str(entry).split(",")]
    if not wanted:
        raise InputError("No mutant was selected, so there is nothing to check.")
    for name in wanted:
        if name not in known:
            raise unknown("mutant", name, known)
    return [one for name, one in known.items() if name in wanted]


def _described(case: Case) -> CaseSummary:
    assert isinstance(case.mdp, str)
    start = case.start if isinstance(case.start, Mapping) else None
    return CaseSummary(case.mdp, case.episodes, case.options.get("bonus_scale", 1.0), start)


def _examined(subject: Mutant | Variant, cases: Sequence[Case]) -> MutantResult | VariantResult:
    settings = subject.settings if isinstance(subject, Variant) else {}
    results = {case.name: case.with_options(agent=subject.agent, **settings)() for case in cases}
    catches = tuple(
        Catch(name, claim.id, not claim.exact, claim.first_violation)
        for name, result in results.items()
        for claim in result.failed
        if claim.first_violation
    )
    agent = f"{subject.agent.__module__}:{subject.agent.__qualname__}"
    change = (getdoc(subject.agent) or "").partition("\n")[0]
    if isinstance(subject, Variant):
        return VariantResult(subject.name, agent, change, catches, _exercised(results.values()))
    return MutantResult(
        subject.name,
        agent,
        change,
        subject.line,
        subject.claims,
        subject.indirect,
        subject.spreads_to,
        catches,
    )


def _exercised(results: Iterable[Result]) -> dict[str, int]:
    """For each required claim, its places in the runs where it held: `bonus-formula` holds only with u."""
    held = [claim for result in results for claim in result.values() if claim.outcome == "held"]
    return {id: sum(claim.exercised for claim in held if claim.id == id) for id in SPECS["rpo-sat"].requires}
