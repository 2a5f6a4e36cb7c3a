"""The views of an audit: the whole of it, and one statement or claim in full, as `explain` shows it."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from rposat.algebra.chain import ChainResult, ChainVersion
from rposat.algebra.proof import ProofResult
from rposat.errors import InputError, several
from rposat.files import read_json
from rposat.plugin.load import AnyPaper
from rposat.plugin.paper import Paper
from rposat.plugin.statements import Erratum
from rposat.report.blocks import GAP, Block, Cell, Heading, Paragraph, Table, Verdict, badge
from rposat.report.run import READING, claim_description, counted, outcomes, usage_text, violations
from rposat.report.wording import slug
from rposat.running.config import command
from rposat.running.documents import plain
from rposat.running.result import ALL_WELL, UNEXERCISED
from rposat.studies.audit.answer import abridged, answer, in_numbers, main_statement, order_in_words
from rposat.studies.audit.findings import Audit

# What can become of a statement in a paper that extends another.
FATES = {
    "replaced": "these are replaced",
    "new": "these are new",
    "no longer holds": "these held, and fail for the new agent",
    "carries over": "these carry over, as nothing that they rest on has changed",
    "needs a new argument": "these need a new argument, as they rest on something that has changed",
    "no longer applies": "these no longer apply",
}


def audit_view(audit: Audit, verbose: bool = False, folder: Path | None = None) -> Iterator[Block]:
    """Give the conclusion first. `folder` is where the results are being written."""
    if audit.partial:
        yield from (*_claims(audit), *_failures(audit), GAP, Verdict(audit.verdict, audit.exit_code))
        return
    paper = audit.paper
    yield from (Heading(0, ", ".join(filter(None, [paper.title, paper.citation]))), GAP)
    yield from conclusion_paragraphs(audit.conclusion.split("\n"))
    if audit.agent:
        yield from _of_agent(audit, verbose)
    else:
        yield from _findings(audit)
        if verbose:
            yield from _evidence(audit)
    yield from (*_failures(audit, most=None if verbose else 1), GAP)
    if paper.caveat:
        yield Paragraph(paper.caveat, tone="quiet")
    yield from _where_next(audit, verbose, folder)
    if passed := self_check(audit):
        yield Paragraph(passed, tone="quiet")
    else:
        verdict = audit.verdict if verbose else textwrap.shorten(audit.verdict, 340, placeholder=" …")
        yield Verdict(verdict, audit.exit_code)


def self_check(audit: Audit) -> str:
    """Word a pass of the paper's agent so that nobody takes it for a verdict on the paper, or return ""."""
    passed = audit.exit_code == ALL_WELL and not audit.agent
    return f"Self-check, not a verdict on the paper: {audit.grounds_for_passing}" if passed else ""


def conclusion_paragraphs(lines: Iterable[str]) -> list[Paragraph]:
    """Set the lines of a conclusion, with the numbered ones indented."""
    return [Paragraph(line, indent=2 if line[:1].isdigit() else 0) for line in lines]


def _findings(audit: Audit) -> Iterator[Block]:
    found, statements = audit.statements, audit.paper.outline.statements

    def titles(ids: Iterable[str]) -> str:
        return ", ".join(statements[id].title for id in ids)

    main = main_statement(audit.paper.outline, found)
    for id in found:
        if id != main and statements[id].chain and found[id].repaired:
            yield from (GAP, *conclusion_paragraphs(answer(audit.paper.outline, id, found)))
    refuted = [id for id in found if found[id].verdict == "refuted"]
    yield Heading(1, "False as printed, by cause") if audit.causes else GAP
    for cause in audit.causes:
        yield Paragraph(f"{titles(cause.statements)}: {cause.says}", indent=2)
    standing = [id for id in found if id not in refuted]
    for heading, ids in {
        "False, with no cause given" if audit.causes else "False as printed": [
            id for id in refuted if not any(id in cause.statements for cause in audit.causes)
        ],
        "Broken in a run, though not refuted": [id for id in standing if found[id].verdict == "violated"],
        "Gaps in the printed proof": [id for id in standing if found[id].derivation == "gap"],
    }.items():
        if ids:
            yield Paragraph(f"{heading}: {titles(ids)}.")
    main = main_statement(audit.paper.outline, found)
    for id, one in found.items():
        if one.sample and id != main and (id in refuted or one.sample.in_doubt):
            yield Paragraph(f"{statements[id].title}: {one.because}")
    for id, search in audit.lemmas.items():
        if search.outcome != "held":
            yield Paragraph(search.summary, f"The lemma {id}{' is false' if search.found else ''}.")
    yield Paragraph(f"Statements, as printed: {counted(one.verdict for one in found.values()) or 'none'}.")
    if audit.exit_code == UNEXERCISED:
        yield from _unexercised(audit)


