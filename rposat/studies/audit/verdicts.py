"""From evidence to a verdict. Nothing here reads what the verdict is expected to be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from rposat.algebra import ProofResult
from rposat.claims.outcomes import ClaimResult
from rposat.paper.statements import REFUTED_BY, Derivation, Statement
from rposat.running.replay import Replay
from rposat.running.result import Result

Verdict = Literal["refuted", "proved", "supported", "unexercised", "definition"]


@dataclass(frozen=True)
class Judgement:
    """`verdict` is what the machine established, and `because` from what. The other two are our reading."""

    verdict: Verdict
    because: str
    derivation: Derivation
    rests_on_gaps: tuple[str, ...]
    applies: bool = True  # false if the audited agent departs from what it is about


def is_full_size(run: Result) -> bool:
    return min(run.states, run.actions, run.horizon) >= 2


def put_to_the_test(claim: str, runs: Sequence[Result]) -> bool:
    """Some run with S, A, H ≥ 2 exercised it."""
    return any(
        run[claim].outcome in ("held", "violated") for run in filter(is_full_size, runs) if claim in run
    )


def judge_statement(
    statement: Statement,
    proofs: Mapping[str, ProofResult],
    replays: Mapping[str, Replay],
    runs: Sequence[Result],
) -> Judgement:
    verdict, because = _verdict(statement, proofs, replays, runs)
    return Judgement(verdict, because, statement.derivation, statement.rests_on_gaps)


def _verdict(
    statement: Statement,
    proofs: Mapping[str, ProofResult],
    replays: Mapping[str, Replay],
    runs: Sequence[Result],
) -> tuple[Verdict, str]:
    if statement.nature == "definition":
        return "definition", f"It asserts nothing, and {statement.code} implements it."
    admissible = REFUTED_BY[statement.nature]
    for name in statement.witnesses:
        if name in replays and replays[name].confirmed and replays[name].kind in admissible:
            return "refuted", f"The {replays[name].kind} witness {name} replays."
    violations = [
        (run, run[id]) for run in runs for id in statement.claims if id in run and run[id].first_violation
    ]
    for run, claim in violations:
        if _refutes(statement, run, claim):
            return "refuted", f"{claim.id} is violated inside the good event, on {run.mdp}."
    if statement.proofs and all(id in proofs and proofs[id].outcome == "proved" for id in statement.proofs):
        return "proved", f"sympy checks {', '.join(statement.proofs)}."
    if violations:
        return (
            "unexercised",
            f"{violations[0][1].id} is violated, though not in a way that could refute this.",
        )
    if waiting := [id for id in statement.claims if not put_to_the_test(id, runs)]:
        return "unexercised", f"No run with S, A, H ≥ 2 exercised {', '.join(waiting)}."
    if not statement.claims:
        return "unexercised", "None of its evidence applies."
    return "supported", f"Exercised with S, A, H ≥ 2 and never violated: {', '.join(statement.claims)}."


def _refutes(statement: Statement, run: Result, claim: ClaimResult) -> bool:
    """A run of the suite is a witness like any other. An explicit bound that fails leaves its Õ standing."""
    assert claim.first_violation
    inside = claim.first_violation.after_failure_event is False and not claim.id.startswith("event-")
    return inside and ("snapshot" if run.from_episode else "run") in REFUTED_BY[statement.nature]
