"""What an audit found: its evidence, and the verdicts that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from rposat.algebra import ProofResult
from rposat.claims.outcomes import ClaimResult
from rposat.files import read_json
from rposat.paper.statements import HERE, STATEMENTS
from rposat.paper.suite import ONLY_DEEP
from rposat.paper.verdicts import Judgement, is_full_size, judge_statement, put_to_the_test
from rposat.running.documents import document
from rposat.running.pooling import pooled
from rposat.running.replay import Replay
from rposat.running.result import ALL_WELL, INTERRUPTED, UNEXERCISED, VIOLATION, Result

RECORD = HERE / "verdicts.json"


def recorded_verdicts() -> dict[str, str]:
    """What the default audit found when the record was last generated. It is only compared with."""
    return read_json(RECORD)["verdicts"]


@dataclass(frozen=True)
class Audit:
    """The evidence, and the ids of the statements and claims that it was gathered for."""

    runs: Mapping[str, Result]
    proofs: Mapping[str, ProofResult]
    witnesses: Mapping[str, Replay]
    judged: tuple[str, ...]
    checked: tuple[str, ...]
    deep: bool = False
    partial: bool = False  # it was interrupted, and judges no statement

    @cached_property
    def statements(self) -> dict[str, Judgement]:
        runs = list(self.runs.values())
        return {id: judge_statement(STATEMENTS[id], self.proofs, self.witnesses, runs) for id in self.judged}

    @cached_property
    def claims(self) -> dict[str, ClaimResult]:
        """Each claim over the whole suite and the witnesses."""
        found = {id: self._in_runs(id) for id in self.checked}
        for replayed in self.witnesses.values():
            if replayed.claim and replayed.subject in found:
                found[replayed.subject].append(replace(replayed.claim, tolerated=replayed.confirmed))
        return {id: pooled(results) for id, results in found.items() if results}

    @property
    def changed(self) -> dict[str, str]:
        """For each statement whose verdict is not the recorded one, the recorded one."""
        recorded = recorded_verdicts()
        allowed = {("unexercised", "supported")} if self.deep else set()
        pairs = {id: (recorded.get(id, "unrecorded"), found.verdict) for id, found in self.statements.items()}
        return {id: pair[0] for id, pair in pairs.items() if pair[0] != pair[1] and pair not in allowed}

    @property
    def failures(self) -> list[str]:
        """What is violated and should not be, and what no longer comes out as recorded."""
        proofs = [proof for proof in self.proofs.values() if proof.outcome != proof.expected]
        return [
            *(f"{id} is {self.statements[id].verdict}, not {was}" for id, was in self.changed.items()),
            *(
                f"{id} is violated"
                for id in self.checked
                if any(id in run and run[id].fails for run in self.runs.values())
            ),
            *(f"{proof.id} is {proof.outcome}, not {proof.expected}" for proof in proofs),
            *(
                f"the witness {name} does not replay"
                for name, found in self.witnesses.items()
                if not found.confirmed
            ),
        ]

    @property
    def unexercised(self) -> list[str]:
        """The claims that no run with S, A, H ≥ 2 put to the test, and no witness violates."""
        witnessed = {replayed.subject for replayed in self.witnesses.values()}
        runs = list(self.runs.values())
        return [id for id in self.claims if id not in witnessed and not put_to_the_test(id, runs)]

    @property
    def exit_code(self) -> int:
        if self.partial and not self.failures:
            return INTERRUPTED
        overdue = set(self.unexercised) - set(() if self.deep else ONLY_DEEP)
        return VIOLATION if self.failures else UNEXERCISED if overdue else ALL_WELL

    @property
    def verdict(self) -> str:
        if self.failures:
            return f"Failed: {'; '.join(self.failures)}."
        if self.partial:
            return "Interrupted: these outcomes are partial, and no statement was judged."
        if self.exit_code == UNEXERCISED:
            return "Inconclusive: nothing fails, but not every claim was put to the test."
        return "Passed: every verdict is the recorded one, and only what the errata list is violated."

    def to_json(self) -> dict[str, Any]:
        """What --json prints."""
        return document(
            "audit",
            exit_code=self.exit_code,
            verdict=self.verdict,
            deep=self.deep,
            partial=self.partial,
            failures=self.failures,
            unexercised=self.unexercised,
            statements=self.statements,
            claims=self.claims,
            proofs=self.proofs,
            witnesses=self.witnesses,
            runs={name: run.to_json() for name, run in self.runs.items()},
        )

    def _in_runs(self, id: str) -> list[ClaimResult]:
        runs = [run for run in self.runs.values() if id in run]
        if all(run[id].outcome in ("vacuous", "skipped") for run in runs):
            # Advice from a bandit would mislead, since only S, A, H ≥ 2 counts here.
            runs = list(filter(is_full_size, runs)) or runs
        return [run[id] for run in runs]
