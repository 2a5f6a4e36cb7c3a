"""Judge the evidence of an audit. An agent's audit is one such judgement, compared with another."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from rposat.algebra.chain import CheckedChains
from rposat.algebra.proof import ProofResult
from rposat.claims.catalogue import Selection
from rposat.claims.outcomes import ClaimResult, pooled
from rposat.errors import several
from rposat.files import read_json
from rposat.plugin.paper import Paper
from rposat.plugin.statements import Outline
from rposat.running.chances import Sample
from rposat.running.replay import Replay
from rposat.running.result import Result
from rposat.running.twins import DECLARE_IT
from rposat.schema import Record, validated
from rposat.studies.audit.answer import conclusion
from rposat.studies.audit.findings import Audit
from rposat.studies.audit.lemmas import with_lemmas
from rposat.studies.audit.verdicts import Judgement, as_stated, is_full_size, judge_statement, put_to_the_test
from rposat.studies.lemmas.findings import LemmaSearch

Reasons = Mapping[str, str]  # a sentence for each of some statements
_BY_STEP = f"It fails only on step-dependent MDPs, and held on stationary versions of them. {DECLARE_IT}"


@dataclass(frozen=True)
class Gathered:
    """The evidence of an audit, and the ids of the statements to be `judged` and the claims `checked`."""

    paper: Paper
    runs: dict[str, Result]
    proofs: dict[str, ProofResult]
    witnesses: dict[str, Replay]
    judged: tuple[str, ...]
    checked: tuple[str, ...]
    deep: bool = False
    partial: bool = False
    chains: CheckedChains = field(default_factory=CheckedChains)
    samples: Mapping[str, Sample] = field(default_factory=dict)  # by statement
    lemmas: dict[str, LemmaSearch] = field(default_factory=dict)
    by_step: tuple[str, ...] = ()  # the statements that fail only on step-dependent MDPs
    of_coq: str = ""  # what became of an export to Coq, in a sentence or two


class _Record(Record):
    format: Literal[1]
    verdicts: dict[str, str]


def recorded_verdicts(paper: Paper) -> dict[str, str] | None:
    """Return the verdicts that the paper expects of its audit, or None if it records none.

    The audit compares its own verdicts with these, and never derives a verdict from them.
    """
    if not (path := paper.recorded):
        return None
    return validated(_Record, read_json(path), where=str(path)).verdicts


def judge_paper(gathered: Gathered) -> Audit:
    """Judge a paper's statements on the runs of its own agents."""
    paper, outline = gathered.paper, gathered.paper.outline
    # A run is evidence only on the claims that the paper asserts of that run's agent.
    meant = {id: [one.name for one in paper.agents_meant_by(c)] for id, c in paper.catalogue.claims.items()}
    runs = [
        replace(run, claims={id: run[id] for id in run if run.agent in meant.get(id, ())})
        for run in gathered.runs.values()
    ]
    unsettled = _unsettled(outline, outline.obsolete, "does not apply")
    statements = _statements(gathered, runs, gathered.witnesses, outline.obsolete, unsettled)
    claims = _pooled_claims(gathered, gathered.witnesses)
    changed = _not_as_recorded(paper, statements, gathered.deep)
    unexercised = _unexercised(gathered, runs, claims)
    return _audit(
        gathered,
        {id: f"{id} is {statements[id].verdict}, not {was}" for id, was in changed.items()},
        [id for id, claim in claims.items() if claim.fails],
        conclusion=conclusion(outline, statements),
        statements=statements,
        causes=outline.causes([id for id, found in statements.items() if found.verdict == "refuted"]),
        claims=claims,
        changed=changed,
        unexercised=unexercised,
        overdue=[id for id in unexercised if gathered.deep or id not in paper.only_deep],
    )


