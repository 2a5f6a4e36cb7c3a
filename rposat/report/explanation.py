"""One statement or claim in full: what it says, its evidence, what is wrong with it and what mends it."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from rposat.algebra.proof import ProofResult
from rposat.plugin.statements import Erratum
from rposat.report.audit import READING
from rposat.report.claims import claim_description, usage_text
from rposat.report.console import COLOURS, say
from rposat.running.commands import command
from rposat.studies.audit.findings import Audit


def explanation_document(id: str, audit: Audit) -> dict[str, Any]:
    described = (
        asdict(audit.paper.outline.statements[id])
        if id in audit.paper.outline.statements
        else claim_description(audit.paper.catalogue.claims[id])
    )
    whole = audit.to_json()
    found = whole["statements"][id] if id in audit.paper.outline.statements else whole["claims"].get(id, {})
    evidence = {part: whole[part] for part in ("claims", "proofs", "witnesses")}
    errata = [asdict(erratum) for erratum in _errata(id, audit)]
    return {"format": 1, "id": id, **described, **found, "errata": errata, "evidence": evidence}


def show_explanation(id: str, audit: Audit) -> None:
    if id in audit.paper.outline.statements:
        _show_statement(id, audit)
    else:
        _show_claim(id, audit)
    for erratum in _errata(id, audit):
        say()
        say(f"{erratum.kind.capitalize()}: {erratum.where}", "bold")
        say(erratum.finding, indent=2)
        _show_evidence(erratum.shown_by, audit)
        for name in filter(audit.witnesses.__contains__, erratum.witnesses):
            found = audit.witnesses[name]
            outcome = "replays" if found.confirmed else "DOES NOT replay"
            say(f"The {found.kind} witness {outcome} ({found.arithmetic}). {found.detail}", indent=4)
            say(f"Repeat it with: {command('replay', name, *audit.paper.words or ())}", indent=4)
        say(f"Repair: {erratum.repair}", indent=2)
        _show_evidence(erratum.repaired_by, audit)
    say()
    say(f"{READING} {audit.paper.declared.caveat}".rstrip(), "dim")


def _errata(id: str, audit: Audit) -> list[Erratum]:
    return [
        one
        for one in audit.paper.outline.errata.values()
        if id in (one.statements if id in audit.paper.outline.statements else one.shown_by)
    ]


def _show_statement(id: str, audit: Audit) -> None:
    statement, found = audit.paper.outline.statements[id], audit.statements[id]
    say(f"{statement.title}: {statement.says}", "bold")
    assumed = any(audit.proofs[one].premises for one in statement.proofs if one in audit.proofs)
    say(
        "Premises: "
        f"{statement.given.removesuffix('.') or 'none'}{'. Its proofs assume more, listed below' * assumed}."
    )
    if statement.rests_on:
        say(f"Rests on: {', '.join(statement.rests_on)}.")
    say()
    say(f"Verdict: {found.verdict if found.applies else 'it does not apply'}", COLOURS.get(found.verdict, ""))
    say(found.because, indent=2)
    _show_evidence((*statement.proofs, *statement.claims), audit)
    if statement.related:
        say("Related, and no part of the verdict:", indent=2)
        _show_evidence(statement.related, audit)
    say(f"Derivation: {found.derivation}", COLOURS.get(found.derivation, ""))
    say(f"Rests on gaps: {', '.join(found.rests_on_gaps) or 'none'}")


def _show_claim(id: str, audit: Audit) -> None:
    claim = audit.paper.catalogue.claims[id]
    say(f"{id}: {claim.statement}", "bold")
    if claim.cites:
        say(f"Paper: {claim.cites}.")
    scale = "bonus_scale is at least 1" if claim.survives_larger_bonus else "bonus_scale is 1"
    premises = [*claim.given, *[scale] * claim.rests_on_bonus]
    say(f"Premises: {', '.join(premises) or 'none'}.")
    say(f"It is exercised where {claim.exercised_where}.")
    if claim.needs:
        say(f"It needs the agent's {' and '.join(claim.needs)}.")
    if users := [
        other.id for other in audit.paper.outline.statements.values() if id in (*other.claims, *other.related)
    ]:
        say(f"It is evidence for: {', '.join(users)}.")
    say()
    say(f"Over the audit: {evidence_outcome(id, audit)}")
    if (found := audit.claims.get(id)) and found.first_violation:
        say(found.first_violation.describe(), indent=2)
    elif found and found.reason:
        say(found.reason, indent=2)


def evidence_outcome(id: str, audit: Audit) -> str:
    if id in audit.claims:
        claim = audit.claims[id]
        figures = f", exercised at {claim.exercised:,} places, usage {usage_text(claim.usage)}"
        return claim.outcome + figures * bool(claim.exercised)
    return "not run"


def _show_evidence(ids: Iterable[str], audit: Audit) -> None:
    for id in ids:
        if id in audit.proofs:
            _show_proof(audit.proofs[id])
        if id in audit.claims:
            say(
                f"claim {id}: {evidence_outcome(id, audit)}. {audit.paper.catalogue.claims[id].statement}",
                indent=4,
            )


def _show_proof(proof: ProofResult) -> None:
    say(f"proof {proof.id}: {proof.outcome}. {proof.statement}.", indent=4)
    for premise in proof.premises:
        say(f"given {premise}", indent=6)
    if proof.uses:
        say(f"using {', '.join(proof.uses)}", indent=6)
    for step in proof.unconfirmed:
        say(f"z3 could not confirm the step {step}", indent=6)
