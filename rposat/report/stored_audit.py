"""An audit as its JSON has it, for the views that also work on a finished audit's folder."""

from dataclasses import dataclass, field

from rposat.algebra.proof import ProofResult
from rposat.claims.outcomes import ClaimResult
from rposat.plugin.statements import Cause
from rposat.report.stored import Judged
from rposat.running.replay import Replay
from rposat.running.result import ALL_WELL, Result
from rposat.studies.audit.verdicts import Judgement, Verdict


@dataclass(frozen=True, kw_only=True)
class StoredAudit(Judged):
    """An audit as it is stored: what it found, without the paper from which it found it.

    `agent` and what follows it are there when another agent took the place of the paper's own.
    """

    deep: bool
    failures: list[str]
    unexercised: list[str]
    statements: dict[str, Judgement]
    claims: dict[str, ClaimResult]
    proofs: dict[str, ProofResult]
    witnesses: dict[str, Replay]
    runs: dict[str, Result]
    causes: list[Cause] = field(default_factory=list)
    conclusion: str = ""
    links: dict[str, ProofResult] = field(default_factory=dict)
    agent: str | None = None
    spec: str | None = None
    changed: dict[str, Verdict] = field(default_factory=dict)
    inheritance: dict[str, str] = field(default_factory=dict)
    regrets: dict[str, tuple[float, float]] = field(default_factory=dict)


def self_check(verdict: str, exit_code: int | None) -> str:
    """A pass of the harness's own checks, worded so that nobody takes it for a verdict on the paper."""
    if exit_code != ALL_WELL:
        return verdict
    return f"Self-check, which is no verdict on the paper: {verdict.removeprefix('Passed: ')}"