def judge_agent(gathered: Gathered, agent: str, spec: Selection, reference: Audit) -> Audit:
    """Judge the statements on the runs of `agent`, and compare each verdict with that of `reference`."""
    paper, outline, runs = gathered.paper, gathered.paper.outline, list(gathered.runs.values())
    is_follow_up = reference.paper is not paper
    claims, owed = _pooled_claims(gathered, {}), {claim.id for claim in spec.owes}
    waived = f"The spec {spec.name} does not owe it, so this fails no run."
    for id, claim in claims.items():
        if claim.fails and id not in owed:
            claims[id] = replace(claim, tolerated=True, reason=waived)
    departures = _departures(outline, claims)
    obstacles = {
        id: reason for id in outline.statements if (reason := _obstacle(paper, id, claims, departures))
    } | dict(outline.obsolete)
    if is_follow_up:
        unsettled = _unsettled(outline, obstacles, "does not apply")
    else:
        unsettled = _unsettled(outline, departures, "the agent is not seen to implement")
    statements = _statements(gathered, runs, _witnesses_that_count(gathered, claims), obstacles, unsettled)

    unexercised = [id for id, claim in claims.items() if claim.outcome in ("vacuous", "skipped")]
    required = {*spec.requires, *(id for run in runs for id in run.required if id in spec.if_possible)}
    overdue = [id for id in unexercised if id in required]
    if is_follow_up:  # its own statements must be put to the test, as any paper's must
        own = [outline.statements[id] for id in gathered.judged if id not in outline.inherited]
        overdue += [id for one in own for id in one.claims if not put_to_the_test(id, as_stated(runs))]
    audit = _audit(
        gathered,
        {},
        [id for id, claim in claims.items() if claim.fails],
        statements=statements,
        claims=claims,
        unexercised=unexercised,
        overdue=list(dict.fromkeys(overdue)),
        agent=agent,
        spec=spec.name,
        departures=departures,
    )
    return _compared(audit, reference, unsettled)


def _audit(gathered: Gathered, moved: Reasons, violated: Sequence[str], **findings: Any) -> Audit:
    """Make the result. It fails on statements that `moved`, `violated` claims and broken evidence."""
    proofs, chains = (*gathered.proofs.values(), *gathered.chains.links.values()), gathered.chains.results
    idle = [id for id, search in gathered.lemmas.items() if search.untested]
    findings |= {name: [*findings[name], *idle] for name in ("unexercised", "overdue")}
    if gathered.paper.assumed and findings.get("conclusion"):
        findings["conclusion"] += f"\nEvery run assumed: {', '.join(gathered.paper.assumed)}."
    if gathered.of_coq:
        findings["conclusion"] = f"{findings.get('conclusion', '')}\n{gathered.of_coq}".lstrip()
    return Audit(
        lemmas=gathered.lemmas,
        paper=gathered.paper,
        assumes=gathered.paper.assumed,
        deep=gathered.deep,
        partial=gathered.partial,
        runs=gathered.runs,
        proofs=gathered.proofs,
        witnesses=gathered.witnesses,
        links=dict(gathered.chains.links),
        worked=dict(gathered.chains.worked),
        failing={
            "statements": dict(moved),
            "claims": {id: f"{id} is violated" for id in violated},
            "lemmas": {
                id: f"the lemma {id} is false"
                for id, search in gathered.lemmas.items()
                if search.found and not gathered.paper.outline.admits(id)
            },
            "proofs": {
                one.id: f"{one.id} is {one.outcome}, not {one.expected}"
                for one in proofs
                if one.outcome != one.expected
            },
            "chains": {
                id: f"the chain of {id} leaves a step open"
                for id, chain in chains.items()
                if chain.open or (chain.as_printed and chain.as_printed.open)
            },
            "witnesses": {
                name: f"the witness {name} does not replay"
                for name, found in gathered.witnesses.items()
                if not found.confirmed
            },
        },
        **findings,
    )


def _statements(
    gathered: Gathered,
    runs: Sequence[Result],
    witnesses: Mapping[str, Replay],
    obstacles: Reasons,
    unsettled: Reasons,
) -> dict[str, Judgement]:
    """Judge each statement. Those with `obstacles` do not apply, and `unsettled` ones need a new argument."""
    paper, outline = gathered.paper, gathered.paper.outline

    def judge(id: str) -> Judgement:
        if id in obstacles:
            return replace(judge_statement(paper, id, {}, {}, []), because=obstacles[id], applies=False)
        sample = gathered.samples.get(id)
        if id not in unsettled:
            chain = gathered.chains.results.get(id)
            return judge_statement(paper, id, gathered.proofs, witnesses, runs, sample, chain)
        # A proof or a witness carries over only if all that it rests on does.
        found, statement = judge_statement(paper, id, {}, {}, runs, sample), outline.statements[id]
        if statement.nature == "definition" or (statement.claims and id not in outline.unsettled):
            return found
        lost = f"{unsettled[id]} So its printed argument does not carry over."
        return replace(found, because=f"{found.because} {lost}" if statement.claims else lost)

    def by_step(id: str, found: Judgement) -> Judgement:
        if id in gathered.by_step and found.verdict in ("refuted", "violated"):
            return replace(found, verdict="violated", because=_BY_STEP, step_dependent=True)
        return found

    judged = {
        id: with_lemmas(by_step(id, judge(id)), outline.statements[id], gathered.lemmas)
        for id in gathered.judged
    }
    refuted = [id for id, one in judged.items() if one.verdict == "refuted"]
    for id, one in judged.items():
        below = ", ".join(
            outline.statements[other].title for other in refuted if other in outline.foundations[id]
        )
        if below and one.verdict in ("proved", "supported"):
            because = f"{one.because} Its printed argument uses what is refuted: {below}."
            judged[id] = replace(one, because=because)
    return judged


