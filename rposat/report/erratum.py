"""The erratum that an audit writes for a paper's authors, who can check it with no software."""

from collections.abc import Iterable, Iterator

from rposat.algebra.chain import ChainResult, ChainVersion
from rposat.algebra.printing import grouped
from rposat.plugin.statements import Erratum, Statement
from rposat.report.blocks import Block, Display, Entries, Heading, Paragraph, Steps, Written
from rposat.report.manuscript import as_latex, as_markdown
from rposat.report.seals import BLANK, ERRATUM, ERRATUM_FILES, LINES_FILE, sealed
from rposat.running.result import ALL_WELL
from rposat.studies.audit.answer import in_numbers, main_statement, order_in_words
from rposat.studies.audit.findings import Audit

_KINDS = {"false": "false as printed", "gap": "a gap in the argument", "typo": "a typo"}
_ON_FINDINGS = (
    "The most important come first. Each restates the lines concerned in our notation. A counterexample "
    "gives values, then the two sides of the failing step at those values, then the premises that they meet."
)
_ON_STEPS = (
    "Each lemma uses only its own “given” lines and earlier lemmas. A lemma about any numbers has its own "
    "letters, and the line that uses it shows what they stand for. A line holds at every value of its "
    "indices. An indented line holds under the supposition above it.",
    "To check “by [3] + 2·x·[5]”, read [n] as the right side of line n less its left side. Subtract that "
    "combination from the right side less the left of the new line, and expand, with min and max written "
    "through |·|. No term that remains is negative, and for an equation none remains. An equation may take a "
    "weight of either sign. The other reasons name their rule.",
)


def erratum_texts(audit: Audit) -> dict[str, str]:
    """Return the sealed text of each of the erratum's files by its name, or {} if there is no erratum."""
    if not (blocks := erratum(audit)):
        return {}
    mark = f"{ERRATUM} {BLANK}"
    markdown, latex = ERRATUM_FILES
    texts = {markdown: f"<!-- {mark} -->\n{as_markdown(blocks)}", latex: f"% {mark}\n{as_latex(blocks)}"}
    if lines := _machine_lines(audit):
        texts[LINES_FILE] = f"<!-- {mark} -->\n{as_markdown(lines)}"
    return {name: sealed(text.encode(), name).decode() for name, text in texts.items()}


def erratum(audit: Audit) -> list[Block]:
    """Return the erratum, or [] if there is nothing to correct or the audit was of another agent."""
    paper, symbols = audit.paper, audit.paper.symbols
    if audit.agent or not (findings := list(_findings(audit))):
        return []
    blocks: list[Block] = [
        Heading(0, f"Erratum to {paper.title or paper.id}"),
        Paragraph(paper.citation),
        Paragraph(f"The program rposat wrote this from its checks. {paper.caveat}".strip()),
    ]
    if audit.exit_code != ALL_WELL:
        blocks.append(Paragraph(audit.verdict, "The audit did not pass its own checks."))
    blocks += [
        Heading(1, "Conclusion"),
        *map(Paragraph, audit.conclusion.split("\n")),
        Heading(1, "Findings"),
        Paragraph(f"{_ON_FINDINGS} The section “Symbols” defines the symbols." if symbols else _ON_FINDINGS),
        *findings,
        *_chains(audit),
        *_symbols(audit),
    ]
    for title, chain in _proofs(audit):
        if chain.written:
            blocks += [Heading(1, f"Appendix: a proof of {title}"), Written(chain.written)]
    return blocks


def _machine_lines(audit: Audit) -> list[Block]:
    """Return every checked line of the erratum's proofs, or [] if the audit kept none."""
    blocks: list[Block] = []
    for title, chain in _proofs(audit):
        if links := _worked_links(audit, chain):
            blocks += [Heading(1, f"The proof of {title}"), *_outline(audit, chain), *_lines(audit, links)]
    opening = Heading(0, f"The checked lines of the erratum to {audit.paper.title or audit.paper.id}")
    return [opening, *blocks, *_symbols(audit)] if blocks else []