def _evidence(audit: Audit) -> Iterator[Block]:
    yield from (*_claims(audit), *audit.paper.figures.remarks(audit), GAP)
    says = {id: statement.says for id, statement in audit.paper.outline.statements.items()}
    rows = [
        (id, badge(found.verdict), badge(found.derivation), "yes" if found.rests_on_gaps else "", says[id])
        for id, found in audit.statements.items()
    ]
    if audit.paper.outline.errata:
        yield Table(("Statement", "Verdict", "Derivation", "On gaps", "…It says"), [rows])
        yield from (GAP, Paragraph(READING, tone="quiet"), GAP)
    else:  # nobody has recorded a reading of the argument, so "follows" would mislead
        yield from (Table(("Statement", "Verdict", "…It says"), [[(*row[:2], row[-1]) for row in rows]]), GAP)
    for name, proofs in (("Symbolic proofs", audit.proofs), ("Links of the chain", audit.links)):
        if proofs:
            yield Paragraph(f"{name}: {counted(proof.outcome for proof in proofs.values())}.")
    if audit.witnesses:
        replaying = sum(found.confirmed for found in audit.witnesses.values())
        yield Paragraph(f"Witnesses: {replaying} of {len(audit.witnesses)} replay.")
    if audit.exit_code != UNEXERCISED:
        yield from _unexercised(audit)


def _unexercised(audit: Audit) -> Iterator[Block]:
    if claims := [id for id in audit.unexercised if id not in audit.lemmas]:
        hint = " --deep runs longer." if not audit.deep and "deep" in audit.paper.suites else ""
        yield Paragraph(f"Never exercised with S, A, H ≥ 2: {', '.join(claims)}.{hint}")


def _claims(audit: Audit) -> Iterator[Block]:
    if audit.lemmas:
        yield from (Heading(1, "Lemmas"), lemma_table(audit))
    if not audit.paper.all_agents:
        return
    episodes = sum(run.episodes for run in audit.runs.values())
    yield Heading(1, f"Claims, at every one of {episodes:,} episodes in {several(len(audit.runs), 'run')}")
    if from_snapshots := sum(run.from_episode > 0 for run in audit.runs.values()):
        yield Paragraph(f"{from_snapshots} of them start from snapshots, which a real run may never reach.")
    yield from outcomes(audit.claims, audit.paper)


def lemma_table(audit: Audit) -> Table:
    """Tabulate what the search found for each lemma."""
    rows = [(id, badge(one.outcome), f"{one.statement} {one.summary}") for id, one in audit.lemmas.items()]
    return Table(("Lemma", "Outcome", "What the search found"), [rows])


def _failures(audit: Audit, most: int | None = None) -> Iterator[Block]:
    failing = [claim for claim in audit.claims.values() if claim.fails]
    # A broken line of the algorithm says more than the bounds that it breaks.
    failing.sort(key=lambda claim: claim.id not in audit.paper.catalogue.lines)
    return violations(failing[:most], audit.paper, audit.paper.in_rewards)


def _where_next(audit: Audit, verbose: bool, folder: Path | None) -> Iterator[Block]:
    main = main_statement(audit.paper.outline, audit.statements)
    # Without a folder, `explain` would gather the evidence for the paper's own agent.
    if main and audit.paper.words is not None and (folder or not audit.agent):
        explain = command("explain", *([main, str(folder)] if folder else [main]), *audit.paper.words)
        yield Paragraph("For the evidence on any statement:", command=explain)
    hints = [] if verbose else ["--verbose prints the tables."]
    if not folder:
        erratum = " and an erratum" if audit.paper.outline.errata and not audit.agent else ""
        hints.append(f"--out DIR writes a report{erratum}.")
    if hints:
        yield Paragraph(" ".join(hints))