def _unsettled(outline: Outline, lost: Reasons, because: str) -> dict[str, str]:
    """Say why each statement needs a new argument: the paper says so, or it rests on one that is `lost`."""
    resting = {
        id: f"It rests on {outline.statements[below[0]].title}, which {because}."
        for id in outline.statements
        if (below := [other for other in lost if other in outline.foundations[id]])
    }
    return resting | dict(outline.unsettled)


def _pooled_claims(gathered: Gathered, witnesses: Mapping[str, Replay]) -> dict[str, ClaimResult]:
    """Combine what each claim gave in the runs and in these witnesses."""
    found = {}
    for id in gathered.checked:
        runs = [run for run in gathered.runs.values() if id in run]
        if all(run[id].outcome in ("vacuous", "skipped") for run in runs):
            # Advice from a bandit would mislead, since only S, A, H ≥ 2 counts here.
            runs = list(filter(is_full_size, runs)) or runs
        found[id] = [run[id] for run in runs]
    for sample in gathered.samples.values():
        for claim in (one for one in sample.violated if one.id in found):
            found[claim.id].insert(0, claim.with_hint(sample.describe()))
    # A stored witness shows that a rate is known to be too high, so finding that again fails nothing.
    for replayed in (one for one in witnesses.values() if one.confirmed and one.as_stated):
        for id in found.keys() & (replayed.sample.claims if replayed.sample else ()):
            found[id] = [replace(one, tolerated=True) if one.fails else one for one in found[id]]
    for replayed in witnesses.values():
        if replayed.claim and replayed.subject in found and replayed.as_stated:
            found[replayed.subject].append(replace(replayed.claim, tolerated=replayed.confirmed))
    return {id: pooled(results) for id, results in found.items() if results}


def _not_as_recorded(paper: Paper, statements: Mapping[str, Judgement], deep: bool) -> dict[str, str]:
    """Map each statement whose verdict has changed to its recorded verdict."""
    if (recorded := recorded_verdicts(paper)) is None:
        return {}
    allowed = {("unexercised", "supported")} if deep else set()
    pairs = {id: (recorded.get(id, "unrecorded"), found.verdict) for id, found in statements.items()}
    return {id: pair[0] for id, pair in pairs.items() if pair[0] != pair[1] and pair not in allowed}


def _unexercised(gathered: Gathered, runs: Sequence[Result], claims: Mapping[str, ClaimResult]) -> list[str]:
    """Return the paper's claims that no run with S, A, H ≥ 2 put to the test, and no witness violates."""
    paper = gathered.paper
    witnessed = {replayed.subject for replayed in gathered.witnesses.values() if replayed.as_stated}
    named = [id for statement in gathered.judged for id in paper.outline.statements[statement].claims]
    own = [id for id in dict.fromkeys([*claims, *named]) if id in named or not paper.catalogue.is_common(id)]
    # A chain may be about a bandit, so a run of any size can test its statement.
    chained = {id for one in paper.outline.statements.values() if one.chain for id in one.claims}
    held = {id for run in as_stated(runs) for id in chained if id in run and run[id].outcome == "held"}
    return [
        id
        for id in own
        if id not in witnessed | held and not put_to_the_test(id, as_stated(runs) if id in named else runs)
    ]


def _departures(outline: Outline, claims: Mapping[str, ClaimResult]) -> dict[str, str]:
    """Return the definitions that the agent is not seen to implement, each with the first reason."""
    return {
        definition: f"{id} is {outcome}"
        for definition, statement in outline.statements.items()
        for id in reversed(statement.implemented_if)
        if (outcome := claims[id].outcome if id in claims else "not checked") != "held"
    }


