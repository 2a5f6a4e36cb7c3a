"""What becomes of each statement when another agent takes the place of RPO-SAT."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from rposat.claims.catalogue import CLAIMS
from rposat.claims.outcomes import ClaimResult
from rposat.claims.specs import Spec
from rposat.paper.findings import Audit
from rposat.paper.statements import STATEMENTS, Statement, foundations
from rposat.paper.verdicts import Judgement, judge_statement
from rposat.running.pooling import pooled
from rposat.running.result import ALL_WELL, UNEXERCISED, VIOLATION

# The paper's definitions, and the claims that an agent meets if it implements them.
IMPLEMENTED_IF = {
    "eq-5": ("bonus-formula",),
    "eq-6": ("bonus-cap",),
    "eq-27": ("q-backup",),
    "eq-38": ("policy-step",),
    "algorithm-1": ("q-backup", "v-average", "policy-step", "reference-update"),
}


@dataclass(frozen=True, kw_only=True)
class AgentAudit(Audit):
    """`runs` are the agent's. `reference` is the audit of RPO-SAT on the same suite."""

    agent: str
    spec: Spec
    reference: Audit

    @cached_property
    def claims(self) -> dict[str, ClaimResult]:
        """Each claim over the agent's runs. A violation of one that it does not owe fails nothing."""
        owed = {claim.id for claim in self.spec.owes}
        found = {id: pooled(self._in_runs(id)) for id in self.checked}
        waived = f"The spec {self.spec.name} does not owe it, so this fails no run."
        return {
            id: replace(claim, tolerated=True, reason=waived) if claim.fails and id not in owed else claim
            for id, claim in found.items()
        }

    @cached_property
    def departures(self) -> dict[str, str]:
        """The definitions that the agent does not implement, or cannot be seen to, each with the reason."""
        return {
            definition: f"{id} is {self.claims[id].outcome}"
            for definition, ids in IMPLEMENTED_IF.items()
            for id in reversed(ids)
            if self.claims[id].outcome != "held"
        }

    @cached_property
    def statements(self) -> dict[str, Judgement]:
        return {id: self._judge(STATEMENTS[id]) for id in self.judged}

    @property
    def changed(self) -> dict[str, str]:
        """For each statement that still applies and has another verdict than for RPO-SAT, that one."""
        before = {id: found.verdict for id, found in self.reference.statements.items()}
        return {
            id: before[id]
            for id, found in self.statements.items()
            if found.applies and found.verdict != before[id]
        }

    @property
    def failures(self) -> list[str]:
        return [f"{id} is violated" for id, claim in self.claims.items() if claim.fails]

    @property
    def unexercised(self) -> list[str]:
        return [id for id, claim in self.claims.items() if claim.outcome in ("vacuous", "skipped")]

    @property
    def exit_code(self) -> int:
        possible = {id for run in self.runs.values() for id in run.required if id in self.spec.if_possible}
        overdue = set(self.unexercised) & {*self.spec.requires, *possible}
        return VIOLATION if self.failures else UNEXERCISED if overdue else ALL_WELL

    @property
    def verdict(self) -> str:
        if self.exit_code == ALL_WELL:
            return f"Passed: the agent violates nothing that the spec {self.spec.name} owes."
        return super().verdict

    def to_json(self) -> dict[str, Any]:
        inapplicable = [id for id, found in self.statements.items() if not found.applies]
        own = {"agent": self.agent, "spec": self.spec.name, "departures": self.departures}
        return super().to_json() | own | {"changed": self.changed, "no_longer_apply": inapplicable}

    def _judge(self, statement: Statement) -> Judgement:
        if obstacle := self._obstacle(statement):
            found = judge_statement(statement, {}, {}, [])
            return replace(found, because=obstacle, applies=False)
        # A proof or a witness is about RPO-SAT, and carries over only if all that it rests on does.
        below = [id for id in self.departures if id in foundations(statement.id)]
        evidence = ({}, {}) if below else (self.proofs, self.witnesses)
        found = judge_statement(statement, *evidence, list(self.runs.values()))
        if below and not statement.claims and statement.nature != "definition":
            return replace(
                found,
                because=f"RPO-SAT's evidence rests on {STATEMENTS[below[0]].title}, and does not carry over.",
            )
        return found

    def _obstacle(self, statement: Statement) -> str | None:
        for id in (statement.id, *statement.rests_on):
            if id in self.departures:
                return f"The agent is not seen to implement {STATEMENTS[id].title}: {self.departures[id]}."
        for premise in (premise for id in statement.claims for premise in CLAIMS[id].given):
            if self.claims[premise].first_violation:
                return f"Its premise {premise} is violated."
        return None