def _symbols(audit: Audit) -> list[Block]:
    meanings = [f"{one}: {means}." for one, means in audit.paper.symbols.items()]
    return [Heading(1, "Symbols"), Entries(meanings)] if meanings else []


def _findings(audit: Audit) -> Iterator[Block]:
    outline, found = audit.paper.outline, audit.statements
    errata = [one for one in outline.errata.values() if found.keys() & {*one.statements}]
    errata += [
        Erratum(
            id=id,
            where=statement.title,
            kind="false",
            statements=id,
            finding=found[id].because,
            shown_by=(*statement.claims, *statement.lemmas),
            witnesses=statement.witnesses,
            repair="None is known.",
        )
        for id, statement in outline.statements.items()
        if id in found and found[id].verdict == "refuted" and not outline.errata_of(id)
    ]
    for number, one in enumerate(errata, 1):
        yield Heading(2, f"{number}. {one.where}: {_KINDS[one.kind]}")
        concerned = [outline.statements[id] for id in one.statements]
        for statement in concerned:
            given = f" Given {statement.given.removesuffix('.')}." if statement.given else ""
            yield Paragraph(statement.says + given, f"{statement.title}.")
        # The table of statements has the formula that was meant, so it would hide a typo.
        if one.kind != "typo":
            yield from map(Display, dict.fromkeys(line for each in concerned for line in each.latex))
        yield Paragraph(one.finding, "What is wrong.")
        yield from _counterexamples(audit, one) or [Paragraph("No computation in this audit shows it.")]
        yield Paragraph(one.repair, "Repair.")
        yield Entries(list(_checked(audit, one.repaired_by)))


def _counterexamples(audit: Audit, erratum: Erratum) -> list[Block]:
    proofs = [audit.proofs[id] for id in erratum.shown_by if id in audit.proofs]
    witnesses = [audit.witnesses[id] for id in erratum.witnesses if id in audit.witnesses]
    parts: list[Block] = []
    for proof in proofs:
        if proof.outcome == "refuted":
            parts += [
                Paragraph(f"{proof.statement}.", "The step that fails."),
                Paragraph(proof.detail, "Counterexample."),
            ]
            if proof.counterexample:
                parts.append(Entries([f"In full, this is false: {proof.counterexample}."]))
    for witness in witnesses:
        if witness.confirmed and witness.sample:
            parts.append(Paragraph(f"{witness.note} {witness.detail}".strip(), "In independent runs."))
        elif witness.confirmed and witness.claim and (broken := witness.claim.first_violation):
            lead = "In a run." if witness.kind == "run" else "From counts that a real run may never reach."
            tested = f"{witness.note} The test is: {witness.statement} {broken.describe(with_command=False)}"
            parts.append(Paragraph(tested.strip(), lead))
    for search in (audit.lemmas[id] for id in erratum.shown_by if id in audit.lemmas):
        if search.found:
            parts.append(Paragraph(f"The test is: {search.statement} {search.detail}", "Counterexample."))
    found = (audit.claims[id].first_violation for id in erratum.shown_by if id in audit.claims)
    return parts or [Paragraph(one.describe(with_command=False), "In a run.") for one in found if one]


def _checked(audit: Audit, ids: Iterable[str]) -> Iterator[str]:
    for id in ids:
        if proof := audit.proofs.get(id):
            yield f"{proof.outcome.capitalize()} by machine: {proof.statement}."
        elif search := audit.lemmas.get(id):
            outcome = "Not tested" if search.untested else search.outcome.capitalize()
            yield f"{outcome} in a search: {search.statement}"
        elif claim := audit.claims.get(id):
            outcome = "Not tested" if claim.outcome in ("vacuous", "skipped") else claim.outcome.capitalize()
            yield f"{outcome} in runs: {audit.paper.catalogue.claims[id].statement}"