def _obstacle(paper: Paper, id: str, claims: Mapping[str, ClaimResult], departures: Reasons) -> str:
    """Say why a statement does not apply to the audited agent, or return "" if it does."""
    catalogue, statement = paper.catalogue, paper.outline.statements[id]
    if departed := [one for one in (id, *statement.rests_on) if one in departures]:
        title = paper.outline.statements[departed[0]].title
        return f"The agent is not seen to implement {title}: {departures[departed[0]]}."
    violated = [name for name, claim in claims.items() if claim.first_violation]
    if premises := [
        one for name in statement.claims for one in catalogue.claims[name].given if one in violated
    ]:
        return f"Its premise {premises[0]} is violated."
    # A bound that was derived for another algorithm is no lemma about this one, though its runs meet it.
    fallen = catalogue.claims_depending_on(name for name in violated if name in catalogue.lines)
    if derived := [name for name in statement.claims if fallen.get(name, name) != name]:
        return f"Its claim {derived[0]} is derived from {fallen[derived[0]]}, which is violated."
    return ""


def _witnesses_that_count(gathered: Gathered, claims: Mapping[str, ClaimResult]) -> dict[str, Replay]:
    """Return the witnesses that are evidence on another agent.

    A witness is a run of the paper's own agent. So it is left out if its claim held for the audited agent,
    or if a follow-up paper has replaced that claim.
    """
    paper = gathered.paper
    inherited = paper.base.all_witnesses if paper.base else {}
    return {
        name: found
        for name, found in gathered.witnesses.items()
        if not (found.subject in claims and claims[found.subject].outcome == "held")
        and not (found.subject in paper.catalogue.own and inherited.get(name) == paper.all_witnesses[name])
    }


def _compared(audit: Audit, reference: Audit, unsettled: Reasons) -> Audit:
    """Add to an agent's audit how it differs from `reference`."""
    before, fates = reference.statements, {}
    if reference.paper is not audit.paper:
        fates = {id: _fate(id, audit, reference, unsettled) for id in audit.statements}
    changed: dict[str, str] = {
        id: before[id].verdict
        for id, now in audit.statements.items()
        if id in before and now.applies and now.verdict != before[id].verdict and fates.get(id) != "replaced"
    }
    regrets = {
        name: (run.regret, reference.runs[name].regret)
        for name, run in audit.runs.items()
        if not run.from_episode
    }
    audit = replace(
        audit,
        against=reference.paper.id,
        reference=reference,
        changed=changed,
        inheritance=fates,
        regrets=regrets,
    )
    return replace(audit, conclusion=f"{_conclusion_on_agent(audit)}\n{audit.conclusion}".rstrip())


def _fate(id: str, audit: Audit, reference: Audit, unsettled: Reasons) -> str:
    """Say what a follow-up paper makes of a statement."""
    if id not in audit.paper.outline.inherited:
        return "replaced" if id in reference.paper.outline.statements else "new"
    if not audit.statements[id].applies:
        return "no longer applies"
    now, then = (one.statements[id].verdict in ("refuted", "violated") for one in (audit, reference))
    if now and not then:
        return "no longer holds"
    return "needs a new argument" if id in unsettled else "carries over"


def _conclusion_on_agent(audit: Audit) -> str:
    outline, theirs = audit.paper.outline, audit.reference_paper
    broken = ", ".join(audit.failing["claims"])
    owed = f"violates {broken}" if broken else f"violates nothing that the spec {audit.spec} owes"
    compared = (
        f"{audit.agent} {owed}. Of {several(len(audit.statements), 'statement')}, {len(audit.changed)} came "
        f"to another verdict than for {theirs.algorithm}, and {len(audit.no_longer_apply)} did not apply to "
        "this agent."
    )
    if not audit.is_of_a_follow_up:
        return compared
    own = {id: one for id, one in audit.statements.items() if id not in outline.inherited}
    fates = Counter(audit.inheritance.values())
    inherited = (
        f"Statements of {theirs.id} that carry over: {fates['carries over']}. "
        f"Those that need a new argument: {fates['needs a new argument']}."
    )
    return "\n".join([conclusion(outline, own), compared, inherited] if own else [compared, inherited])