def _of_agent(audit: Audit, verbose: bool) -> Iterator[Block]:
    if verbose:
        yield from _claims(audit)
    if audit.is_of_a_follow_up:
        yield from _of_follow_up(audit, verbose)
    found, theirs = audit.statements, audit.reference_paper.algorithm
    gone = Table(("Statement", "Why"), [[(id, found[id].because) for id in audit.no_longer_apply]])
    for title, ids, table in (
        ("Statements whose verdict changed", list(audit.changed), changed_verdicts(audit)),
        ("Statements that no longer apply", list(audit.no_longer_apply), gone),
    ):
        yield Heading(1, f"{title}: {len(ids) or 'none'}")
        if ids:
            yield table if verbose else Paragraph(abridged(ids, 18), indent=2)
    kept = [id for id, one in found.items() if one.applies and id not in audit.changed]
    same = [
        found[id].verdict for id in kept if not audit.is_of_a_follow_up or id in audit.paper.outline.inherited
    ]
    yield from (GAP, Paragraph(f"The same as for {theirs} on this suite: {counted(same) or 'none'}."))
    catalogue = audit.paper.catalogue
    broken = {id for id in catalogue.lines if id in audit.claims and audit.claims[id].fails}
    if departures := [name for name, spec in catalogue.specs.items() if broken & set(spec.waives)]:
        yield Paragraph(f"If the agent is meant to differ there, say so with --spec {','.join(departures)}.")


def _of_follow_up(audit: Audit, verbose: bool) -> Iterator[Block]:
    base, fates = audit.reference_paper, audit.inheritance
    own = [
        (id, fate, badge(audit.statements[id].verdict), audit.statements[id].because)
        for id, fate in fates.items()
        if fate in ("replaced", "new")
    ]
    if own:
        yield Heading(1, f"The statements of {audit.paper.id} itself")
        yield Table(("Statement", "It is", "Verdict", "Why"), [own])
    yield GAP
    for fate in ("no longer holds", "carries over", "needs a new argument"):
        ids = [id for id in fates if fates[id] == fate]
        yield Paragraph(f"From {base.id}, {FATES[fate]}: {len(ids) or 'none'}", tone="strong")
        if ids:
            yield Paragraph(", ".join(ids), indent=2)
    if verbose:
        yield from (Heading(1, "Regret on the same cases and seeds"), regrets(audit))


def changed_verdicts(audit: Audit) -> Table:
    """Tabulate the statements whose verdict differs for the audited agent."""
    rows = [
        (Cell(id, link=f"statement-{slug(id)}"), badge(was), badge(found.word), found.because)
        for id, was in audit.changed.items()
        if (found := audit.statements.get(id))
    ]
    return Table(("Statement", f"For {audit.reference_paper.algorithm}", "For this agent", "Why"), [rows])


def regrets(audit: Audit) -> Table:
    """Tabulate the regret of a follow-up's agent beside that of the paper that it extends."""
    rows = [
        (name, f"{audit.runs[name].episodes:,}", *(f"{one:,.1f}" for one in pair))
        for name, pair in audit.regrets.items()
    ]
    theirs = audit.reference_paper.default_agent.name
    return Table(("Case", ">Episodes", f">{audit.agent}", f">{theirs}"), [rows])


Lines = Iterator[Heading | Paragraph]


def finished_audit(path: Path, paper: AnyPaper) -> Audit:
    """Read the audit in a results file. `paper` is for one that is not installed."""
    document = read_json(path)
    if not (isinstance(document, dict) and document.get("document") == Audit.document):
        raise InputError(f"{path}: These are not the results of an audit, which `rposat audit --out` writes.")
    return Audit.from_json(document, where=str(path), paper=paper)


def explanation_document(id: str, audit: Audit) -> dict[str, Any]:
    """Return what `explain --json` prints, from an audit that covers `id`."""
    outline, errata = audit.paper.outline, _errata(id, audit.paper)
    if id in outline.statements:
        described = {name: one for name, one in vars(outline.statements[id]).items() if name != "chain"}
        found = plain(audit.statements[id])
        named = {*outline.evidence(id), *outline.statements[id].witnesses}
    elif id in audit.lemmas:
        described, found, named = {}, {}, {id}
    else:
        described = claim_description(audit.paper.catalogue.claims[id])
        found = plain(audit.claims.get(id, {}))
        named = {id}
    named |= {name for erratum in errata for name in erratum.witnesses}
    evidence = {
        part: {name: one for name, one in getattr(audit, part).items() if name in named}
        for part in ("claims", "lemmas", "proofs", "witnesses")
    }
    evidence["links"] = audit.links if found.get("repaired") else {}
    rest = {"errata": errata, "evidence": evidence, "versions": audit.versions}
    return {"format": 1, "id": id, **described, **found, **plain(rest)}