def _chained(audit: Audit) -> Iterator[tuple[Statement, ChainResult]]:
    """Yield the main statement with its chain, and each statement that names its own."""
    statements, main = audit.paper.outline.statements, main_statement(audit.paper.outline, audit.statements)
    for id, found in audit.statements.items():
        if found.repaired and (id == main or statements[id].chain):
            yield statements[id], found.repaired


def _proofs(audit: Audit) -> list[tuple[str, ChainResult]]:
    """Return the chains whose proofs are shown, each after the title of its statement."""
    return [(one.title, chain) for one, chain in _chained(audit) if not (one.chain and chain.open)]


def _chains(audit: Audit) -> Iterator[Block]:
    for statement, chain in _chained(audit):
        found = audit.statements[statement.id]
        yield Heading(1, f"{statement.title}, with a new proof")
        if statement.chain:
            yield Paragraph(found.because, f"As printed, it is {found.word}.")
        yield from _chain(chain)
        if (statement.title, chain) in _proofs(audit):
            yield from (
                [Paragraph("The appendix has the proof.")]
                if chain.written
                else [Heading(1, "Its proof"), *_outline(audit, chain)]
            )
            if _worked_links(audit, chain):
                yield Paragraph(f"The file {LINES_FILE} has every line that the machine checked.")


def _chain(chain: ChainResult) -> Iterator[Block]:
    if chain.as_printed:
        yield from _version("For the printed algorithm.", chain.as_printed)
    yield from _version("With changes." if chain.changes else "", chain)
    yield from _listed("How the paper is read.", chain.readings)


def _worked_links(audit: Audit, chain: ChainResult) -> list[str]:
    own = audit.links_of(chain)
    return [id for id in audit.links if id in audit.worked and id in own]


def _outline(audit: Audit, chain: ChainResult) -> Iterator[Block]:
    own, links = audit.links_of(chain), _worked_links(audit, chain)
    yield from _listed("These textbook facts are taken on trust.", chain.cited)
    yield from _listed("They are used as follows.", chain.instances)
    yield Heading(2, "The setting, which holds on every run")
    yield Entries(chain.premises)
    if chain.events:
        yield Heading(2, "The events, which hold except with the chances above")
        yield Entries(grouped(chain.events))
    yield Heading(2, "The lemmas in outline")
    cited = {id: ", ".join(one.facts) for id, one in own.items()}
    cites = {id: f" It cites {facts}." for id, facts in cited.items() if facts}
    yield Entries([f"{id}: {audit.links[id].statement}.{cites.get(id, '')}" for id in links])


def _lines(audit: Audit, links: Iterable[str]) -> Iterator[Block]:
    yield Heading(2, "The lemmas line by line")
    yield from map(Paragraph, _ON_STEPS)
    for id in links:
        worked = audit.worked[id]
        yield Heading(3, f"Lemma {id}")
        concluded = ", ".join(f"[{number}]" for number in worked.concludes)
        yield Paragraph(f"{audit.links[id].statement}. {worked.idea}".strip())
        ranges = f" Indices start at 1, with {worked.ranges}." if worked.ranges else ""
        yield Paragraph(f"It proves {concluded}.{ranges} {worked.signs}")
        yield Steps(worked.lines)


def _version(lead: str, chain: ChainVersion) -> Iterator[Block]:
    yield Paragraph(chain.says or f"The chain is {chain.verdict}.", lead)
    yield from _listed("It is not proved. These steps are open.", chain.open)
    yield Entries(chain.goal)
    if chain.order:
        yield Paragraph(" ".join([order_in_words(chain), *chain.limits, *in_numbers(chain)]))
    yield from _listed("The changes.", chain.changes)


def _listed(lead: str, entries: Iterable[str]) -> list[Block]:
    return [Paragraph("", lead), Entries(texts)] if (texts := list(entries)) else []
