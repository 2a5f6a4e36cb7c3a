"""What becomes of each statement under another agent than the paper's, or in a follow-up paper."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from rposat.claims.outcomes import ClaimResult
from rposat.claims.selection import Selection
from rposat.plugin.statements import Cause, Statement
from rposat.running.documents import plain
from rposat.running.pooling import pooled
from rposat.running.replay import Replay
from rposat.running.result import ALL_WELL, UNEXERCISED, VIOLATION, Result
from rposat.studies.audit.conclusion import conclusion, several
from rposat.studies.audit.findings import Audit
from rposat.studies.audit.verdicts import as_stated, put_to_the_test


@dataclass(frozen=True, kw_only=True)
class AgentAudit(Audit):
    """`runs` are the agent's. `reference` is the audit of the paper's own agent on the same suite.

    When a follow-up paper's own agent is audited, that is the agent of the paper that it extends.
    """

    agent: str
    spec: Selection
    reference: Audit

    @cached_property
    def claims(self) -> dict[str, ClaimResult]:
        """Each claim over the agent's runs. A violation of one that it does not owe fails nothing."""
        owed = {claim.id for claim in self.spec.owes}
        found = {id: pooled(self._in_runs(id)) for id in self.checked if self._in_runs(id)}
        waived = f"The spec {self.spec.name} does not owe it, so this fails no run."
        return {
            id: replace(claim, tolerated=True, reason=waived) if claim.fails and id not in owed else claim
            for id, claim in found.items()
        }

    @property
    def conclusion(self) -> str:
        found, theirs = self.statements, self.reference.paper.algorithm
        broken = ", ".join(id for id, claim in self.claims.items() if claim.fails)
        owed = f"violates {broken}" if broken else f"violates nothing that the spec {self.spec.name} owes"
        gone = sum(not one.applies for one in found.values())
        compared = (
            f"{self.agent} {owed}. Of {several(len(found), 'statement')}, {len(self.changed)} came to "
            f"another verdict than for {theirs}, and {gone} did not apply to this agent."
        )
        if not self.is_of_a_follow_up:
            return compared
        own = {id: one for id, one in found.items() if id not in self.paper.outline.inherited}
        fates = Counter(self.inheritance.values())
        inherited = (
            f"Statements of {self.reference.paper.id} that carry over: {fates['carries over']}. "
            f"Those that need a new argument: {fates['needs a new argument']}."
        )
        return "\n".join([*[conclusion(self.paper.outline, own)] * bool(own), compared, inherited])

    @property
    def causes(self) -> list[Cause]:
        """Always empty, because another agent may break a statement for a reason that no erratum gives."""
        return []

    @cached_property
    def departures(self) -> dict[str, str]:
        """The definitions that the agent does not implement, or cannot be seen to, each with the reason."""
        return {
            definition: f"{id} is {outcome}"
            for definition, statement in self.paper.outline.statements.items()
            for id in reversed(statement.implemented_if)
            if (outcome := self.claims[id].outcome if id in self.claims else "not checked") != "held"
        }

    @cached_property
    def obstacles(self) -> dict[str, str]:
        found = {id: self._obstacle(one) for id, one in self.paper.outline.statements.items()}
        return {id: reason for id, reason in found.items() if reason} | dict(self.paper.outline.obsolete)

    @cached_property
    def telling_runs(self) -> list[Result]:
        return list(self.runs.values())

    @property
    def telling_witnesses(self) -> Mapping[str, Replay]:
        """The witnesses that count as evidence in this audit.

        A witness is a run of the paper's own agent. So it is left out if its claim held for the audited
        agent, or if a follow-up paper has replaced that claim.
        """
        inherited = self.paper.base.witnesses if self.paper.base else {}
        return {
            name: found
            for name, found in self.witnesses.items()
            if not (found.subject in self.claims and self.claims[found.subject].outcome == "held")
            and not (
                found.subject in self.paper.catalogue.own
                and inherited.get(name) == self.paper.witnesses[name]
            )
        }

    @property
    def is_of_a_follow_up(self) -> bool:
        return self.reference.paper is not self.paper

    @property
    def inheritance(self) -> dict[str, str]:
        """What a follow-up paper makes of each statement."""
        outline, before = self.paper.outline, self.reference.paper.outline.statements

        def fate(id: str) -> str:
            if id not in outline.inherited:
                return "replaced" if id in before else "new"
            if id in self.obstacles:
                return "no longer applies"
            now, then = (
                one.statements[id].verdict in ("refuted", "violated") for one in (self, self.reference)
            )
            if now and not then:
                return "no longer holds"
            return "needs a new argument" if self._why_unsettled(id) else "carries over"

        return {id: fate(id) for id in self.judged} if self.is_of_a_follow_up else {}

    @property
    def regrets(self) -> dict[str, tuple[float, float]]:
        """The regret of the audited agent and of the paper's own, in each case that starts at episode 1."""
        others = self.reference.runs
        return {
            name: (run.regret, others[name].regret) for name, run in self.runs.items() if not run.from_episode
        }

    @property
    def changed(self) -> dict[str, str]:
        """Map each statement that still applies, and has changed, to its verdict for the reference."""
        fates = self.inheritance
        before = {id: found.verdict for id, found in self.reference.statements.items()}
        return {
            id: before[id]
            for id, found in self.statements.items()
            if found.applies
            and found.verdict != before.get(id, found.verdict)
            and fates.get(id) != "replaced"
        }

    @property
    def failures(self) -> list[str]:
        return [
            f"{id} is violated" for id, claim in self.claims.items() if claim.fails
        ] + self._broken_evidence

    @property
    def unexercised(self) -> list[str]:
        return [id for id, claim in self.claims.items() if claim.outcome in ("vacuous", "skipped")]

    @property
    def exit_code(self) -> int:
        possible = {id for run in self.runs.values() for id in run.required if id in self.spec.if_possible}
        overdue = set(self.unexercised) & {*self.spec.requires, *possible}
        if self.is_of_a_follow_up:  # its own statements must be put to the test, as any paper's must
            outline, runs = self.paper.outline, as_stated(self.telling_runs)
            own = [outline.statements[id] for id in self.judged if id not in outline.inherited]
            overdue |= {id for one in own for id in one.claims if not put_to_the_test(id, runs)}
        return VIOLATION if self.failures else UNEXERCISED if overdue else ALL_WELL

    @property
    def verdict(self) -> str:
        if self.exit_code == ALL_WELL:
            own = self._not_established * self.is_of_a_follow_up
            return f"Passed: the agent violates nothing that the spec {self.spec.name} owes.{own}"
        return super().verdict

    def to_json(self) -> dict[str, Any]:
        inapplicable = [id for id, found in self.statements.items() if not found.applies]
        own: dict[str, Any] = {"agent": self.agent, "spec": self.spec.name, "departures": self.departures}
        own |= {
            "against": self.reference.paper.id,
            "inheritance": self.inheritance,
            "regrets": plain(self.regrets),
        }
        return super().to_json() | own | {"changed": self.changed, "no_longer_apply": inapplicable}

    def _obstacle(self, statement: Statement) -> str | None:
        catalogue, statements = self.paper.catalogue, self.paper.outline.statements
        for id in (statement.id, *statement.rests_on):
            if id in self.departures:
                return f"The agent is not seen to implement {statements[id].title}: {self.departures[id]}."
        violated = [id for id, claim in self.claims.items() if claim.first_violation]
        for premise in (premise for id in statement.claims for premise in catalogue.claims[id].given):
            if premise in violated:
                return f"Its premise {premise} is violated."
        # A bound that was derived for another algorithm is no lemma about this one, though its runs meet it.
        fallen = catalogue.falling_with(id for id in violated if id in catalogue.lines)
        for id in (id for id in statement.claims if fallen.get(id, id) != id):
            return f"Its claim {id} is derived from {fallen[id]}, which is violated."
        return None

    def _why_unsettled(self, id: str) -> str | None:
        outline = self.paper.outline
        if self.is_of_a_follow_up or id in outline.unsettled:
            return super()._why_unsettled(id)
        below = [
            outline.statements[other].title for other in self.departures if other in outline.foundations[id]
        ]
        return f"It rests on {below[0]}, which the agent is not seen to implement." if below else None