def explanation_view(id: str, audit: Audit, verbose: bool = False) -> Lines:
    """Show one statement or claim, with its evidence, its errata and the symbols that those use."""
    is_statement = id in audit.paper.outline.statements
    about = _statement if is_statement else _lemma if id in audit.lemmas else _claim
    lines = list(about(audit, id))
    for erratum in _errata(id, audit.paper):
        lines += _erratum(audit, erratum)
    if is_statement and (chain := audit.statements[id].repaired):
        lines += _chain(audit, chain, verbose)
    yield from lines
    symbols = _symbols_in(" ".join(line.text for line in lines), audit.paper)
    yield from _listed("Symbols", (f"{names}: {meaning}." for names, meaning in symbols.items()))
    yield from (GAP, Paragraph(f"{READING} {audit.paper.caveat}".rstrip(), tone="quiet"))


def _errata(id: str, paper: Paper) -> list[Erratum]:
    outline = paper.outline
    if id in outline.statements:
        return outline.errata_of(id)
    return [one for one in outline.errata.values() if id in one.shown_by]


def _statement(audit: Audit, id: str) -> Lines:
    statement, found = audit.paper.outline.statements[id], audit.statements[id]
    if found.repaired:
        first, *others = answer(audit.paper.outline, id, audit.statements)
        yield Heading(0, first)
        yield from conclusion_paragraphs(others)
        apart = "The printed statement, judged without the chain"
        yield GAP if statement.chain else Heading(1, apart)
    else:
        yield Heading(0, f"{statement.title}: {statement.says}")
    if audit.agent:
        yield Paragraph(f"This is for the agent {audit.agent}.")
    assumed = any(audit.proofs[one].premises for one in statement.proofs if one in audit.proofs)
    more = ". Its proofs assume more, listed below" if assumed else ""
    yield Paragraph(f"Premises: {statement.given.removesuffix('.') or 'none'}{more}.")
    if statement.rests_on:
        yield Paragraph(f"Rests on: {', '.join(statement.rests_on)}.")
    yield GAP
    yield Paragraph(f"Verdict: {found.verdict if found.applies else 'it does not apply'}", tone=found.verdict)
    yield Paragraph(found.because, indent=2)
    yield from _checks(audit, (*statement.proofs, *statement.claims, *statement.lemmas))
    if statement.related:
        yield Paragraph("Related, and no part of the verdict:", indent=2)
        yield from _checks(audit, statement.related)
    no_erratum = ", as far as the errata say" if found.derivation == "follows" else ""
    yield Paragraph(f"Derivation: {found.derivation}{no_erratum}", tone=found.derivation)
    yield Paragraph(f"Rests on gaps: {', '.join(found.rests_on_gaps) or 'none'}")


def _claim(audit: Audit, id: str) -> Lines:
    claim, statements = audit.paper.catalogue.claims[id], audit.paper.outline.statements.values()
    yield Heading(0, f"{id}: {claim.statement}")
    if claim.cites:
        yield Paragraph(f"Paper: {claim.cites}.")
    premises = list(claim.given)
    if claim.rests_on_bonus:
        premises.append("bonus_scale is at least 1" if claim.survives_larger_bonus else "bonus_scale is 1")
    yield Paragraph(f"Premises: {', '.join(premises) or 'none'}.")
    yield Paragraph(f"It is exercised where {claim.exercised_where}.")
    if claim.needs:
        yield Paragraph(f"It needs the agent's {' and '.join(claim.needs)}.")
    if users := [other.id for other in statements if id in (*other.claims, *other.related)]:
        yield Paragraph(f"It is evidence for: {', '.join(users)}.")
    yield from (GAP, Paragraph(f"Over the audit: {_outcome(audit, id)}"))
    if (found := audit.claims.get(id)) and (found.first_violation or found.reason):
        why = found.first_violation.describe() if found.first_violation else str(found.reason)
        yield Paragraph(why, indent=2)


def _lemma(audit: Audit, id: str) -> Lines:
    search = audit.lemmas[id]
    yield Paragraph(f"lemma {id}: {search.outcome}. {search.statement}", indent=4)
    yield Paragraph(search.summary, indent=6)
    if audit.paper.words is not None:
        yield Paragraph("Repeat it with:", command=command("falsify", id, *audit.paper.words), indent=6)


def _erratum(audit: Audit, erratum: Erratum) -> Lines:
    yield from _listed(f"{erratum.kind.capitalize()}: {erratum.where}", [erratum.finding])
    yield from _checks(audit, erratum.shown_by)
    for name in filter(audit.witnesses.__contains__, erratum.witnesses):
        found = audit.witnesses[name]
        outcome = "replays" if found.confirmed else "DOES NOT replay"
        yield Paragraph(f"The {found.kind} witness {outcome} ({found.arithmetic}). {found.detail}", indent=4)
        yield Paragraph(
            "Repeat it with:", command=command("replay", name, *audit.paper.words or ()), indent=4
        )
    yield Paragraph(f"Repair: {erratum.repair}", indent=2)
    yield from _checks(audit, erratum.repaired_by)


def _chain(audit: Audit, chain: ChainResult, verbose: bool) -> Lines:
    if chain.as_printed:
        yield from _version("For the unchanged algorithm", chain.as_printed)
    yield from _version("With repairs" if chain.changes else "By the chain", chain)
    yield from _listed("What is to be proved" if chain.open else "What is proved", chain.goal)
    yield from _listed("How the paper is read", chain.readings)
    yield Heading(
        1, "The chain, from the theorem down, with the links and textbook facts that each link uses"
    )
    for id, sources in reversed(audit.links_of(chain).items()):
        link = audit.links[id]
        yield Paragraph(f"{id}: {link.outcome}. {link.statement}.", indent=2)
        for lead, names in ("Uses", sources.links), ("Cites", sources.facts):
            if names:
                yield Paragraph(f"{lead}: {', '.join(names)}.", indent=4)
        if verbose:
            if sources.letters:
                yield Paragraph(f"For any {', '.join(sources.letters)} that meet its premises:", indent=4)
            yield from _grounds(link)
    yield from _listed("What the links take from the textbook facts", chain.instances)
    yield from _listed("The textbook facts, which are taken on trust", chain.cited)
    if verbose:
        yield from _listed("The events", chain.events)
        yield from _listed("The setting, which defines the MDP and the algorithm", chain.setting)
    else:
        yield GAP
        yield Paragraph("--verbose adds each link's premises, and the formulas that define the algorithm.")


def _outcome(audit: Audit, id: str) -> str:
    if not (claim := audit.claims.get(id)):
        return "not run"
    figures = f", exercised at {claim.exercised:,} places, usage {usage_text(claim.usage)}"
    return claim.outcome + figures if claim.exercised else claim.outcome


def _checks(audit: Audit, ids: Iterable[str]) -> Lines:
    for id in ids:
        if proof := audit.proofs.get(id):
            yield Paragraph(f"proof {proof.id}: {proof.outcome}. {proof.statement}.", indent=4)
            yield from _grounds(proof)
        if id in audit.claims and (claim := audit.paper.catalogue.claims.get(id)):
            yield Paragraph(f"claim {id}: {_outcome(audit, id)}. {claim.statement}", indent=4)
        if id in audit.lemmas:
            yield from _lemma(audit, id)


def _grounds(proof: ProofResult) -> list[Paragraph]:
    lines = [] if proof.outcome == "proved" else [proof.detail]
    lines += [f"given {premise}" for premise in proof.premises]
    if proof.uses:
        lines.append(f"using {', '.join(proof.uses)}")
    lines += [f"z3 could not confirm the step {step}" for step in proof.unconfirmed]
    return [Paragraph(line, indent=6) for line in lines]


def _version(heading: str, chain: ChainVersion) -> Lines:
    yield from (GAP, Paragraph(f"{heading}: {chain.verdict}", tone=chain.verdict))
    lines = [chain.says, order_in_words(chain), *in_numbers(chain)]
    lines += [*(f"Change: {change}" for change in chain.changes), *(f"Open: {step}" for step in chain.open)]
    yield from (Paragraph(line, indent=2) for line in lines if line)


def _listed(heading: str, entries: Iterable[str]) -> Lines:
    if lines := [Paragraph(entry, indent=2) for entry in entries]:
        yield Heading(1, heading)
        yield from lines


def _symbols_in(text: str, paper: Paper) -> dict[str, str]:
    """Return the paper's symbols that a text uses, and those that their meanings use in turn."""
    used = {
        names: meaning
        for names, meaning in paper.symbols.items()
        if any(_has(text, one) for one in names.split(", "))
    }
    unread = [meaning for meaning in used.values() if meaning not in text]
    return _symbols_in(" ".join([text, *unread]), paper) if unread else used


def _has(text: str, symbol: str) -> bool:
    """Whether the text uses the symbol. Capitals may touch, as in SAH, but a symbol is no part of a word."""
    before = "(?<![A-Za-z])" if symbol.isascii() and symbol[0].islower() else ""
    after = "(?![a-z])" if symbol.isascii() and symbol[-1].isalpha() else ""
    return bool(re.search(before + re.escape(symbol) + after, text))
